"""Cells whose operations sit on the edges: NAS-Bench-201's strings, and columns such as `op_0to1`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.space import names
from perfhd.space.forms.nesting import is_blank
from perfhd.space.model.cells import MAX_EDGES, Cell, Gene, check_room, check_size, each_distinct
from perfhd.space.model.graphs import ABSENT, INPUT, OUTPUT, Graphs, on_a_path

_EDGE_NAME = re.compile(r"(?:(?<=edge_)(\d+)_(\d+)|(\d+)_?(?:to|>|→)_?(\d+))(?!.*\d)")
_NODE = re.compile(r"\|(?:[^|~]+~\d+\|)+")
_EDGE = re.compile(r"([^|~]+)~(\d+)")

Edge = tuple[int, int]


def wiring(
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


@dataclass(frozen=True)
class EdgeColumns(Cell):
    """A column per edge, named by its two nodes. The first node is the input, and the last the output."""

    form = "columns"

    @classmethod
    def among(cls, headers: Iterable[str]) -> Iterator[Self]:
        """The cells that these columns of names make up."""
        groups: dict[str, dict[str, Edge]] = defaultdict(dict)
        for header in headers:
            if found := _EDGE_NAME.search(names.key(header)):
                groups[_EDGE_NAME.sub("#", names.key(header))][header] = _ends(found)
        for edges in groups.values():
            sources, targets = (set(ends) for ends in zip(*edges.values(), strict=True))
            if len(edges) < 3 or not sources & targets:
                continue
            if backward := [header for header, (source, target) in edges.items() if source >= target]:
                raise InputError(f"the edge {backward[0]!r} leads backwards. Number the nodes from input to output.")
            if len(edges) > MAX_EDGES:
                raise InputError(f"the cell has {len(edges)} edges, and the limit is {MAX_EDGES}.")
            yield cls(tuple(sorted(edges, key=lambda header: edges[header][::-1])), len(sources | targets))

    @cached_property
    def edges(self) -> np.ndarray:
        """(n_edges, 2), with the nodes numbered from 0."""
        ends = np.array([_ends(_EDGE_NAME.findall(names.key(header))[0]) for header in self.headers])
        return np.unique(ends, return_inverse=True)[1].reshape(ends.shape)

    @cached_property
    def genes(self) -> dict[str, Gene]:
        return dict.fromkeys(self.headers, Gene("op"))

    def read(self, columns: Mapping[str, pd.Series]) -> dict[str, Any]:
        return {header: columns[header] for header in self.headers}

    def write(self, genes: pd.DataFrame) -> dict[str, list[Any]]:
        return genes.to_dict("list")

    def graphs(self, genes: np.ndarray) -> list[Graphs]:
        return [Graphs.canonical(*self._wiring(genes))]

    def valid(self, genes: np.ndarray) -> np.ndarray:
        return on_a_path(*self._wiring(genes))[:, -1]

    def idle(self, genes: np.ndarray) -> np.ndarray:
        return ~on_a_path(*self._wiring(genes))[:, 1:-1]

    def _wiring(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sources, targets = self.edges.T
        return wiring(np.where(genes < 0, ABSENT, genes), sources, targets, [INPUT], targets == self.n_nodes - 1)


@dataclass(frozen=True)
class EdgeString(EdgeColumns):
    """`|conv~0|+|none~0|skip~1|`: for each node after the input, the operations that lead to it and their sources."""

    form = "string"

    @staticmethod
    def resembles(cell: object) -> bool:
        """Whether a cell is meant as one, though it may be broken."""
        return isinstance(cell, str) and "|" in cell and bool(re.search(r"~\d", cell))

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        """Large enough for every row."""
        _, strings = each_distinct(cells, _parse)
        return cls((str(cells.name),), 1 + max(map(len, strings)))

    @cached_property
    def edges(self) -> np.ndarray:
        return np.array([(source, target) for target in range(self.n_nodes) for source in range(target)])

    @cached_property
    def genes(self) -> dict[str, Gene]:
        return {f"{self.name}:{source}to{target}": Gene("op") for source, target in self.edges}

    def read(self, columns: Mapping[str, pd.Series]) -> dict[str, Any]:
        codes, rows = each_distinct(columns[self.name], self._row)
        table = np.array(rows, dtype=object).reshape(len(rows), len(self.genes))
        return dict(zip(self.genes, table[codes].T, strict=True))

    def write(self, genes: pd.DataFrame) -> dict[str, list[Any]]:
        return {self.name: list(map(self._string, genes.to_numpy(dtype=object)))}

    def _row(self, text: str) -> list[str | None]:
        nodes = _parse(text)
        check_room(len(nodes) + 1, self.n_nodes)
        nodes[-1:-1] = [{}] * (self.n_nodes - 1 - len(nodes))  # a smaller cell's output is still the last node
        return [ops.get(source) for target, ops in enumerate(nodes, 1) for source in range(target)]

    def _string(self, ops: np.ndarray) -> str:
        numbers, parts = {0: 0}, []
        for target in range(1, self.n_nodes):
            arriving = enumerate(ops[self.edges[:, 1] == target])
            edges = [f"{op}~{numbers[source]}" for source, op in arriving if source in numbers and not is_blank(op)]
            if edges:
                numbers[target] = len(numbers)
                parts.append(f"|{'|'.join(edges)}|")
        return "+".join(parts)


def _ends(found: re.Match[str] | tuple[str, ...]) -> Edge:
    source, target = map(int, filter(None, found.groups() if isinstance(found, re.Match) else found))
    return source, target


def _parse(text: str) -> list[dict[int, str]]:
    """For each node after the input, its operations by their source."""
    nodes = []
    for target, part in enumerate(text.replace(" ", "").strip().split("|+|"), 1):
        if not _NODE.fullmatch(f"|{part.strip('|')}|"):
            raise ValueError("the string is broken; write it like |conv~0|+|none~0|skip~1|")
        edges = _EDGE.findall(part)
        nodes.append({int(source): op for op, source in edges})
        if max(nodes[-1]) >= target:
            raise ValueError(f"node {target} takes its input from node {max(nodes[-1])}, which makes a cycle")
        if len(nodes[-1]) < len(edges):
            raise ValueError(f"node {target} has two edges from one node")
    if not text.strip().endswith("|"):
        raise ValueError("the string is cut short; it should end with |")
    check_size("edges", len(nodes) * (len(nodes) + 1) // 2, MAX_EDGES)
    return nodes
