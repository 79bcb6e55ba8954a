"""What to train next, given the runs so far. `Study.suggest`, the Optuna sampler and the replay all ask this."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perfhd.core.runs import Runs, State
from perfhd.search.acquisition import Acquisition, Goal
from perfhd.search.budget import Budget
from perfhd.search.domain import MOST_LISTED, Domain, Offer
from perfhd.search.evolution import Effort
from perfhd.search.learning import Finisher, refitted
from perfhd.search.picking import NO_BUDGET, Picks, Selection, pick
from perfhd.search.selections import Promising, Scattered
from perfhd.space import Space

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

N_START = 5  # results wanted before the model chooses
MOST_PENDING = 1_000


class Advice(NamedTuple):
    """The picks, and the models that made them. There is no `model` while there are too few results."""

    picks: Picks
    model: "BayesHD | None"
    finisher: Finisher | None


class Advisor:
    """Keeps its models from one question to the next, so that each fit can start from the last.

    model: a BayesHD, which is used as it is while it has been fitted on just the results so far.
    """

    def __init__(self, model: "BayesHD", random_state: int = 0, most_listed: int = MOST_LISTED) -> None:
        self.model, self.random_state, self.most_listed = model, random_state, most_listed
        self._finisher: Finisher | None = None
        self._domain: Domain | None = None

    def advise(
        self,
        space: Space,
        runs: Runs,
        task: Hashable,
        count: int = 1,
        goal: Goal = Goal.BEST,
        candidates: Offer | None = None,
        budget: Budget = NO_BUDGET,
    ) -> Advice:
        """Up to `count` architectures that have not been tried, from the candidates or else from the whole space."""
        if self._domain is None or replace(self._domain.space, targets={}) != replace(space, targets={}):
            self._domain = Domain(space, self.most_listed)
        rng = np.random.default_rng([self.random_state, int(runs.y[task].count())])
        tried, y = space.keys(runs.values[runs.tried(task)]), runs.learnable_y
        # A surrogate is only roughly right, so a short search loses little. It grows with the space.
        effort = Effort(400, min(3 + len(self._domain.order) // 3, 40), 3, keep=20 * count)

        selection: Selection
        if has_learnt := task in y and y.notna().any(axis=1).sum() >= N_START:
            self.model = refitted(self.model, space, runs.values, y)
            acquisition, pending = Acquisition(self.model, task, goal), runs.values[runs.pending(task)][-MOST_PENDING:]
            effort = effort._replace(seeds=acquisition.leaders)
            selection = Promising(acquisition, self._domain, count, tried, pending, effort)
        else:
            effort = effort._replace(most_generations=6 if budget.costs else 1)
            selection = Scattered(space, rng, count, tried, runs.values[-MOST_PENDING:], effort)
        like = self._finisher.model if self._finisher else self.model
        self._finisher = Finisher.of(like, space, runs, task, (State.STOPPED, State.FAILED))
        picks = pick(candidates or self._domain, selection, rng, budget, self._finisher)
        return Advice(picks, self.model if has_learnt else None, self._finisher)
