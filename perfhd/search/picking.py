"""The one way in which architectures are picked: a pool, the budget, the failures, and then a selection.

`search`, `pareto`, `suggest` and the Optuna sampler differ only in the selection.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from perfhd.search.budget import Budget, Estimates
from perfhd.search.domain import Domain, Offer
from perfhd.search.evolution import Effort, explore
from perfhd.search.learning import Finisher, chance_of_finishing
from perfhd.space import Encoded

NO_BUDGET = Budget()
EVEN_CHANCE = 0.5  # an architecture that is less likely to finish or to fit than this comes after all others


@dataclass(frozen=True)
class Pool:
    """Distinct architectures that fit, with what every selection may need to know of them."""

    X: Encoded
    keys: np.ndarray
    rows: np.ndarray  # their numbers in what was offered
    costs: Estimates
    finishing: np.ndarray  # the chance of it
    fitting: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def is_likely(self) -> np.ndarray:
        """Which will probably finish, and probably fit."""
        return np.minimum(self.finishing, self.fitting) >= EVEN_CHANCE

    def take(self, rows: np.ndarray) -> Self:
        """Some of them, in this order."""
        costs = _taken(self.costs, rows)
        chances = self.finishing[rows], self.fitting[rows]
        return type(self)(self.X.take(rows), self.keys[rows], self.rows[rows], costs, *chances)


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
    finishers: Sequence[Finisher] = (),
    trained: np.ndarray | None = None,
) -> Picks:
    """Choose from a whole space or from given architectures.

    trained: architectures that join those of a space, since their costs may have been measured.
    """

    def pool_of(X: Encoded, keys: np.ndarray, rows: np.ndarray, costs: Estimates) -> Pool:
        return Pool(X, keys, rows, costs, chance_of_finishing(finishers, X), np.ones(len(rows)) * budget.chance(costs))

    offer = source if isinstance(source, Offer) else source.listed
    n_offered = None if offer is None else len(offer.keys)
    if isinstance(source, Domain):
        offer = offer or _evolved(source, selection, rng, budget, pool_of)
        offer = offer if trained is None else source.including(offer, trained)
    assert offer is not None

    costs = budget.measure(offer.X)
    rows = budget.fitting(costs, np.flatnonzero(offer.eligible))
    rows = np.sort(rows[np.unique(offer.keys[rows], return_index=True)[1]])  # the cheapest stands for its twins
    X = offer.X if len(rows) == len(offer.keys) else offer.X.take(rows)
    pool = pool_of(X, offer.keys[rows], rows, _taken(costs, rows))

    chosen = np.empty(0, dtype=int)
    for tier in map(np.flatnonzero, (pool.is_likely, ~pool.is_likely)):
        if len(tier):
            part = pool if len(tier) == len(pool) else pool.take(tier)
            chosen = np.append(chosen, tier[selection.choose(part, pool.take(chosen))])
    return Picks(pool.take(chosen), n_offered, int((~offer.eligible).sum()), len(pool))


def _evolved(
    domain: Domain,
    selection: Selection,
    rng: np.random.Generator,
    budget: Budget,
    pool_of: Callable[[Encoded, np.ndarray, np.ndarray, Estimates], Pool],
) -> Offer:
    def gains(X: Encoded) -> np.ndarray:
        pool = pool_of(X, domain.space.keys(X.values), np.arange(len(X.values)), budget.measure(X))
        return np.where(pool.is_likely[:, None], selection.gains(pool), -np.inf)

    def violation(X: Encoded) -> np.ndarray:
        return budget.violation(budget.measure(X), max(budget.sureness, EVEN_CHANCE))

    return domain.offer(explore(domain, gains, violation if budget.costs else None, selection.effort, rng))


def _taken(costs: Estimates, rows: np.ndarray) -> Estimates:
    return {name: cost.take(rows) for name, cost in costs.items()}
