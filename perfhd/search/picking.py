"""The one way in which architectures are picked: a pool, the budget, the failures, and then a selection.

`search`, `pareto`, `suggest` and the Optuna sampler differ only in the selection.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from perfhd.search.budget import Budget
from perfhd.search.domain import Domain, Offer
from perfhd.search.evolution import Effort, explore
from perfhd.search.learning import Finisher
from perfhd.space import Encoded

NO_BUDGET = Budget()
EVEN_CHANCE = 0.5  # an architecture that is less likely to finish than this comes after all others


@dataclass(frozen=True)
class Pool:
    """Distinct architectures that fit, with what every selection may need to know of them."""

    X: Encoded
    keys: np.ndarray
    rows: np.ndarray  # their numbers in what was offered
    costs: pd.DataFrame
    chance: np.ndarray  # of finishing

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: np.ndarray) -> Self:
        """Some of them, in this order."""
        return type(self)(self.X.take(rows), self.keys[rows], self.rows[rows], self.costs.iloc[rows], self.chance[rows])


class Selection(Protocol):
    """What is wanted of a pool."""

    @property
    def effort(self) -> Effort:
        """How hard to look in a space that is too large to list."""

    def gains(self, pool: Pool) -> np.ndarray:
        """What to look for there: (n_archs, n_objectives), higher is better."""

    def choose(self, pool: Pool, earlier: Pool) -> np.ndarray:
        """The numbers of the rows to give after those that were chosen `earlier`, the best first."""


class Picks(NamedTuple):
    """What was chosen, and among how many."""

    pool: Pool
    n_offered: int | None  # None for a space that is too large to list
    n_outside: int  # of those, how many do not belong to the space
    n_fitting: int


def pick(
    source: Domain | Offer,
    selection: Selection,
    rng: np.random.Generator,
    budget: Budget = NO_BUDGET,
    finisher: Finisher | None = None,
) -> Picks:
    """Choose from a whole space or from given architectures."""
    offer = source if isinstance(source, Offer) else source.listed
    n_offered = None if offer is None else len(offer.keys)
    if offer is None:
        assert isinstance(source, Domain)
        offer = _evolved(source, selection, rng, budget, finisher)

    costs = budget.measure(offer.X)
    eligible = np.flatnonzero(offer.eligible)
    rows = eligible[budget.fitting(costs.iloc[eligible])]
    rows = rows[np.lexsort((rows, *costs.iloc[rows].to_numpy(float).T))]
    rows = np.sort(rows[np.unique(offer.keys[rows], return_index=True)[1]])  # the cheapest stands for its twins
    X = offer.X if len(rows) == len(offer.keys) else offer.X.take(rows)
    pool = Pool(X, offer.keys[rows], rows, costs.iloc[rows], _chance(finisher, X))

    chosen = np.empty(0, dtype=int)
    for tier in map(np.flatnonzero, (pool.chance >= EVEN_CHANCE, pool.chance < EVEN_CHANCE)):
        if len(tier):
            part = pool if len(tier) == len(pool) else pool.take(tier)
            chosen = np.append(chosen, tier[selection.choose(part, pool.take(chosen))])
    return Picks(pool.take(chosen), n_offered, len(offer.keys) - len(eligible), len(pool))


def _evolved(
    domain: Domain, selection: Selection, rng: np.random.Generator, budget: Budget, finisher: Finisher | None
) -> Offer:
    def gains(X: Encoded) -> np.ndarray:
        pool = Pool(X, domain.space.keys(X.values), np.arange(len(X.values)), budget.measure(X), _chance(finisher, X))
        return np.where(pool.chance[:, None] < EVEN_CHANCE, -np.inf, selection.gains(pool))

    def violation(X: Encoded) -> np.ndarray:
        return budget.violation(budget.measure(X))

    return domain.offer(explore(domain, gains, violation if budget.costs else None, selection.effort, rng))


def _chance(finisher: Finisher | None, X: Encoded) -> np.ndarray:
    return np.ones(len(X.values)) if finisher is None else finisher.chance(X)
