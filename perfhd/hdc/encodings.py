"""Gram and Record (PerfHD §4.4). Either is a table of bound items, and an architecture is a few of its rows."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from perfhd.errors import InputError, check_choice, check_count
from perfhd.hdc import paths
from perfhd.hdc.operations import bind, bipolarise, cap, permute, random_vectors
from perfhd.space.model import Architectures, Schema
from perfhd.space.model.columns import nearest

Encoding = Literal["record", "gram"]
Combine = Literal["sum", "product"]
Squash = Literal["cap", "sign", "none"]

MAX_LEVELS = 16  # a numeric field with more values is quantised (§3.2)
MAX_TABLE_ELEMENTS = 500_000_000
SQUASHES = {"cap": cap, "sign": bipolarise, "none": lambda vectors: vectors}


@dataclass(frozen=True)
class Layout:
    """Which row of the table stands for what.

    A *slot* adds one row to an architecture's vector: a column if fields are summed, a layer if they are multiplied.
    After those come the slots of a cell's n-grams, a `vocabulary` of which is taken from the training rows.
    """

    space: Schema
    combine: Combine
    vocabulary: paths.Vocabulary = paths.NO_CELLS

    @cached_property
    def slots(self) -> list[list[int]]:
        """Each slot's column numbers. As in the paper, the depth has none: it shows in the layers that are absent."""
        depths = {column.depth for column in self.space.columns}
        slots: dict[object, list[int]] = {}
        for j in self.space.ordinary:
            column = self.space.columns[j]
            if column.name not in depths and len(self.levels[j]):
                slots.setdefault(column.position if self.combine == "product" and column.position else j, []).append(j)
        return list(slots.values())

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """For each column, the values that have an item vector."""
        levels = map(self.space.levels, range(len(self.space.columns)))
        return [
            np.quantile(seen, np.linspace(0, 1, MAX_LEVELS), method="nearest")
            if column.numeric and len(seen) > MAX_LEVELS
            else seen
            for column, seen in zip(self.space.columns, levels, strict=True)
        ]

    @cached_property
    def shapes(self) -> list[list[int]]:
        """For each slot, how many states each column has. Within a product, one that can be blank has one more."""
        return [[len(self.levels[j]) + self._may_lack(slot) for j in slot] for slot in self.slots]

    @cached_property
    def starts(self) -> np.ndarray:
        """Each slot's first row, and lastly the first row of the n-grams. Row 0 is all zeros."""
        return np.cumsum([1, *map(math.prod, self.shapes)], dtype=object)

    def tokens(self, values: np.ndarray) -> Tensor:
        """Row numbers (n_archs, n_slots). An unseen number takes its nearest level; an unseen name adds nothing."""
        tokens = np.zeros((len(self.slots), len(values)), dtype=np.int32)
        for row, slot, shape, start in zip(tokens, self.slots, self.shapes, self.starts, strict=False):
            lacking = []
            for j, n_states in zip(slot, shape, strict=True):
                lacking.append(np.isnan(values[:, j]) if self.space.columns[j].numeric else ~(values[:, j] >= 0))
                row[:] = row * n_states + np.where(lacking[-1], n_states - 1, nearest(self.levels[j], values[:, j]))
            row[:] = np.where((np.all if self._may_lack(slot) else np.any)(lacking, axis=0), 0, row + start)
        return torch.from_numpy(
            np.hstack([tokens.T, self.vocabulary.tokens(self.space, values, self.starts[-1])]).copy("C")
        )

    def _may_lack(self, slot: list[int]) -> bool:
        return len(slot) > 1 and any(self.space.columns[j].can_be_blank for j in slot)


@dataclass(frozen=True)
class Codebook:
    """The unified item memory: `table` (n_items, dim) holds whole multiples of 1/`steps`, as 16-bit integers.

    On that grid every sum of rows is exact in floats and in integers alike, so all scorers see the same vectors.
    """

    layout: Layout
    integers: Tensor
    steps: int

    @cached_property
    def table(self) -> Tensor:
        """The item hypervectors, already bound to their layers."""
        return self.integers.float() / self.steps

    def tokens(self, X: Architectures) -> Tensor:
        """The rows of the table (n_archs, n_slots) that make up each architecture."""
        return self.layout.tokens(self.layout.space.values(X))


def codebook(
    space: Schema,
    encoding: Encoding = "record",
    combine: Combine = "sum",
    dim: int = 100_000,
    seed: int = 0,
    seen: np.ndarray | None = None,
) -> Codebook:
    """Draw the item memories, and bind every item to every layer once.

    Record multiplies by a random vector per layer, and Gram shifts by the layer's number. A layer's fields are
    multiplied together ("product": the paper's text), or each is a term of its own ("sum": the released code).
    A space of cells also needs `seen`, the values of the architectures whose n-grams get an item.
    """
    check_choice("encoding", encoding, ("record", "gram"))
    check_choice("combine", combine, ("sum", "product"))
    check_count("dim", dim)
    layout = Layout(space, combine, paths.Vocabulary.of(space, seen))
    n_slots, n_items = len(layout.slots) + len(layout.vocabulary.grams), layout.starts[-1] + layout.vocabulary.n_items
    if not n_slots:
        raise InputError("The architectures have no choices to encode: every column is blank.")
    if n_items * dim > MAX_TABLE_ELEMENTS:
        raise InputError(
            f"This space needs {n_items:,} item vectors of {dim:,} dimensions, and the limit is "
            f"{MAX_TABLE_ELEMENTS:,} elements. Lower dim, use combine='sum', or use BayesHD."
        )
    generator = torch.Generator().manual_seed(int(seed))
    items = {field: random_vectors(len(layout.levels[j]), dim, generator) for field, (j, *_) in space.fields.items()}
    positions = sorted({column.position for column in space.columns} - {()})
    layers = random_vectors(len(positions) if encoding == "record" else 0, dim, generator)

    steps = min(1024, 2 ** int(math.log2((2**15 - 1) / n_slots)))  # so that no sum overflows 16 bits
    integers = torch.zeros(n_items, dim, dtype=torch.int16)
    for slot, shape, start in zip(layout.slots, layout.shapes, layout.starts, strict=False):
        position, factors = space.columns[slot[0]].position, [items[space.columns[j].field] for j in slot]
        for row, states in enumerate(itertools.product(*map(range, shape)), start):
            present = (factor[state] for factor, state in zip(factors, states, strict=True) if state < len(factor))
            item = bind(torch.tensor([steps], dtype=torch.float32), *present).expand(dim)
            if position:
                layer = positions.index(position)
                item = bind(layers[layer], item) if encoding == "record" else permute(item, layer + 1)
            integers[row] = item.round()
    for row, item in enumerate(layout.vocabulary.items(encoding, dim, generator), layout.starts[-1]):
        integers[row] = (steps * item).round()
    return Codebook(layout, integers, steps)


def encode(tokens: Tensor, table: Tensor, squash: Squash = "cap") -> Tensor:
    """Bundle each architecture's items and cap the sum at ±1. This is the plain reference for the fast scorers.

    tokens: (n_archs, n_slots) row numbers. An absent layer points at row 0, which is all zeros.
    table: (n_items, dim). Returns (n_archs, dim), on the table's device.
    """
    return SQUASHES[squash](F.embedding_bag(tokens.to(table.device), table, mode="sum"))
