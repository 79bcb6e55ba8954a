"""The methods of PerfHD's Table 1, and those that it leaves out."""

from typing import Any

import pandas as pd

from perfhd import evaluation
from perfhd.baselines import GPNAS, CatBoost, GPNASEnsemble, LightGBM, Ridge
from perfhd.bayes import BayesHD
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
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
        "PerfHD-Gram": PerfHD(encoding="gram", combine="product"),
        "PerfHD-Record": PerfHD(),
        **tuned,
        "Ridge": Ridge(),
        "Stack": scale.stack(cache=cache),
        "BayesHD": BayesHD(),
    }


def scores(X: Any, y: Any, scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """Every method on the same folds, as `evaluation.cross_validate` gives them."""
    return evaluation.cross_validate(rankers(scale, cache), X, y, scale.splits(X), cache=cache)
