"""Cells whose operations sit on the edges: NAS-Bench-201's strings, and columns such as `op_0to1`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.space import names
from perfhd.space.forms.cells import Columns, check_room, check_size, each_distinct
from perfhd.space.forms.nesting import is_blank, objects
from perfhd.space.model.cells import MAX_EDGES, EdgeCell, Gene, Part

_EDGE_NAME = re.compile(r"(?:(?<=edge_)(\d{1,9})_(\d{1,9})|(\d{1,9})_?(?:to|>|→)_?(\d{1,9}))(?!.*\d)")
_NODE = re.compile(r"\|(?:[^|~]+~\d+\|)+")
_EDGE = re.compile(r"([^|~]+)~(\d+)")


@dataclass(frozen=True)
class EdgeColumns(EdgeCell):
    """A column per edge, named by its two nodes. Those columns are the genes already."""

    form: Literal["columns"] = "columns"

    @classmethod
    def among(cls, headers: Iterable[str]) -> Iterator[Self]:
        """The cells that these columns of names make up."""
        groups: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        for header in headers:
            if _EDGE_NAME.search(names.key(header)):
                groups[_EDGE_NAME.sub("#", names.key(header))][header] = _ends(header)
        for edges in groups.values():
            sources, targets = (set(ends) for ends in zip(*edges.values(), strict=True))
            if len(edges) < 3 or not sources & targets:
                continue
            if backward := [header for header, (source, target) in edges.items() if source >= target]:
                raise InputError(f"the edge {backward[0]!r} leads backwards. Number the nodes from input to output.")
            if len(edges) > MAX_EDGES:
                raise InputError(f"the cell has {len(edges)} edges, and the limit is {MAX_EDGES}.")
            by_target = sorted(edges, key=lambda header: edges[header][::-1])
            yield cls(tuple(by_target), len(sources | targets))

    @cached_property
    def edges(self) -> np.ndarray:
        ends = np.array(list(map(_ends, self.headers)))
        return np.unique(ends, return_inverse=True)[1].reshape(ends.shape)  # the user's numbers may start at 1

    @cached_property
    def genes(self) -> dict[str, Gene]:
        return dict.fromkeys(self.headers, Gene(Part.OPERATION))


@dataclass(frozen=True)
class EdgeString(EdgeCell):
    """`|conv~0|+|none~0|skip~1|`: for each node after the input, the operations that lead to it and their sources."""

    form: Literal["string"] = "string"

    @staticmethod
    def resembles(entry: object) -> bool:
        """Whether an entry is meant as one, though it may be broken."""
        is_text = isinstance(entry, str) and not entry.lstrip().startswith(("[", "(", "{"))
        return is_text and "|" in str(entry) and bool(re.search(r"~\d", str(entry)))

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Large enough for every row."""
        _, strings = each_distinct(column, _parse)
        return cls((str(column.name),), 1 + max(map(len, strings)))

    @cached_property
    def edges(self) -> np.ndarray:
        return np.array([(source, target) for target in range(self.n_nodes) for source in range(target)])

    @cached_property
    def genes(self) -> dict[str, Gene]:
        return {f"{self.name}:{source}to{target}": Gene(Part.OPERATION) for source, target in self.edges}

    def read(self, strings: pd.Series) -> Columns:
        """A column per gene."""
        codes, rows = each_distinct(strings, self._row)
        table = np.array(rows, dtype=object).reshape(len(rows), len(self.genes))
        return dict(zip(self.genes, table[codes].T, strict=True))

    def write(self, genes: pd.DataFrame) -> Columns:
        """The inverse of `read`."""
        return {self.name: objects(map(self._string, genes.to_numpy(dtype=object)))}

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


def _ends(header: str) -> tuple[int, int]:
    source, target = map(int, filter(None, _EDGE_NAME.findall(names.key(header))[0]))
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
