"""Searches replayed on a benchmark whose results are all known, counting the trainings that each would have cost."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from perfhd.core import cache as caching
from perfhd.core.files import StrPath
from perfhd.core.results import Results, as_results
from perfhd.errors import InputError, check_choice, listing
from perfhd.search import strategies as ways
from perfhd.search.advisor import N_START
from perfhd.search.pareto import area
from perfhd.search.trainer import Trainer
from perfhd.space import Space, SpaceSource

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

type Strategy = str | Callable[..., "BaseSampler"]
Search = Callable[[Trainer, int], Iterator[int]]

_OPTUNA = {"Optuna GP": "GPSampler", "Optuna TPE": "TPESampler"}
_CHEAP = ("regularised evolution", "greedy evolution", "random search")  # these fit no model, so they need no limit
STRATEGIES = ("suggest", "plain GP", *_CHEAP)
WITH_OPTUNA = ("suggest", "plain GP", *_OPTUNA, *_CHEAP)  # these need the extra `optuna`
FOR_A_FRONT = ("suggest", "suggest, cost known", "plain GP", "random search")


def replay(
    X: pd.DataFrame,
    y: Results,
    seeds: Iterable[int] = range(20),
    *,
    space: SpaceSource | None = None,
    strategies: Iterable[Strategy] = STRATEGIES,
    n_start: int = 10,
    batch: int = 1,
    top_share: float = 0.001,
    limit: int = 150,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """Count the trainings that each strategy needs, from nothing, to find one of a benchmark's best architectures.

    The rules are the same for all. Equivalent rows are one network, whose result is the mean of theirs, and the goal
    is to be among the best `top_share` of the rows by that result. A repeat costs no training, nor does a cell with
    no path or a broken rule. Only the benchmark's rows are trained: `suggest` has them as its candidates, and a
    search that asks for something else, or goes round in circles, gets the nearest that it has not trained.

    Parameters
    ----------
    X, y
        The benchmark's architectures and all their results. Higher is better.
    seeds
        Each strategy is run once with each.
    space
        The space, if it is not to be inferred from X. Rows outside it are never trained, and cannot be the goal.
    strategies
        Names from `WITH_OPTUNA`, and anything that makes an Optuna sampler when it is called with `seed=`: a class,
        a `functools.partial` of one, or a function. The named models all start from five architectures.
    n_start
        Evolution's population.
    batch
        How many `suggest` is asked for at a time.
    top_share
        The share of the rows that are good enough.
    limit
        The trainings after which a strategy gives up. Evolution and random search never do.
    n_jobs, cache
        The number of processes, and a folder that keeps finished searches.

    Returns
    -------
    A row for each `strategy` and `seed`, with its `trainings`. Those are infinite if it gave up.
    """
    results = _one_column(y, len(X))
    if not 2 <= n_start <= len(X):
        raise InputError("A replay needs 2 or more architectures to start from.")
    if not 0 < top_share < 1:
        raise InputError(f"top_share must lie between 0 and 1, as 0.01 does for the best 1%, and not {top_share!r}.")
    named, seeds = _named(strategies, WITH_OPTUNA), _listed(seeds)
    searches = {name: _search(strategy, n_start, batch) for name, strategy in named.items()}
    trainer = Trainer(Space.covering(X, space), X, results)
    goal = trainer.good_enough(max(1, round(top_share * len(X))))
    # Arrays that joblib mapped to memory would have other cache keys.
    counts = Parallel(n_jobs=n_jobs, max_nbytes=None)(
        delayed(caching.call)(cache, _trainings, trainer, search, seed, goal, np.inf if name in _CHEAP else limit)
        for name, search in searches.items()
        for seed in seeds
    )
    runs = pd.MultiIndex.from_product([list(searches), seeds], names=["strategy", "seed"])
    return runs.to_frame(index=False).assign(trainings=counts)


def replay_front(
    X: pd.DataFrame,
    y: Results,
    cost: Results,
    seeds: Iterable[int] = range(20),
    *,
    space: SpaceSource | None = None,
    strategies: Iterable[Strategy] = FOR_A_FRONT,
    limit: int = 50,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """How much of a benchmark's Pareto front each strategy still lacks after each training, by the rules of `replay`.

    A cost is measured with each training. Another form of a trained network costs no training, and shows its own cost.

    Parameters
    ----------
    X, y, cost
        The benchmark's architectures, their results, in which higher is better, and their costs.
    seeds, space, n_jobs, cache
        As for `replay`.
    strategies
        Names from `FOR_A_FRONT`, "Optuna GP", "Optuna TPE", and anything that makes an Optuna sampler.
    limit
        The trainings of each search.

    Returns
    -------
    A row for each `strategy`, `seed` and number of `trainings`, with the share of the hypervolume that is `missing`.
    The hypervolume starts from the benchmark's worst decile in each objective.
    """
    named, seeds = _named(strategies, (*FOR_A_FRONT, *_OPTUNA)), _listed(seeds)
    trainer = Trainer(Space.covering(X, space), X, _one_column(y, len(X)), _one_column(cost, len(X)))
    corner = np.quantile(trainer.gains, 0.1, axis=0)
    if not (whole := area(trainer.gains, corner)):
        raise InputError("A front needs results that differ, and costs that differ.")
    found = Parallel(n_jobs=n_jobs, max_nbytes=None)(
        delayed(caching.call)(cache, _rows, trainer, _search(strategy), seed, limit)
        for strategy in named.values()
        for seed in seeds
    )
    runs = []
    for (name, seed), rows in zip(product(named, seeds), found, strict=True):
        n_trained = np.cumsum(~pd.Index(trainer.network_of[rows]).duplicated())
        for n in range(1, n_trained[-1] + 1):
            runs.append((name, seed, n, 1 - area(trainer.gains[rows][n_trained <= n], corner) / whole))
    return pd.DataFrame(runs, columns=["strategy", "seed", "trainings", "missing"])


def medians(runs: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Each strategy's `median` trainings, with an interval from `low` to `high` that assumes no distribution.

    Too few seeds give no interval: at 95% it takes six.
    """
    from scipy import stats

    def summary(counts: pd.Series) -> dict[str, float]:
        in_order = np.sort(counts)
        outside = int(stats.binom.ppf((1 - level) / 2, len(counts), 0.5)) - 1
        low, high = in_order[[outside, -1 - outside]] if outside >= 0 else (np.nan, np.nan)
        return {"median": np.median(in_order), "low": low, "high": high}

    by_strategy = runs.groupby("strategy", sort=False)["trainings"]
    return pd.DataFrame({name: summary(counts) for name, counts in by_strategy}).T.rename_axis("strategy")


def _one_column(y: Results, n_archs: int) -> np.ndarray:
    results = as_results(y, n_archs)
    if results.shape[1] > 1:
        raise InputError(f"A replay seeks one result, and y has {listing(results.columns)}. Pick one.")
    if results.isna().any(axis=None):
        raise InputError("A replay needs a result for every architecture. Leave out the rows that have a blank.")
    return results.to_numpy()[:, 0]


def _listed(seeds: Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise InputError(f"seeds takes the seeds themselves, such as range({seeds!r}).")
    return list(seeds)


def _named(strategies: Iterable[Strategy], known: tuple[str, ...]) -> dict[str, Strategy]:
    if isinstance(strategies, str) or callable(strategies):
        raise InputError("strategies takes a list, even of one.")
    named: dict[str, Strategy] = {}
    for strategy in strategies:
        if isinstance(strategy, str):
            check_choice("strategy", strategy, known)
        if (name := _name(strategy)) in named:
            raise InputError(
                f"Two strategies are called {name!r}. Drop one, or give each a function with its own name."
            )
        named[name] = strategy
    return named


def _name(strategy: Strategy) -> str:
    if isinstance(strategy, str):
        return strategy
    if isinstance(strategy, partial):
        if "seed" in strategy.keywords:
            raise InputError("Each run gives its sampler a seed of its own. Leave seed= out, and use seeds=.")
        settings = ", ".join(f"{key}={value!r}" for key, value in strategy.keywords.items())
        return f"{_name(strategy.func)}({settings})"
    kind = type(strategy).__name__
    if not callable(strategy):
        raise InputError(
            f"A strategy is a name or makes a sampler for each seed, which this {kind} cannot. Pass a sampler's class, "
            "or functools.partial(the class, its settings), and not a sampler that is already made."
        )
    return getattr(strategy, "__name__", kind)


def _search(strategy: Strategy, n_start: int = 10, batch: int = 1) -> Search:
    own: dict[str, Search] = {
        "suggest": partial(ways.suggest, batch=batch),
        "suggest, cost known": partial(ways.suggest, knows_costs=True),
        "plain GP": ways.plain_gp,
        "regularised evolution": partial(ways.evolution, population=n_start, tournament=0.3),
        "greedy evolution": partial(ways.evolution, population=n_start, tournament=1.0),
        "random search": ways.random_search,
    }
    if isinstance(strategy, str) and strategy in own:
        return own[strategy]

    import optuna

    from perfhd.search.samplers import with_optuna

    if isinstance(strategy, str):
        strategy = partial(getattr(optuna.samplers, _OPTUNA[strategy]), n_startup_trials=N_START)
    return partial(with_optuna, make_sampler=strategy)


def _trainings(trainer: Trainer, search: Search, seed: int, goal: float, limit: float) -> float:
    trained: set[int] = set()
    for row in search(trainer, seed):
        trained.add(trainer.network_of[row])
        if trainer.results[row] >= goal:
            return len(trained)
        if len(trained) >= limit:
            break
    return np.inf


def _rows(trainer: Trainer, search: Search, seed: int, limit: int) -> list[int]:
    """All that a search asks for within so many trainings."""
    rows, trained = list[int](), set[int]()
    for row in search(trainer, seed):
        rows.append(row)
        trained.add(trainer.network_of[row])
        if len(trained) >= limit:
            break
    return rows
