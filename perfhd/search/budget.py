"""Costs, upper limits on them, and which architectures are within those."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from perfhd.errors import InputError, NothingFits
from perfhd.space import Encoded

SURE = 0.95  # the chance of fitting that an answer must have,
POSSIBLE = 0.05  # and that is enough for a trial, once nothing likelier is left


class Estimate(NamedTuple):
    """One cost of some architectures."""

    median: np.ndarray  # NaN where nothing is known
    spread: np.ndarray  # the standard deviation of a new measurement
    is_known: np.ndarray  # then the median decides

    @classmethod
    def exact(cls, costs: np.ndarray) -> Self:
        """A cost that is counted, and not predicted."""
        return cls(costs, np.zeros(len(costs)), np.ones(len(costs), dtype=bool))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after the other."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    @property
    def doubt(self) -> np.ndarray:
        """The standard deviation that a budget must allow for."""
        return np.where(self.is_known, 0, self.spread)

    @np.errstate(invalid="ignore")
    def quantile(self, share: float) -> np.ndarray:
        """The cost that each has this chance of staying within."""
        return np.where(self.is_known, self.median, self.median + special.ndtri(share) * self.spread)

    @np.errstate(all="ignore")
    def chance_within(self, limit: float) -> np.ndarray:
        """The inverse of `quantile`."""
        return np.where(self.is_known, self.median <= limit, special.ndtr((limit - self.median) / self.spread))

    def take(self, rows: np.ndarray) -> Self:
        """For some of the architectures."""
        return type(self)(*(part[rows] for part in self))


Cost = Callable[[Encoded], Estimate]
Estimates = Mapping[str, Estimate]


@dataclass(frozen=True)
class Budget:
    """`costs` are all that must be worked out. Some have `limits`, and some are traded `against` the results."""

    limits: Mapping[str, float] = field(default_factory=dict)
    costs: Mapping[str, Cost] = field(default_factory=dict)
    against: Sequence[str] = ()
    sureness: float = SURE  # the least chance of fitting each limit
    spent: Mapping[str, np.ndarray] = field(default_factory=dict)  # each cost of the runs so far, for a suggestion
    remarks: tuple[str, ...] = ()  # where the costs come from

    def measure(self, X: Encoded) -> Estimates:
        """Each cost."""
        return {name: cost(X) for name, cost in self.costs.items()}

    def violation(self, costs: Estimates, sureness: float) -> np.ndarray:
        """How far each row is over its limits, in shares of them: 0 if it fits, and infinite if a cost is unknown."""
        over = (
            np.maximum(costs[name].quantile(sureness) - limit, 0) / (abs(limit) or 1)
            for name, limit in self.limits.items()
        )
        return np.where(np.isfinite([cost.median for cost in costs.values()]).all(axis=0), sum(over), np.inf)

    def chance(self, costs: Estimates) -> np.ndarray | float:
        """Of fitting every limit."""
        return math.prod(costs[name].chance_within(limit) for name, limit in self.limits.items())

    def fitting(self, costs: Estimates, rows: np.ndarray) -> np.ndarray:
        """Those of these rows that fit, the cheapest first. There is at least one."""
        if not costs:
            return rows
        over = self.violation(costs, self.sureness)[rows]
        if np.isinf(over.min()):
            raise NothingFits(f"No architecture has a finite, known {' and '.join(costs)}. Fill in the costs.")
        if over.min() > 0:
            limits = ", ".join(f"{name}={limit:g}" for name, limit in self.limits.items())
            closest = ", ".join(f"{name}={costs[name].median[rows[over.argmin()]]:.12g}" for name in self.limits)
            remedy = " ".join(["Raise the limit.", *self.remarks])
            raise NothingFits(f"Nothing fits within {limits}. The closest architecture has {closest}. {remedy}")
        rows = rows[over == 0]
        return rows[np.lexsort([cost.median[rows] for cost in costs.values()])]

    def kept_by_runs(self) -> np.ndarray:
        """Which of the runs so far broke no limit, and have every cost that is traded."""
        within = (~(self.spent[name] > limit) for name, limit in self.limits.items())
        return np.all([*within, *(np.isfinite(self.spent[name]) for name in self.against)], axis=0)


def check_limits(limits: Mapping[str, float]) -> None:
    """Refuse a limit that is no number."""
    for name, limit in limits.items():
        if not isinstance(limit, Real) or not math.isfinite(limit):
            raise InputError(f"The limit on {name!r} must be a finite number, not {limit!r}.")
