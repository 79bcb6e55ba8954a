"""What to train next, given the runs so far. `Study.suggest`, the Optuna sampler and the replay all ask this."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from perfhd.core.runs import Runs
from perfhd.search.acquisition import Acquisition, Goal
from perfhd.search.budget import Budget
from perfhd.search.domain import MOST_LISTED, Domain, Offer
from perfhd.search.evolution import Effort
from perfhd.search.learning import Finisher, refitted
from perfhd.search.picking import NO_BUDGET, Picks, Pool, Selection, pick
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
    finishers: list[Finisher]


class Advisor:
    """Keeps its models from one question to the next, so that each fit can start from the last.

    model: a BayesHD, which is used as it is while it has been fitted on just the results so far.
    """

    def __init__(self, model: "BayesHD", random_state: int = 0, most_listed: int = MOST_LISTED) -> None:
        self.model, self.random_state, self.most_listed = model, random_state, most_listed
        self._finishers: list[Finisher] = []
        self._domain: Domain | None = None

    def advise(
        self,
        space: Space,
        runs: Runs,
        tasks: Sequence[Hashable],
        count: int = 1,
        goal: Goal = Goal.BEST,
        source: Domain | Offer | None = None,
        budget: Budget = NO_BUDGET,
        is_repeat: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Advice:
        """Up to `count` architectures that have not been tried, from the source or else from the whole space.

        is_repeat: which values would repeat a run, though they are another architecture.
        """
        if self._domain is None or replace(self._domain.space, targets={}) != replace(space, targets={}):
            self._domain = Domain(space, self.most_listed)
        rng = np.random.default_rng([self.random_state, int(runs.ranked_y[tasks[0]].count())])
        tried, y = space.keys(runs.values[np.any(list(map(runs.tried, tasks)), axis=0)]), runs.learnable_y
        # A surrogate is only roughly right, so a short search loses little. It grows with the space.
        effort = Effort(400, min(3 + len(self._domain.order) // 3, 40), 3, keep=20 * count)

        def is_tried(pool: Pool) -> np.ndarray:
            return np.isin(pool.keys, tried) | (is_repeat is not None and is_repeat(pool.X.values))

        selection: Selection
        ordered = [task for task in tasks if task in y]
        if has_learnt := bool(ordered) and y.notna().any(axis=1).sum() >= N_START:
            self.model = refitted(self.model, space, runs.values, y)
            kept = budget.kept_by_runs()
            trained = y[ordered].notna().any(axis=1).to_numpy() & kept
            pending = np.flatnonzero(np.any(list(map(runs.pending, tasks)), axis=0) & kept)[-MOST_PENDING:]
            traded = {name: budget.spent[name] for name in budget.against if trained.any()}
            spent = np.column_stack([np.empty((len(trained), 0)), *traded.values()])
            X = self._domain.describe(runs.values)
            acquisition = Acquisition(self.model, ordered, goal, X.take(trained), spent[trained])
            effort = effort._replace(seeds=acquisition.leaders if trained.any() else None)
            pending_costs = {name: costs[pending] for name, costs in traded.items()}
            selection = Promising(acquisition, count, is_tried, X.take(pending), pending_costs, effort)
        else:
            effort = effort._replace(most_generations=6 if budget.costs else 1)
            selection = Scattered(space, rng, count, is_tried, runs.values[-MOST_PENDING:], effort)
        like = self._finishers[0].model if self._finishers else self.model
        self._finishers = Finisher.of_failures(like, space, runs, tasks[0])
        picks = pick(source or self._domain, selection, rng, budget, self._finishers)
        return Advice(picks, self.model if has_learnt else None, self._finishers)
