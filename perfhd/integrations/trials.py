"""An Optuna study as a space, its runs and its budget."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from perfhd.core.runs import Runs, State, stand_ins
from perfhd.integrations import distributions
from perfhd.integrations.distributions import Distributions, Numeric, Point
from perfhd.search.budget import Budget
from perfhd.search.measured import MeasuredCost
from perfhd.space import Space, names
from perfhd.space.model import Blank, Column, Range
from perfhd.space.spec import layers
from perfhd.space.spec.rules import quoted

LIKE_A_COST = 0.5  # an objective is learnt in its own units if that explains so much of its variance
_STATES = {TrialState.COMPLETE: State.COMPLETE, TrialState.FAIL: State.FAILED}


def asked_so_far(trials: Sequence[FrozenTrial], also: Distributions) -> dict[str, BaseDistribution]:
    """Every parameter that these trials had, or that is `also` given, with its whole range."""
    seen = defaultdict(list)
    for asked in (*(trial.distributions for trial in trials), also):
        for name, distribution in asked.items():
            seen[name].append(distribution)
    return {name: distributions.widest(own) for name, own in seen.items()}


class Trials:
    """plans: for each trial, the answers that were ready for it. signs: what makes each objective higher-is-better."""

    def __init__(
        self, asked: Distributions, trials: Sequence[FrozenTrial], plans: Sequence[Point], signs: Sequence[int]
    ) -> None:
        self.asked, self.trials = asked, trials
        self.headers = _distinct(list(asked))
        self.labels = {name: _labels(it) for name, it in asked.items() if isinstance(it, CategoricalDistribution)}
        choices = {self.headers[name]: self._entry(name) for name in asked}
        self.space = Space.declare({"choices": choices, "rules": list(self._rules())})
        states = np.array(list(map(_state, trials)), dtype=int)
        given = self._values([distributions.point(trial.params, asked) for trial in trials])
        self.space = _with_conditions(self.space, given[states == State.COMPLETE])

        # Where no condition explains why a trial lacks a parameter, its plan shows that the parameter did nothing.
        values = np.where(np.isnan(given), self._values(plans), given)
        for j in self.space.filling_order:
            values[~self.space.exists(j, values) & np.isnan(given[:, j]), j] = np.nan
        self.cut_short = _never_extended(self.space, given, states != State.RUNNING)

        results = [trial.values if trial.state == TrialState.COMPLETE else [np.nan] * len(signs) for trial in trials]
        y = pd.DataFrame(np.reshape(results, (-1, len(signs))) * signs).apply(_with_a_finite_best)
        self.runs = Runs.of(values, y, states)
        if (pruned := states == State.PRUNED).any():
            last = np.array([max(trials[row].intermediate_values.items()) for row in np.flatnonzero(pruned).tolist()])
            below = np.full(y.shape, np.nan)
            early = np.where(np.isfinite(last[:, 1]), signs[0] * last[:, 1], -np.inf)
            below[pruned, 0] = stand_ins(y[0].to_numpy(), last[:, 0], early)
            self.runs = replace(self.runs, stand_ins=below)

    def objectives(self) -> tuple[Runs, list[Hashable], Budget]:
        """The results to learn by their order, and the budget: the constraints, and objectives that add up as costs."""
        constraints = pd.DataFrame([trial.constraints for trial in self.trials], dtype=float)
        spent = {f"constraint {name}": column.to_numpy() for name, column in constraints.items()}
        limits = {name: _limit(costs) for name, costs in spent.items() if MeasuredCost.can_learn(costs)}
        y = self.runs.finite_y
        if y.shape[1] > 1:
            spent |= {str(task): -y[task].to_numpy() for task in y}
        costs = {
            name: MeasuredCost(self.space, self.runs.values, own)
            for name, own in spent.items()
            if MeasuredCost.can_learn(own)
        }
        by_fit = sorted((task for task in y if str(task) in costs), key=lambda task: costs[str(task)].explained)
        traded = [task for task in by_fit[1:] if costs[str(task)].explained >= LIKE_A_COST]
        against, tasks = list(map(str, traded)), list(y.columns.drop(traded))
        costs = {name: costs[name] for name in (*limits, *against)}
        budget = Budget(limits, costs, against, 0, {name: cost.spent() for name, cost in costs.items()})
        return replace(self.runs, y=self.runs.y[tasks]), tasks, budget

    def is_repeat(self, values: np.ndarray) -> np.ndarray:
        """Which architectures begin as a trial did that was asked no more."""
        return np.any([np.zeros(len(values)), *(_agree(values, row) for row in self.cut_short)], axis=0)

    def narrowed(self, offered: Distributions, given: Point) -> Space:
        """The space, held to these distributions and to the answers that are `given`."""
        columns = list(self.space.columns)
        for name, distribution in offered.items():
            j = self.space.index[self.headers[name]]
            if name in given:
                columns[j] = self._held_to(j, self._values([given])[0, j])
            elif isinstance(distribution, Numeric) and distribution != self.asked[name]:
                span = Range(distribution.low, distribution.high, distribution.log, distribution.step)
                columns[j] = replace(columns[j], range=span, choices=())
        return replace(self.space, columns=tuple(columns))

    def point(self, values: np.ndarray) -> dict[str, float]:
        """One architecture's values as answers."""
        found = {}
        for name, header in self.headers.items():
            if not np.isnan(value := values[self.space.index[header]]):
                found[name] = float(np.abs(self._options(name) - value).argmin() if name in self.labels else value)
        return found

    def _held_to(self, j: int, value: float) -> Column:
        return replace(self.space.columns[j], range=None, choices=(self.space.as_choice(j, value),))

    def _options(self, name: str) -> np.ndarray:
        return self.space.as_values(self.space.index[self.headers[name]], self.labels[name])

    def _values(self, points: Sequence[Point]) -> np.ndarray:
        values = np.empty((len(points), len(self.space.columns)))
        for name, header in self.headers.items():
            own = np.array([point.get(name, np.nan) for point in points])
            if name in self.labels:
                own[~np.isnan(own)] = self._options(name)[own[~np.isnan(own)].astype(int)]
            values[:, self.space.index[header]] = own
        return values

    def _entry(self, name: str) -> dict[str, object]:
        distribution = self.asked[name]
        if not isinstance(distribution, Numeric):
            return {"values": self.labels[name]}
        step = {"step": distribution.step} if distribution.step else {}
        return {"low": distribution.low, "high": distribution.high, "log": distribution.log, **step}

    def _rules(self) -> Iterator[str]:
        """For the end of a range that moves with another parameter, as in `suggest_int("b", a, 256)`."""
        numeric = [name for name, it in self.asked.items() if isinstance(it, Numeric)]
        for name in numeric:
            own = [trial for trial in self.trials if name in trial.params]
            for end, comparison in (("low", ">="), ("high", "<=")):
                ends = np.array([getattr(trial.distributions[name], end) for trial in own])
                for other in numeric if len(set(ends)) > 2 else []:
                    offsets = ends - [trial.params.get(other, np.nan) for trial in own]
                    if other != name and np.allclose(offsets, offsets[0], rtol=1e-9, atol=0):
                        yield f"{quoted(self.headers[name])} {comparison} {quoted(self.headers[other])} + {offsets[0]}"


def _state(trial: FrozenTrial) -> State:
    """A trial that was pruned before it reported anything was ruled out, and not found poor."""
    if trial.state == TrialState.PRUNED:
        return State.PRUNED if trial.intermediate_values else State.FAILED
    return _STATES.get(trial.state, State.RUNNING)


def _with_conditions(space: Space, complete: np.ndarray) -> Space:
    """Only a trial that ran to its end shows which parameters it lacks."""
    if not (blanks := np.isnan(complete).any(axis=0)).any():
        return space
    columns = (replace(it, blank=Blank.GAP) if blank else it for it, blank in zip(space.columns, blanks, strict=True))
    space = replace(space, columns=tuple(columns))
    return replace(space, columns=layers.with_conditions(space, complete))


def _never_extended(space: Space, given: np.ndarray, has_ended: np.ndarray) -> list[np.ndarray]:
    """The ended trials that lack a parameter for no known reason, unless another began alike and was asked more."""
    is_short = np.any([space.exists(j, given) & np.isnan(given[:, j]) for j in range(given.shape[1])], axis=0)
    n_blanks = np.isnan(given).sum(axis=1)
    rows = np.flatnonzero(is_short & has_ended & (n_blanks < given.shape[1]))
    return [given[row] for row in rows if not (_agree(given, given[row]) & (n_blanks < n_blanks[row])).any()]


def _agree(values: np.ndarray, row: np.ndarray) -> np.ndarray:
    return (values[:, ~np.isnan(row)] == row[~np.isnan(row)]).all(axis=1)


def _with_a_finite_best(results: pd.Series) -> pd.Series:
    """For Optuna a loss of −∞ is the best of all."""
    finite = results[np.isfinite(results)].to_numpy()
    return results.replace(np.inf, finite.max() + (np.ptp(finite) or 1) if len(finite) else 0)


def _limit(violations: np.ndarray) -> float:
    """If feasible trials all say 0, a prediction for the like is as often above it as below, so leave some room."""
    return violations[violations > 0].min(initial=1e300) / 2 if np.nanmin(violations) == 0 else 0.0


def _labels(distribution: CategoricalDistribution) -> Sequence[object]:
    """Numbers keep their order. Anything else, which may be any object, is known by its text."""
    choices = list(distribution.choices)
    if all(isinstance(choice, int | float) and abs(choice) < 2**53 for choice in choices):
        return choices
    texts = list(map(str, choices))
    return texts if len(set(map(names.key, texts))) == len(texts) else [f"{text} ({i})" for i, text in enumerate(texts)]


def _distinct(texts: list[str]) -> Mapping[str, str]:
    """Names that a space can tell apart and takes literally, as it would not `C` and `c`, or `x{1..3}`."""
    found: dict[str, str] = {}
    for text in texts:
        name = text.replace("{", "(").replace("#", "no.").replace("`", "'")
        while names.key(name) in map(names.key, found.values()):
            name += "*"
        found[text] = name
    return found
