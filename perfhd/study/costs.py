"""Where each cost of a question comes from, and what its answer shows of them."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd.costs import ASSUMPTIONS, vit_costs
from perfhd.errors import DataWarning, InputError, listing, option, within
from perfhd.io import meanings
from perfhd.io.candidates import Candidates
from perfhd.search.budget import POSSIBLE, SURE, Budget, Cost, Estimate, check_limits
from perfhd.search.measured import LEAST_MEASURED, MeasuredCost
from perfhd.search.picking import Pool
from perfhd.space import Encoded, Space
from perfhd.space.names import key, leaf
from perfhd.space.spec.rules import Formula
from perfhd.study.models import Models

CostFunction = Callable[[pd.DataFrame], ArrayLike]
BUILT_IN = ("params", "flops")


class Source(NamedTuple):
    """A cost of the architectures on offer, and the way to get it for the runs so far."""

    cost: Cost
    spent: Callable[[], np.ndarray]


class Costs:
    """The costs that have `limits`, that are traded `against` the results, or that the user has `functions` for.

    With candidates, each cost is only ever asked for all of them at once. To `explore` is to choose trials: these may
    go up to a limit, and may come before a cost has been measured.
    """

    def __init__(
        self,
        models: Models,
        candidates: Candidates | None,
        limits: Mapping[str, float],
        functions: Mapping[str, CostFunction],
        against: Sequence[str] = (),
        explore: bool = False,
    ) -> None:
        check_limits(limits)
        _refuse_gains(against, models.table.space)
        self.models, self.candidates, self.functions, self.explore = models, candidates, functions, explore
        self.space, self.runs = models.table.space, Encoded(models.table.runs.values)
        self.learnt: dict[str, MeasuredCost] = {}
        self.counted: list[str] = []
        found = {name: self._find(name) for name in dict.fromkeys([*limits, *against, *functions])}
        sources = {name: source for name, source in found.items() if source}
        self.limits = {name: limit for name, limit in limits.items() if name in sources}
        against = [name for name in dict.fromkeys(against) if name in sources]
        self.budget = Budget(
            self.limits,
            {name: source.cost for name, source in sources.items()},
            against,
            POSSIBLE if explore else SURE,
            {name: sources[name].spent() for name in (*self.limits, *against) if explore},
            self._remarks(),
        )

    def beside(self, table: pd.DataFrame, picks: Pool) -> pd.DataFrame:
        """The table of these picks, with the costs that it does not already show."""
        shown = {*map(key, table.columns), *(key(leaf(name)) for name in self.space.names)}
        if clash := [name for name in self.functions if key(name) in shown]:
            raise InputError(f"{clash[0]!r} is both a column and a cost function. Rename one.")
        exact = (name for name in picks.costs if key(name) not in shown and name not in self.learnt)
        added = {name: picks.costs[name].median for name in exact}
        added |= {f"{name}_predicted": picks.costs[name].median for name in self.learnt}
        if self.learnt.keys() & self.limits:
            added["chance_of_fitting"] = picks.fitting
        return table.assign(**added)

    def _find(self, name: str) -> Source | None:
        """The user's function, a column of the candidates, what the space can count, or else what was measured."""
        if name in self.functions:
            return Source(
                lambda X: Estimate.exact(self._by_function(name, self._architectures(X))),
                lambda: self._by_function(name, self.space.frame(self.runs.values)),
            )
        if self.candidates is not None and self.candidates.sheet.spelt(name):
            column = _column(self.candidates, name)
            return Source(lambda X: Estimate.exact(column), partial(self._like_candidates, name, column))
        try:
            count = self._count(name)
            return Source(lambda X: Estimate.exact(count(X.values)), partial(count, self.runs.values))
        except InputError as error:
            problem = str(error)
        return self._measured(name, problem)

    def _count(self, name: str) -> Callable[[np.ndarray], np.ndarray]:
        """A formula of the space, a numeric choice, or a ViT's count."""
        for declared, formula in self.space.costs.items():
            if key(declared) == key(name):
                return Formula(formula, self.space)
        for j, choice in enumerate(self.space.columns):
            if choice.numeric and not choice.known and key(name) in (key(choice.name), key(leaf(choice.name))):
                return lambda values: np.nan_to_num(values[:, j])  # noqa: B023 (the loop ends here)
        if key(name) not in BUILT_IN:
            declared = f"The space has a formula for {listing(self.space.costs)}. " * bool(self.space.costs)
            raise InputError(f"{declared}Only a ViT's params and flops are built in.")
        _vit_count(self.space, name, self.runs.values)
        self.counted.append(name)
        return partial(_vit_count, self.space, name)

    def _measured(self, name: str, problem: str) -> Source | None:
        costs, table = self.models.measurements(name), self.models.table
        if costs is not None and MeasuredCost.can_learn(costs):
            self.learnt[name] = MeasuredCost(self.space, self.runs.values, costs)
            return Source(self.learnt[name], self.learnt[name].spent)
        needs = f"to predict {name!r}, at least {LEAST_MEASURED} rows must have it, and not all the same"
        is_to_come = table.runs.y.isna().all(axis=None) and not get_close_matches(name, self.space.costs)
        if self.explore and (costs is not None or is_to_come):
            remedy = "Measure it with each run, or give it a formula under [costs] in the space file."
            warnings.warn(f"These picks take no account of a cost: {needs}. {remedy}", DataWarning, stacklevel=2)
            return None
        if costs is not None:
            raise InputError(f"{table.sheet.source}: {needs}.")
        where = "A search of the whole space" if self.candidates is None else self.candidates.sheet.source
        raise InputError(
            f"{where} has no cost {name!r}. {problem} Give the training table or a file of candidates a column of "
            "that name, the space file a formula under [costs], or from Python a cost function."
        )

    def _architectures(self, X: Encoded) -> pd.DataFrame:
        return self.space.frame(X.values) if self.candidates is None else self.candidates.architectures()

    def _by_function(self, name: str, table: pd.DataFrame) -> np.ndarray:
        given: ArrayLike = self.functions[name](table) if len(table) else []
        is_reordered = isinstance(given, pd.Series) and given.index.sort_values().equals(table.index)
        costs = np.asarray(pd.Series(given).sort_index() if is_reordered else given, dtype=float)
        if costs.shape != (len(table),):
            raise InputError(f"The cost function {name!r} gets a table, and must return one number for each row.")
        return costs

    def _like_candidates(self, name: str, column: np.ndarray) -> np.ndarray:
        """The runs' costs, where the candidates have them. Those that are no candidates have theirs learnt."""
        assert self.candidates is not None
        own = self.models.measurements(name)
        own = np.full(len(self.runs.values), np.nan) if own is None else own
        if np.isnan(own).any() and MeasuredCost.can_learn(column):
            like = MeasuredCost(self.space, self.candidates.values, column)(self.runs).median
        else:
            like = pd.Series(column).median()
        return np.where(np.isnan(own), like, own)

    def _remarks(self) -> tuple[str, ...]:
        """What the user should know of those costs that were neither theirs nor in the candidates."""
        lines = [f"Built-in counts of {' and '.join(sorted(self.counted))} assume {ASSUMPTIONS}."] * bool(self.counted)
        must = (
            "may be over the limit: see chance_of_fitting"
            if self.explore
            else f"must have a {SURE:.0%} chance of fitting"
        )
        for name, cost in self.learnt.items():
            sureness = f" A pick {must}." * (name in self.limits)
            lines.append(f"{name} is predicted from {cost.n_measured:,} measured rows.{sureness}")
        return tuple(lines)


def _refuse_gains(against: Sequence[str], space: Space) -> None:
    maximized = [key(task) for task, target in space.targets.items() if not target.minimize]
    for name in against:
        if key(name) in maximized or meanings.is_speed(name) or meanings.is_higher(name):
            raise InputError(
                f"{option('against')} takes a cost, of which less is better, and {name!r} seems to be none. "
                f"To trade it off, make it a target with {option('maximize', name)}."
            )


def _column(candidates: Candidates, name: str) -> np.ndarray:
    sheet = candidates.sheet
    with within(sheet.source):
        costs = sheet.numbers(sheet.find(name), allow_infinite=True)
    if n_blanks := np.isnan(costs).sum():
        message = f"{sheet.source}: {n_blanks:,} rows have no {name!r}, and are passed over."
        warnings.warn(message, DataWarning, stacklevel=2)
    return costs


def _vit_count(space: Space, name: str, values: np.ndarray) -> np.ndarray:
    """From the numeric columns under plain names: `config/heads[0]` is `heads_1`, and any depth is `depth`."""
    depths = {column.depth for column in space.columns}
    table = {}
    for j, column in enumerate(space.columns):
        stem, _, index = leaf(column.name).removesuffix("]").partition("[")
        plain = f"{stem}_{int(index) + 1}" if index.isdigit() else stem
        if column.numeric:
            table["depth" if column.name in depths else key(plain)] = values[:, j]
    return vit_costs(pd.DataFrame(table).rename(columns={"embed_dim_1": "embed_dim"}))[key(name)].to_numpy()
