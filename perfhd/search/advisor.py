"""What to train next, given the runs so far. `Study.suggest`, the Optuna sampler and the replay all ask this."""

import copy
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd import ranks
from perfhd.core.runs import Runs
from perfhd.search.acquisition import Acquisition
from perfhd.search.domain import MOST_LISTED, Domain
from perfhd.search.evolution import Effort, Measure, explore
from perfhd.space import Encoded, Space

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

N_START = 5  # results wanted before the model chooses
WARM_GROWTH = 1.3  # with more new rows than this since the last fit, the next starts afresh
COLD_POOL = 1_000  # architectures among which the first picks are spread
LIKELY_TO_FAIL = 1_000.0  # taken from the value of such an architecture, which puts it after all others
MOST_PENDING = 1_000


class Advisor:
    """Keeps a BayesHD up to date with a growing list of runs.

    model: a BayesHD, which is used as it is while it has been fitted on just these results.
    """

    def __init__(self, model: "BayesHD", random_state: int = 0, most_listed: int = MOST_LISTED) -> None:
        self.model, self.random_state, self.most_listed = model, random_state, most_listed
        self.finisher: BayesHD | None = None  # learns which runs finish, once some have not

    def update(self, space: Space, runs: Runs, task: Hashable, goal: str = "best") -> None:
        """Learn from all the runs so far."""
        if not hasattr(self, "domain") or replace(self.domain.space, targets={}) != replace(space, targets={}):
            self.domain: Domain = Domain(space, self.most_listed)
        self.space, self.runs, self.task = space, runs, task
        self.rng = np.random.default_rng([self.random_state, int(runs.y[task].count())])
        self.tried = space.keys(runs.values[runs.tried(task)])
        self.pending = runs.values[runs.pending(task)][-MOST_PENDING:]
        y = runs.finite_y.loc[:, ranks.has_order(runs.finite_y)]
        self.acquisition = None
        if task in y and y.notna().any(axis=1).sum() >= N_START:
            self.model = _refitted(self.model, space, runs.values, y)
            self.acquisition = Acquisition(self.model, task, goal)
        self.finisher = finisher(self.finisher or self.model, space, runs, task)

    def next(self, count: int = 1) -> np.ndarray:
        """The values of up to `count` architectures from the whole space."""
        pool = self.pool(count)
        return pool.values[self.choose(pool, count)]

    def pool(self, count: int, violation: Measure | None = None) -> Encoded:
        """Architectures of the whole space, among which are those most worth training."""
        # A surrogate is only roughly right, so a short search loses little. It grows with the space.
        effort = Effort(400, min(3 + len(self.domain.order) // 3, 40), 3, keep=20 * count)
        if (acquisition := self.acquisition) is None:
            effort = effort._replace(most_generations=1 if violation is None else 6)
            return explore(self.domain, lambda X: self.rng.random((len(X.values), 1)), violation, effort, self.rng)

        def gains(X: Encoded) -> np.ndarray:
            return (self._log_weights(X) + acquisition(X))[:, None]

        return explore(self.domain, gains, violation, effort, self.rng, acquisition.leaders)

    def choose(self, pool: Encoded, count: int) -> np.ndarray:
        """The numbers of up to `count` rows of the pool that have not been tried, the most valuable first."""
        listed = pool is self.domain.listed
        untried = np.flatnonzero(
            ~np.isin(self.domain.listed_keys if listed else self.space.keys(pool.values), self.tried)
        )
        if not len(untried):
            return untried
        if self.acquisition is None:
            return self._spread_out(pool, untried, count)
        X = pool.take(untried)
        if len(self.pending):
            X = Encoded.joined([self.domain.describe(self.pending), X])
        picks = self.acquisition.batch(X, count, self._log_weights(X), len(self.pending))
        return untried[picks - len(self.pending)]

    def _log_weights(self, X: Encoded) -> np.ndarray:
        """A run that does not finish is worth nothing, and one that probably will not comes after all others."""
        if self.finisher is None:
            return np.zeros(len(X.values))
        chance = chance_of_finishing(self.finisher, X)
        return np.log(chance.clip(min=1e-9)) - LIKELY_TO_FAIL * (chance < 0.5)

    def _spread_out(self, pool: Encoded, rows: np.ndarray, count: int) -> np.ndarray:
        """With nothing to learn from yet, each pick is the one that differs most from those before it."""
        rows = self.rng.permutation(rows)[: max(COLD_POOL, count)]
        values, nearness = pool.values[rows], -self._log_weights(pool.take(rows))
        for earlier in self.runs.values[-MOST_PENDING:]:
            nearness += self._likeness(values, earlier)
        picks: list[int] = []
        for _ in range(min(count, len(rows))):
            picks.append(pick := int(nearness.argmin()))
            nearness += self._likeness(values, values[pick])
            nearness[pick] = np.inf
        return rows[picks]

    def _likeness(self, values: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The square of the number of choices in common. Numbers of a range count as far as they are close."""
        shared = (values == other).astype(float)
        for j, column in enumerate(self.space.columns):
            if span := column.range:
                shared[:, j] = np.fmax(1 - 4 * np.abs(span.share(values[:, j]) - span.share(other[j])), 0)
        return shared.sum(axis=1) ** 2


def finisher(
    like: "BayesHD", space: Space, runs: Runs, task: Hashable, failures: tuple[str, ...] = ("stopped", "failed")
) -> "BayesHD | None":
    """A model of which runs finish, if some did and some ended in one of these states."""
    finished, unfinished = runs.y[task].notna(), runs.unfinished(task, failures)
    if not (finished.any() and unfinished.any()):
        return None
    y = finished.astype(float).where(finished | unfinished).to_frame("finished")
    return _refitted(like, replace(space, targets={}), runs.values, y)


def chance_of_finishing(model: "BayesHD", X: Encoded) -> np.ndarray:
    """By the model that `finisher` gave."""
    return model.chance_above(X, 0.5)[:, 0]


def _refitted(model: "BayesHD", space: Space, values: np.ndarray, y: pd.DataFrame) -> "BayesHD":
    """The model itself if it has seen just these rows, and otherwise a copy that has."""
    known = y.notna().any(axis=1).to_numpy()
    values, y = values[known], y[known]
    if getattr(model, "tasks_", None) != list(y.columns):
        return model.within(space).fit(Encoded(values), y)
    if _same_rows(np.hstack([model.seen_, model.y_]), np.hstack([values, y])) and model.space_.choices == space.choices:
        return model
    warm = len(values) <= WARM_GROWTH * len(model.seen_)
    return copy.copy(model).set_params(space=space, warm_start=warm).fit(Encoded(values), y)


def _same_rows(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.array_equal(a[np.lexsort(a.T)], b[np.lexsort(b.T)], equal_nan=True)
