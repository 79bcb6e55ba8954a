"""Searches replayed on a benchmark whose every result is known, counting the trainings that each would have cost."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from perfhd.bayes import BayesHD
from perfhd.core import cache as caching
from perfhd.core.files import StrPath
from perfhd.errors import InputError, check_choice
from perfhd.ranks import has_order
from perfhd.search.acquisition import Acquisition

# The share of its population that enters each tournament: 3 in 10 as is usual, or all, which finds the best sooner.
TOURNAMENTS = {"regularised evolution": 0.3, "greedy evolution": 1.0}
STRATEGIES = ("suggest", *TOURNAMENTS, "random search")


def replay(
    X: pd.DataFrame,
    y: pd.Series,
    seeds: Iterable[int] = range(20),
    *,
    strategies: Iterable[str] = STRATEGIES,
    n_start: int = 10,
    batch: int = 1,
    top_share: float = 0.001,
    limit: int = 150,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """A row per strategy and seed: the `trainings` up to the first architecture in the best `top_share` of y.

    X lists each architecture once. All strategies begin with the same `n_start` random ones, which count.
    `suggest` refits after every `batch` and gives up after `limit` trainings, which is recorded as infinity.
    """
    if not 2 <= n_start <= len(X) or y.isna().any():
        raise InputError("A replay needs a result for every architecture, and 2 or more of them to start from.")
    runs = pd.MultiIndex.from_product([strategies, seeds], names=["strategy", "seed"])
    counts = Parallel(n_jobs=n_jobs)(
        delayed(caching.call)(cache, _trainings, X, y, strategy, seed, n_start, batch, top_share, limit)
        for strategy, seed in runs
    )
    return runs.to_frame(index=False).assign(trainings=counts)


def _trainings(
    X: pd.DataFrame, y: pd.Series, strategy: str, seed: int, n_start: int, batch: int, top_share: float, limit: int
) -> float:
    check_choice("strategy", strategy, STRATEGIES)
    rng, results = np.random.default_rng(seed), y.to_numpy()
    good_enough = np.sort(results)[-max(1, round(top_share * len(y)))]
    shuffled = rng.permutation(len(X)).tolist()
    start = shuffled[:n_start]
    rows: Iterable[int] = shuffled
    if strategy == "suggest":
        rows = islice(chain(start, _suggestions(X, y, shuffled, n_start, batch)), limit)
    elif strategy in TOURNAMENTS:
        rows = chain(start, _evolution(X, results, start, max(1, round(TOURNAMENTS[strategy] * n_start)), rng))
    return next((count for count, row in enumerate(rows, 1) if results[row] >= good_enough), np.inf)


def _suggestions(X: pd.DataFrame, y: pd.Series, shuffled: list[int], n_start: int, batch: int) -> Iterator[int]:
    trained = shuffled[:n_start]
    while len(unseen := np.setdiff1d(shuffled, trained)):
        if has_order(y.iloc[trained]):
            model = BayesHD().fit(X.iloc[trained], y.iloc[trained])
            picks = unseen[Acquisition(model, model.tasks_[0]).batch(X.iloc[unseen], batch)].tolist()
        else:
            picks = [shuffled[len(trained)]]
        trained += picks
        yield from picks


def _evolution(
    X: pd.DataFrame, results: np.ndarray, start: list[int], tournament: int, rng: np.random.Generator
) -> Iterator[int]:
    """Real et al. (2019): mutate a tournament's winner, and retire the oldest. A repeat is looked up, at no cost."""
    codes = np.column_stack([pd.factorize(X[name])[0] for name in X])
    population, trained = deque(start, maxlen=len(start)), set(start)
    for _ in range(20 * len(X)):
        entrants = rng.choice(population, tournament, replace=False)
        changes = (codes != codes[entrants[results[entrants].argmax()]]).sum(axis=1)
        population.append(child := int(rng.choice(np.flatnonzero(changes == changes[changes > 0].min()))))
        if child not in trained:
            trained.add(child)
            yield child
