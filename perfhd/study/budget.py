"""Where costs come from, and which architectures are within their limits."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd.costs import ASSUMPTIONS, vit_costs
from perfhd.errors import DataWarning, InputError
from perfhd.space import Encoded, Space
from perfhd.space.forms.sheet import Sheet
from perfhd.space.names import key, leaf
from perfhd.study.measured import SURE, MeasuredCost

CostFunction = Callable[[pd.DataFrame], ArrayLike]
BUILT_IN = ("params", "flops")


@dataclass
class Budget:
    """Upper limits on named costs.

    A cost is the user's function, a column of the candidates, a numeric choice, a ViT's count, or else one that was
    `measured` for the trained rows. That last is given as the value that it is fairly sure not to exceed.
    """

    limits: Mapping[str, float]
    functions: Mapping[str, CostFunction]
    space: Space
    measured: Callable[[str], MeasuredCost | None]
    also: Sequence[str] = ()  # costs to work out that have no limit
    learnt: dict[str, MeasuredCost] = field(default_factory=dict)
    counted: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            if not isinstance(limit, Real) or not math.isfinite(limit):
                raise InputError(f"The limit on {name!r} must be a finite number, not {limit!r}.")
        self.names = list(dict.fromkeys([*self.limits, *self.also, *self.functions]))

    def costs(self, X: Encoded, sheet: Sheet | None = None) -> pd.DataFrame:
        """A column per cost, for architectures that may come from the rows of a sheet."""
        return pd.DataFrame({name: self._cost(name, X, sheet) for name in self.names}, index=range(len(X.values)))

    def violation(self, costs: pd.DataFrame) -> np.ndarray:
        """How far each row is over its limits, in shares of them: 0 if it fits, and infinite if a cost is unknown."""
        limits = np.array(list(self.limits.values()), dtype=float)
        over = np.maximum(costs[list(self.limits)].to_numpy(float) - limits, 0) / np.where(limits, np.abs(limits), 1)
        return np.where(np.isfinite(costs.to_numpy(float)).all(axis=1), over.sum(axis=1), np.inf)

    def fitting(self, costs: pd.DataFrame) -> np.ndarray:
        """The numbers of the rows that fit. There is at least one."""
        over = self.violation(costs)
        if np.isinf(over.min()):
            raise InputError(f"No architecture has a known {' and '.join(costs.columns)}. Fill in the costs.")
        if over.min() > 0:
            limits = ", ".join(f"{name}={limit:g}" for name, limit in self.limits.items())
            closest = ", ".join(f"{name}={costs[name].iloc[over.argmin()]:.12g}" for name in self.limits)
            remedy = " ".join(["Raise the limit.", *self.remarks.split()])
            raise InputError(f"Nothing fits within {limits}. The closest architecture has {closest}. {remedy}")
        return np.flatnonzero(over == 0)

    def beside(self, table: pd.DataFrame, X: Encoded, costs: pd.DataFrame) -> pd.DataFrame:
        """The table with the costs that it does not already show."""
        shown = {*map(key, table.columns), *(key(leaf(name)) for name in self.space.names)}
        if clash := [name for name in self.functions if key(name) in shown]:
            raise InputError(f"{clash[0]!r} is both a column and a cost function. Rename one.")
        added = {name: costs[name].to_numpy() for name in costs if key(name) not in shown and name not in self.learnt}
        added |= {f"{name}_predicted": cost.quantile(X, 0.5) for name, cost in self.learnt.items()}
        if chances := [
            cost.chance_within(X, self.limits[name]) for name, cost in self.learnt.items() if name in self.limits
        ]:
            added["chance_of_fitting"] = np.prod(chances, axis=0)
        return table.assign(**added)

    @property
    def remarks(self) -> str:
        """What the user should know of those costs that were neither theirs nor in the candidates."""
        lines = [f"Built-in counts of {' and '.join(sorted(self.counted))} assume {ASSUMPTIONS}."] * bool(self.counted)
        for name, cost in self.learnt.items():
            sureness = f" A pick must have a {SURE:.0%} chance of fitting." * (name in self.limits)
            lines.append(f"{name} is predicted from {cost.n_measured:,} measured rows.{sureness}")
        return "".join(f"\n{line}" for line in lines)

    def _cost(self, name: str, X: Encoded, sheet: Sheet | None) -> np.ndarray:
        if name in self.functions:
            costs = np.asarray(self.functions[name](self.space.frame(X.values)), dtype=float)
            if costs.shape != (len(X.values),):
                raise InputError(f"The cost function {name!r} gets a table, and must return one number for each row.")
            return costs
        if sheet is not None and sheet.spelt(name):
            costs = sheet.numbers(sheet.find(name))
            if blanks := np.isnan(costs).sum():
                message = f"{sheet.source}: {blanks:,} rows have no {name!r}, and are passed over."
                warnings.warn(message, DataWarning, stacklevel=2)
            return costs
        for j, column in enumerate(self.space.columns):
            if column.numeric and not column.known and key(name) in (key(column.name), key(leaf(column.name))):
                return np.nan_to_num(X.values[:, j])
        problem = "Only a ViT's params and flops are built in."
        if key(name) in BUILT_IN:
            try:
                costs = vit_costs(_as_vits(self.space, X.values))[key(name)].to_numpy()
            except InputError as error:
                problem = str(error)
            else:
                self.counted.add(name)
                return costs
        if cost := self.learnt.get(name) or self.measured(name):
            self.learnt[name] = cost
            return cost.quantile(X, SURE if name in self.limits else 0.5)
        where = "A search of the whole space" if sheet is None else sheet.source
        raise InputError(
            f"{where} has no cost {name!r}. {problem} Give the training table or a file of candidates a column of "
            "that name, or from Python a cost function."
        )


def _as_vits(space: Space, values: np.ndarray) -> pd.DataFrame:
    """Numeric columns under plain names: `config/heads[0]` is `heads_1`, and any name for the depth is `depth`."""
    depths = {column.depth for column in space.columns}
    table = {}
    for j, column in enumerate(space.columns):
        stem, _, index = leaf(column.name).removesuffix("]").partition("[")
        name = f"{stem}_{int(index) + 1}" if index.isdigit() else stem
        if column.numeric:
            table["depth" if column.name in depths else key(name)] = values[:, j]
    return pd.DataFrame(table).rename(columns={"embed_dim_1": "embed_dim"})
