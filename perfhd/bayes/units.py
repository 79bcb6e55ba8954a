"""From latent scores back to a task's own units, through the training rows, which have both."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from perfhd.space.model import Target
from perfhd.space.model.columns import bounds

FEWEST_IN_A_TAIL = 5  # a slope through fewer results is mostly luck
CLIFF = 10  # a drop so many times the span of all the results above it leads to runs that diverged
LUCKY_GAP = 1e-3  # after only one or two results, a cliff must also be as unlikely as this


class Units(NamedTuple):
    """A rising curve through the training rows. Beyond them it goes on at their outer slope, and bends into a bound."""

    knots: np.ndarray
    results: np.ndarray
    slopes: tuple[float, float]
    bounds: tuple[float, float]

    @classmethod
    def of(cls, latent: np.ndarray, y: np.ndarray, target: Target) -> Self:
        """y is turned so that higher is better, and so is what comes back."""
        known = ~np.isnan(y)
        results, first = np.unique(y[known], return_index=True)
        knots = np.sort(latent[known][first])
        tail = min(max(FEWEST_IN_A_TAIL, len(knots) // 10), len(knots) - 1)
        below = (results[tail] - results[0]) / max(knots[tail] - knots[0], 1e-9)
        tail = _before_a_cliff(results[::-1][: tail + 1])
        above = (results[-1] - results[-1 - tail]) / max(knots[-1] - knots[-1 - tail], 1e-9)
        low, high = sorted(target.sign * end for end in bounds(target))
        return cls(knots, results, (below, above), (min(low, results[0]), max(high, results[-1])))

    def __call__(self, latent: np.ndarray) -> np.ndarray:
        below = self.slopes[0] * np.maximum(self.knots[0] - latent, 0)
        above = self.slopes[1] * np.maximum(latent - self.knots[-1], 0)
        room_below, room_above = self.results[0] - self.bounds[0], self.bounds[1] - self.results[-1]
        return np.interp(latent, self.knots, self.results) - _bent(below, room_below) + _bent(above, room_above)

    def chance_above(self, mean: np.ndarray, std: np.ndarray, result: float) -> np.ndarray:
        """The chance of at least this result, if the latent score is normal."""
        grid = np.union1d(self.knots, np.linspace(-12, 12, 2_401))
        threshold = np.interp(result, self(grid), grid, left=-np.inf, right=np.inf)
        return special.ndtr((mean - threshold) / std)


def _before_a_cliff(best_first: np.ndarray) -> int:
    """How many steps lead down from the best result before a cliff, which tells nothing of the slope at the top."""
    for n_steps in range(1, len(best_first) - 1):
        span, drop = best_first[0] - best_first[n_steps], best_first[n_steps] - best_first[n_steps + 1]
        if drop > span * max(CLIFF, LUCKY_GAP ** (-1 / n_steps)):
            return n_steps
    return len(best_first) - 1


def _bent(distance: np.ndarray, room: float) -> np.ndarray:
    """The distance itself at first, but never as far as `room`."""
    return distance if np.isinf(room) else room * np.tanh(distance / max(room, 1e-300))
