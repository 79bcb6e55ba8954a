"""A space's values as plain feature matrices (n_archs, n_features). Names are always one-hot, and cells described."""

from collections.abc import Callable

import numpy as np

from perfhd.space.model import descriptors
from perfhd.space.model.cells import is_cut
from perfhd.space.model.descriptors import Group
from perfhd.space.model.schema import Schema

MAX_KNOTS = 8  # a column with more levels than this is described by interpolation
CELL_ELEMENTS = 1 << 18  # cells × genes described at a time


def digits(space: Schema, values: np.ndarray) -> np.ndarray:
    """The challenge's raw digits: 1 for the largest option, then 2, 3, ..., and 0 for an absent layer."""
    return _describe(space, values, lambda place, n_levels: (n_levels - place)[:, None])


def centred(space: Schema, values: np.ndarray) -> np.ndarray:
    """The stacking paper's features: the options spread from −1 to 1, and an absent layer at the neutral 0."""
    return _describe(space, values, lambda place, n_levels: (2 * place[:, None] - n_levels + 1) / max(n_levels - 1, 1))


def one_hot(space: Schema, values: np.ndarray) -> np.ndarray:
    """100, 010, 001, and all zeros for an absent layer. A number between two options shares their ones."""
    return _describe(space, values, _hats)


def overlapping(space: Schema, values: np.ndarray) -> np.ndarray:
    """1100, 0110, 0011: neighbouring options share a one."""

    def code(place: np.ndarray, n_levels: int) -> np.ndarray:
        hats = _hats(place, n_levels)
        return np.pad(hats, ((0, 0), (0, 1))) + np.pad(hats, ((0, 0), (1, 0)))

    return _describe(space, values, code)


def totals(space: Schema, values: np.ndarray) -> np.ndarray:
    """What holds wherever a layer is: each numeric field's total, or how often each name occurs in a field.

    Where layers may be absent a total mostly measures the depth, so its mean over the layers present follows it.
    """
    blocks = [np.empty((len(values), 0))]
    for members in space.fields.values():
        first, own = space.columns[members[0]], values[:, members]
        if members[0] not in space.ordinary or (not first.numeric and len(members) == 1):
            continue
        if first.numeric:
            total = np.nansum(first.range.share(own) if first.range else own, axis=1, keepdims=True)
        else:
            total = (own[:, :, None] == space.levels(members[0])).sum(axis=1)
        blocks.append(total)
        if len(members) > 1 and any(space.columns[j].depth or space.columns[j].can_be_blank for j in members):
            blocks.append(total / np.isfinite(own).sum(axis=1, keepdims=True).clip(min=1))
    return np.hstack(blocks)


def cell_groups(space: Schema, values: np.ndarray) -> list[Group]:
    """The numbers that describe the space's cells, by kind."""
    groups: list[Group] = []
    for graphs, cell in space.graphs(values):
        live = [not (is_cut(operation) or cell.is_skip(operation)) for operation in space.operations(cell)]
        groups += descriptors.describe(graphs, np.flatnonzero(live), cell.longest_path)
    return groups


def of_cells(space: Schema, values: np.ndarray) -> np.ndarray:
    """`cell_groups` side by side, as single precision: (n_archs, n_descriptors)."""
    if not space.genes:
        return np.empty((len(values), 0), np.float32)
    size = max(1, CELL_ELEMENTS // len(space.columns) // 4)
    batches = (cell_groups(space, values[start : start + size]) for start in range(0, max(len(values), 1), size))
    return np.vstack([np.hstack([flat(group) for group in groups]) for groups in batches])


def flat(group: Group) -> np.ndarray:
    """A group's places one after the other."""
    n_archs, n_places, n_channels = group.numbers.shape
    return group.numbers.reshape(n_archs, n_places * n_channels).astype(np.float32, copy=False)


def _hats(place: np.ndarray, n_levels: int) -> np.ndarray:
    n_knots = min(n_levels, MAX_KNOTS)
    return np.maximum(0, 1 - np.abs(place[:, None] * (n_knots - 1) / max(n_levels - 1, 1) - np.arange(n_knots)))


def _describe(space: Schema, values: np.ndarray, code: Callable[[np.ndarray, int], np.ndarray]) -> np.ndarray:
    """Apply `code` to each number's place among its field's sorted levels."""
    blocks = [np.empty((len(values), 0))]
    for j in space.ordinary:
        column, own, levels = space.columns[j], values[:, j], space.levels(j)
        absent = np.isnan(own)[:, None]
        if not column.numeric:
            blocks.append(own[:, None] == levels)
        elif len(levels):
            blocks.append(np.where(absent, 0, code(np.interp(own, levels, np.arange(len(levels))), len(levels))))
        if column.can_be_blank:  # no depth tells of this absence
            blocks.append(absent)
    return np.ascontiguousarray(np.hstack([*blocks, of_cells(space, values)]), dtype=float)
