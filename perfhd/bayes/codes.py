"""The item memory in the limit of many dimensions: a few numbers per column, whose inner products are its items'."""

from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.space.model import UNSEEN, Schema, features

MAX_WAVES = 5  # axes kept of a level code; the later ones carry little of it
SLOPE, WAVE, SYMBOL, DESCRIPTOR = KINDS = range(4)
LEAST_VARIANCE = 0.1  # added to a descriptor's, so that one that hardly varied is not magnified
DOUBTFUL_ROWS = 10  # a variance from few rows is unsure, so the mean of all is added, times this over the rows
RANGE_LIKE = 6  # a lone choice among so many numbers is expected to behave as a range does
SHALLOW = 2  # with no cell and at most so many layers, a short list of numbers is a coarse grid over a range
BEYOND_A_RANGE = 0.25  # the slope goes on for this share of a range


class Family(StrEnum):
    """What sort of thing a field is. The last three are a cell's descriptors."""

    LISTED = auto()
    RANGE = auto()
    GRID = auto()
    KNOWN = auto()
    EARLY = auto()
    PATHS = auto()
    FLOW = auto()
    PLACES = auto()


class Axis(NamedTuple):
    """One feature. A *channel* is the same feature at every position of a field, such as "is a 3×3 convolution"."""

    column: int
    field: int
    channel: int
    kind: int


class Codes:
    """Symbols for names, level codes for numbers, and descriptors for cells. An absent layer is neutral: all zeros.

    A level code makes two values less alike the more levels lie between them. Its principal axes are a slope and
    then ever faster waves, the k-th with 1/k of the slope's size. Each column is centred on its own choices.

    `column`, `field`, `channel` and `kind` have an entry for each axis, `positions` one for each column, and
    `families` one for each field.
    """

    def __init__(self, space: Schema, ordered: bool = True) -> None:
        self.space, self.ordered = space, ordered
        self.positions: list[tuple[int, ...]] = []
        self.families: list[Family] = []
        self.centres: dict[int, np.ndarray] = {}  # by the space's column, in the order of the axes
        self.scales: dict[int, float] = {}
        self._axes: list[Axis] = []
        for members in space.fields.values():
            if members[0] in space.ordinary:
                self._add_choices(members)
        self.n_coded = len(self._axes)
        for _, family, numbers in features.cell_groups(space, np.empty((0, len(space.columns)))):
            self._add_descriptors(Family(family), *numbers.shape[1:])
        self.column, self.field, self.channel, self.kind = np.array(self._axes).T

    def standardisation(self, descriptors: np.ndarray) -> np.ndarray:
        """Descriptors have no natural scale, so these training rows give each an offset and a factor: (2, n)."""
        variances = descriptors.var(axis=0, dtype=float)
        column, field, kind = (index[self.n_coded :] for index in (self.column, self.field, self.kind))
        for layered in np.unique(field[kind == SYMBOL]):  # places keep their sizes relative to each other
            members = field == layered
            variances[members] = variances[members].sum() / len(np.unique(column[members]))
        doubt = DOUBTFUL_ROWS / len(descriptors) * variances.sum() / max(len(variances), 1)
        return np.stack([descriptors.mean(axis=0, dtype=float), (variances + LEAST_VARIANCE + doubt) ** -0.5])

    def __call__(self, values: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
        """Features (n_archs, n_axes), from the space's values and the cells' standardised descriptors."""
        if not self.centres:
            return descriptors
        blocks = []
        for j, centre in self.centres.items():
            rows, different = pd.factorize(values[:, j], use_na_sentinel=False)
            code = (self._raw(j, different) - centre) * self.scales[j]
            if not self.space.columns[j].can_be_blank:
                code[np.isnan(different)] = 0
            blocks.append(code.take(rows, axis=0))
        return np.hstack([*blocks, descriptors])

    def _add_choices(self, members: list[int]) -> None:
        own = {}
        for j in members:
            options = self.space.options(j)
            may_be_blank = self.space.columns[j].can_be_blank or not len(options)
            own[j] = self._raw(j, np.append(options, [np.nan] * may_be_blank))
        spread = np.sqrt(np.mean([code.var(axis=0).sum() for code in own.values()]))
        for j, code in own.items():
            self.centres[j], self.scales[j] = code.mean(axis=0), 1 / spread if spread > 1e-9 else 1.0
        self._add_columns([self.space.columns[j].position for j in members], self._kinds(members[0]))
        self.families.append(self._family(members))

    def _family(self, members: list[int]) -> Family:
        first = self.space.columns[members[0]]
        if first.known:
            return Family.EARLY if first.early else Family.KNOWN
        if first.range or (first.numeric and len(members) == 1 and len(first.choices) >= RANGE_LIKE):
            return Family.RANGE
        shallow = not self.space.cells and max(map(len, self.space.fields.values())) <= SHALLOW
        return Family.GRID if first.numeric and shallow else Family.LISTED

    def _add_descriptors(self, family: Family, n_places: int, n_channels: int) -> None:
        if n_places > 1:
            self._add_columns([(place,) for place in range(n_places)], [SYMBOL] * n_channels)
        else:
            for _ in range(n_channels):  # each is a column of its own
                self._add_columns([()], [DESCRIPTOR])
        self.families += [family] if n_channels else []

    def _add_columns(self, positions: list[tuple[int, ...]], kinds: list[int]) -> None:
        """Columns of the field in hand that share their channels."""
        first_channel, field = self._axes[-1].channel + 1 if self._axes else 0, len(self.families)
        for position in positions if kinds else []:
            self._axes += [Axis(len(self.positions), field, first_channel + k, kind) for k, kind in enumerate(kinds)]
            self.positions.append(position)

    def _kinds(self, j: int) -> list[int]:
        n_axes = self._raw(j, np.empty(0)).shape[1]
        if not self._is_ordered(j):
            return [SYMBOL] * n_axes
        blank = self._has_blank_axis(j)
        return [SLOPE] + [WAVE] * (n_axes - 1 - blank) + [SYMBOL] * blank

    def _raw(self, j: int, own: np.ndarray) -> np.ndarray:
        levels = self.space.levels(j)
        blank = [np.isnan(own)] if self._has_blank_axis(j) else []
        if not self._is_ordered(j):
            # A name that training never showed has a symbol too, about which nothing is known.
            return np.column_stack([own[:, None] == np.append(levels, UNSEEN), *blank]).astype(float)
        n = len(levels)
        if n < 2:
            return np.column_stack([np.zeros(len(own)), *blank])
        # The slope goes on a little beyond the levels; the waves stay as they are at the ends.
        if span := self.space.columns[j].range:
            steps = span.share(own).clip(-BEYOND_A_RANGE, 1 + BEYOND_A_RANGE) * (n - 1)
        else:
            ends = np.concatenate([[2 * levels[0] - levels[1]], levels, [2 * levels[-1] - levels[-2]]])
            steps = np.interp(own, ends, np.arange(-1, n + 1))
        slope = np.sqrt(6) * ((steps + 0.5) / n - 0.5)
        k = np.arange(2, min(n, MAX_WAVES + 1))
        waves = np.cos(np.pi * k * (steps.clip(0, n - 1)[:, None] + 0.5) / n) / k
        return np.nan_to_num(np.column_stack([slope, waves, *blank]))

    def _is_ordered(self, j: int) -> bool:
        column = self.space.columns[j]
        return column.numeric and (self.ordered or column.known or column.range is not None)

    def _has_blank_axis(self, j: int) -> bool:
        return self.space.columns[j].field in self.space.blank_fields
