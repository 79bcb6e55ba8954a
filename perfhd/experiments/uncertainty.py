"""Whether BayesHD's error bars can be believed, and how well any ranker could do."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from perfhd import ranks
from perfhd.bayes import BayesHD
from perfhd.evaluation.splits import Split


def held_out_errors(model: BayesHD, X: pd.DataFrame, y: pd.DataFrame, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The held-out normal scores' errors in predicted standard deviations (n_test, n_tasks), and each task's noise.

    The truth is the normal score among all rows of y, which the model never sees.
    """
    model = clone(model).fit(X.iloc[split.train], y.iloc[split.train])
    mean, std = model.predict(X.iloc[split.test], return_std=True)
    return (ranks.normal_scores(y)[split.test] - mean) / std, model.noise_


def ceiling(noise_variance: np.ndarray) -> np.ndarray:
    """The τ of a ranker that knew every architecture's true quality, if scores are normal: (2/π)·arcsin √(1 − σ²)."""
    return 2 / np.pi * np.arcsin(np.sqrt(1 - np.minimum(noise_variance, 1)))
