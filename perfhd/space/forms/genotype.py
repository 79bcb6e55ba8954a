"""DARTS genotypes: a normal and a reduction cell, each with two inputs and two edges into every other node."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.space.forms.cells import Columns, check_room, check_size, each_distinct
from perfhd.space.forms.nesting import is_blank, objects
from perfhd.space.model.cells import MAX_NODES, CellPair, Gene, Part

Style = Literal["text", "tuple", "dict"]

_KINDS = ("normal", "reduce")
_SECTION = re.compile(r"""['"]?\b((?:normal|reduce)(?:_concat)?)['"]?[=:]""")
_PAIR = r"""[(\[]['"]([^'"]+)['"],(\d+)[)\]]"""
_CONCAT = re.compile(r"(?:range\((\d+),(\d+)\)|[(\[]([\d,]+)[)\]]),?[)}]?")


class _Half(NamedTuple):
    """One of the two cells."""

    edges: list[tuple[str, int]]  # each one's operation and source
    joined: list[int]  # the nodes that make up the output


class Genotype(NamedTuple):
    """As DARTS's training code takes it."""

    normal: list[tuple[str, int]]
    normal_concat: Sequence[int]
    reduce: list[tuple[str, int]]
    reduce_concat: Sequence[int]


@dataclass(frozen=True)
class GenotypeCell(CellPair):
    """A `Genotype`, its text, or a dictionary of its fields."""

    style: Style = "text"
    form: Literal["genotype"] = "genotype"

    @staticmethod
    def resembles(entry: object) -> bool:
        """Whether an entry is meant as one, though it may be broken."""
        text = str(entry).lstrip()
        return text.startswith("Genotype") or bool(re.match(r"""\{\s*['"]normal['"].*_concat""", text))

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """With the freedoms that some row takes."""
        _, genotypes = each_distinct(column, _parse)
        sources = [[source for _, source in half.edges] for genotype in genotypes for half in genotype]
        return cls(
            headers=(str(column.name),),
            n_nodes=max(map(len, sources)) // 2,
            parallel_edges=any(np.equal(nodes[::2], nodes[1::2]).any() for nodes in sources),
            same_cells=len(genotypes) > 1 and all(normal == reduction for normal, reduction in genotypes),
            style=_style(column.iloc[0]),
        )

    @cached_property
    def genes(self) -> dict[str, Gene]:
        genes: dict[str, Gene] = {}
        edges = range(2 * self.n_nodes)
        for kind in _KINDS:
            genes |= {f"{self.name}:{kind}_op{edge}": Gene(Part.OPERATION) for edge in edges}
            genes |= {f"{self.name}:{kind}_source{edge}": Gene(Part.SOURCE, 2 + edge // 2) for edge in edges}
            genes |= {f"{self.name}:{kind}_concat{node + 2}": Gene(Part.LINK) for node in range(self.n_nodes)}
        return genes

    def read(self, genotypes: pd.Series) -> Columns:
        """A column per gene."""
        codes, rows = each_distinct(genotypes, self._row)
        table = np.array(rows, dtype=object).reshape(len(rows), len(self.genes))[codes]
        parts = zip(self.genes.items(), table.T, strict=True)
        return {name: column if gene.part is Part.OPERATION else column.astype(int) for (name, gene), column in parts}

    def write(self, genes: pd.DataFrame) -> Columns:
        """The inverse of `read`."""
        normals, reductions = (_written(*half) for half in self.halves(genes.to_numpy(dtype=object)))
        genotypes = [Genotype(*normal, *reduction) for normal, reduction in zip(normals, reductions, strict=True)]
        if self.style == "tuple":
            return {self.name: objects(genotypes)}
        return {self.name: objects(repr(it) if self.style == "text" else it._asdict() for it in genotypes)}

    def _row(self, text: str) -> list[str | int | None]:
        row: list[str | int | None] = []
        for edges, joined in _parse(text):
            check_room(len(edges) // 2, self.n_nodes)
            spare = self.n_nodes - len(edges) // 2
            row += [op for op, _ in edges] + [None, None] * spare
            row += [source for _, source in edges] + [0, 1] * spare
            row += [node + 2 in joined for node in range(self.n_nodes)]
        return row


def _style(entry: object) -> Style:
    if str(entry).lstrip().startswith("{"):
        return "dict"
    return "text" if isinstance(entry, str) else "tuple"


def _written(ops: np.ndarray, sources: np.ndarray, joined: np.ndarray) -> Iterator[_Half]:
    for row in range(len(ops)):
        edges = [(op, int(source)) for op, source in zip(ops[row], sources[row], strict=True) if not is_blank(op)]
        yield _Half(edges, [node + 2 for node, is_joined in enumerate(joined[row]) if is_joined])


def _parse(text: str) -> list[_Half]:
    """By patterns alone: nothing in the text is evaluated."""
    start, *rest = _SECTION.split("".join(text.split()))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if start not in ("Genotype(", "{") or len(sections) != 4 or len(rest) != 8:
        raise ValueError("a genotype needs normal, normal_concat, reduce and reduce_concat, and nothing else")
    return [_parse_half(kind, sections[kind], sections[f"{kind}_concat"]) for kind in _KINDS]


def _parse_half(kind: str, pairs: str, concat: str) -> _Half:
    edges = [(op, int(source)) for op, source in re.findall(_PAIR, pairs)]
    found = _CONCAT.fullmatch(concat)
    if not found or not edges or len(edges) % 2 or re.sub(_PAIR, "", pairs).strip("[](){},"):
        raise ValueError(f"its {kind} cell is broken; it needs two (operation, source) pairs for each node")
    n_nodes = 2 + len(edges) // 2
    check_size("nodes", n_nodes, MAX_NODES)
    if any(source >= 2 + edge // 2 for edge, (_, source) in enumerate(edges)):
        raise ValueError(f"an edge of its {kind} cell starts at or after its own node, which makes a cycle")
    joined = range(int(found[1]), int(found[2])) if found[1] else [int(node) for node in re.findall(r"\d+", found[3])]
    if not joined or not all(2 <= node < n_nodes for node in joined):
        raise ValueError(f"its {kind}_concat should name inner nodes, from 2 to {n_nodes - 1}")
    return _Half(edges, list(joined))
