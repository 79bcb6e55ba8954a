"""What learning curves say: how many rows a method saves, and how it fares under PINAT's protocol."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from perfhd import ranks
from perfhd.core.ranker import Ranker
from perfhd.evaluation.splits import draws


def pinat_taus(
    ranker: Ranker, X: pd.DataFrame, valid: pd.Series, test: pd.Series, size: int, n_draws: int
) -> list[float]:
    """Train on `size` validation results, and score against the test results of every row, those included."""
    fits = (clone(ranker).fit(X.iloc[split.train], valid.iloc[split.train]) for split in draws(X, size, n_draws))
    return [ranks.kendall_tau(test, model.predict(X)) for model in fits]


def rows_needed(curve: pd.Series, tau: float) -> float:
    """How many rows a learning curve (τ by size) needs to reach `tau`, interpolated in log size; NaN beyond it."""
    return float(np.exp(np.interp(tau, curve.cummax(), np.log(curve.index.to_numpy(dtype=float)), np.nan, np.nan)))
