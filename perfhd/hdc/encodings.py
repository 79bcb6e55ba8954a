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
from perfhd.hdc.operations import bind, bipolarise, cap, permute, random_vectors
from perfhd.space import Space, nearest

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
    """

    space: Space
    combine: Combine

    @cached_property
    def slots(self) -> list[list[int]]:
        """Each slot's column numbers. As in the paper, the depth has none: it shows in the layers that are absent."""
        gates = {column.gate for column in self.space.columns}
        slots: dict[object, list[int]] = {}
        for j, column in enumerate(self.space.columns):
            if column.name not in gates and len(self.levels[j]):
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
        """Each slot's first row, and lastly the number of rows. Row 0 is all zeros."""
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
        return torch.from_numpy(np.ascontiguousarray(tokens.T))

    def _may_lack(self, slot: list[int]) -> bool:
        return len(slot) > 1 and any(self.space.columns[j].optional for j in slot)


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
        return self.integers / self.steps

    def tokens(self, X: object) -> Tensor:
        """The rows of the table (n_archs, n_slots) that make up each architecture."""
        return self.layout.tokens(self.layout.space.values(X))


def codebook(
    space: Space, encoding: Encoding = "record", combine: Combine = "sum", dim: int = 100_000, seed: int = 0
) -> Codebook:
    """Draw the item memories, and bind every item to every layer once.

    Record multiplies by a random vector per layer, and Gram shifts by the layer's number. A layer's fields are
    multiplied together ("product": the paper's text), or each is a term of its own ("sum": the released code).
    """
    check_choice("encoding", encoding, ("record", "gram"))
    check_choice("combine", combine, ("sum", "product"))
    check_count("dim", dim)
    layout = Layout(space, combine)
    if not layout.slots:
        raise InputError("The architectures have no choices to encode: every column is blank.")
    if layout.starts[-1] * dim > MAX_TABLE_ELEMENTS:
        raise InputError(
            f"This space needs {layout.starts[-1]:,} item vectors of {dim:,} dimensions, and the limit is "
            f"{MAX_TABLE_ELEMENTS:,} elements. Lower dim, use combine='sum', or use BayesHD."
        )
    generator = torch.Generator().manual_seed(int(seed))
    items = {field: random_vectors(len(layout.levels[j]), dim, generator) for field, (j, *_) in space.fields.items()}
    positions = sorted({column.position for column in space.columns} - {()})
    layers = random_vectors(len(positions) if encoding == "record" else 0, dim, generator)

    steps = min(1024, 2 ** int(math.log2((2**15 - 1) / len(layout.slots))))  # so that no sum overflows 16 bits
    integers = torch.zeros(layout.starts[-1], dim, dtype=torch.int16)
    for slot, shape, start in zip(layout.slots, layout.shapes, layout.starts, strict=False):
        position, factors = space.columns[slot[0]].position, [items[space.columns[j].field] for j in slot]
        for row, states in enumerate(itertools.product(*map(range, shape)), start):
            present = (factor[state] for factor, state in zip(factors, states, strict=True) if state < len(factor))
            item = bind(torch.tensor([float(steps)]), *present).expand(dim)
            if position:
                layer = positions.index(position)
                item = bind(layers[layer], item) if encoding == "record" else permute(item, layer + 1)
            integers[row] = item.round()
    return Codebook(layout, integers, steps)


def encode(tokens: Tensor, table: Tensor, squash: Squash = "cap") -> Tensor:
    """Bundle each architecture's items and cap the sum at ±1. This is the plain reference for the fast scorers.

    tokens: (n_archs, n_slots) row numbers. An absent layer points at row 0, which is all zeros.
    table: (n_items, dim). Returns (n_archs, dim), on the table's device.
    """
    return SQUASHES[squash](F.embedding_bag(tokens.to(table.device), table, mode="sum"))
