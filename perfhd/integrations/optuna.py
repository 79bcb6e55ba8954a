"""BayesHD as an Optuna sampler. Storage, parallel workers, pruning and dashboards stay Optuna's."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import optuna
import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from perfhd.bayes import BayesHD
from perfhd.core.runs import Runs, State
from perfhd.errors import InputError
from perfhd.search import Advisor
from perfhd.space import Space, names
from perfhd.space.model import Blank
from perfhd.space.spec import layers

MOST_LISTED = 20_000  # a larger space is searched by evolution, which takes less time for each trial
_STATES = {TrialState.COMPLETE: State.COMPLETE, TrialState.PRUNED: State.STOPPED, TrialState.FAIL: State.FAILED}


class BayesHDSampler(optuna.samplers.BaseSampler):
    """Chooses each trial as `Study.suggest` would, from the parameters that earlier trials have asked for.

    Running trials count as earlier picks of a batch. Failed and pruned ones teach it where runs do not finish.
    Parameters named like `op_0to1` are the edges of a cell, and those named like `units_1`, `units_2` are layers.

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
        self._advisor: Advisor | None = None
        self._lock = threading.Lock()  # `optimize(n_jobs=...)` calls one sampler from several threads

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), seed=self.seed, device=self.device), ()

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """Every parameter that an ended trial had, with its latest distribution."""
        if len(study.directions) > 1:
            raise InputError(
                "BayesHDSampler takes one objective. Combine yours into one, or use perfhd.Study's Pareto front."
            )
        trials = study.get_trials(deepcopy=False, states=tuple(_STATES))
        found = {name: distribution for past in trials for name, distribution in past.distributions.items()}
        return {name: distribution for name, distribution in found.items() if not distribution.single()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, object]:
        """The most valuable architecture that no trial has had."""
        if not search_space:
            return {}
        others = [past for past in study.get_trials(deepcopy=False) if past.number != trial.number]
        chosen = [past for past in others if search_space.keys() & past.params.keys()]
        # An earlier trial that has yet to record its parameters is making this same choice, so leave it the first.
        n_ahead = sum(
            past.state == TrialState.RUNNING and not past.params and past.number < trial.number for past in others
        )
        table = _Table(search_space, chosen, study.direction == optuna.study.StudyDirection.MINIMIZE)
        with self._lock:
            self._advisor = self._advisor or Advisor(
                BayesHD(random_state=self.seed, device=self.device), self.seed, MOST_LISTED
            )
            advice = self._advisor.advise(table.space, table.runs, "value", 1 + min(n_ahead, 100))
        picks = advice.picks.pool.X.values
        return table.parameters(picks[-1]) if len(picks) else {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> object:
        """A parameter that no trial has shown yet is drawn at random."""
        seed = np.random.default_rng([self.seed, trial.number, *param_name.encode()]).integers(2**31)
        return optuna.samplers.RandomSampler(int(seed)).sample_independent(study, trial, param_name, param_distribution)


class _Table:
    """Optuna's distributions as a space, and its trials as runs."""

    def __init__(
        self, distributions: Mapping[str, BaseDistribution], trials: Sequence[FrozenTrial], minimize: bool
    ) -> None:
        self.distributions, self.columns = distributions, _distinct(list(distributions))
        self.labels = {
            name: _labels(it) for name, it in distributions.items() if isinstance(it, CategoricalDistribution)
        }
        space = Space.declare({"choices": {self.columns[name]: self._entry(name) for name in distributions}})
        values = np.empty((len(trials), len(space.columns)))
        for name, column in self.columns.items():
            values[:, space.index[column]] = self._values(space, name, trials)
        states = np.array([_STATES.get(trial.state, State.RUNNING) for trial in trials], dtype=int)
        # Only a trial that ran to its end shows which parameters it lacks.
        complete = values[states == State.COMPLETE]
        blanks = np.isnan(complete).any(axis=0)
        if blanks.any():
            columns = (
                replace(it, blank=Blank.GAP) if blank else it for it, blank in zip(space.columns, blanks, strict=True)
            )
            space = replace(space, columns=tuple(columns))
            space = replace(space, columns=layers.with_conditions(space, complete))
        results = np.array(
            [trial.value if trial.state == TrialState.COMPLETE else np.nan for trial in trials], dtype=float
        )
        y = np.where(np.isinf(results), -np.inf, -results if minimize else results)
        self.space, self.runs = space, Runs.of(values, pd.DataFrame({"value": y}), states)

    def parameters(self, values: np.ndarray) -> dict[str, object]:
        """One architecture's values as Optuna's parameters."""
        parameters = {}
        for name, distribution in self.distributions.items():
            j = self.space.index[self.columns[name]]
            if np.isnan(values[j]):
                continue
            if name in self.labels:
                internal = np.abs(self.space.as_values(j, self.labels[name]) - values[j]).argmin()
            else:
                internal = values[j]
            parameters[name] = distribution.to_external_repr(float(internal))
        return parameters

    def _entry(self, name: str) -> dict[str, object]:
        distribution = self.distributions[name]
        if name in self.labels:
            return {"values": self.labels[name]}
        assert isinstance(distribution, FloatDistribution | IntDistribution)
        step = {"step": distribution.step} if distribution.step else {}
        return {"low": distribution.low, "high": distribution.high, "log": distribution.log, **step}

    def _values(self, space: Space, name: str, trials: Sequence[FrozenTrial]) -> list[float]:
        if name not in self.labels:
            return [trial.params.get(name, np.nan) for trial in trials]
        options, index = (
            space.as_values(space.index[self.columns[name]], self.labels[name]),
            self.distributions[name].to_internal_repr,
        )
        return [options[int(index(trial.params[name]))] if name in trial.params else np.nan for trial in trials]


def _labels(distribution: CategoricalDistribution) -> Sequence[object]:
    """Numbers keep their order. Anything else, which may be any object, is known by its text."""
    choices = list(distribution.choices)
    if all(isinstance(choice, int | float) and np.isfinite(choice) for choice in choices):
        return choices
    texts = list(map(str, choices))
    return texts if len(set(map(names.key, texts))) == len(texts) else [f"{text} ({i})" for i, text in enumerate(texts)]


def _distinct(texts: list[str]) -> dict[str, str]:
    """Names that a space can tell apart and takes literally, as it would not `C` and `c`, or `x{1..3}`."""
    found: dict[str, str] = {}
    for text in texts:
        name = text.replace("{", "(").replace("#", "no.")
        while names.key(name) in map(names.key, found.values()):
            name += "*"
        found[text] = name
    return found
