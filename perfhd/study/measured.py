"""A cost that was measured only for the trained rows, such as a latency, and is predicted for the others."""

from dataclasses import replace

import numpy as np
import pandas as pd

from perfhd.space import Encoded, Space, Target

SURE = 0.95  # the chance of fitting that a pick must have
LEAST_MEASURED = 5


class MeasuredCost:
    """BayesHD, fitted to the cost. An architecture that was measured keeps its measurement."""

    def __init__(self, space: Space, values: np.ndarray, costs: np.ndarray, random_state: int, device: str) -> None:
        from perfhd.bayes import BayesHD

        rows = np.isfinite(costs)
        self.space, self.n_measured = replace(space, targets={"cost": Target(minimize=True)}), int(rows.sum())
        self.model = BayesHD(space=self.space, random_state=random_state, device=device)
        self.model.fit(self._chosen(Encoded(values[rows])), pd.Series(-costs[rows], name="cost"))
        self.by_key = pd.Series(costs[rows]).groupby(space.keys(values[rows])).mean()

    def quantile(self, X: Encoded, share: float) -> np.ndarray:
        """The cost that each architecture has this chance of staying within, from ½ up."""
        low, _, _ = self.model.predict_interval(self._chosen(X), max(2 * share - 1, 1e-9))
        measured = self._measured(X)
        return np.where(np.isnan(measured), -low, measured)

    def chance_within(self, X: Encoded, limit: float) -> np.ndarray:
        """The inverse of `quantile`."""
        measured = self._measured(X)
        return np.where(np.isnan(measured), self.model.chance_above(self._chosen(X), -limit), measured <= limit)

    def _chosen(self, X: Encoded) -> Encoded:
        """The cost may itself be a known column, and the others are not known throughout the space."""
        return X._replace(values=self.space.without_known(X.values))

    def _measured(self, X: Encoded) -> np.ndarray:
        return self.by_key.reindex(self.space.keys(X.values)).to_numpy()
