"""The simplest strong baseline, which neither paper has."""

import numpy as np
from sklearn.linear_model import RidgeCV

from perfhd.baselines.per_task import PerTask
from perfhd.core.ranker import SpaceSource


class Ridge(PerTask[RidgeCV]):
    """Ridge regression from one-hot features to normal scores, with the penalty chosen by leaving one row out.

    With `totals` it also sees each field's total and mean over the layers, and how often each name occurs.
    It draws no random numbers; `random_state` is there so that every ranker can be seeded alike.
    """

    def __init__(self, *, space: SpaceSource | None = None, totals: bool = False, random_state: int = 0) -> None:
        self.space = space
        self.totals = totals
        self.random_state = random_state

    def _fit_task(self, table: np.ndarray, labels: np.ndarray) -> RidgeCV:
        return fit_ridge(table, labels)


def fit_ridge(table: np.ndarray, labels: np.ndarray) -> RidgeCV:
    """The best of 21 penalties."""
    return RidgeCV(np.logspace(-2, 3, 21)).fit(table, labels)
