"""What the textbook variance leaves out, since it takes the hyperparameters, the scale and the features for certain.

The constants were set on other draws of the public benchmarks than those that the notebooks report.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from perfhd import ranks
from perfhd.errors import InputError
from perfhd.space.model import Schema

HYPERPARAMETER_ROWS = 30  # with so many results, not knowing the hyperparameters doubles the variance
STD_PER_STEP_BEYOND = 0.5  # for each level by which a number lies outside the training rows
MOST_STEPS_BEYOND = 4
# Real results flatten towards the top, which a stationary kernel cannot know. For each unit of score above the
# average, the centre falls and the spread grows by these shares of a standard deviation.
TOP_SHIFT, TOP_WIDENING = 0.1, 0.35


class Calibration(NamedTuple):
    """Each field has an entry per task. Means and variances are (n_archs, n_tasks), in latent scores."""

    n_results: np.ndarray
    noise_variance: np.ndarray
    warping_error: np.ndarray  # how far the latent scores stray from the normal scores, beyond chance
    inflation: np.ndarray
    typical_std: np.ndarray  # of a new result

    @classmethod
    def of(cls, y: np.ndarray, latent: np.ndarray, noise_variance: np.ndarray, left_out_std: np.ndarray) -> Self:
        """From the training results, their latent scores, the learnt noise, and the typical left-out spread."""
        n_results = np.isfinite(y).sum(axis=0)
        mismatch = np.nanmean((latent - ranks.normal_scores(y)) ** 2, axis=0)
        sampling_variance = np.minimum(mismatch, 2 / n_results)
        inflation = 1 + HYPERPARAMETER_ROWS / n_results
        noise = noise_variance + sampling_variance
        typical_std = np.sqrt(np.maximum(left_out_std**2 - noise_variance, 0) * inflation + noise).clip(max=1)
        return cls(n_results, noise, mismatch - sampling_variance, inflation, typical_std)

    def of_quality(self, variance: np.ndarray, steps_beyond: np.ndarray) -> np.ndarray:
        """The variance of an architecture's average result over many trainings."""
        return variance * self.inflation + (STD_PER_STEP_BEYOND * steps_beyond[:, None]) ** 2

    def of_a_result(self, mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and the standard deviation of one new result. The centres keep the order of the means."""
        std, lead = np.sqrt(variance + self.noise_variance), np.maximum(mean, 0)
        return mean - TOP_SHIFT * lead * self.typical_std, std * np.hypot(1, TOP_WIDENING * lead)

    def of_a_score(self, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The variance of a new result's normal score, among results that the training rows only sample."""
        return variance + self.noise_variance + self.warping_error + (1 + mean**2 / 2) / self.n_results


def steps_beyond(space: Schema, seen: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How far each architecture lies outside the training rows, in levels of the field where that is furthest."""
    furthest = np.zeros(len(values))
    for members in space.fields.values():
        column, own = space.columns[members[0]], values[:, members]
        trained = np.unique(seen[:, members])
        trained = trained[~np.isnan(trained)]
        is_wiring = column.numeric and members[0] not in space.ordinary
        if is_wiring or not len(trained):
            continue
        if column.numeric:
            scale = column.range.share if column.range else np.asarray
            steps = _steps_outside(scale(trained), scale(own))
        else:
            steps = ~np.isin(own, trained) & ~np.isnan(own)
        furthest = np.maximum(furthest, steps.max(axis=1))
    return np.minimum(furthest, MOST_STEPS_BEYOND)


def half_width(level: float) -> float:
    """How many standard deviations either side hold this share of a normal distribution."""
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    return float(special.ndtri((1 + level) / 2))


def _steps_outside(trained: np.ndarray, own: np.ndarray) -> np.ndarray:
    low, high = trained[0], trained[-1]
    n_steps = np.clip(len(trained) - 1, 1, 4)
    step = (high - low) / n_steps or abs(high) / 2 or 1.0
    outside = np.fmax(low - own, own - high) / step
    return np.fmax(outside - 1e-5, 0)  # rounding is not a step
