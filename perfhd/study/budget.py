"""Where costs come from, and which architectures are within their limits."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd.costs import ASSUMPTIONS, vit_costs
from perfhd.errors import DataWarning, InputError
from perfhd.io.cells import key
from perfhd.io.sheet import Sheet
from perfhd.io.training import Legend

CostFunction = Callable[[pd.DataFrame], ArrayLike]
BUILT_IN = ("params", "flops")


@dataclass(frozen=True)
class Budget:
    """Upper limits on named costs. A cost is the user's function, a column of the candidates, or a ViT's count."""

    limits: Mapping[str, float]
    functions: Mapping[str, CostFunction]
    legend: Legend
    also: Sequence[str] = ()  # costs to work out that have no limit

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            if not isinstance(limit, Real) or not math.isfinite(limit):
                raise InputError(f"The limit on {name!r} must be a finite number, not {limit!r}.")

    def costs(self, X: pd.DataFrame, sheet: Sheet | None = None) -> pd.DataFrame:
        """A column per cost, for architectures that may come from the rows of a sheet."""
        names = dict.fromkeys([*self.limits, *self.also, *self.functions])
        return pd.DataFrame({name: self._cost(name, X, sheet) for name in names}, index=X.index)

    def excess(self, costs: pd.DataFrame) -> np.ndarray:
        """How far each row is over its limits, in shares of them: 0 if it fits, and infinite if a cost is unknown."""
        limits = np.array(list(self.limits.values()), dtype=float)
        over = np.maximum(costs[list(self.limits)].to_numpy(float) - limits, 0) / np.where(limits, np.abs(limits), 1)
        return np.where(np.isfinite(costs.to_numpy(float)).all(axis=1), over.sum(axis=1), np.inf)

    def fitting(self, costs: pd.DataFrame) -> np.ndarray:
        """The numbers of the rows that fit. There is at least one."""
        over = self.excess(costs)
        if np.isinf(over.min()):
            raise InputError(f"No architecture has a known {' and '.join(costs.columns)}. Fill in the costs.")
        if over.min() > 0:
            limits = ", ".join(f"{name}={limit:g}" for name, limit in self.limits.items())
            closest = ", ".join(f"{name}={costs[name].iloc[over.argmin()]:.12g}" for name in self.limits)
            raise InputError(f"Nothing fits within {limits}. The closest architecture has {closest}. Raise the limit.")
        return np.flatnonzero(over == 0)

    def beside(self, table: pd.DataFrame, costs: pd.DataFrame) -> pd.DataFrame:
        """The table with the costs that it does not already show."""
        shown = set(map(key, table.columns))
        if clash := [name for name in self.functions if key(name) in shown]:
            raise InputError(f"{clash[0]!r} is both a column and a cost function. Rename one.")
        return table.assign(**{name: costs[name].to_numpy() for name in costs if key(name) not in shown})

    def assumptions(self, costs: pd.DataFrame, table: pd.DataFrame) -> str:
        """What the user should know of those costs that were neither theirs nor in the table."""
        given = {*map(key, table.columns), *map(key, self.functions)}
        counted = [name for name in costs if key(name) in BUILT_IN and key(name) not in given]
        return f"\nBuilt-in counts of {' and '.join(counted)} assume {ASSUMPTIONS}." if counted else ""

    def _cost(self, name: str, X: pd.DataFrame, sheet: Sheet | None) -> np.ndarray:
        if name in self.functions:
            costs = np.asarray(self.functions[name](self.legend.as_written(X)), dtype=float)
            if costs.shape != (len(X),):
                raise InputError(f"The cost function {name!r} gets a table, and must return one number for each row.")
            return costs
        if sheet is not None and key(name) in sheet.headers:
            costs = sheet.numbers(sheet.find(name))
            if blanks := np.isnan(costs).sum():
                message = f"{sheet.source}: {blanks:,} rows have no {name!r}, and are passed over."
                warnings.warn(message, DataWarning, stacklevel=2)
            return costs
        if choice := {key(column): column for column in X.select_dtypes("number")}.get(key(name)):
            return X[choice].fillna(0).to_numpy()
        remedy = "Give a candidates file with that column (or, from Python, a cost function)."
        if key(name) not in BUILT_IN:
            where = "A search of the whole space" if sheet is None else sheet.source
            raise InputError(f"{where} has no cost {name!r}, and only a ViT's params and flops are built in. {remedy}")
        try:
            return vit_costs(X.rename(columns=key))[key(name)].to_numpy()
        except InputError as error:
            raise InputError(f"Cannot work out {name!r}. {error} {remedy}") from error
