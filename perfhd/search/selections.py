"""What can be wanted of a pool: the best, a Pareto front, or those most worth training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perfhd.search.acquisition import Acquisition
from perfhd.search.budget import Estimate
from perfhd.search.evolution import Effort
from perfhd.search.pareto import clear_trade_offs, pareto_front, spread
from perfhd.search.picking import Pool
from perfhd.space import Encoded, Space

Scores = Callable[[Encoded], np.ndarray]  # (n_archs, n_targets), higher is better
IsTried = Callable[[Pool], np.ndarray]

NEAR = 0.05  # numbers within this share of a range are the same to a reader
MOST_APART = 1_000  # a longer list is not read row by row
COLD_POOL = 1_000  # architectures among which the first picks are spread


@dataclass(frozen=True)
class Best:
    """The `count` highest scores. In a `space` of our own drawing, not one architecture with its ranges nudged."""

    scores: Scores
    count: int
    space: Space | None = None

    @property
    def effort(self) -> Effort:
        return Effort(keep=self.count)

    def gains(self, pool: Pool) -> np.ndarray:
        return self.scores(pool.X)

    def choose(self, pool: Pool, earlier: Pool) -> np.ndarray:
        if not (count := self.count - len(earlier)):
            return np.empty(0, dtype=int)
        rows = np.argsort(-self.gains(pool)[:, 0], kind="stable")
        return rows[:count] if self.space is None else rows[_apart(self.space, pool.X.values[rows], count)]


@dataclass(frozen=True)
class Front:
    """All that nothing beats on every score and on the costs `against` those, or `count` spread along them."""

    scores: Scores
    against: Sequence[str]
    count: int | None
    effort: Effort = Effort()

    def gains(self, pool: Pool) -> np.ndarray:
        return np.column_stack([self.scores(pool.X), *(-pool.costs[name].median for name in self.against)])

    def choose(self, pool: Pool, earlier: Pool) -> np.ndarray:
        if len(earlier):  # what will probably fail is no trade-off
            return np.empty(0, dtype=int)
        gains = self.gains(pool)
        margins = np.zeros_like(gains)
        for column, name in enumerate(self.against, -len(self.against)):
            margins[:, column] = pool.costs[name].spread
        front = pareto_front(gains)
        front = front[clear_trade_offs(gains[front], margins[front])]
        return spread(front, self.count or len(front))


@dataclass(frozen=True)
class Promising:
    """The `count` that are most worth training beside those `pending`, whose costs are `pending_costs`."""

    acquisition: Acquisition
    count: int
    is_tried: IsTried
    pending: Encoded
    pending_costs: Mapping[str, np.ndarray]  # those that are traded
    effort: Effort

    def gains(self, pool: Pool) -> np.ndarray:
        value = _log_chance(pool) + self.acquisition(pool.X, [pool.costs[name] for name in self.pending_costs])
        return np.where(self.is_tried(pool), -np.inf, value)[:, None]

    def choose(self, pool: Pool, earlier: Pool) -> np.ndarray:
        if not (count := self.count - len(earlier)) or not len(untried := np.flatnonzero(~self.is_tried(pool))):
            return np.empty(0, dtype=int)
        pool, n_pending = pool.take(untried), len(self.pending.values) + len(earlier)
        X = Encoded.joined([self.pending, earlier.X, pool.X]) if n_pending else pool.X
        costs = [
            Estimate.joined([Estimate.exact(spent), earlier.costs[name], pool.costs[name]])
            for name, spent in self.pending_costs.items()
        ]
        log_weights = np.append(np.zeros(n_pending), _log_chance(pool))
        return untried[self.acquisition.batch(X, count, log_weights, costs, n_pending) - n_pending]


@dataclass(frozen=True)
class Scattered:
    """With nothing to learn from yet, each pick is the untried one that differs most from those `before` it."""

    space: Space
    rng: np.random.Generator
    count: int
    is_tried: IsTried
    before: np.ndarray
    effort: Effort

    def gains(self, pool: Pool) -> np.ndarray:
        return self.rng.random((len(pool), 1))

    def choose(self, pool: Pool, earlier: Pool) -> np.ndarray:
        untried, count = np.flatnonzero(~self.is_tried(pool)), self.count - len(earlier)
        rows = self.rng.permutation(untried)[: max(COLD_POOL, count)]
        values, nearness = pool.X.values[rows], -_log_chance(pool)[rows]
        for other in (*self.before, *earlier.X.values):
            nearness += self._likeness(values, other)
        picks: list[int] = []
        for _ in range(min(count, len(rows))):
            picks.append(pick := int(nearness.argmin()))
            nearness += self._likeness(values, values[pick])
            nearness[pick] = np.inf
        return rows[picks]

    def _likeness(self, values: np.ndarray, other: np.ndarray) -> np.ndarray:
        """The square of the number of choices in common. Numbers of a range count as far as they are close."""
        shared = (values == other).astype(float)
        for j, column in enumerate(self.space.columns):
            if span := column.range:
                shared[:, j] = np.fmax(1 - 4 * np.abs(span.share(values[:, j]) - span.share(other[j])), 0)
        return shared.sum(axis=1) ** 2


def _log_chance(pool: Pool) -> np.ndarray:
    """A run that does not finish, or does not fit, is worth nothing."""
    return np.log(pool.finishing.clip(min=1e-9)) + np.log(pool.fitting.clip(min=1e-300))


def _apart(space: Space, values: np.ndarray, count: int) -> np.ndarray:
    """The numbers of the first `count` rows, passing over any that is an earlier one with its ranges nudged."""
    spans = {j: column.range for j, column in enumerate(space.columns) if column.range}
    if not spans or count > MOST_APART:
        return np.arange(min(count, len(values)))
    places = np.nan_to_num(np.column_stack([span.share(values[:, j]) for j, span in spans.items()]), nan=-1)
    other_choices = space.keys(np.where([j in spans for j in range(values.shape[1])], np.nan, values))
    left, picks = np.ones(len(values), dtype=bool), list[int]()
    while left.any() and len(picks) < count:
        picks.append(pick := int(left.argmax()))
        left &= (other_choices != other_choices[pick]) | (np.abs(places - places[pick]).max(axis=1) > NEAR)
    spare = np.delete(np.arange(len(values)), picks)[: count - len(picks)]
    return np.sort([*picks, *spare])
