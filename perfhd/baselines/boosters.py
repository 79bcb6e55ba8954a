"""LightGBM and CatBoost: as in PerfHD's Table 1, or tuned within the training rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from perfhd import ranks
from perfhd.baselines import fitting, libraries
from perfhd.baselines.per_task import PerTask
from perfhd.core.ranker import SpaceSource
from perfhd.space.model import features

# (depth, learning rate, most rounds): stumps for additive tasks, and deeper trees for those with interactions.
SHAPES = ((1, 0.1, 1_500), (3, 0.1, 400), (6, 0.06, 250))
SHARES_OF_ROUNDS = np.array([0.03, 0.06, 0.12, 0.25, 0.5, 1.0])
N_FOLDS = 4


class _Booster(PerTask[fitting.Regressor]):
    def __init__(
        self,
        *,
        space: SpaceSource | None = None,
        tuned: bool = True,
        totals: bool = False,
        n_jobs: int | None = -1,
        random_state: int = 0,
    ) -> None:
        self.space = space
        self.tuned = tuned
        self.totals = totals
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _features(self, values: np.ndarray) -> np.ndarray:
        return features.centred(self.space_, values)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> fitting.Regressor:
        tunable = self.tuned and len(labels) >= 2 * N_FOLDS
        regressor = self._booster(len(labels), *self._tune(table, labels)) if tunable else self._table1(len(labels))
        return fitting.fit(regressor, table, labels)

    def _tune(self, table: np.ndarray, labels: np.ndarray) -> tuple[int, float, int]:
        """The depth, rate and rounds with the least cross-validated squared error."""
        errors: dict[tuple[int, float, int], float] = {}
        for train, test in KFold(N_FOLDS, shuffle=True, random_state=self.random_state).split(table):
            for depth, rate, most in SHAPES:
                booster = self._booster(len(train), depth, rate, most)
                if fitting.fit(booster, table[train], labels[train]) is booster:
                    stops = (most * SHARES_OF_ROUNDS).astype(int).tolist()
                    for stop, scores in zip(stops, self._stages(booster, table[test], stops), strict=True):
                        error = np.sum((scores - labels[test]) ** 2)
                        errors[depth, rate, stop] = errors.get((depth, rate, stop), 0) + error
        return min(errors, key=errors.__getitem__, default=SHAPES[0])

    def _booster(self, n_rows: int, depth: int, rate: float, rounds: int) -> fitting.Regressor:
        raise NotImplementedError

    def _stages(self, booster: Any, table: np.ndarray, stops: list[int]) -> Iterable[np.ndarray]:
        raise NotImplementedError

    def _table1(self, n_rows: int) -> fitting.Regressor:
        raise NotImplementedError


class LightGBM(_Booster):
    """LightGBM on normal scores, with depth and rounds chosen by inner cross-validation.

    tuned=False is Table 1's row as far as we can tell: the library's defaults, from raw digits to raw ranks.
    """

    def _features(self, values: np.ndarray) -> np.ndarray:
        return super()._features(values) if self.tuned else features.digits(self.space_, values)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return super()._labels(y) if self.tuned else -ranks.ranks(y)

    def _booster(self, n_rows: int, depth: int, rate: float, rounds: int) -> fitting.Regressor:
        trees = {"max_depth": depth, "num_leaves": 2**depth, "min_child_samples": min(5, max(1, n_rows // 10))}
        # Deep trees need the variety of sampled rows and columns.
        sampling = {"subsample": 0.8, "subsample_freq": 1, "colsample_bytree": 0.5} if depth > 1 else {}
        return libraries.lightgbm(
            n_rows, self.random_state, learning_rate=rate, n_estimators=rounds, **trees, **sampling
        )

    def _stages(self, booster: Any, table: np.ndarray, stops: list[int]) -> Iterable[np.ndarray]:
        return (booster.booster_.predict(table, num_iteration=stop, num_threads=1) for stop in stops)

    def _table1(self, n_rows: int) -> fitting.Regressor:
        return libraries.lightgbm(n_rows, self.random_state)


class CatBoost(_Booster):
    """CatBoost on normal scores, with depth and rounds chosen by inner cross-validation.

    tuned=False stands for Table 1's row, whose settings are not given: 1,500 stumps at a rate of 0.1.
    """

    def _booster(self, n_rows: int, depth: int, rate: float, rounds: int) -> fitting.Regressor:
        return libraries.catboost(self.random_state, max_depth=depth, learning_rate=rate, n_estimators=rounds)

    def _stages(self, booster: Any, table: np.ndarray, stops: list[int]) -> Iterable[np.ndarray]:
        return (booster.predict(table, ntree_end=stop) for stop in stops)

    def _table1(self, n_rows: int) -> fitting.Regressor:
        return self._booster(n_rows, *SHAPES[0])
