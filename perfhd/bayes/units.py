"""From latent scores back to a task's own units, through the training rows, which have both."""

import numpy as np


def to_units(latent: np.ndarray, training_latent: np.ndarray, training_results: np.ndarray) -> np.ndarray:
    """Interpolate between the training rows. Beyond them, go on at the slope of their outer tenth."""
    known = ~np.isnan(training_results)
    results, first = np.unique(training_results[known], return_index=True)
    knots = np.sort(training_latent[known][first])
    tail = min(max(2, len(knots) // 10), len(knots) - 1)
    below = (results[tail] - results[0]) / max(knots[tail] - knots[0], 1e-9)
    above = (results[-1] - results[-1 - tail]) / max(knots[-1] - knots[-1 - tail], 1e-9)
    beyond = below * np.minimum(latent - knots[0], 0) + above * np.maximum(latent - knots[-1], 0)
    return np.interp(latent, knots, results) + beyond


def gain(shifts: np.ndarray, training_latent: np.ndarray, training_results: np.ndarray) -> np.ndarray:
    """How much each shift of the latent score would add to the result of the average training row."""
    known = ~np.isnan(training_results)
    before, after = (training_latent[known] + sign * shifts[:, None] / 2 for sign in (-1, 1))
    training = training_latent, training_results
    return (to_units(after, *training) - to_units(before, *training)).mean(axis=1)
