"""Searches replayed on a benchmark whose results are all known, counting the trainings that each would have cost."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from perfhd.core import cache as caching
from perfhd.core.files import StrPath
from perfhd.errors import InputError, check_choice
from perfhd.search import strategies as ways
from perfhd.search.trainer import Trainer
from perfhd.space import Space, SpaceSource

STRATEGIES = ("suggest", "regularised evolution", "greedy evolution", "random search")
WITH_OPTUNA = ("suggest", "Optuna GP", "Optuna TPE", *STRATEGIES[1:])  # these need the extra `optuna`


def replay(
    X: pd.DataFrame,
    y: pd.Series,
    seeds: Iterable[int] = range(20),
    *,
    space: SpaceSource | None = None,
    strategies: Iterable[str] = STRATEGIES,
    n_start: int = 10,
    batch: int = 1,
    top_share: float = 0.001,
    limit: int = 150,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """A row per strategy and seed: the `trainings` up to the first architecture in the best `top_share` of y.

    Every strategy starts from nothing, with its default settings, and is given the space but not the list X.
    Evolution's population is `n_start`, and `suggest` is asked for `batch` at a time. A repeat costs no training.
    Those that fit a model give up after `limit` trainings, which is recorded as infinity.
    """
    if not 2 <= n_start <= len(X) or y.isna().any():
        raise InputError("A replay needs a result for every architecture, and 2 or more of them to start from.")
    trainer = Trainer(Space.covering(X, space), X, y.to_numpy(dtype=float), top_share)
    runs = pd.MultiIndex.from_product([strategies, seeds], names=["strategy", "seed"])
    counts = Parallel(n_jobs=n_jobs)(
        delayed(caching.call)(cache, _trainings, trainer, strategy, seed, n_start, batch, limit)
        for strategy, seed in runs
    )
    return runs.to_frame(index=False).assign(trainings=counts)


def medians(runs: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Each strategy's `median` trainings, with an interval from `low` to `high` that assumes no distribution."""
    from scipy import stats

    def summary(counts: pd.Series) -> dict[str, float]:
        in_order = np.sort(counts)
        outside = max(int(stats.binom.ppf((1 - level) / 2, len(counts), 0.5)) - 1, 0)
        return {"median": np.median(in_order), "low": in_order[outside], "high": in_order[-1 - outside]}

    by_strategy = runs.groupby("strategy", sort=False)["trainings"]
    return pd.DataFrame({name: summary(counts) for name, counts in by_strategy}).T.rename_axis("strategy")


def _trainings(trainer: Trainer, strategy: str, seed: int, n_start: int, batch: int, limit: int) -> float:
    check_choice("strategy", strategy, WITH_OPTUNA)
    search, most = {
        "suggest": (partial(ways.suggest, batch=batch), limit),
        "Optuna GP": (partial(ways.with_optuna, sampler="GPSampler"), limit),
        "Optuna TPE": (partial(ways.with_optuna, sampler="TPESampler"), limit),
        "regularised evolution": (partial(ways.evolution, population=n_start, tournament=0.3), np.inf),
        "greedy evolution": (partial(ways.evolution, population=n_start, tournament=1.0), np.inf),
        "random search": (partial(ways.random_search), np.inf),
    }[strategy]
    trained: set[int] = set()
    for step, row in enumerate(search(trainer, seed)):
        trained.add(row)
        if trainer.results[row] >= trainer.good_enough:
            return len(trained)
        if len(trained) >= most or step >= 5 * min(most, len(trainer.results)):  # or it goes round in circles
            break
    return np.inf
