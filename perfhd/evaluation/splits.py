"""Which rows train and which are scored. Equivalent architectures never fall on opposite sides."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import RepeatedKFold

from perfhd.errors import InputError, check_count
from perfhd.space import Architectures, Space, SpaceSource


class Split(NamedTuple):
    """Row numbers to train on and to score."""

    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray
    overlap: float  # what the splits' shared rows add to the variance of their mean, as a share of one split's


def folds(
    X: Architectures, n_folds: int = 5, n_repeats: int = 4, random_state: int = 0, *, space: SpaceSource | None = None
) -> list[Split]:
    """Repeated K-fold cross-validation. Fewer repeats give the first folds of more, whatever the order of the rows."""
    check_count("n_folds", n_folds, least=2)
    check_count("n_repeats", n_repeats)
    ids, order = _architectures(X, space)
    n_archs = ids.max() + 1
    if n_archs < 2 * n_folds:
        raise InputError(f"{n_folds} folds need {2 * n_folds} different architectures, and there are {n_archs}.")
    splitter = RepeatedKFold(n_splits=n_folds, n_repeats=n_repeats, random_state=random_state)
    held_out = (np.isin(ids[order], test) for _, test in splitter.split(np.arange(n_archs)))
    # Nadeau and Bengio's correction (2003): the number of scored rows over the number of training rows.
    return [Split(*divmod(i, n_folds), order[~out], order[out], 1 / (n_folds - 1)) for i, out in enumerate(held_out)]


def draws(
    X: Architectures,
    n_train: int,
    n_draws: int = 10,
    n_test: int | None = 2_000,
    random_state: int = 0,
    *,
    space: SpaceSource | None = None,
) -> list[Split]:
    """Random training sets of n_train architectures, each scored on up to n_test of the others.

    One row, picked at random, stands for each architecture. Its twins are on neither side.
    """
    check_count("n_train", n_train, least=2)
    check_count("n_draws", n_draws)
    ids, order = _architectures(X, space)
    n_archs = ids.max() + 1
    if n_archs < n_train + 2:
        raise InputError(f"Training on {n_train} of {n_archs} different architectures leaves too few to score.")
    splits, n_twins = [], np.bincount(ids)
    for draw in range(n_draws):
        rng = np.random.default_rng([random_state, draw])
        shuffled = rng.permutation(n_archs)
        row_of = order[n_twins.cumsum() - n_twins + rng.integers(n_twins)]
        train, test = (row_of[np.sort(part)] for part in (shuffled[:n_train], shuffled[n_train:][:n_test]))
        splits.append(Split(draw, 0, train, test, 0.0))  # independent draws, given this benchmark
    return splits


def _architectures(X: Architectures, space: SpaceSource | None) -> tuple[np.ndarray, np.ndarray]:
    space = Space.covering(X, space)
    ids = space.identities(space.values(X))
    return ids, np.argsort(ids, kind="stable")
