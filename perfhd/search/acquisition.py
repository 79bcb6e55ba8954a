"""Which architectures are worth training next, according to BayesHD's posterior."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from perfhd.errors import check_choice, check_count
from perfhd.search.pareto import spread

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD

GOALS = ("best", "ranking")
MAX_BATCH = 1_000
MARGIN = 0.01  # a later pick must promise to beat an earlier one, not just to equal it
SHORTLIST = 2_000  # a batch is drawn from this many of the most promising, and as many of the rest


def expected_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    """E[max(f − best, 0)] = σ (z Φ(z) + φ(z)), where z = (μ − best)/σ."""
    z = (mean - best) / std
    return std * (z * special.ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))


def information(std: np.ndarray, noise: float) -> np.ndarray:
    """I(y; f) = ½ log(1 + σ²/noise): what one more result tells about the whole space, GP-NAS's criterion."""
    return np.log1p(std**2 / noise) / 2


class Acquisition:
    """The worth of training an architecture, towards finding the `best` for one task or learning its `ranking`."""

    def __init__(self, model: "BayesHD", task: Any, goal: str = "best") -> None:
        check_choice("goal", goal, GOALS)
        self.model, self.task, self.goal = model, task, goal
        self.column = model.tasks_.index(task)
        self.noise = float(np.ravel(model.noise_)[self.column])
        self.best = float(self._posterior(model.space_.frame(model.seen_))[0].max())

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        """Each row's worth, were it the only one trained."""
        return self._worth(*self._posterior(X), self.best)

    def batch(self, X: pd.DataFrame, count: int) -> np.ndarray:
        """The numbers of `count` rows of X to train together, the most valuable first.

        Each pick is taken to come out as predicted. That leaves the means alone and narrows the variance of whatever
        resembles it, so that the next pick goes elsewhere.
        """
        check_count("count", count)
        mean, std = self._posterior(X)
        order = np.argsort(-self._worth(mean, std, self.best), kind="stable")
        rows = np.concatenate([order[:SHORTLIST], spread(order[SHORTLIST:], SHORTLIST)])  # the first may all be alike
        X, mean, variance, best = X.iloc[rows], mean[rows], std[rows] ** 2, self.best
        # Near-copies of a pick have nothing to add to a search, however noisy its result, but do add information.
        noise = self.noise if self.goal == "ranking" else 1e-6
        factors = np.empty((0, len(rows)))  # of the picks' covariance, as in a Cholesky decomposition
        picks: list[int] = []
        while True:
            worth = self._worth(mean, np.sqrt(np.maximum(variance, 1e-12)), best)
            worth[picks] = -np.inf
            picks.append(pick := int(worth.argmax()))
            if len(picks) == min(count, len(rows)):
                return rows[picks]
            covariance = self.model.covariance(X, X.iloc[[pick]], self.task)[:, 0] - factors[:, pick] @ factors
            factors = np.vstack([factors, covariance / np.sqrt(max(variance[pick], 0) + noise)])
            variance, best = variance - factors[-1] ** 2, max(best, mean[pick] + MARGIN)

    def _posterior(self, X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        mean, std = (part.reshape(len(X), -1) for part in self.model.predict(X, return_std=True, noise=False))
        return mean[:, self.column], np.maximum(std[:, self.column], 1e-6)

    def _worth(self, mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
        return expected_improvement(mean, std, best) if self.goal == "best" else information(std, self.noise)
