"""The three shapes of cell. Each is stored as *genes*: plain columns, which a search can draw and mutate."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple

import numpy as np

from perfhd.space import names
from perfhd.space.model.graphs import INPUT, OUTPUT, SECOND_INPUT, Graphs, contracted, on_a_path

MAX_NODES = 32  # where operations sit on nodes
MAX_EDGES = 128  # where they sit on edges, counting those that are cut
MAX_OPERATIONS = 32
CUTS = ("none", "zeroize", "zero")


def is_cut(operation: object) -> bool:
    """Whether an operation means "no edge"."""
    return names.key(operation) in CUTS


class Part(StrEnum):
    """What a gene says."""

    OPERATION = "op"
    LINK = "link"  # whether two nodes are joined
    SOURCE = "source"  # which node an edge starts from


class Gene(NamedTuple):
    """One plain column of a cell."""

    part: Part
    n_sources: int = 0
    prunable: bool = False  # whether it is blank in a cell that is written without the nodes that lead nowhere


@dataclass(frozen=True)
class Cell:
    """One graph-shaped choice, which its user writes in the columns `headers`.

    The methods take genes as an array (n_archs, n_genes), in which an operation is its number, or ABSENT if it is cut.
    """

    headers: tuple[str, ...]
    n_nodes: int
    skip_names: ClassVar[tuple[str, ...]] = ()

    @property
    def name(self) -> str:
        """What its genes and fields are named after."""
        return self.headers[0]

    @property
    def longest_path(self) -> int:
        """The most operations that one path can pass through."""
        raise NotImplementedError

    @property
    def genes(self) -> dict[str, Gene]:
        """By the name of their columns, which depends on how the cell is written."""
        raise NotImplementedError

    def graphs(self, genes: np.ndarray, skips: Sequence[int] = ()) -> list[Graphs]:
        """One batch of graphs, or for a pair of cells two. skips: the operations that become plain links."""
        raise NotImplementedError

    def is_skip(self, operation: object) -> bool:
        """Whether an operation surely hands its input on unchanged. In a chain or a reduction cell it may shrink it."""
        return names.key(operation) in self.skip_names

    def connected(self, genes: np.ndarray) -> np.ndarray:
        """Whether a path leads from the input to the output, without which there is no network to train."""
        return np.all([graphs.connected for graphs in self.graphs(genes)], axis=0)

    def within_limits(self, genes: np.ndarray) -> np.ndarray:
        """Whether each cell keeps the limits of its space."""
        return np.ones(len(genes), dtype=bool)

    def idle(self, genes: np.ndarray) -> np.ndarray:
        """Which genes hold an operation that does nothing, and would be better cut."""
        return np.zeros(genes.shape, dtype=bool)

    def repair(self, genes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Genes drawn one by one, moved towards the limits. `free` marks those that have more than one option."""
        return genes


@dataclass(frozen=True)
class EdgeCell(Cell):
    """As in NAS-Bench-201: a gene for the operation on each edge. Node 0 is the input, and the last the output."""

    skip_names = ("skip", "skip_connect", "skip_connection", "identity")

    @property
    def edges(self) -> np.ndarray:
        """Each gene's source and target, (n_edges, 2), sorted by target."""
        raise NotImplementedError

    @property
    def longest_path(self) -> int:
        return self.n_nodes - 1

    def graphs(self, genes: np.ndarray, skips: Sequence[int] = ()) -> list[Graphs]:
        return [Graphs.canonical(*contracted(*self._wiring(genes), skips))]

    def connected(self, genes: np.ndarray) -> np.ndarray:
        return on_a_path(*self._wiring(genes))[:, -1]

    def idle(self, genes: np.ndarray) -> np.ndarray:
        return ~on_a_path(*self._wiring(genes))[:, 1:-1]

    def _wiring(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sources, targets = self.edges.T
        return _edges_as_nodes(genes, sources, targets, [INPUT], targets == self.n_nodes - 1)


@dataclass(frozen=True)
class NodeCell(Cell):
    """As in NAS-Bench-101: a gene for each inner node's operation, and then one for each pair of nodes."""

    max_edges: int | None = None

    @property
    def longest_path(self) -> int:
        return self.n_nodes - 2

    @property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The two nodes of each link."""
        return np.triu_indices(self.n_nodes, 1)

    @property
    def links(self) -> slice:
        """Which genes are links."""
        return slice(self.n_nodes - 2, None)

    def graphs(self, genes: np.ndarray, skips: Sequence[int] = ()) -> list[Graphs]:
        return [Graphs.canonical(*self.wiring(genes))]

    def connected(self, genes: np.ndarray) -> np.ndarray:
        return on_a_path(*self.wiring(genes))[:, -1]

    def within_limits(self, genes: np.ndarray) -> np.ndarray:
        return self.count_edges(genes) <= (self.max_edges or np.inf)

    def count_edges(self, genes: np.ndarray) -> np.ndarray:
        """How many links are left once the cell is pruned."""
        nodes, feeds = self.wiring(genes)
        alive = on_a_path(nodes, feeds)
        return (feeds & alive[:, :, None] & alive[:, None, :]).sum(axis=(1, 2))

    def repair(self, genes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Drop links at random, down to the limit."""
        links = genes[:, self.links] == 1
        priority = np.where(links, rng.random(links.shape) + ~free[self.links], -1)
        beyond = (-priority).argsort(axis=1).argsort(axis=1) >= (self.max_edges or np.inf)
        genes[:, self.links] = links & ~(beyond & free[self.links])
        return genes

    def wiring(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `ops` and `feeds` of its graph, before pruning."""
        nodes = np.full((len(genes), self.n_nodes), INPUT, dtype=np.int16)
        nodes[:, 1:-1] = genes[:, : self.n_nodes - 2]
        nodes[:, -1] = OUTPUT
        feeds = np.zeros((len(genes), self.n_nodes, self.n_nodes), dtype=bool)
        feeds[:, self.pairs[0], self.pairs[1]] = genes[:, self.links] == 1
        return nodes, feeds


@dataclass(frozen=True)
class CellPair(Cell):
    """As in DARTS: a normal and a reduction cell, each with two inputs and two edges into each of `n_nodes` more.

    Each has genes for its edges' operations, then for their sources, and then for the nodes that its output joins.
    """

    parallel_edges: bool = False  # whether a node may take both its edges from one source
    same_cells: bool = False  # whether the reduction cell must equal the normal one

    @property
    def longest_path(self) -> int:
        return self.n_nodes

    def halves(self, genes: np.ndarray) -> list[list[np.ndarray]]:
        """For each of the two cells, views of its operations, its sources and its joined nodes."""
        return [np.hsplit(half, [2 * self.n_nodes, 4 * self.n_nodes]) for half in np.hsplit(genes, 2)]

    def graphs(self, genes: np.ndarray, skips: Sequence[int] = ()) -> list[Graphs]:
        targets = 2 + np.arange(2 * self.n_nodes) // 2
        sums = np.tile([0, 1, *targets, -1], (len(genes), 1))
        graphs = []
        for ops, sources, joined in self.halves(genes):
            wiring = _edges_as_nodes(ops, sources, targets, [INPUT, SECOND_INPUT], joined[:, targets - 2] == 1)
            graphs.append(Graphs.canonical(*wiring, sums))
        return graphs

    def within_limits(self, genes: np.ndarray) -> np.ndarray:
        within = np.ones(len(genes), dtype=bool)
        if not self.parallel_edges:
            for _, sources, _ in self.halves(genes):
                within &= (sources[:, ::2] != sources[:, 1::2]).all(axis=1)
        if self.same_cells:
            within &= np.equal(*np.hsplit(genes, 2)).all(axis=1)
        return within

    def repair(self, genes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move the second of two parallel edges to another source, and copy the normal cell if both must be one."""
        if not self.parallel_edges:
            n_sources = 2 + np.arange(self.n_nodes)
            for _, sources, _ in self.halves(genes):
                first, second = sources[:, ::2], sources[:, 1::2]
                another = (first + rng.integers(1, n_sources, first.shape)) % n_sources
                second[:] = np.where(first == second, another, second)
        if self.same_cells:
            normal, reduction = np.hsplit(genes, 2)
            reduction[:] = normal
        return genes


def _edges_as_nodes(
    ops: np.ndarray, sources: np.ndarray, targets: np.ndarray, inputs: list[int], to_output: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Edges (n_archs, n_edges), sorted by target, as nodes: one feeds another if it ends where that one starts."""
    n_archs, n_inputs = len(ops), len(inputs)
    nodes = np.hstack([np.tile(inputs, (n_archs, 1)), ops, np.full((n_archs, 1), OUTPUT)]).astype(np.int16)
    ends = np.concatenate([np.arange(n_inputs), targets])
    feeds = np.zeros((n_archs, nodes.shape[1], nodes.shape[1]), dtype=bool)
    feeds[:, :-1, n_inputs:-1] = ends[:, None] == sources[..., None, :]
    feeds[:, n_inputs:-1, -1] = to_output
    return nodes, feeds
