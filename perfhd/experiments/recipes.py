"""Plain regressors on a chosen preparation of the data, for the papers' claims about what else was tried."""

from collections.abc import Callable

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV

from perfhd import ranks
from perfhd.baselines import GPNASRegressor, libraries
from perfhd.baselines.fitting import Regressor
from perfhd.baselines.per_task import PerTask
from perfhd.space import Space, SpaceSource
from perfhd.space.model import features


def _one_hot_depth(space: Space, values: np.ndarray) -> np.ndarray:
    depth = space.index["depth"]
    others = np.delete(features.centred(space, values), depth, axis=1)
    return np.hstack([others, values[:, [depth]] == space.levels(depth)])


def _noisy_logits(y: np.ndarray) -> np.ndarray:
    return ranks.logit_scores(y) + np.random.default_rng(0).normal(0, 0.1, y.shape)


FEATURES: dict[str, Callable[[Space, np.ndarray], np.ndarray]] = {
    "digits": features.digits,
    "centred": features.centred,
    "one-hot": features.one_hot,
    "one-hot depth": _one_hot_depth,
}
LABELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ranks": ranks.rank_weights,
    "logits": ranks.logit_scores,
    "normal scores": ranks.normal_scores,
    "noisy logits": _noisy_logits,
    "arcsines": lambda y: np.arcsin(2 * special.expit(ranks.logit_scores(y)) - 1),
}
RIDGE = RidgeCV(np.logspace(-2, 3, 21))


class Recipe(PerTask[Regressor]):
    """Any scikit-learn regressor, on one of `FEATURES` and one of `LABELS`."""

    def __init__(
        self,
        regressor: BaseEstimator,
        features: str = "centred",
        labels: str = "logits",
        space: SpaceSource | None = None,
    ) -> None:
        self.regressor = regressor
        self.features = features
        self.labels = labels
        self.space = space

    def _features(self, values: np.ndarray) -> np.ndarray:
        return FEATURES[self.features](self.space_, values)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return LABELS[self.labels](y)

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> Regressor:
        return clone(self.regressor).fit(table, labels)


def stumps(rounds: int) -> Regressor:
    """The stack's LightGBM member, with its rate raised to match the rounds."""
    return libraries.lightgbm(
        400, 0, max_depth=1, num_leaves=2, n_estimators=rounds, learning_rate=min(200 / rounds, 0.5)
    )


def families(rounds: int) -> dict[str, Recipe]:
    """The kinds of model that the stacking paper tried (§2.4), all on its prepared data. It gives no settings."""
    kernel_ridge = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": [0.01, 0.1], "gamma": [0.003, 0.02]}, cv=3)
    return {
        "Boosted stumps": Recipe(stumps(rounds)),
        "Boosting, untuned": Recipe(GradientBoostingRegressor(random_state=0)),
        "Linear regression": Recipe(LinearRegression()),
        "Random forest": Recipe(RandomForestRegressor(max(rounds // 10, 5), max_features=0.5, random_state=0)),
        "Kernel ridge": Recipe(kernel_ridge),
        "Ridge, one-hot": Recipe(RIDGE, "one-hot"),
    }


def preparations(rounds: int) -> dict[str, Recipe]:
    """The stacking paper's preparation (§2.2) with one thing changed, under boosted stumps and two other models."""
    booster, gpnas = stumps(rounds), GPNASRegressor()
    return {
        "As the paper": Recipe(booster),
        "One-hot depth": Recipe(booster, features="one-hot depth"),
        "Raw digits": Recipe(booster, features="digits"),
        "Raw ranks": Recipe(booster, labels="ranks"),
        "Normal scores": Recipe(booster, labels="normal scores"),
        "Arcsines": Recipe(booster, labels="arcsines"),
        "Noise on the labels": Recipe(booster, labels="noisy logits"),
        "Ridge, logits": Recipe(RIDGE, "one-hot"),
        "Ridge, raw ranks": Recipe(RIDGE, "one-hot", "ranks"),
        "GP-NAS, prepared": Recipe(gpnas),
        "GP-NAS, raw": Recipe(gpnas, "digits", "ranks"),
    }
