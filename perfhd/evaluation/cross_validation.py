"""Scoring rankers on the same splits. All tables are tidy."""

import copy
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid

from perfhd import ranks
from perfhd.baselines import recipe
from perfhd.core import cache as caching
from perfhd.core import threads
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
from perfhd.core.results import Results, as_results
from perfhd.errors import DataWarning, InputError, check_count
from perfhd.evaluation.splits import Split, draws, folds
from perfhd.space import Architectures, Encoded, Space, SpaceSource, as_frame


def cross_validate(
    rankers: Mapping[Any, BaseEstimator],
    X: Architectures,
    y: Results,
    splits: Sequence[Split] | None = None,
    *,
    space: SpaceSource | None = None,
    top: int = 10,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """Fit every named ranker on every split (4 × 5 folds by default), and score it on the rows held out.

    A scikit-learn regressor or Pipeline may stand for a ranker. A clone of it is fitted for each task, on the rows of X
    that have that task's result, with X and y as they are. `baselines.Recipe` gives it our features instead.

    Returns a row per method, split and task, with Kendall's `tau`, Spearman's `rho`, and `precision` and `regret`
    among the `top` best-scored.
    Splits share the cores through threads, or with `n_jobs` through joblib. `cache` is a folder that keeps them.
    """
    check_count("top", top)
    y = as_results(y, len(X.values if isinstance(X, Encoded) else as_frame(X)))
    scored = [
        measure(y, split, scores, top).assign(method=method)
        for method, split, scores in held_out_scores(rankers, X, y, splits, space=space, n_jobs=n_jobs, cache=cache)
    ]
    table = pd.concat(scored, ignore_index=True) if scored else pd.DataFrame({"task": []})
    _report_unscored(table, y.columns, len(splits) if splits else len(scored) // len(rankers), len(rankers))
    return table[["method", *table.columns.drop("method")]]


def held_out_scores(
    rankers: Mapping[Any, BaseEstimator],
    X: Architectures,
    y: pd.DataFrame,
    splits: Sequence[Split] | None = None,
    *,
    space: SpaceSource | None = None,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> list[tuple[Hashable, Split, np.ndarray]]:
    """Each method's scores for each split's held-out rows.

    The space is settled once, from X alone. A ranker sees only its training rows' results, so those are re-ranked
    and everything else is fitted inside the fold.
    """
    for model in rankers.values():
        recipe.check_regressor(model)
    if isinstance(X, Encoded):  # then only the space can write the user's columns
        rankers = {method: recipe.as_ranker(model) for method, model in rankers.items()}
    declared = (model.space for model in rankers.values() if isinstance(model, Ranker))
    space = Space.covering(X, space or next(filter(None, declared), None))
    encoded = Encoded(space.values(X))
    splits = folds(encoded, space=space) if splits is None else splits
    keys, jobs = [], []
    for method, model in rankers.items():
        if isinstance(model, Ranker):
            own = space if model.space is None else Space.covering(X, model.space)
            rows = encoded.values if own is space else own.values(X)
        else:
            rows = X if isinstance(X, pd.DataFrame | np.ndarray) else as_frame(X)
        for split in splits:
            if ranks.has_order(results := y.iloc[split.train].reset_index(drop=True)).any():
                data = rows.take(split.train, axis=0), results, rows.take(split.test, axis=0)
                keys.append((method, split))
                if isinstance(model, Ranker):
                    jobs.append(partial(caching.call, cache, _fit_and_predict, model.within(own), *data))
                else:
                    jobs.append(partial(caching.call, cache, recipe.fit_and_predict, clone(model), *data))
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # reported once, for all splits
        if n_jobs is None:
            outcomes = threads.each(call, jobs, label="Cross-validating")
        else:
            outcomes = Parallel(n_jobs)(delayed(job)() for job in jobs)
    return [(*key, scores) for key, scores in zip(keys, outcomes, strict=True)]


def measure(y: pd.DataFrame, split: Split, scores: np.ndarray, top: int = 10) -> pd.DataFrame:
    """Score one split's predictions: a row for each task that has an order on both of its sides."""
    truth = y.to_numpy()[split.test]
    usable = ranks.has_order(y.to_numpy()[split.train]) & ranks.has_order(truth)
    pairs = [(truth[:, t], scores[:, t]) for t in np.flatnonzero(usable)]
    return pd.DataFrame(
        {
            "task": y.columns[usable],
            "tau": [ranks.kendall_tau(*pair) for pair in pairs],
            "rho": [ranks.spearman_rho(*pair) for pair in pairs],
            "precision": [ranks.precision_at(*pair, top) for pair in pairs],
            "regret": [ranks.regret_at(*pair, top) for pair in pairs],
        }
    ).assign(n_train=len(split.train), repeat=split.repeat, fold=split.fold, overlap=split.overlap)


def sweep(
    ranker: BaseEstimator,
    X: Architectures,
    y: Results,
    splits: Sequence[Split] | None = None,
    *,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
    **grid: Iterable[Any],
) -> pd.DataFrame:
    """`cross_validate` over every combination of the settings in `grid`, with a column for each setting."""
    recipe.check_regressor(ranker)
    settings = list(ParameterGrid({name: list(values) for name, values in grid.items()}))
    rankers = {i: clone(ranker).set_params(**setting) for i, setting in enumerate(settings)}
    results = cross_validate(rankers, X, y, splits, n_jobs=n_jobs, cache=cache)
    return results.join(pd.DataFrame(settings), on="method").assign(method=type(ranker).__name__)


def learning_curve(
    rankers: Mapping[str, BaseEstimator],
    X: Architectures,
    y: Results,
    sizes: Iterable[int],
    n_draws: int = 10,
    *,
    space: SpaceSource | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`cross_validate` on random training sets of each `size`, counted in different architectures with a result."""
    space = Space.covering(X, space)
    values = space.values(X)
    trained = np.flatnonzero(as_results(y, len(values)).notna().any(axis=1))
    curves = []
    for size in sizes:
        among_trained = draws(Encoded(values[trained]), size, n_draws, space=space)
        splits = [split._replace(train=trained[split.train], test=trained[split.test]) for split in among_trained]
        curves.append(cross_validate(rankers, X, y, splits, space=space, **options).assign(size=size))
    return pd.concat(curves, ignore_index=True)


def _fit_and_predict(ranker: Ranker, values: np.ndarray, y: pd.DataFrame, held_out: np.ndarray) -> np.ndarray:
    """A copy is fitted, since the list of jobs would otherwise keep every fitted model in memory."""
    return copy.copy(ranker).fit(Encoded(values), y).predict(Encoded(held_out))


def _report_unscored(scored: pd.DataFrame, tasks: pd.Index, n_splits: int, n_methods: int) -> None:
    if scored.empty:
        raise InputError(f"The results of {', '.join(map(repr, tasks))} are constant or missing in every split.")
    for task in tasks:
        if lost := n_splits - (scored["task"] == task).sum() // n_methods:
            message = f"The results of {task!r} are constant or missing in {lost} of {n_splits} splits, left unscored."
            warnings.warn(message, DataWarning, stacklevel=3)
