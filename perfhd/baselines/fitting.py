"""One booster's fit. Hours of these are cached by this file's code, so it imports nothing else of ours."""

import time
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor
from threadpoolctl import threadpool_limits


def fit(regressor: Any, features: np.ndarray, labels: np.ndarray) -> Any:
    """The regressor, fitted. Constant labels or features, which CatBoost refuses, give the labels' centre: 0."""
    if len(labels) > 1 and np.ptp(labels, axis=0).all() and np.ptp(features, axis=0).any():
        return regressor.fit(features, labels)
    return DummyRegressor().fit(np.zeros((1, 1)), np.zeros((1, *labels.shape[1:])))


def timed_fit(
    regressor: Any, features: np.ndarray, labels: np.ndarray, held_out: np.ndarray | None
) -> tuple[Any, float]:
    """The fitted regressor, or only its scores for rows `held_out`; and the CPU seconds that took, on one thread."""
    with threadpool_limits(1, "openmp"):
        start = time.process_time()
        fitted = fit(regressor, features, labels)
        return fitted if held_out is None else fitted.predict(held_out), time.process_time() - start
