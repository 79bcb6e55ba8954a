"""A cell as a bundle of the n-grams along its paths, as a text is a bundle of the n-grams of its letters.

A path from the input to the output spells a word of operations. Each run of up to three of them is an item, weighted
by the share of the cell's paths that pass through it. Neither renumbering nor a dead end can change that.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from perfhd.core import threads
from perfhd.errors import InputError
from perfhd.hdc.operations import bind, bipolarise, permute, random_vectors
from perfhd.space.model import Schema
from perfhd.space.model.graphs import ABSENT, COUNTING, SECOND_INPUT, Graphs

LONGEST_GRAM = 3
MOST_GRAMS = 96  # the commonest in the training rows
WEIGHTS = np.array([1 / 3, 2 / 3, 1.0])  # an n-gram's weight is rounded to one of these, each a row of the table
BATCH_ELEMENTS = 1 << 21
_PADDING = ABSENT  # after the end of a shorter n-gram


class Vocabulary(NamedTuple):
    """grams: (n_grams, 1 + LONGEST_GRAM). Each row is the number of a graph in the architecture, then its symbols."""

    grams: np.ndarray
    keep_skips: bool = False  # a model in format 1 or 2 has learnt skip connections as operations

    @classmethod
    def of(cls, space: Schema, seen: np.ndarray | None) -> Self:
        """The n-grams that most of the training rows have."""
        if not space.genes:
            return cls(NO_CELLS.grams)
        if seen is None:
            raise InputError("The items of a space of cells come from its training rows. Give their values as seen=.")
        found = [
            _occurring(number, graphs) for number, (graphs, _) in enumerate(space.graphs(seen[:: 1 + len(seen) // 500]))
        ]
        grams, n_cells = np.unique(np.unique(np.vstack(found), axis=0)[:, 1:], axis=0, return_counts=True)
        return cls(grams[np.sort(np.argsort(-n_cells, kind="stable")[:MOST_GRAMS])])

    @property
    def n_items(self) -> int:
        """How many rows of the table they take."""
        return len(self.grams) * len(WEIGHTS)

    def items(self, encoding: str, dim: int, generator: torch.Generator) -> Iterator[Tensor]:
        """Each n-gram at each weight: its symbols bound together, and with the vector of its cell.

        Binding alone would forget their order. Gram shifts each by its place, and Record has a memory per place.
        """
        if not len(self.grams):
            return
        n_symbols = int(self.grams[:, 1:].max()) - SECOND_INPUT + 1
        cells = random_vectors(int(self.grams[:, 0].max()) + 1, dim, generator)
        memories = [bipolarise(random_vectors(n_symbols, dim, generator))]
        for place in range(1, LONGEST_GRAM):
            shifted = encoding == "gram"
            memories.append(
                permute(memories[0], place) if shifted else bipolarise(random_vectors(n_symbols, dim, generator))
            )
        for cell, *gram in self.grams:
            spelt = (memories[place][symbol - SECOND_INPUT] for place, symbol in enumerate(gram) if symbol != _PADDING)
            item = bind(cells[cell], *spelt)
            yield from (weight * item for weight in WEIGHTS)

    def tokens(self, space: Schema, values: np.ndarray, first_row: int) -> np.ndarray:
        """A slot per n-gram: the row of the table that has its weight, or row 0 if the cell lacks it."""
        tokens = np.zeros((len(values), len(self.grams)), dtype=np.int32)
        size = BATCH_ELEMENTS // (len(self.grams) * 16 or 1)

        def fill(start: int) -> None:
            for number, (graphs, _) in enumerate(space.graphs(values[start : start + size], self.keep_skips)):
                slots = np.flatnonzero(self.grams[:, 0] == number)
                level = np.ceil(_shares(graphs, self.grams[slots, 1:]) * len(WEIGHTS) - 1e-4).astype(np.int32)
                tokens[start : start + size, slots] = np.where(
                    level > 0, first_row + slots * len(WEIGHTS) + level - 1, 0
                )

        threads.each(fill, range(0, len(values) if len(self.grams) else 0, size))
        return tokens


NO_CELLS = Vocabulary(np.empty((0, 1 + LONGEST_GRAM), dtype=int))


def _occurring(number: int, graphs: Graphs) -> np.ndarray:
    """A row for each run of nodes: its architecture, the graph's number, and its symbols."""
    walks, found = np.argwhere(graphs.ops != ABSENT), []
    for length in range(1, LONGEST_GRAM + 1):
        archs, symbols = walks[:, :1], graphs.ops[walks[:, :1], walks[:, 1:]]
        padded = np.pad(symbols, ((0, 0), (0, LONGEST_GRAM - length)), constant_values=_PADDING)
        found.append(np.hstack([archs, np.full_like(archs, number), padded]))
        continued, next_nodes = np.nonzero(graphs.feeds[walks[:, 0], walks[:, -1]])
        walks = np.column_stack([walks[continued], next_nodes])
    return np.vstack(found)


def _shares(graphs: Graphs, grams: np.ndarray) -> np.ndarray:
    """The share of each cell's paths that pass through each n-gram, up to 1: (n_archs, n_grams)."""
    ones = np.ones((*graphs.ops.shape, 1), np.float32)
    paths_to, paths_from = graphs.run(ones, COUNTING), graphs.run(ones, COUNTING, backwards=True)
    fed_by = graphs.feeds.swapaxes(1, 2).astype(np.float32)
    ending = paths_to * (graphs.ops[:, :, None] == grams[:, 0])  # paths from an input that end in the n-gram so far
    for symbols in grams.T[1:]:
        longer = (fed_by @ ending) * (graphs.ops[:, :, None] == symbols)
        ending = np.where(symbols == _PADDING, ending, longer)
    through = (paths_from.swapaxes(1, 2) @ ending)[:, 0]
    return np.minimum(through / paths_to[:, -1].clip(min=1), 1)
