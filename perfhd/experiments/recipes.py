"""Plain regressors on a chosen preparation of the data, for the papers' claims about what else was tried."""

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV

from perfhd import ranks
from perfhd.baselines import GPNASRegressor, Recipe, libraries
from perfhd.baselines.fitting import Regressor
from perfhd.space.model import Schema, features

RIDGE = RidgeCV(np.logspace(-2, 3, 21))


def _one_hot_depth(space: Schema, values: np.ndarray) -> np.ndarray:
    depth = space.index["depth"]
    others = np.delete(features.centred(space, values), depth, axis=1)
    return np.hstack([others, values[:, [depth]] == space.levels(depth)])


def _noisy_logits(y: np.ndarray) -> np.ndarray:
    return ranks.logit_scores(y) + np.random.default_rng(0).normal(0, 0.1, y.shape)


def _arcsines(y: np.ndarray) -> np.ndarray:
    return np.arcsin(2 * special.expit(ranks.logit_scores(y)) - 1)


def _as_the_paper(regressor: BaseEstimator) -> Recipe:
    return Recipe(regressor, "centred", "logits")


def stumps(rounds: int) -> Regressor:
    """The stack's LightGBM member, with its rate raised to match the rounds."""
    return libraries.lightgbm(
        400, 0, max_depth=1, num_leaves=2, n_estimators=rounds, learning_rate=min(200 / rounds, 0.5)
    )


def families(rounds: int) -> dict[str, Recipe]:
    """The kinds of model that the stacking paper tried (§2.4), all on its prepared data. It gives no settings."""
    kernel_ridge = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": [0.01, 0.1], "gamma": [0.003, 0.02]}, cv=3)
    return {
        "Boosted stumps": _as_the_paper(stumps(rounds)),
        "Boosting, untuned": _as_the_paper(GradientBoostingRegressor(random_state=0)),
        "Linear regression": _as_the_paper(LinearRegression()),
        "Random forest": _as_the_paper(RandomForestRegressor(max(rounds // 10, 5), max_features=0.5, random_state=0)),
        "Kernel ridge": _as_the_paper(kernel_ridge),
        "Ridge, one-hot": Recipe(RIDGE, "one-hot", "logits"),
    }


def preparations(rounds: int) -> dict[str, Recipe]:
    """The stacking paper's preparation (§2.2) with one thing changed, under boosted stumps and two other models."""
    booster, gpnas = stumps(rounds), GPNASRegressor()
    return {
        "As the paper": _as_the_paper(booster),
        "One-hot depth": Recipe(booster, _one_hot_depth, "logits"),
        "Raw digits": Recipe(booster, "digits", "logits"),
        "Raw ranks": Recipe(booster, labels="ranks"),
        "Normal scores": Recipe(booster, labels="normal scores"),
        "Arcsines": Recipe(booster, labels=_arcsines),
        "Noise on the labels": Recipe(booster, labels=_noisy_logits),
        "Ridge, logits": Recipe(RIDGE, "one-hot", "logits"),
        "Ridge, raw ranks": Recipe(RIDGE, "one-hot", "ranks"),
        "GP-NAS, prepared": _as_the_paper(gpnas),
        "GP-NAS, raw": Recipe(gpnas, "digits", "ranks"),
    }
