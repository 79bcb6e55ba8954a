"""A cost that was measured only for the trained rows, such as a latency, and is predicted for the others."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd.core.runs import Runs
from perfhd.space import Encoded, Space, Target
from perfhd.space.model.cells import EdgeCell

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
        values, costs = space.without_known(values[measured]), costs[measured]
        self.space, self.n_measured = replace(_as_drawn(space), targets={"cost": Target(minimize=True)}), len(costs)
        self.ceiling = costs[np.isfinite(costs)].max() if np.isinf(costs).any() else np.inf
        y = Runs.of(values, pd.DataFrame({"cost": np.where(np.isinf(costs), -np.inf, -costs)})).finite_y
        self.model = like.within(self.space).fit(Encoded(values), y["cost"])
        self.by_key = pd.Series(np.where(np.isinf(costs), np.inf, costs)).groupby(self.space.keys(values)).mean()

    def quantile(self, X: Encoded, share: float) -> np.ndarray:
        """The cost that each architecture has this chance of staying within, from ½ up."""
        predicted = -self.model.predict_interval(self._chosen(X), max(2 * share - 1, 1e-9))[0]
        measured = self._measured(X)
        return np.select([~np.isnan(measured), predicted > self.ceiling], [measured, np.inf], predicted)

    def chance_within(self, X: Encoded, limit: float) -> np.ndarray:
        """The inverse of `quantile`."""
        predicted, measured = self.model.chance_above(self._chosen(X), -min(limit, self.ceiling)), self._measured(X)
        return np.where(np.isnan(measured), predicted, measured <= limit)

    def _chosen(self, X: Encoded) -> Encoded:
        """The cost may itself be a known column, and the others are not known throughout the space."""
        return Encoded(self.space.without_known(X.values))

    def _measured(self, X: Encoded) -> np.ndarray:
        return self.by_key.reindex(self.space.keys(X.values)).to_numpy()


def _as_drawn(space: Space) -> Space:
    """With a cell's edges as layers. A device runs them all, so skips and dead branches take time there."""
    drawn = [cell for cell in space.cells if isinstance(cell, EdgeCell)]
    layers = {name: (number,) for cell in drawn for number, name in enumerate(cell.genes)}
    columns = tuple(replace(column, position=layers.get(column.name, column.position)) for column in space.columns)
    return replace(space, columns=columns, cells=tuple(cell for cell in space.cells if cell not in drawn))
