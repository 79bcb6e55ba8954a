"""A space's values as plain feature matrices (n_archs, n_features). Names are always one-hot."""

from collections.abc import Callable

import numpy as np

from perfhd.space import Space

MAX_KNOTS = 8  # a column with more levels than this is described by interpolation


def digits(space: Space, values: np.ndarray) -> np.ndarray:
    """The challenge's raw digits: 1 for the largest option, then 2, 3, ..., and 0 for an absent layer."""
    return _describe(space, values, lambda place, n_levels: (n_levels - place)[:, None])


def centred(space: Space, values: np.ndarray) -> np.ndarray:
    """The stacking paper's features: the options spread from −1 to 1, and an absent layer at the neutral 0."""
    return _describe(space, values, lambda place, n_levels: (2 * place[:, None] - n_levels + 1) / max(n_levels - 1, 1))


def one_hot(space: Space, values: np.ndarray) -> np.ndarray:
    """100, 010, 001, and all zeros for an absent layer. A number between two options shares their ones."""
    return _describe(space, values, _hats)


def overlapping(space: Space, values: np.ndarray) -> np.ndarray:
    """1100, 0110, 0011: neighbouring options share a one."""

    def code(place: np.ndarray, n_levels: int) -> np.ndarray:
        hats = _hats(place, n_levels)
        return np.pad(hats, ((0, 0), (0, 1))) + np.pad(hats, ((0, 0), (1, 0)))

    return _describe(space, values, code)


def _hats(place: np.ndarray, n_levels: int) -> np.ndarray:
    n_knots = min(n_levels, MAX_KNOTS)
    return np.maximum(0, 1 - np.abs(place[:, None] * (n_knots - 1) / max(n_levels - 1, 1) - np.arange(n_knots)))


def _describe(space: Space, values: np.ndarray, code: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Apply `code` to each number's place among its field's sorted levels."""
    blocks = [np.empty((len(values), 0))]
    for j, column in enumerate(space.columns):
        cells, levels = values[:, j], space.levels(j)
        absent = np.isnan(cells)[:, None]
        if not column.numeric:
            blocks.append(cells[:, None] == levels)
        elif len(levels):
            blocks.append(np.where(absent, 0, code(np.interp(cells, levels, np.arange(len(levels))), len(levels))))
        if column.optional:  # no depth tells of this absence
            blocks.append(absent)
    return np.ascontiguousarray(np.hstack(blocks), dtype=float)
