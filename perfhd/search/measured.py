"""A cost that was measured only for the trained rows, such as a latency, and is predicted for the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from perfhd import ranks
from perfhd.core import threads
from perfhd.search.additive import Process
from perfhd.search.budget import SURE, Estimate
from perfhd.space import Encoded, Space, features
from perfhd.space.model import Blank
from perfhd.space.model.cells import EdgeCell
from perfhd.space.model.graphs import ABSENT

LEAST_MEASURED = 5
MOST_LEARNT = 2_000  # measurements; of more, a sample is learnt from
BLOCK_ROWS = 2_048
UNSTEPPED = 0.3  # sizes come in steps. A range without them, such as a learning rate, is expected to matter less.
_SURE_Z = float(special.ndtri(SURE))


class MeasuredCost:
    """An architecture that was measured keeps its measurement. costs: NaN for a row of `values` that was not.

    A cost of infinity, as for a network that a device cannot run, is learnt as a second cost of 0 or 1.
    """

    def __init__(self, space: Space, values: np.ndarray, costs: np.ndarray) -> None:
        self.original, self.space, self.runs = space, _as_drawn(space), Encoded(values)
        values, costs = _drawn(self.original, values[~np.isnan(costs)]), costs[~np.isnan(costs)]
        costs = np.where(np.isinf(costs), np.inf, costs)
        self.n_measured, self.by_key = len(costs), pd.Series(costs).groupby(self.space.keys(values)).mean()

        rows = np.random.default_rng(0).permutation(len(costs))[:MOST_LEARNT]
        blocks = [block for block in _features(self.space, values[rows]) if block.size]
        groups = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        x, finite = np.hstack(blocks), np.isfinite(costs[rows])
        with threads.libraries_on_one():
            self.blocked = None if finite.all() else Process(x, groups, 1.0 - finite)
            self.process, self.is_log = _likelier(x[finite], groups, costs[rows][finite])
        self.explained = self.process.explained

    @staticmethod
    def can_learn(costs: np.ndarray) -> bool:
        """Whether there are enough measurements, and they differ."""
        return bool((~np.isnan(costs)).sum() >= LEAST_MEASURED and ranks.has_order(costs) and np.isfinite(costs).any())

    def __call__(self, X: Encoded) -> Estimate:
        values = _drawn(self.original, X.values)
        with threads.libraries_on_one():
            blocks = np.array_split(values, 1 + len(values) // BLOCK_ROWS)
            median, spread = np.hstack(list(map(self._predicted, blocks)))
        measured = self.by_key.reindex(self.space.keys(values)).to_numpy()
        is_known = ~np.isnan(measured)
        return Estimate(np.where(is_known, measured, median), spread, is_known)

    def spent(self) -> np.ndarray:
        """The cost of each of the rows that it was given, measured or else predicted."""
        return self(self.runs).median

    def _predicted(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = np.hstack(list(_features(self.space, values)))
        median, spread = self.process(x)
        if self.is_log:  # the spread is then the one that gives the right upper end
            median, spread = np.exp(median), np.exp(median) * np.expm1(_SURE_Z * spread) / _SURE_Z
        return median if self.blocked is None else np.where(self.blocked(x)[0] > 0.5, np.inf, median), spread


def cost_features(space: Space, values: np.ndarray) -> np.ndarray:
    """What a cost is learnt from: (n_archs, n_features)."""
    return np.hstack(list(_features(_as_drawn(space), _drawn(space, values))))


def _drawn(space: Space, values: np.ndarray) -> np.ndarray:
    """Without the known columns, which may hold the cost itself, and with a blank for every cut edge."""
    drawn = space.without_known(values).copy()
    for cell in _edge_cells(space):
        genes = space.genes[cell]
        drawn[:, genes] = np.where(space.cut_genes(cell, values) == ABSENT, np.nan, values[:, genes])
    return drawn


def _likelier(x: np.ndarray, groups: np.ndarray, costs: np.ndarray) -> tuple[Process, bool]:
    """The process for the costs or the one for their logarithms, and whether it is that one."""
    plain = Process(x, groups, costs)
    if costs.min() <= 0:
        return plain, False
    logged = Process(x, groups, np.log(costs))
    return (logged, True) if logged.surprise + np.log(costs).mean() < plain.surprise else (plain, False)


def _features(space: Space, values: np.ndarray) -> Iterator[np.ndarray]:
    """Groups of features: each way to see a field, layer by layer and summed over its layers."""
    for members in space.fields.values():
        if members[0] in space.ordinary and not space.columns[members[0]].known:
            for view in _views(space, members, values[:, members]):
                yield view.reshape(len(values), view.shape[1] * view.shape[2])
                if len(members) > 1:
                    yield view.sum(axis=1) / np.sqrt(len(members))
    yield from map(features.flat, features.cell_groups(space, values))


def _views(space: Space, members: list[int], own: np.ndarray) -> Iterator[np.ndarray]:
    """(n_archs, n_layers, n_channels), in which an absent layer is 0."""
    levels, own = space.levels(members[0]), own[:, :, None]
    if not space.columns[members[0]].numeric:
        yield 2.0 * (own == levels)
        return
    if any(space.columns[j].depth or space.columns[j].can_be_blank for j in members) or len(levels) < 2:
        yield 2.0 * ~np.isnan(own)
    span = space.columns[members[0]].range
    size = UNSTEPPED if span and not span.step else 1
    if len(levels) > 1:
        yield size * np.nan_to_num(own) / levels.std()
    if len(levels) > 2 and levels[0] > 0:
        yield size * np.log(np.fmax(own, levels[0] / 10) / levels[0]) * ~np.isnan(own) / np.log(levels).std()


def _edge_cells(space: Space) -> list[EdgeCell]:
    return [cell for cell in space.cells if isinstance(cell, EdgeCell)]


def _as_drawn(space: Space) -> Space:
    """With a cell's edges as layers. A device runs them all, so skips and dead branches take time there."""
    columns, drawn = list(space.columns), _edge_cells(space)
    for cell in drawn:
        for layer, j in enumerate(space.genes[cell]):
            columns[j] = replace(columns[j], position=(layer,), blank=Blank.CHOICE)
    return replace(space, columns=tuple(columns), cells=tuple(cell for cell in space.cells if cell not in drawn))
