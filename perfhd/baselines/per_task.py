"""The shape that most baselines share: one ordinary regressor for each task."""

import numpy as np

from perfhd import ranks
from perfhd.baselines.fitting import Regressor
from perfhd.core import threads
from perfhd.core.ranker import Ranker
from perfhd.space.model import features


class PerTask[R: Regressor](Ranker):
    """A subclass writes `_fit_task`, and may choose other features and labels. `regressors_` has the results."""

    n_jobs: int | None = None  # 1 keeps the tasks to one thread
    totals: bool = False  # whether it also sees `features.totals`

    def _features(self, values: np.ndarray) -> np.ndarray:
        return features.one_hot(self.space_, values)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return ranks.normal_scores(y)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> R:
        raise NotImplementedError

    def _predict_task(self, regressor: R, table: np.ndarray) -> np.ndarray:
        return regressor.predict(table)

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        totals = features.totals(self.space_, values)
        self.total_scaling_ = (totals.mean(axis=0), totals.std(axis=0) + 1e-9) if self.totals else None
        table, labels = self._with_totals(values), self._labels(y)

        def fit_task(t: int) -> R:
            known = ~np.isnan(y[:, t])
            return self._fit_task(table[known], labels[known, t])

        self.regressors_ = threads.each(fit_task, range(y.shape[1]), self.n_jobs != 1, "Fitting")

    def _predict(self, values: np.ndarray) -> np.ndarray:
        table = self._with_totals(values)
        worthwhile = self.n_jobs != 1 and len(table) > 1_000
        scores = threads.each(lambda regressor: self._predict_task(regressor, table), self.regressors_, worthwhile)
        return np.column_stack(scores)

    def _with_totals(self, values: np.ndarray) -> np.ndarray:
        if self.total_scaling_ is None:
            return self._features(values)
        centre, spread = self.total_scaling_
        totals = (features.totals(self.space_, values) - centre) / spread
        return np.hstack([self._features(values), totals * (spread > 1e-6)])
