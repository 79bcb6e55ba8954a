"""One booster's fit. Hours of these are cached by this file's code, so it imports nothing else of ours."""

from typing import Protocol, Self

import numpy as np
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits


class Regressor(Protocol):
    """What we ask of a regressor from any of the libraries."""

    def fit(self, features: np.ndarray, labels: np.ndarray, /) -> Self: ...

    def predict(self, features: np.ndarray, /) -> np.ndarray: ...


def fit(regressor: Regressor, features: np.ndarray, labels: np.ndarray) -> Regressor:
    """The regressor, fitted. Constant labels or features, which CatBoost refuses, give the labels' centre: 0."""
    if len(labels) > 1 and np.ptp(labels, axis=0).all() and np.ptp(features, axis=0).any():
        return regressor.fit(features, labels)
    return DummyRegressor().fit(np.zeros((1, 1)), np.zeros((1, *labels.shape[1:])))


def fit_member(
    regressor: Regressor, features: np.ndarray, labels: np.ndarray, held_out: np.ndarray | None
) -> Regressor | np.ndarray:
    """The regressor fitted on one thread, or only its scores for the rows `held_out`."""
    with threadpool_limits(1, "openmp"):
        fitted = fit(regressor, features, labels)
        return fitted if held_out is None else fitted.predict(held_out)
