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


def clear_trade_offs(front: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """The rows of a front, from its best, that beat each earlier one in some objective by more than their margin."""
    if not margins.any():
        return np.arange(len(front))
    kept: list[int] = []
    for row, surely in enumerate(front - margins):
        if (surely > front[kept]).any(axis=1).all():
            kept.append(row)
    return np.array(kept, dtype=int)


def spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spaced from the first to the last."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]


def area(gains: np.ndarray, corner: np.ndarray) -> float:
    """The hypervolume of two objectives: the area above the `corner` that some row of gains (n_archs, 2) dominates."""
    front = np.maximum(gains[pareto_front(gains)] - corner, 0)
    return float(front[:, 0] @ np.diff(front[:, 1], prepend=0))
