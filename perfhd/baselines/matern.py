"""The Gaussian process that a practitioner would try first, from scikit-learn."""

import threading
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from perfhd.baselines.per_task import PerTask
from perfhd.core.ranker import SpaceSource
from perfhd.space.model import features

TUNING_ROWS = 200  # the library's gradient takes rows² × features numbers, so more rows are only conditioned on
MOST_LENGTH_SCALES = 64  # more features than this are fitted sooner, and no worse, with one length scale

_FILTERS = threading.Lock()  # the warnings filters are the whole process's, so threads must take turns


class Matern(PerTask[GaussianProcessRegressor]):
    """A Matérn 5/2 kernel with a length scale for each feature (ARD), on normal scores. It draws no random numbers.

    Numbers are spread from −1 to 1 along their own scale, and names are one-hot. `totals` is as for `Ridge`.
    """

    def __init__(self, *, space: SpaceSource | None = None, totals: bool = False, random_state: int = 0) -> None:
        self.space = space
        self.totals = totals
        self.random_state = random_state

    def _features(self, values: np.ndarray) -> np.ndarray:
        return features.centred(self.space_, values)

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        # An idle feature meets its bound, and scikit-learn warns of that.
        with _FILTERS, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            super()._fit(values, y)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> GaussianProcessRegressor:
        n_features = table.shape[1]
        spreads = table.std(axis=0).clip(min=0.5) * 2 * np.sqrt(n_features)
        length_scales = spreads if n_features <= MOST_LENGTH_SCALES else spreads.mean()
        matern = kernels.Matern(length_scales, (0.1, 1e3), nu=2.5)
        kernel = kernels.ConstantKernel(1, (1e-2, 1e2)) * matern + kernels.WhiteKernel(0.1, (1e-4, 2))
        sample = np.random.default_rng(0).permutation(len(labels))[:TUNING_ROWS]
        tuned = GaussianProcessRegressor(kernel).fit(table[sample], labels[sample])
        return GaussianProcessRegressor(tuned.kernel_, optimizer=None).fit(table, labels)
