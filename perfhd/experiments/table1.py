"""The methods of PerfHD's Table 1, and those that it leaves out."""

import pickle

import pandas as pd

from perfhd import evaluation
from perfhd.baselines import GPNAS, CatBoost, GPNASEnsemble, LightGBM, Ridge, libraries
from perfhd.bayes import BayesHD
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
from perfhd.experiments.recipes import Recipe
from perfhd.experiments.scale import Scale
from perfhd.hdc import PerfHD


def rankers(scale: Scale, cache: StrPath | None = None) -> dict[str, Ranker]:
    """The first six are the table's, under its names, with the settings that come nearest to its scores."""
    tuned = {"LightGBM, tuned": LightGBM(), "CatBoost, tuned": CatBoost()} if scale.tuned else {}
    return {
        "GP-NAS": GPNAS(prediction="mean"),
        "LightGBM": LightGBM(tuned=False),
        "CatBoost": CatBoost(tuned=False),
        "GP-NAS Ensemble": GPNASEnsemble(),
        "PerfHD-Gram": PerfHD(encoding="gram", combine="product", dim=scale.dim),
        "PerfHD-Record": PerfHD(dim=scale.dim),
        **tuned,
        "Ridge": Ridge(),
        "Stack": scale.stack(cache=cache),
        "BayesHD": BayesHD(),
    }


def scores(X: pd.DataFrame, y: pd.DataFrame, scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """Every method on the same folds, as `evaluation.cross_validate` gives them."""
    return evaluation.cross_validate(rankers(scale, cache), X, y, scale.splits(X), cache=cache)


def variants(X: pd.DataFrame, y: pd.DataFrame, scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """PerfHD with one setting changed, and CatBoost as the library sets it, on the same folds."""
    changes: dict[str, dict[str, object]] = {
        "Record": {},
        "Record, Eq. 2 as printed": {"weights": "printed"},
        "Record by product": {"combine": "product"},
        "Record, one pass": {"epochs": 0},
        "Record, never stopped": {"epochs": 200, "decay": 1.0},
        "Gram by sum": {"encoding": "gram"},
        "Gram by product": {"encoding": "gram", "combine": "product"},
    }
    varied: dict[str, Ranker] = {name: PerfHD(dim=scale.dim).set_params(**change) for name, change in changes.items()}
    return evaluation.cross_validate(varied, X, y, scale.splits(X), cache=cache)


def catboost_tuning(X: pd.DataFrame, y: pd.DataFrame, scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """CatBoost with no tuning, with one setting for all tasks, and tuned for each, on the first five folds."""
    rounds = {} if scale.tuned else {"n_estimators": 50}
    ways = {
        "The library's defaults": Recipe(libraries.catboost(0, **rounds), labels="normal scores"),
        "One setting for all tasks": CatBoost(tuned=False),
        "Tuned for each task": CatBoost(tuned=scale.tuned),
    }
    return evaluation.cross_validate(ways, X, y, scale.splits(X)[:5], cache=cache)


def megabytes(X: pd.DataFrame, y: pd.DataFrame, scale: Scale) -> pd.Series:
    """The size of each of the paper's six fitted models. For PerfHD, only its task vectors are counted."""
    sizes = {}
    for name, ranker in list(rankers(scale).items())[:6]:
        model = ranker.fit(X, y)
        sizes[name] = model.memory_.nbytes if isinstance(model, PerfHD) else len(pickle.dumps(model.regressors_))
    return pd.Series(sizes, name="megabytes").rename_axis("method") / 1e6
