"""BayesHD as an Optuna sampler. Storage, parallel workers, pruning and dashboards stay Optuna's."""

import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import chain
from urllib.parse import parse_qsl, urlencode

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from perfhd.bayes import BayesHD
from perfhd.errors import InputError, NothingFits
from perfhd.integrations import distributions
from perfhd.integrations.distributions import Distributions, Point
from perfhd.integrations.tree import Node, Path, steered
from perfhd.integrations.trials import Trials, asked_so_far
from perfhd.search import Advisor, Domain
from perfhd.search.acquisition import Goal
from perfhd.search.hypervolume import MOST_OBJECTIVES

MOST_LISTED = 20_000  # a larger space is searched by evolution, which takes less time for each trial
MOST_CLASHES = 50  # with other workers, over one answer
PLAN = "perfhd:plan"  # a trial's system attribute, for other workers. It is text, to be one column of an export.


class BayesHDSampler(optuna.samplers.BaseSampler):
    """Chooses each trial as `Study.suggest` would, and repeats none while another is left.

    It takes up to three objectives, and keeps to `trial.set_constraint`. Pruned trials count as poor, and running ones
    as earlier picks of a batch. Parameters named like `op_0to1` are the edges of a cell, and those named like
    `units_1`, `units_2` are layers.

    Examples
    --------
    >>> optuna.logging.set_verbosity(optuna.logging.WARNING)
    >>> study = optuna.create_study(sampler=BayesHDSampler(seed=0))
    >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=15)
    >>> round(study.best_params["x"])
    2
    """

    def __init__(self, *, seed: int | None = None, device: str = "cpu") -> None:
        self.seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        self.device = device
        self._advisor = Advisor(BayesHD(random_state=self.seed, device=device), self.seed, MOST_LISTED)
        self._ended: dict[tuple[int, datetime | None], Path] = {}
        self._made = datetime.now()
        self._lock = threading.RLock()  # `optimize(n_jobs=...)` calls one sampler from several threads

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), seed=self.seed, device=self.device), ()

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """None, so that Optuna shows each question to `sample_independent` before it takes an answer."""
        if len(study.directions) > MOST_OBJECTIVES:
            raise InputError(f"BayesHDSampler takes up to {MOST_OBJECTIVES} objectives. Make the others constraints.")
        return {}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, object]:
        """The most valuable architecture within these distributions, which keeps what the trial has so far."""
        if not search_space:
            return {}
        others = [it for it in self._others(study, trial) if it.params or PLAN in it.system_attrs or _enqueued(it)]
        asked = {name: it for name, it in asked_so_far(others, search_space).items() if not it.single()}
        signs = [-1 if direction == StudyDirection.MINIMIZE else 1 for direction in study.directions]
        table = Trials(asked, others, [_meant(other, asked) for other in others], signs)
        offered = asked | {name: it for name, it in search_space.items() if name in asked}
        space = table.narrowed(offered, distributions.point(_enqueued(trial) | trial.params, asked))
        source = None if space == table.space else Domain(space, MOST_LISTED)
        runs, tasks, budget = table.objectives()
        try:
            with self._lock:
                advice = self._advisor.advise(table.space, runs, tasks, 1, Goal.BEST, source, budget, table.is_repeat)
        except NothingFits:
            return {}
        plan = next(map(table.point, advice.picks.pool.X.values), {})
        return {name: asked[name].to_external_repr(answer) for name, answer in plan.items()}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> object:
        """One answer from the trial's plan, which is made when it is first asked, and again if that one does not fit.

        A worker publishes its plan and then reads the others', so of two with the same plan at least one gives way.
        """
        with self._lock:
            published = _published(study._storage.get_trial(trial._trial_id))
            known = dict(chain.from_iterable(it.distributions.items() for it in self._others(study, trial)))
            known |= trial.distributions | {param_name: param_distribution}
            given, plan = distributions.point(trial.params, known), published
            is_misfit = param_name in plan and not distributions.holds(param_distribution, plan[param_name])
            if not plan or is_misfit:
                offered = asked_so_far([*self._others(study, trial), trial], {}) | {param_name: param_distribution}
                plan = distributions.point(self.sample_relative(study, trial, offered), known)
            draw = self._drawing(study, trial, param_name)
            for _ in range(MOST_CLASHES):
                paths = (self._path(other, known) for other in reversed(self._others(study, trial)))
                alike = [path for path in paths if given.items() <= path.answers.items()]
                node = Node(given.keys(), alike, distributions.point(_enqueued(trial), known))
                plan = steered(node, (param_name, param_distribution), {**plan, **given}, draw)
                if plan == published:
                    break
                study._storage.set_trial_system_attr(trial._trial_id, PLAN, urlencode(plan))
                published = plan
        return param_distribution.to_external_repr(plan[param_name])

    def _drawing(self, study: optuna.Study, trial: FrozenTrial, name: str) -> Callable[[BaseDistribution], float]:
        seed = np.random.default_rng([self.seed, trial.number, *name.encode()]).integers(2**31)
        sampler = optuna.samplers.RandomSampler(int(seed))

        def draw(distribution: BaseDistribution) -> float:
            value = sampler.sample_independent(study, trial, name, distribution)
            return distributions.point({name: value}, {name: distribution})[name]

        return draw

    def _path(self, trial: FrozenTrial, known: Distributions) -> Path:
        """That of a trial that has ended is kept, since every question of every later trial needs it."""
        key = trial.number, trial.datetime_complete
        if key in self._ended:
            return self._ended[key]
        given = distributions.point(trial.params, trial.distributions)
        if not trial.state.is_finished():
            return Path({**_meant(trial, known), **given}, trial.distributions, is_complete=False, is_running=True)
        self._ended[key] = Path(given, trial.distributions, trial.state == TrialState.COMPLETE, is_running=False)
        return self._ended[key]

    def _others(self, study: optuna.Study, trial: FrozenTrial) -> list[FrozenTrial]:
        """From the storage itself, since Hyperband shows a sampler only one bracket.

        A trial that crashed between its questions before this sampler was made is forgotten. Its fault may have been
        mended since, and it would bar all that begins as it did.
        """
        trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
        most_asked = max((len(it.params) for it in trials), default=0)

        def is_forgotten(past: FrozenTrial) -> bool:
            is_old = past.datetime_complete is not None and past.datetime_complete < self._made
            return is_old and past.state == TrialState.FAIL and len(past.params) < most_asked

        return [it for it in trials if it.number != trial.number and not is_forgotten(it)]


def _enqueued(trial: FrozenTrial) -> dict[str, object]:
    return trial.system_attrs.get("fixed_params", {})


def _published(trial: FrozenTrial) -> Point:
    return {name: float(answer) for name, answer in parse_qsl(trial.system_attrs.get(PLAN, ""))}


def _meant(trial: FrozenTrial, asked: Distributions) -> Point:
    """The answers that were ready for a trial, whether or not it was asked."""
    return {**_published(trial), **distributions.point(_enqueued(trial), asked)}
