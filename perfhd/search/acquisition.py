"""Which architectures are worth training next, according to BayesHD's posterior."""

from collections.abc import Hashable
from enum import StrEnum, auto
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from perfhd.core import progress
from perfhd.search.pareto import spread
from perfhd.space import Encoded

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

MAX_BATCH = 1_000
ASYMPTOTIC_Z = 1e4  # so many standard deviations below the best, the exact form loses its digits
MARGIN = 0.01  # a later pick must promise to beat an earlier one, not just to equal it
N_LEADERS = 5  # trained architectures near which evolution starts
SHORTLIST = 2_000  # a batch is drawn from this many of the most promising, and as many of the rest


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
    """The value of training an architecture, towards finding the `best` for one task or learning its `ranking`."""

    def __init__(self, model: "BayesHD", task: Hashable, goal: Goal = Goal.BEST) -> None:
        self.model, self.task, self.goal = model, task, goal
        self.column = model.tasks_.index(task)
        self.noise = float(model.noise_[self.column])
        learnt = model.learnt_tasks_.index(task)
        # Honest error bars are wide while rows are few, and among listed choices a search would explore for too long.
        # Along a range it needs them, or it would creep round its best point.
        has_ranges = any(column.range and not column.known for column in model.space_.columns)
        self.narrowing = 1.0 if has_ranges else float(model.calibration_.inflation[learnt]) ** -0.5
        has_result = np.isfinite(model.y_[:, learnt])
        trained = Encoded(model.seen_[has_result], model.descriptors_[has_result])
        means = model.predict(trained).reshape(len(trained.values), -1)[:, self.column]
        self.best, self.leaders = float(means.max()), trained.values[np.argsort(-means)[:N_LEADERS]]

    def __call__(self, X: Encoded) -> np.ndarray:
        """The log of each row's value, were it the only one trained."""
        return self._value(*self._posterior(X), self.best)

    def batch(self, X: Encoded, count: int, log_weights: np.ndarray, n_pending: int = 0) -> np.ndarray:
        """The numbers of `count` rows of X to train together, the most valuable first.

        log_weights: of a factor on each row's value. n_pending: the first so many rows are in training already.

        Each pick is taken to come out as predicted. That leaves the means alone and narrows the variance of whatever
        resembles it, so that the next pick goes elsewhere.
        """
        mean, std = self._posterior(X)
        order = n_pending + np.argsort(-(log_weights + self._value(mean, std, self.best))[n_pending:], kind="stable")
        if count == 1 and not n_pending:
            return order[:1]
        # The most promising may all be alike, so some of the rest stay too.
        rows = np.concatenate([np.arange(n_pending), order[:SHORTLIST], spread(order[SHORTLIST:], SHORTLIST)])
        X, mean, variance, log_weights, best = X.take(rows), mean[rows], std[rows] ** 2, log_weights[rows], self.best
        # Near-copies of a pick have nothing to add to a search, however noisy its result, but do add information.
        noise = self.noise if self.goal == Goal.RANKING else 1e-6
        n_picks = min(n_pending + count, len(rows))
        factors = np.zeros((n_picks, len(rows)))  # of the picks' covariance, as in a Cholesky decomposition
        covariance_with = self.model.covariance_among(X, self.task)
        picks: list[int] = []
        for step in progress.track(range(n_picks), "Choosing"):
            value = log_weights + self._value(mean, np.sqrt(np.maximum(variance, 1e-12)), best)
            value[picks] = -np.inf
            picks.append(pick := step if step < n_pending else int(value.argmax()))
            covariance = covariance_with(pick) - factors[:step, pick] @ factors[:step]
            factors[step] = covariance / np.sqrt(max(variance[pick], covariance[pick], 0) + noise)
            variance, best = variance - factors[step] ** 2, max(best, mean[pick] + MARGIN)
        return rows[picks[n_pending:]]

    def _posterior(self, X: Encoded) -> tuple[np.ndarray, np.ndarray]:
        mean, std = (part.reshape(len(X.values), -1) for part in self.model.predict(X, return_std=True, noise=False))
        return mean[:, self.column], np.maximum(std[:, self.column], 1e-6)

    def _value(self, mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
        if self.goal == Goal.RANKING:
            return np.log(information(std, self.noise))
        return log_expected_improvement(mean, std * self.narrowing, best)
