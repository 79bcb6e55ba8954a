"""The shape that most baselines share: one ordinary regressor for each task."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed

from perfhd import ranks
from perfhd.core.ranker import Ranker
from perfhd.space import features


class PerTask(Ranker):
    """A subclass writes `_fit_task`, and may choose other features and labels. `regressors_` has the results."""

    n_jobs: int | None = None

    def _features(self, values: np.ndarray) -> np.ndarray:
        return features.one_hot(self.space_, values)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return ranks.normal_scores(y)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> Any:
        raise NotImplementedError

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        table, labels = self._features(values), self._labels(y)
        self.regressors_ = Parallel(self.n_jobs, prefer="threads")(
            delayed(self._fit_task)(table[known], labels[known, t]) for t, known in enumerate(~np.isnan(y.T))
        )

    def _predict(self, values: np.ndarray) -> np.ndarray:
        table = self._features(values)
        jobs = (delayed(regressor.predict)(table) for regressor in self.regressors_)
        return np.column_stack(Parallel(self.n_jobs, prefer="threads")(jobs))
