"""A cost that was measured only for the trained rows, such as a latency, and is predicted for the others."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd.core.runs import Runs
from perfhd.space import Encoded, Space, Target
from perfhd.space.model import Blank
from perfhd.space.model.cells import EdgeCell
from perfhd.space.model.graphs import ABSENT

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

SURE = 0.95  # the chance of fitting that a pick must have
LEAST_MEASURED = 5


class MeasuredCost:
    """BayesHD, fitted to the cost. An architecture that was measured keeps its measurement.

    A cost of infinity, as for a network that a device cannot run, is learnt as the highest of all. Whatever is then
    predicted to lie above every finite one is taken for infinite too.
    """

    def __init__(self, like: "BayesHD", space: Space, values: np.ndarray, costs: np.ndarray) -> None:
        measured = ~np.isnan(costs)
        self.original, costs = space, costs[measured]
        values = self._chosen(values[measured])
        self.space, self.n_measured = replace(_as_drawn(space), targets={"cost": Target(minimize=True)}), len(costs)
        self.ceiling = costs[np.isfinite(costs)].max() if np.isinf(costs).any() else np.inf
        y = Runs.of(values, pd.DataFrame({"cost": np.where(np.isinf(costs), -np.inf, -costs)})).finite_y
        self.model = like.within(self.space).fit(Encoded(values), y["cost"])
        self.by_key = pd.Series(np.where(np.isinf(costs), np.inf, costs)).groupby(self.space.keys(values)).mean()

    def quantile(self, X: Encoded, share: float) -> np.ndarray:
        """The cost that each architecture has this chance of staying within, from ½ up."""
        predicted = -self.model.predict_interval(Encoded(self._chosen(X.values)), max(2 * share - 1, 1e-9))[0]
        measured = self._measured(X)
        return np.select([~np.isnan(measured), predicted > self.ceiling], [measured, np.inf], predicted)

    def chance_within(self, X: Encoded, limit: float) -> np.ndarray:
        """The inverse of `quantile`."""
        predicted, measured = (
            self.model.chance_above(Encoded(self._chosen(X.values)), -min(limit, self.ceiling)),
            self._measured(X),
        )
        return np.where(np.isnan(measured), predicted, measured <= limit)

    def _chosen(self, values: np.ndarray) -> np.ndarray:
        """Without the known columns, which may hold the cost itself, and with a blank for every cut edge."""
        chosen = self.original.without_known(values).copy()
        for cell in _edge_cells(self.original):
            genes = self.original.genes[cell]
            chosen[:, genes] = np.where(self.original.cut_genes(cell, values) == ABSENT, np.nan, values[:, genes])
        return chosen

    def _measured(self, X: Encoded) -> np.ndarray:
        return self.by_key.reindex(self.space.keys(self._chosen(X.values))).to_numpy()


def _edge_cells(space: Space) -> list[EdgeCell]:
    return [cell for cell in space.cells if isinstance(cell, EdgeCell)]


def _as_drawn(space: Space) -> Space:
    """With a cell's edges as layers. A device runs them all, so skips and dead branches take time there."""
    columns, drawn = list(space.columns), _edge_cells(space)
    for cell in drawn:
        for layer, j in enumerate(space.genes[cell]):
            columns[j] = replace(columns[j], position=(layer,), blank=Blank.CHOICE)
    return replace(space, columns=tuple(columns), cells=tuple(cell for cell in space.cells if cell not in drawn))
