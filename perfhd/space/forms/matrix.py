"""Cells whose operations sit on the nodes: an adjacency matrix and a list of operations, as in NAS-Bench-101."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.forms.cells import Columns, check_room, check_size, mistake
from perfhd.space.model import Choice
from perfhd.space.model.cells import MAX_NODES, Gene, NodeCell, Part, is_cut
from perfhd.space.model.graphs import ABSENT, on_a_path

_MATRIX_WORDS = {"matrix", "adjacency", "adj"}
_OPERATION_WORDS = {"ops", "operations"}


@dataclass(frozen=True)
class MatrixCell(NodeCell):
    """`headers` name the matrix and the operations. `ends` are any names for the input and output in that list."""

    ends: tuple[Choice | None, ...] = ("input", "output")
    form: Literal["matrix"] = "matrix"

    @classmethod
    def among(cls, columns: nesting.Flat) -> Iterator[Self]:
        """The cells that pairs of these parsed columns make up."""
        firsts = {name: found[0] for name, column in columns.items() if (found := nesting.sample(column, 1))}
        lists = {name: first for name, first in firsts.items() if isinstance(first, list | tuple) and first}
        matrices = [name for name, first in lists.items() if nesting.is_container(nesting.parse(first[0]))]
        partners = [name for name in lists if name not in matrices]
        for matrix in matrices:
            for ops in partners:
                if matrix.rpartition(".")[0] == ops.rpartition(".")[0] and _pair(matrix, ops, lists):
                    partners.remove(ops)
                    filled = ~columns[matrix].map(nesting.is_blank).to_numpy(dtype=bool)
                    yield cls._of(columns[matrix][filled], columns[ops][filled])
                    break

    @classmethod
    def _of(cls, matrices: pd.Series, lists: pd.Series) -> Self:
        """Large enough for every row."""
        n_nodes = max(links.shape[1] for _, links, _ in _by_size(matrices, lists, MAX_NODES))
        cell = cls((str(matrices.name), str(lists.name)), n_nodes, ends=_ends(lists.iloc[0], len(matrices.iloc[0])))
        genes = cell._numbered(pd.DataFrame(cell.read(matrices, lists)))
        return replace(cell, max_edges=int(cell.count_edges(genes).max()))

    @cached_property
    def genes(self) -> dict[str, Gene]:
        ops = {f"{self.name}:op{node}": Gene(Part.OPERATION, prunable=True) for node in range(1, self.n_nodes - 1)}
        return ops | {f"{self.name}:{i}to{j}": Gene(Part.LINK) for i, j in zip(*self.pairs, strict=True)}

    def read(self, matrices: pd.Series, lists: pd.Series) -> Columns:
        """A column per gene."""
        ops = np.full((len(matrices), self.n_nodes - 2), None, dtype=object)
        feeds = np.zeros((len(matrices), self.n_nodes, self.n_nodes), dtype=np.int8)
        for rows, links, inner in _by_size(matrices, lists, self.n_nodes):
            places = np.append(np.arange(links.shape[1] - 1), self.n_nodes - 1)  # the output stays last
            feeds[np.ix_(rows, places, places)] = links
            ops[rows, : inner.shape[1]] = inner
        return dict(zip(self.genes, [*ops.T, *feeds[:, self.pairs[0], self.pairs[1]].T], strict=True))

    def write(self, genes: pd.DataFrame) -> Columns:
        """The inverse of `read`, without dangling nodes, which NAS-Bench-101 would prune."""
        ops = genes.iloc[:, : self.n_nodes - 2].to_numpy(dtype=object)
        nodes, feeds = self.wiring(self._numbered(genes))
        kept = on_a_path(nodes, feeds)
        kept[:, [0, -1]] = True
        matrices = (links[np.ix_(keep, keep)].astype(int).tolist() for links, keep in zip(feeds, kept, strict=True))
        lists = ([*self.ends[:1], *row[keep[1:-1]], *self.ends[1:]] for row, keep in zip(ops, kept, strict=True))
        return {self.headers[0]: nesting.objects(matrices), self.headers[1]: nesting.objects(lists)}

    def _numbered(self, genes: pd.DataFrame) -> np.ndarray:
        """Genes as pruning takes them. To it, one operation is as good as another."""
        cut = genes.iloc[:, : self.n_nodes - 2].map(lambda op: nesting.is_blank(op) or is_cut(op))
        return np.hstack([np.where(cut, ABSENT, 0), genes.iloc[:, self.links].to_numpy(dtype=int)])


def _pair(matrix: str, ops: str, firsts: Mapping[str, Sequence[object]]) -> bool:
    """Whether two columns are a matrix and its operations, by their names or else by their first rows."""
    if _MATRIX_WORDS & set(names.words(matrix)) and _OPERATION_WORDS & set(names.words(ops)):
        return True
    n_nodes = len(firsts[matrix])
    rows = [row for row in map(nesting.parse, firsts[matrix]) if isinstance(row, list | tuple) and len(row) == n_nodes]
    binary = len(rows) == n_nodes and all(link in (0, 1) for row in rows for link in row)
    return binary and len(firsts[ops]) == n_nodes and all(isinstance(op, str) for op in firsts[ops])


def _ends(ops: Sequence[Choice], n_nodes: int) -> tuple[Choice, ...]:
    """What a list of operations calls the input and the output, if it has them."""
    named = sorted((op for op in ops if names.key(op) in ("input", "output")), key=names.key)
    if len(named) == 2:
        return tuple(named)
    return (ops[0], ops[-1]) if len(ops) == n_nodes else ()


def _by_size(matrices: pd.Series, lists: pd.Series, most: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each size of cell: its rows, their links, and their inner operations, with the nodes in order."""
    squares, labels = [], []
    for row, (matrix, ops) in enumerate(zip(matrices, lists, strict=True)):
        try:
            squares.append(_square(nesting.parse(matrix), most))
            labels.append(_with_ends(nesting.parse(ops), len(squares[-1])))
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
        feeds, inner = _in_order(links == 1, np.array([labels[row] for row in rows], dtype=object), ancestry)
        if (backwards := feeds[:, :, 0].any(axis=1) & ~feeds[:, 0].any(axis=1)).any():
            cause = "edges lead into the input and none out of it; transpose the matrix, so that rows are sources"
            raise mistake(matrices, rows[backwards.argmax()], cause)
        yield rows, np.triu(feeds, 1), inner


def _square(matrix: object, most: int) -> np.ndarray:
    try:
        square = np.array(matrix, dtype=np.float32)
    except ValueError, TypeError, OverflowError:
        square = np.empty(0, np.float32)
    if square.ndim != 2 or not 2 <= len(square) == square.shape[1]:
        raise ValueError("the matrix is ragged or missing; it needs as many numbers in each row as it has rows")
    check_size("nodes", len(square), MAX_NODES)
    check_room(len(square), most)
    return square


def _with_ends(ops: object, n_nodes: int) -> list[object]:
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
    return links[rows[..., None], order[:, :, None], order[:, None, :]], ops[rows, order[:, 1:-1]]
