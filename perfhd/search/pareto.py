"""The architectures that no other beats on every count."""

import numpy as np
from numpy.typing import ArrayLike


def pareto_front(gains: ArrayLike) -> np.ndarray:
    """The rows of gains (n_archs, n_objectives) that no row dominates, best on the first objective first.

    Higher is better, so negate a cost. Equal rows do not dominate each other.
    """
    gains = np.asarray(gains, dtype=float)
    # A row can only be dominated by one with a larger sum of ranks, and those with the largest remove the most.
    rows = np.argsort(-sum(np.unique(column, return_inverse=True)[1] for column in gains.T), kind="stable")
    left, front = gains[rows].T.copy(), []
    while rows.size:
        front.append(rows[0])
        stays = (left > left[:, :1]).any(axis=0) | (left == left[:, :1]).all(axis=0)
        stays[0] = False
        rows, left = rows[stays], left.compress(stays, axis=1)
    return np.array(sorted(front, key=lambda row: (-gains[row, 0], row)), dtype=int)


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spaced from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]
