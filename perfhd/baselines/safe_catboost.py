"""CatBoost, made safe to use from several threads."""

from typing import Self

import numpy as np
from catboost import CatBoostRegressor

from perfhd.core.threads import ONE_CATBOOST_AT_A_TIME


class SafeCatBoost(CatBoostRegressor):
    """Fits take turns within a process, whichever threads ask for them."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        with ONE_CATBOOST_AT_A_TIME:
            return super().fit(features, labels)

    def predict(self, features: np.ndarray, ntree_end: int = 0) -> np.ndarray:
        """On one thread. Left to itself, CatBoost predicts on every core, whatever it was fitted with."""
        return super().predict(features, ntree_end=ntree_end, thread_count=1)
