"""The item memory in the limit of many dimensions: a few numbers per column, whose inner products are its items'."""

from typing import NamedTuple

import numpy as np

from perfhd.space import UNSEEN, Space

MAX_WAVES = 5  # axes kept of a level code; the later ones carry little of it
SLOPE, BEND, SYMBOL = range(3)


class Axis(NamedTuple):
    """One feature. A *channel* is the same feature at every position of a field, such as "is a 3×3 convolution"."""

    column: int
    field: int
    channel: int
    kind: int


class Codes:
    """Symbols for names, and level codes for numbers. An absent layer is neutral: all zeros.

    A level code makes two values less alike the more levels lie between them. Its principal axes are a slope and
    then ever faster waves, the k-th with 1/k of the slope's size. Each column is centred on its own choices.
    """

    def __init__(self, space: Space, ordered: bool = True) -> None:
        self.space, self.ordered = space, ordered
        self.centres: dict[int, np.ndarray] = {}
        self.scales: dict[int, float] = {}
        axes: list[Axis] = []
        n_channels = 0
        for field, members in enumerate(space.fields.values()):
            own = {j: self._raw(j, space.options(j)) for j in members}
            spread = np.sqrt(np.mean([code.var(axis=0).sum() for code in own.values()]))
            kinds = self._kinds(members[0])
            for j, code in own.items():
                self.centres[j], self.scales[j] = code.mean(axis=0), 1 / spread if spread > 1e-9 else 1.0
                axes += [Axis(j, field, n_channels + k, kind) for k, kind in enumerate(kinds)]
            n_channels += len(kinds)
        self.column, self.field, self.channel, self.kind = np.array(axes).T

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Features (n_archs, n_axes)."""
        blocks = []
        for j, centre in self.centres.items():
            cells, rows = np.unique(values[:, j], return_inverse=True)
            code = (self._raw(j, cells) - centre) * self.scales[j]
            if not self.space.columns[j].optional:
                code[np.isnan(cells)] = 0
            blocks.append(code[rows])
        return np.hstack(blocks)

    def _kinds(self, j: int) -> list[int]:
        n_axes = self._raw(j, np.empty(0)).shape[1]
        if not self._is_ordered(j):
            return [SYMBOL] * n_axes
        blank = self._can_be_blank(j)
        return [SLOPE] + [BEND] * (n_axes - 1 - blank) + [SYMBOL] * blank

    def _raw(self, j: int, cells: np.ndarray) -> np.ndarray:
        levels = self.space.levels(j)
        blank = [np.isnan(cells)] if self._can_be_blank(j) else []
        if not self._is_ordered(j):
            # A name that training never showed has a symbol too, about which nothing is known.
            return np.column_stack([cells[:, None] == np.append(levels, UNSEEN), *blank]).astype(float)
        n = len(levels)
        if n < 2:
            return np.column_stack([np.zeros(len(cells)), *blank])
        # The slope goes on for one level beyond those seen; the waves stay as they are at the ends.
        ends = np.concatenate([[2 * levels[0] - levels[1]], levels, [2 * levels[-1] - levels[-2]]])
        place = (np.interp(cells, ends, np.arange(-1, n + 1)) + 0.5) / n
        k = np.arange(2, min(n, MAX_WAVES + 1))
        waves = np.cos(np.pi * k * place.clip(0.5 / n, 1 - 0.5 / n)[:, None]) / k
        return np.nan_to_num(np.column_stack([np.sqrt(6) * (place - 0.5), waves, *blank]))

    def _is_ordered(self, j: int) -> bool:
        return self.ordered and self.space.columns[j].numeric

    def _can_be_blank(self, j: int) -> bool:
        return any(self.space.columns[i].optional for i in self.space.fields[self.space.columns[j].field])
