"""Cells whose operations sit on the nodes: an adjacency matrix and a list of operations, as in NAS-Bench-101."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.model.cells import CUTS, MAX_NODES, Cell, Gene, check_room, check_size, mistake
from perfhd.space.model.graphs import ABSENT, INPUT, OUTPUT, Graphs, on_a_path

_MATRIX_WORDS = {"matrix", "adjacency", "adj"}
_OPERATION_WORDS = {"ops", "operations"}


@dataclass(frozen=True)
class MatrixCell(Cell):
    """`headers` name the matrix and the operations. `ends` are any names for the input and output in that list."""

    form = "matrix"
    max_edges: int | None = None
    ends: tuple[Any, ...] = ("input", "output")

    @classmethod
    def among(cls, columns: nesting.Flat) -> Iterator[Self]:
        """The cells that pairs of these parsed columns make up."""
        firsts = {name: found[0] for name, cells in columns.items() if (found := nesting.sample(cells, 1))}
        lists = {name: first for name, first in firsts.items() if isinstance(first, list | tuple) and first}
        matrices = [name for name, first in lists.items() if nesting.is_container(nesting.parse(first[0]))]
        partners = [name for name in lists if name not in matrices]
        for matrix in matrices:
            for ops in partners:
                if matrix.rpartition(".")[0] == ops.rpartition(".")[0] and _pair(matrix, ops, lists):
                    partners.remove(ops)
                    yield cls._of(columns[matrix], columns[ops])
                    break

    @classmethod
    def _of(cls, matrices: pd.Series, ops: pd.Series) -> Self:
        n_nodes = max(links.shape[1] for _, links, _ in _by_size(matrices, ops, MAX_NODES))
        first = list(ops.iloc[0])
        ends = (first[0], first[-1]) if len(first) == len(matrices.iloc[0]) else ()
        named = sorted((op for op in first if names.key(op) in ("input", "output")), key=names.key)
        cell = cls((str(matrices.name), str(ops.name)), n_nodes, None, tuple(named) if len(named) == 2 else ends)
        n_edges = pd.DataFrame(cell.read({cell.headers[0]: matrices, cell.headers[1]: ops})).iloc[:, cell._links]
        return cls(cell.headers, n_nodes, int(n_edges.sum(axis=1).max()), cell.ends)

    @property
    def longest_path(self) -> int:
        return self.n_nodes - 2

    @cached_property
    def genes(self) -> dict[str, Gene]:
        ops = {f"{self.name}:op{node}": Gene("op") for node in range(1, self.n_nodes - 1)}
        return ops | {f"{self.name}:{i}to{j}": Gene("link") for i, j in zip(*self._pairs, strict=True)}

    def read(self, columns: Mapping[str, pd.Series]) -> dict[str, Any]:
        matrices, lists = (columns[header] for header in self.headers)
        ops = np.full((len(matrices), self.n_nodes - 2), None, dtype=object)
        feeds = np.zeros((len(matrices), self.n_nodes, self.n_nodes), dtype=bool)
        for rows, links, inner in _by_size(matrices, lists, self.n_nodes):
            places = np.append(np.arange(links.shape[1] - 1), self.n_nodes - 1)  # the output stays last
            feeds[np.ix_(rows, places, places)] = links
            ops[rows, : inner.shape[1]] = inner
        return dict(zip(self.genes, [*ops.T, *feeds[:, self._pairs[0], self._pairs[1]].T], strict=True))

    def write(self, genes: pd.DataFrame) -> dict[str, list[Any]]:
        """Without dangling nodes, which NAS-Bench-101 would prune."""
        ops = genes.iloc[:, : self.n_nodes - 2].to_numpy(dtype=object)
        cut = np.vectorize(lambda op: nesting.is_blank(op) or names.key(op) in CUTS, otypes=[bool])(ops)
        nodes, feeds = self._wiring(np.hstack([-cut.astype(int), genes.iloc[:, self._links].to_numpy(dtype=int)]))
        kept = on_a_path(nodes, feeds)
        kept[:, [0, -1]] = True
        matrices = [links[np.ix_(keep, keep)].astype(int).tolist() for links, keep in zip(feeds, kept, strict=True)]
        lists = [[*self.ends[:1], *row[keep[1:-1]], *self.ends[1:]] for row, keep in zip(ops, kept, strict=True)]
        return dict(zip(self.headers, (matrices, lists), strict=True))

    def graphs(self, genes: np.ndarray) -> list[Graphs]:
        return [Graphs.canonical(*self._wiring(genes))]

    def valid(self, genes: np.ndarray) -> np.ndarray:
        nodes, feeds = self._wiring(genes)
        alive = on_a_path(nodes, feeds)
        n_edges = (feeds & alive[:, :, None] & alive[:, None, :]).sum(axis=(1, 2))
        return alive[:, -1] & (n_edges <= (self.max_edges or np.inf))

    def repair(self, genes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Drop links at random, down to the limit."""
        links = genes[:, self._links] == 1
        priority = np.where(links, rng.random(links.shape) + ~free[self._links], -1)
        beyond = (-priority).argsort(axis=1).argsort(axis=1) >= (self.max_edges or np.inf)
        genes[:, self._links] = links & ~(beyond & free[self._links])
        return genes

    @property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        return np.triu_indices(self.n_nodes, 1)

    @property
    def _links(self) -> slice:
        return slice(self.n_nodes - 2, None)

    def _wiring(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.full((len(genes), self.n_nodes), INPUT, dtype=np.int16)
        nodes[:, 1:-1] = np.maximum(genes[:, : self.n_nodes - 2], ABSENT)
        nodes[:, -1] = OUTPUT
        feeds = np.zeros((len(genes), self.n_nodes, self.n_nodes), dtype=bool)
        feeds[:, self._pairs[0], self._pairs[1]] = genes[:, self._links] == 1
        return nodes, feeds


def _pair(matrix: str, ops: str, firsts: Mapping[str, Any]) -> bool:
    """Whether two columns are a matrix and its operations, by their names or else by their first cells."""
    if _MATRIX_WORDS & set(names.words(matrix)) and _OPERATION_WORDS & set(names.words(ops)):
        return True
    rows = list(map(nesting.parse, firsts[matrix]))
    square = all(isinstance(row, list | tuple) and len(row) == len(rows) for row in rows)
    binary = square and all(link in (0, 1) for row in rows for link in row)
    return binary and len(firsts[ops]) == len(rows) and all(isinstance(op, str) for op in firsts[ops])


def _by_size(matrices: pd.Series, lists: pd.Series, most: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each size of cell: its rows, their links, and their inner operations, with the nodes in order."""
    squares, labels = [], []
    for row, (matrix, ops) in enumerate(zip(matrices, lists, strict=True)):
        try:
            squares.append(_square(matrix, most))
            labels.append(_with_ends(ops, len(squares[-1])))
        except ValueError as problem:
            raise mistake(matrices, row, str(problem)) from None
    sizes = np.array(list(map(len, squares)), dtype=int)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        links = np.stack([squares[row] for row in rows])
        if (odd := ((links != 0) & (links != 1)).any(axis=(1, 2))).any():
            raise mistake(matrices, rows[odd.argmax()], "the matrix should hold only 0 and 1")
        ancestry = _ancestry(links)
        if (cyclic := ancestry.diagonal(axis1=1, axis2=2).any(axis=1)).any():
            raise mistake(matrices, rows[cyclic.argmax()], "the matrix has a cycle")
        yield rows, *_in_order(links == 1, np.array([labels[row] for row in rows], dtype=object), ancestry)


def _square(matrix: Any, most: int) -> np.ndarray:
    try:
        square = np.array(matrix, dtype=np.float32)
    except (ValueError, TypeError):
        square = np.empty(0, np.float32)
    if square.ndim != 2 or not 2 <= len(square) == square.shape[1]:
        raise ValueError("the matrix is ragged or missing; it needs as many numbers in each row as it has rows")
    check_size("nodes", len(square), MAX_NODES)
    check_room(len(square), most)
    return square


def _with_ends(ops: Any, n_nodes: int) -> list[Any]:
    if not isinstance(ops, list | tuple) or any(map(nesting.is_container, ops)):
        raise ValueError("the operations should be a list of names")
    if len(ops) == n_nodes:
        return list(ops)
    if len(ops) != n_nodes - 2 or "input" in ops:
        raise ValueError(f"the matrix has {n_nodes} nodes, but there are {len(ops)} operations")
    return ["input", *ops, "output"]


def _ancestry(links: np.ndarray) -> np.ndarray:
    """Whether a path leads from the first node to the second (Warshall's algorithm)."""
    paths = links == 1
    for node in range(paths.shape[1]):
        paths |= paths[:, :, node, None] & paths[:, None, node, :]
    return paths


def _in_order(links: np.ndarray, ops: np.ndarray, ancestry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The input first and the output last. A node has more ancestors than any that feeds it."""
    n_nodes, rows = ops.shape[1], np.arange(len(ops))[:, None]
    sorted_already = np.tril(links).sum(axis=(1, 2)) == 0
    rank = np.where(sorted_already[:, None], np.arange(n_nodes), ancestry.sum(axis=1))
    codes, labels = pd.factorize(ops.ravel(), use_na_sentinel=False)
    called = np.array([names.key(label) for label in labels])[codes].reshape(ops.shape)
    for end, usual, place in (("input", 0, -1), ("output", n_nodes - 1, n_nodes)):
        named = called == end
        rank[rows[:, 0], np.where(named.any(axis=1), named.argmax(axis=1), usual)] = place
    order = rank.argsort(axis=1, kind="stable")
    return np.triu(links[rows[..., None], order[:, :, None], order[:, None, :]], 1), ops[rows, order[:, 1:-1]]
