"""Where each cost of a question comes from, and what its answer shows of them."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd.costs import ASSUMPTIONS, vit_costs
from perfhd.errors import DataWarning, InputError, within
from perfhd.io.candidates import Candidates
from perfhd.search.budget import Budget, Cost, check_limits
from perfhd.search.picking import Pool
from perfhd.space import Encoded, Space
from perfhd.space.names import key, leaf
from perfhd.study.measured import SURE, MeasuredCost
from perfhd.study.models import Models

CostFunction = Callable[[pd.DataFrame], ArrayLike]
BUILT_IN = ("params", "flops")


class Costs:
    """The costs that have `limits`, that are `also` wanted, or that the user has `functions` for.

    With candidates, each cost is only ever asked for all of them at once.
    """

    def __init__(
        self,
        models: Models,
        candidates: Candidates | None,
        limits: Mapping[str, float],
        functions: Mapping[str, CostFunction],
        also: Sequence[str] = (),
    ) -> None:
        check_limits(limits)
        self.models, self.candidates, self.limits, self.functions = models, candidates, limits, functions
        self.space = models.table.space
        self.learnt: dict[str, MeasuredCost] = {}
        self.counted: list[str] = []
        costs = {name: self._find(name) for name in dict.fromkeys([*limits, *also, *functions])}
        self.budget = Budget(limits, costs, self._remarks())

    def beside(self, table: pd.DataFrame, picks: Pool) -> pd.DataFrame:
        """The table of these picks, with the costs that it does not already show."""
        shown = {*map(key, table.columns), *(key(leaf(name)) for name in self.space.names)}
        if clash := [name for name in self.functions if key(name) in shown]:
            raise InputError(f"{clash[0]!r} is both a column and a cost function. Rename one.")
        exact = (name for name in picks.costs if key(name) not in shown and name not in self.learnt)
        added = {name: picks.costs[name].to_numpy() for name in exact}
        added |= {f"{name}_predicted": cost.quantile(picks.X, 0.5) for name, cost in self.learnt.items()}
        if limited := [name for name in self.learnt if name in self.limits]:
            chances = [self.learnt[name].chance_within(picks.X, self.limits[name]) for name in limited]
            added["chance_of_fitting"] = np.prod(chances, axis=0)
        return table.assign(**added)

    def _find(self, name: str) -> Cost:
        """The user's function, a column of the candidates, a numeric choice, a ViT's count, or what was measured."""
        if name in self.functions:
            return partial(self._by_function, name)
        if self.candidates is not None and self.candidates.sheet.spelt(name):
            column = _column(self.candidates, name)
            return lambda X: column
        for j, choice in enumerate(self.space.columns):
            if choice.numeric and not choice.known and key(name) in (key(choice.name), key(leaf(choice.name))):
                return lambda X: np.nan_to_num(X.values[:, j])  # noqa: B023 (the loop ends here)
        problem = "Only a ViT's params and flops are built in."
        if key(name) in BUILT_IN:
            try:
                _vit_count(self.space, name, Encoded(self.models.table.runs.values))
            except InputError as error:
                problem = str(error)
            else:
                self.counted.append(name)
                return partial(_vit_count, self.space, name)
        if measured := self.models.measured_cost(name):
            self.learnt[name] = measured
            return partial(measured.quantile, share=SURE if name in self.limits else 0.5)
        where = "A search of the whole space" if self.candidates is None else self.candidates.sheet.source
        raise InputError(
            f"{where} has no cost {name!r}. {problem} Give the training table or a file of candidates a column of "
            "that name, or from Python a cost function."
        )

    def _by_function(self, name: str, X: Encoded) -> np.ndarray:
        table = self.space.frame(X.values) if self.candidates is None else self.candidates.architectures()
        costs = np.asarray(self.functions[name](table), dtype=float)
        if costs.shape != (len(table),):
            raise InputError(f"The cost function {name!r} gets a table, and must return one number for each row.")
        return costs

    def _remarks(self) -> tuple[str, ...]:
        """What the user should know of those costs that were neither theirs nor in the candidates."""
        lines = [f"Built-in counts of {' and '.join(sorted(self.counted))} assume {ASSUMPTIONS}."] * bool(self.counted)
        for name, cost in self.learnt.items():
            sureness = f" A pick must have a {SURE:.0%} chance of fitting." * (name in self.limits)
            lines.append(f"{name} is predicted from {cost.n_measured:,} measured rows.{sureness}")
        return tuple(lines)


def _column(candidates: Candidates, name: str) -> np.ndarray:
    sheet = candidates.sheet
    with within(sheet.source):
        costs = sheet.numbers(sheet.find(name), allow_infinite=True)
    if n_blanks := np.isnan(costs).sum():
        message = f"{sheet.source}: {n_blanks:,} rows have no {name!r}, and are passed over."
        warnings.warn(message, DataWarning, stacklevel=2)
    return costs


def _vit_count(space: Space, name: str, X: Encoded) -> np.ndarray:
    """From the numeric columns under plain names: `config/heads[0]` is `heads_1`, and any depth is `depth`."""
    depths = {column.depth for column in space.columns}
    table = {}
    for j, column in enumerate(space.columns):
        stem, _, index = leaf(column.name).removesuffix("]").partition("[")
        plain = f"{stem}_{int(index) + 1}" if index.isdigit() else stem
        if column.numeric:
            table["depth" if column.name in depths else key(plain)] = X.values[:, j]
    return vit_costs(pd.DataFrame(table).rename(columns={"embed_dim_1": "embed_dim"}))[key(name)].to_numpy()
