"""DARTS genotypes: a normal and a reduction cell, each with two inputs and two edges into every other node."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.space.forms.edges import wiring
from perfhd.space.forms.nesting import is_blank
from perfhd.space.model.cells import MAX_NODES, Cell, Gene, check_room, check_size, each_distinct
from perfhd.space.model.graphs import ABSENT, INPUT, SECOND_INPUT, Graphs

_KINDS = ("normal", "reduce")
_SECTION = re.compile(r"""['"]?\b((?:normal|reduce)(?:_concat)?)['"]?[=:]""")
_PAIR = r"""[(\[]['"]([^'"]+)['"],(\d+)[)\]]"""
_CONCAT = re.compile(r"(?:range\((\d+),(\d+)\)|[(\[]([\d,]+)[)\]]),?[)}]?")

_Half = tuple[list[tuple[str, str]], Sequence[int]]  # one cell's edges, and the nodes that its output joins


class Genotype(NamedTuple):
    """As DARTS's training code takes it."""

    normal: list[tuple[str, int]]
    normal_concat: Sequence[int]
    reduce: list[tuple[str, int]]
    reduce_concat: Sequence[int]


@dataclass(frozen=True)
class GenotypeCell(Cell):
    """`n_nodes` counts the inner nodes of each cell: four in DARTS."""

    form = "genotype"
    style: Literal["text", "tuple", "dict"] = "text"
    parallel_edges: bool = False  # whether a node may take both its edges from one source
    same_cells: bool = False  # whether the reduction cell must equal the normal one

    @staticmethod
    def resembles(cell: object) -> bool:
        """Whether a cell is meant as one, though it may be broken."""
        text = str(cell).lstrip()
        return text.startswith("Genotype") or bool(re.match(r"""\{\s*['"]normal['"].*_concat""", text))

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        """With the freedoms that some row takes."""
        _, genotypes = each_distinct(cells, _parse)
        edges = [edges for genotype in genotypes for edges, _ in genotype]
        parallel = any(a[1] == b[1] for pairs in edges for a, b in zip(pairs[::2], pairs[1::2], strict=True))
        same = len(genotypes) > 1 and all(normal == reduction for normal, reduction in genotypes)
        first = cells.iloc[0]
        style: Any = "dict" if str(first).lstrip().startswith("{") else "text" if isinstance(first, str) else "tuple"
        return cls((str(cells.name),), max(map(len, edges)) // 2, style, parallel, same)

    @property
    def longest_path(self) -> int:
        return self.n_nodes

    @cached_property
    def genes(self) -> dict[str, Gene]:
        genes: dict[str, Gene] = {}
        edges = range(2 * self.n_nodes)
        for kind in _KINDS:
            genes |= {f"{self.name}:{kind}_op{edge}": Gene("op") for edge in edges}
            genes |= {f"{self.name}:{kind}_source{edge}": Gene("source", 2 + edge // 2) for edge in edges}
            genes |= {f"{self.name}:{kind}_concat{node + 2}": Gene("link") for node in range(self.n_nodes)}
        return genes

    def read(self, columns: Mapping[str, pd.Series]) -> dict[str, Any]:
        codes, rows = each_distinct(columns[self.name], self._row)
        table = np.array(rows, dtype=object).reshape(len(rows), len(self.genes))[codes]
        parts = zip(self.genes.items(), table.T, strict=True)
        return {name: cells if gene.part == "op" else cells.astype(int) for (name, gene), cells in parts}

    def write(self, genes: pd.DataFrame) -> dict[str, list[Any]]:
        halves = [list(map(self._half, half)) for half in np.hsplit(genes.to_numpy(dtype=object), 2)]
        genotypes = [Genotype(*normal, *reduction) for normal, reduction in zip(*halves, strict=True)]
        if self.style == "tuple":
            return {self.name: genotypes}
        return {self.name: [repr(genotype) if self.style == "text" else genotype._asdict() for genotype in genotypes]}

    def graphs(self, genes: np.ndarray) -> list[Graphs]:
        graphs, targets = [], 2 + np.arange(2 * self.n_nodes) // 2
        sums = np.tile([0, 1, *targets, -1], (len(genes), 1))
        for ops, sources, joined in map(self._parts, np.hsplit(genes, 2)):
            wired = wiring(
                np.maximum(ops, ABSENT), sources, targets, [INPUT, SECOND_INPUT], joined[:, targets - 2] == 1
            )
            graphs.append(Graphs.canonical(*wired, sums))
        return graphs

    def valid(self, genes: np.ndarray) -> np.ndarray:
        valid, halves = super().valid(genes), np.hsplit(genes, 2)
        for _, sources, _ in map(self._parts, [] if self.parallel_edges else halves):
            valid &= (sources[:, ::2] != sources[:, 1::2]).all(axis=1)
        return valid & np.equal(*halves).all(axis=1) if self.same_cells else valid

    def repair(self, genes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        normal, reduction = np.hsplit(genes, 2)
        n_sources = 2 + np.arange(self.n_nodes)
        for _, sources, _ in map(self._parts, [] if self.parallel_edges else (normal, reduction)):
            first, second = sources[:, ::2], sources[:, 1::2]
            second[:] = np.where(first == second, (first + rng.integers(1, n_sources, first.shape)) % n_sources, second)
        if self.same_cells:
            reduction[:] = normal
        return genes

    def _parts(self, half: np.ndarray) -> list[np.ndarray]:
        return np.split(half, [2 * self.n_nodes, 4 * self.n_nodes], axis=-1)

    def _row(self, text: str) -> list[Any]:
        row: list[Any] = []
        for edges, joined in _parse(text):
            check_room(len(edges) // 2, self.n_nodes)
            spare = self.n_nodes - len(edges) // 2
            row += [op for op, _ in edges] + [None, None] * spare
            row += [int(source) for _, source in edges] + [0, 1] * spare
            row += [node + 2 in joined for node in range(self.n_nodes)]
        return row

    def _half(self, genes: np.ndarray) -> tuple[list[tuple[str, int]], list[int]]:
        ops, sources, joined = self._parts(genes)
        edges = [(op, int(source)) for op, source in zip(ops, sources, strict=True) if not is_blank(op)]
        return edges, [node + 2 for node, is_joined in enumerate(joined) if is_joined]


def _parse(text: str) -> list[_Half]:
    """By patterns alone: nothing in the text is evaluated."""
    start, *rest = _SECTION.split("".join(text.split()))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if start not in ("Genotype(", "{") or len(sections) != 4 or len(rest) != 8:
        raise ValueError("a genotype needs normal, normal_concat, reduce and reduce_concat, and nothing else")
    return [_parse_half(kind, sections[kind], sections[f"{kind}_concat"]) for kind in _KINDS]


def _parse_half(kind: str, pairs: str, concat: str) -> _Half:
    edges, found = re.findall(_PAIR, pairs), _CONCAT.fullmatch(concat)
    if not found or not edges or len(edges) % 2 or re.sub(_PAIR, "", pairs).strip("[](){},"):
        raise ValueError(f"its {kind} cell is broken; it needs two (operation, source) pairs for each node")
    n_nodes = 2 + len(edges) // 2
    check_size("nodes", n_nodes, MAX_NODES)
    if any(int(source) >= 2 + edge // 2 for edge, (_, source) in enumerate(edges)):
        raise ValueError(f"an edge of its {kind} cell starts at or after its own node, which makes a cycle")
    joined = range(int(found[1]), int(found[2])) if found[1] else [int(node) for node in re.findall(r"\d+", found[3])]
    if not joined or len(joined) > n_nodes or min(joined) < 2 or max(joined) >= n_nodes:
        raise ValueError(f"its {kind}_concat should name inner nodes, from 2 to {n_nodes - 1}")
    return edges, list(joined)
