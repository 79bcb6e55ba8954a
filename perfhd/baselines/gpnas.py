"""GP-NAS as the challenge's baseline, and our reconstruction of GP-NAS Ensemble."""

import numpy as np

from perfhd import ranks
from perfhd.baselines.gp import GPNASRegressor, Kernel, Prediction, Prior
from perfhd.baselines.per_task import PerTask
from perfhd.baselines.ridge import fit_ridge
from perfhd.core.ranker import SpaceSource
from perfhd.space.model import Architectures, features


class GPNAS(PerTask[GPNASRegressor]):
    """`GPNASRegressor` from raw digits to raw ranks. PerfHD's Table 1 has prediction="mean". It draws nothing."""

    def __init__(
        self,
        *,
        space: SpaceSource | None = None,
        kernel: Kernel = "exponential",
        prior: Prior = "identity",
        prediction: Prediction = "joint",
        learn_kernel: bool = False,
        random_state: int = 0,
    ) -> None:
        self.space = space
        self.kernel = kernel
        self.prior = prior
        self.prediction = prediction
        self.learn_kernel = learn_kernel
        self.random_state = random_state

    def predict(self, X: Architectures, return_std: bool = False) -> np.ndarray | tuple[np.ndarray, np.ndarray]:  # type: ignore[override]
        """Negated ranks among the training rows, and on request their standard deviations."""
        if not return_std:
            return super().predict(X)
        table = self._features(self._values(X))
        means, stds = zip(*(regressor.predict(table, return_std=True) for regressor in self.regressors_), strict=True)
        return self._all_tasks(np.column_stack(means)), self._all_tasks(np.column_stack(stds))

    def sample(self, X: Architectures, count: int) -> np.ndarray:
        """The positions in X of the `count` architectures whose results would tell most about the first task."""
        return self.regressors_[0].sample(self._features(self._values(X)), count)

    def _features(self, values: np.ndarray) -> np.ndarray:
        return features.digits(self.space_, values)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return -ranks.ranks(y)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> GPNASRegressor:
        regressor = GPNASRegressor(
            kernel=self.kernel, prior=self.prior, prediction=self.prediction, learn_kernel=self.learn_kernel
        )
        return regressor.fit(table, labels)


class GPNASEnsemble(PerTask[GPNASRegressor]):
    """A reconstruction of Chen et al. (2022) from PerfHD's summary of it; we have neither their settings nor code.

    Feature engineering: the overlapping code. Label transform: normal scores. Weighted ensemble kernels: a plain
    kernel plus one that weighs each feature by the size of its linear effect. It draws no random numbers.
    """

    def __init__(self, *, space: SpaceSource | None = None, random_state: int = 0) -> None:
        self.space = space
        self.random_state = random_state

    def _features(self, values: np.ndarray) -> np.ndarray:
        return features.overlapping(self.space_, values)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> GPNASRegressor:
        linear = fit_ridge(table, labels)
        relevance = np.abs(linear.coef_) / max(np.sqrt(np.mean(linear.coef_**2)), 1e-12)
        noise = max(-linear.best_score_ / 2, 1e-7)  # half of the linear model's left-out squared error
        return GPNASRegressor(relevance=relevance, ridge=noise).fit(table, labels)
