"""Which architectures are worth training next, according to BayesHD's posterior."""

from collections.abc import Callable, Hashable, Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from perfhd.core import progress
from perfhd.search.budget import Estimate
from perfhd.search.hypervolume import Axis, log_expected_gain
from perfhd.search.pareto import pareto_front, spread
from perfhd.space import Encoded

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

MAX_BATCH = 1_000
ASYMPTOTIC_Z = 1e4  # so many standard deviations below the best, the exact form loses its digits
MARGIN = 0.01  # a later pick must promise to beat an earlier one, not just to equal it
N_LEADERS = 5  # trained architectures near which evolution starts
SHORTLIST = 2_000  # a batch is drawn from this many of the most promising, and as many of the rest
POOREST = -3.0  # the score to improve on while no run has kept the budget


class Goal(StrEnum):
    """What the next trainings are for."""

    BEST = auto()
    RANKING = auto()


def log_expected_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    """The log of E[max(f − best, 0)] = σ (z Φ(z) + φ(z)), where z = (μ − best)/σ.

    Far below the best, the improvement itself would underflow. There it is written σ φ(z) (1 + z Φ(z)/φ(z)), and the
    ratio Φ/φ comes from the scaled complementary error function. Further still, the bracket tends to 1/z².
    """
    z = (mean - best) / std
    near, below = np.maximum(z, -1), np.minimum(z, -1)
    log_near = np.log(near * special.ndtr(near) + np.exp(_log_density(near)))
    far = np.maximum(below, -ASYMPTOTIC_Z)
    log_bracket = np.log1p(far * np.sqrt(np.pi / 2) * special.erfcx(-far / np.sqrt(2))) - 2 * np.log(below / far)
    return np.log(std) + np.where(z > -1, log_near, _log_density(below) + log_bracket)


def _log_density(z: np.ndarray) -> np.ndarray:
    return -(z**2 + np.log(2 * np.pi)) / 2


def information(std: np.ndarray, noise: float) -> np.ndarray:
    """I(y; f) = ½ log(1 + σ²/noise): what one more result tells about the whole space, GP-NAS's criterion."""
    return np.log1p(std**2 / noise) / 2


class Acquisition:
    """The value of training an architecture, towards the `best` for a task, its `ranking`, or a Pareto front.

    trained: the runs to improve on. spent: their costs (n_runs, n_costs), if any are traded against the tasks.
    """

    def __init__(
        self, model: "BayesHD", tasks: Sequence[Hashable], goal: Goal, trained: Encoded, spent: np.ndarray
    ) -> None:
        self.model, self.tasks, self.goal = model, tasks, goal
        self.columns = list(map(model.tasks_.index, tasks))
        learnt = list(map(model.learnt_tasks_.index, tasks))
        # Honest error bars are wide while rows are few, and among listed choices a search would explore for too long.
        # Along a range it needs them, or it would creep round its best point.
        has_ranges = any(column.range and not column.known for column in model.space_.columns)
        self.narrowing = np.ones(len(tasks) + spent.shape[1])
        self.narrowing[: len(tasks)] = 1 if has_ranges else model.calibration_.inflation[learnt] ** -0.5

        self.reached = np.hstack([self._by_task(model.predict(trained)), -spent])
        self.axes = [Axis.of_scores(model.latent_[np.isfinite(model.y_[:, t]), t], model.units_[t]) for t in learnt]
        self.axes += map(Axis.of_costs, spent.T)
        leading = pareto_front(self.reached) if len(self.axes) > 1 else np.argsort(-self.reached[:, 0])[:N_LEADERS]
        self.leaders = trained.values[leading]

    def __call__(self, X: Encoded, costs: Sequence[Estimate] = ()) -> np.ndarray:
        """The log of each row's value, were it the only one trained."""
        return self._value(*self._belief(X, costs), self.reached)

    def batch(
        self, X: Encoded, count: int, log_weights: np.ndarray, costs: Sequence[Estimate] = (), n_pending: int = 0
    ) -> np.ndarray:
        """The numbers of `count` rows of X to train together, the most valuable first.

        log_weights: of a factor on each row's value. n_pending: the first so many rows are in training already.

        Each pick is taken to come out as predicted. That leaves the means alone and narrows the variance of whatever
        resembles it, so that the next pick goes elsewhere.
        """
        mean, std = self._belief(X, costs)
        alone = log_weights + self._value(mean, std, self.reached)
        order = n_pending + np.argsort(-alone[n_pending:], kind="stable")
        if count == 1 and not n_pending:
            return order[:1]
        # The most promising may all be alike, so some of the rest stay too.
        rows = np.concatenate([np.arange(n_pending), order[:SHORTLIST], spread(order[SHORTLIST:], SHORTLIST)])
        X, mean, std, log_weights, reached = X.take(rows), mean[rows], std[rows], log_weights[rows], self.reached
        n_picks = min(n_pending + count, len(rows))
        narrowings = [self._narrowing(X, task, std[:, t], n_picks) for t, task in enumerate(self.tasks)]
        margins = MARGIN * (np.arange(len(self.axes)) < len(self.tasks))
        picks: list[int] = []
        for pick in progress.track(range(n_picks), "Choosing"):
            if pick >= n_pending:
                value = log_weights + self._value(mean, std, reached)
                value[picks] = -np.inf
                pick = int(value.argmax())
            picks.append(pick)
            narrower = np.column_stack([after(pick) for after in narrowings])
            # What resembles the pick has much the same cost too.
            std = np.hstack([narrower, std[:, len(self.tasks) :] * narrower[:, :1] / std[:, :1]])
            reached = np.vstack([reached, mean[pick] + margins])
        return rows[picks[n_pending:]]

    def _narrowing(self, X: Encoded, task: Hashable, std: np.ndarray, n_picks: int) -> Callable[[int], np.ndarray]:
        """The function from one more pick to every row's standard deviation, given all the picks so far."""
        # Near-copies of a pick have nothing to add to a search, however noisy its result, but do add information.
        noise = self._noise if self.goal == Goal.RANKING else 1e-6
        covariance_with, variance = self.model.covariance_among(X, task), std**2
        factors = np.zeros((n_picks, len(std)))  # of the picks' covariance, as in a Cholesky decomposition
        steps = iter(range(n_picks))

        def after(pick: int) -> np.ndarray:
            step = next(steps)
            covariance = covariance_with(pick) - factors[:step, pick] @ factors[:step]
            factors[step] = covariance / np.sqrt(max(variance[pick], covariance[pick], 0) + noise)
            variance[:] -= factors[step] ** 2
            return np.sqrt(np.maximum(variance, 1e-12))

        return after

    @property
    def _noise(self) -> float:
        return float(self.model.noise_[self.columns[0]])

    def _by_task(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.reshape(-1, len(self.model.tasks_))[:, self.columns]

    def _belief(self, X: Encoded, costs: Sequence[Estimate]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each objective, turned so that higher is better."""
        mean, std = map(self._by_task, self.model.predict(X, return_std=True, noise=False))
        means, stds = [mean, *(-cost.median for cost in costs)], [std.clip(min=1e-6), *(cost.doubt for cost in costs)]
        return np.column_stack(means), np.column_stack(stds)

    def _value(self, mean: np.ndarray, std: np.ndarray, reached: np.ndarray) -> np.ndarray:
        if self.goal == Goal.RANKING:
            return np.log(information(std[:, 0], self._noise))
        if len(self.axes) > 1:
            return log_expected_gain(mean, std * self.narrowing, reached, self.axes)
        return log_expected_improvement(mean[:, 0], std[:, 0] * self.narrowing, reached.max(initial=POOREST))
