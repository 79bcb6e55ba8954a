"""Upper limits on costs, and which architectures are within them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.space import Encoded

Cost = Callable[[Encoded], np.ndarray]  # NaN where it is not known


@dataclass(frozen=True)
class Budget:
    """`costs` are all that must be worked out, some of which have `limits`. `remarks` say where they come from."""

    limits: Mapping[str, float] = field(default_factory=dict)
    costs: Mapping[str, Cost] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()

    def measure(self, X: Encoded) -> pd.DataFrame:
        """A column per cost."""
        return pd.DataFrame({name: cost(X) for name, cost in self.costs.items()}, index=range(len(X.values)))

    def violation(self, costs: pd.DataFrame) -> np.ndarray:
        """How far each row is over its limits, in shares of them: 0 if it fits, and infinite if a cost is unknown."""
        limits = np.array(list(self.limits.values()), dtype=float)
        over = np.maximum(costs[list(self.limits)].to_numpy(float) - limits, 0) / np.where(limits, np.abs(limits), 1)
        return np.where(np.isfinite(costs.to_numpy(float)).all(axis=1), over.sum(axis=1), np.inf)

    def fitting(self, costs: pd.DataFrame) -> np.ndarray:
        """The numbers of the rows that fit. There is at least one."""
        if not self.costs:
            return np.arange(len(costs))
        over = self.violation(costs)
        if np.isinf(over.min()):
            raise InputError(f"No architecture has a finite, known {' and '.join(costs.columns)}. Fill in the costs.")
        if over.min() > 0:
            limits = ", ".join(f"{name}={limit:g}" for name, limit in self.limits.items())
            closest = ", ".join(f"{name}={costs[name].iloc[over.argmin()]:.12g}" for name in self.limits)
            remedy = " ".join(["Raise the limit.", *self.remarks])
            raise InputError(f"Nothing fits within {limits}. The closest architecture has {closest}. {remedy}")
        return np.flatnonzero(over == 0)


def check_limits(limits: Mapping[str, float]) -> None:
    """Refuse a limit that is no number."""
    for name, limit in limits.items():
        if not isinstance(limit, Real) or not math.isfinite(limit):
            raise InputError(f"The limit on {name!r} must be a finite number, not {limit!r}.")
