"""CatBoost, made safe to use from several threads."""

import threading
from typing import Self

import numpy as np
from catboost import CatBoostRegressor

# Every fit sets and resets one logger for the whole process, so two at once can crash it (CatBoost's issue 2620).
_ONE_FIT_AT_A_TIME = threading.Lock()


class SafeCatBoost(CatBoostRegressor):
    """Fits take turns within a process, whichever threads ask for them."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        with _ONE_FIT_AT_A_TIME:
            return super().fit(features, labels)

    def predict(self, features: np.ndarray, ntree_end: int = 0) -> np.ndarray:
        """On one thread. Left to itself, CatBoost predicts on every core, whatever it was fitted with."""
        return super().predict(features, ntree_end=ntree_end, thread_count=1)
