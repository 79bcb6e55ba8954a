"""A simulation of the challenge, in which the true ranks of the 99,500 candidates are known.

It imitates summary statistics of the real training set. Scores on it are never evidence of accuracy.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd import ranks, vit
from perfhd.errors import check_count

NOISE = np.array([0.87, 0.20, 0.16, 0.07, 0.16, 0.47, 0.15, 0.32])  # standard deviation, of a task's unit total
LAYER_SHARES = np.array([5, 11, 22, 19, 12, 14, 8, 8, 1, 0, 0, 0]) / 100
FIELD_SHARES = np.array([0.31, 0.65])  # heads and MLP ratio
DEPTH_SHARE = 0.04
CURVATURE_SHARE = 0.2
INTERACTION_SHARE = 0.01
# How much of the common signal each task has; two tasks' signals correlate by the product.
LOADINGS = np.array([-0.05, 0.85, 0.9, 0.93, 0.8, 0.42, 0.78, 0.82])


class Benchmark(NamedTuple):
    """Labelled architectures, and candidates with the truth that the challenge kept hidden."""

    X: pd.DataFrame
    y: pd.DataFrame
    X_test: pd.DataFrame
    y_test: pd.DataFrame


def simulate(n_train: int = 500, n_test: int = 99_500, random_state: int = 0) -> Benchmark:
    """The simulated benchmark. As in the real one, y holds negated ranks."""
    check_count("n_train", n_train)
    check_count("n_test", n_test, least=0)
    X = vit.sample(n_train + n_test, random_state)
    X.index = pd.Index([f"arch{row}" for row in range(1, len(X) + 1)])
    noise = np.random.default_rng([random_state, 1]).standard_normal((len(X), len(vit.TASKS)))
    results = signal(X, random_state) * np.sqrt(1 - NOISE**2) + NOISE * noise
    y, y_test = (
        pd.DataFrame(-ranks.ranking(results[rows]), index=X.index[rows], columns=vit.TASKS, dtype=float)
        for rows in (slice(n_train), slice(n_train, None))
    )
    return Benchmark(X[:n_train], y, X[n_train:], y_test)


def load_simulated(random_state: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The simulated benchmark's 500 labelled architectures."""
    return simulate(random_state=random_state)[:2]


def signal(X: pd.DataFrame, random_state: int = 0) -> np.ndarray:
    """Each task's noise-free quality (n_archs, n_tasks), with unit variance."""
    rng = np.random.default_rng([random_state, 2])
    size = np.stack([X.filter(like="heads") - 11, 2 * (X.filter(like="mlp_ratio") - 3.5)], axis=-1)  # −1, 0, 1
    # Orthogonal polynomials of unit variance; an absent layer is neutral.
    slope = np.nan_to_num(size * np.sqrt(1.5)).reshape(len(X), -1)
    bend = np.nan_to_num((2 / 3 - size**2) * np.sqrt(4.5)).reshape(len(X), -1)
    depth = (X[["depth"]].to_numpy() - 11) * np.sqrt(1.5)
    shares = np.outer(LAYER_SHARES, FIELD_SHARES).ravel()
    terms = np.hstack([slope, bend, depth])
    common = np.sqrt(np.concatenate([shares * (1 - CURVATURE_SHARE), shares * CURVATURE_SHARE, [DEPTH_SHARE]]))

    # Each task departs from "larger is better" in a direction of its own, orthogonal to it and to the others'.
    own = common[:, None] * rng.standard_normal((len(common), len(vit.TASKS)))
    own = np.linalg.qr(np.column_stack([common, own]))[0][:, 1:]
    additive = terms @ (common[:, None] * LOADINGS + own * np.sqrt(1 - LOADINGS**2))

    pairs = np.sqrt(shares[:-2] * shares[2:])[:, None] * rng.standard_normal((len(shares) - 2, len(vit.TASKS)))
    interactions = (slope[:, :-2] * slope[:, 2:]) @ (pairs / np.linalg.norm(pairs, axis=0))  # of adjacent layers
    return np.sqrt(1 - INTERACTION_SHARE) * additive + np.sqrt(INTERACTION_SHARE) * interactions
