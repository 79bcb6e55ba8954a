"""Models of the runs so far, which are fitted again only as far as they must be."""

import copy
import math
from collections.abc import Collection, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.core.runs import Runs, State
from perfhd.space import Encoded, Space

if TYPE_CHECKING:  # PyTorch is slow to load, and a mistake in the input should not wait for it
    from perfhd.bayes import BayesHD

WARM_GROWTH = 1.3  # with more new rows than this since the last fit, the next starts afresh


class Finisher(NamedTuple):
    """A run finishes if its result in a task of this model is at least `least`."""

    model: "BayesHD"
    task: Hashable
    least: float

    @classmethod
    def of_failures(cls, like: "BayesHD", space: Space, runs: Runs, task: Hashable) -> list[Self]:
        """One, if some runs failed and others went on to show how good they were."""
        went_on, unfinished = runs.ranked_y[task].notna(), runs.ended(task, [State.FAILED])
        if not (went_on.any() and unfinished.any()):
            return []
        y = went_on.astype(float).where(went_on | unfinished).to_frame("finished")
        return [cls(refitted(like, replace(space, targets={}), runs.values, y), "finished", 0.5)]

    def chance(self, X: Encoded) -> np.ndarray:
        """That each architecture would finish."""
        chances = self.model.chance_above(X, self.least)
        return chances.reshape(len(X.values), len(self.model.tasks_))[:, self.model.tasks_.index(self.task)]


def chance_of_finishing(finishers: Collection[Finisher], X: Encoded) -> np.ndarray:
    """That none of them foresees an early end."""
    return math.prod((finisher.chance(X) for finisher in finishers), start=np.ones(len(X.values)))


def refitted(model: "BayesHD", space: Space, values: np.ndarray, y: pd.DataFrame) -> "BayesHD":
    """The model itself if it has seen just these rows, and otherwise a copy that has."""
    known = y.notna().any(axis=1).to_numpy()
    values, y = values[known], y[known]
    if getattr(model, "tasks_", None) != list(y.columns):
        return model.within(space).fit(Encoded(values), y)
    same_space = (model.space_.columns, model.space_.choices) == (space.columns, space.choices)
    if same_space and _same_rows(np.hstack([model.seen_, model.y_]), np.hstack([values, y])):
        return model
    warm = len(values) <= WARM_GROWTH * len(model.seen_)
    return copy.copy(model).set_params(space=space, warm_start=warm).fit(Encoded(values), y)


def _same_rows(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.array_equal(a[np.lexsort(a.T)], b[np.lexsort(b.T)], equal_nan=True)
