"""Scoring rankers on the same splits. All tables are tidy."""

import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from perfhd import ranks
from perfhd.core import cache as caching
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker, as_results
from perfhd.errors import DataWarning, InputError, check_count
from perfhd.evaluation.splits import Split, draws, folds
from perfhd.space import Space, as_frame


def cross_validate(
    rankers: Mapping[Any, Ranker],
    X: Any,
    y: Any,
    splits: Sequence[Split] | None = None,
    *,
    top: int = 10,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
) -> pd.DataFrame:
    """Fit every named ranker on every split (4 × 5 folds by default), and score it on the rows held out.

    A ranker sees only its training rows, so labels are re-ranked and everything is fitted inside the fold.
    Returns a row per method, split and task: `tau`, `precision` and `regret` among the `top` best-scored, and the
    split's `fit_seconds` and `predict_seconds`. Jobs go through joblib; `cache` is a folder that keeps them.
    """
    check_count("top", top)
    X = as_frame(X)
    y = as_results(y, len(X))
    splits = folds(X) if splits is None else splits
    space = Space.learn(X)
    # Layers beyond the depth are blanked once, since a small fold may not show which layers the depth counts.
    X = X.mask(pd.DataFrame(np.isnan(space.values(X)), columns=space.names)[X.columns].to_numpy())
    jobs = [(method, split) for method in rankers for split in splits if ranks.has_order(y.iloc[split.train]).any()]
    outcomes = Parallel(n_jobs=n_jobs)(
        delayed(caching.call)(cache, _fit_and_predict, clone(rankers[method]), *_rows(X, y, split))
        for method, split in jobs
    )
    tables = [
        measure(y, split, scores, top).assign(method=method, **seconds)
        for (method, split), (scores, seconds) in zip(jobs, outcomes, strict=True)
    ]
    scored = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame({"task": []})
    _report_unscored(scored, y.columns, len(splits), len(rankers))
    return scored[["method", *scored.columns.drop("method")]]


def measure(y: pd.DataFrame, split: Split, scores: np.ndarray, top: int = 10) -> pd.DataFrame:
    """Score one split's predictions: a row for each task that has an order on both of its sides."""
    truth = y.to_numpy()[split.test]
    usable = ranks.has_order(y.to_numpy()[split.train]) & ranks.has_order(truth)
    pairs = [(truth[:, t], scores[:, t]) for t in np.flatnonzero(usable)]
    return pd.DataFrame(
        {
            "task": y.columns[usable],
            "tau": [ranks.kendall_tau(*pair) for pair in pairs],
            "precision": [ranks.precision_at(*pair, top) for pair in pairs],
            "regret": [ranks.regret_at(*pair, top) for pair in pairs],
        }
    ).assign(n_train=len(split.train), repeat=split.repeat, fold=split.fold, overlap=split.overlap)


def sweep(
    ranker: Ranker,
    X: Any,
    y: Any,
    splits: Sequence[Split] | None = None,
    *,
    n_jobs: int | None = None,
    cache: StrPath | None = None,
    **grid: Iterable[Any],
) -> pd.DataFrame:
    """`cross_validate` over every combination of the settings in `grid`, with a column for each setting."""
    settings = list(ParameterGrid({name: list(values) for name, values in grid.items()}))
    rankers = {i: clone(ranker).set_params(**setting) for i, setting in enumerate(settings)}
    results = cross_validate(rankers, X, y, splits, n_jobs=n_jobs, cache=cache)
    return results.join(pd.DataFrame(settings), on="method").assign(method=type(ranker).__name__)


def learning_curve(
    rankers: Mapping[Any, Ranker], X: Any, y: Any, sizes: Iterable[int], n_draws: int = 10, **options: Any
) -> pd.DataFrame:
    """`cross_validate` on random training sets of each `size`, counted in different architectures."""
    curves = (cross_validate(rankers, X, y, draws(X, size, n_draws), **options).assign(size=size) for size in sizes)
    return pd.concat(curves, ignore_index=True)


def _rows(X: pd.DataFrame, y: pd.DataFrame, split: Split) -> list[pd.DataFrame]:
    parts = X.iloc[split.train], y.iloc[split.train], X.iloc[split.test]
    return [part.reset_index(drop=True) for part in parts]


def _fit_and_predict(
    ranker: Ranker, X: pd.DataFrame, y: pd.DataFrame, held_out: pd.DataFrame
) -> tuple[np.ndarray, dict[str, float]]:
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # reported once, for all splits
        ranker.fit(X, y)
    fitted = time.perf_counter()
    scores = ranker.predict(held_out)
    return scores, {"fit_seconds": fitted - start, "predict_seconds": time.perf_counter() - fitted}


def _report_unscored(scored: pd.DataFrame, tasks: pd.Index, n_splits: int, n_methods: int) -> None:
    if scored.empty:
        raise InputError(f"The results of {', '.join(map(repr, tasks))} are constant or missing in every split.")
    for task in tasks:
        if lost := n_splits - (scored["task"] == task).sum() // n_methods:
            message = f"The results of {task!r} are constant or missing in {lost} of {n_splits} splits, left unscored."
            warnings.warn(message, DataWarning, stacklevel=3)
