"""How far a ranking of one table can be trusted: cross-validation sized to the table, and a verdict per task."""

import warnings
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from perfhd import evaluation
from perfhd.baselines.recipe import as_ranker
from perfhd.errors import DataWarning, check_count
from perfhd.io.training import Training
from perfhd.space import Encoded

REPEATED_UP_TO = 500  # rows; a larger table is cross-validated once
SAMPLE = 1_000  # training rows in a fold
NOISY_TAU = 0.4  # below this, more than three pairs in ten come out the wrong way round


def assess(
    rankers: Mapping[str, BaseEstimator],
    training: Training,
    targets: list[Hashable],
    top: int | None = None,
    n_repeats: int | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """A row per task and method: held-out `tau` with a 95% interval, and `precision` among the `top` beside `chance`.

    `top` is by default a tenth of the held-out rows. `attrs["protocol"]` says how the rows were split.
    """
    X, y, splits, protocol = folds(training, targets, n_repeats, random_state)
    n_test = min(len(split.test) for split in splits)
    top = max(1, round(n_test / 10)) if top is None else top
    check_count("top", top)
    rankers = {name: as_ranker(model).within(training.space) for name, model in rankers.items()}
    scored = evaluation.cross_validate(rankers, X, y, splits, space=training.space, top=top)
    scored = scored[scored.task.isin(targets)]
    report = evaluation.summarise(scored, by=["task", "method"]).clip(-1, 1).rename(columns={"mean": "tau"})
    report = report.assign(top=top, precision=scored.groupby(["task", "method"]).precision.mean()).reset_index()
    report["chance"] = report.task.map({task: _chance(y[task].to_numpy(), splits, top) for task in y})
    report = report.sort_values("task", key=y.columns.get_indexer, kind="stable", ignore_index=True)
    best = report.loc[report.groupby("task", sort=False).tau.idxmax()]
    noisy = best[(best.tau < NOISY_TAU) | ~(best.low > 0)]
    for row in noisy.itertuples():
        warnings.warn(
            f"{row.task!r} is mostly noise, as far as these rows show: the best method puts {(1 - row.tau) / 2:.0%} "
            "of pairs in the wrong order, where a coin would put 50%. Do not rely on its ranking.",
            DataWarning,
            stacklevel=3,
        )
    report["mostly_noise"] = report.task.isin(noisy.task)
    has_pruned = any(training.runs.pruned(task).any() for task in targets)
    report.attrs["protocol"] = protocol + ", in which the pruned runs belong last" * has_pruned
    return report


def folds(
    training: Training, targets: list[Hashable], n_repeats: int | None, random_state: int
) -> tuple[Encoded, pd.DataFrame, list[evaluation.Split], str]:
    """The rows that have a result, their results, the splits, and those in words.

    Only rows with a target are held out. The others, which have related results, train unless they are held out too.
    """
    y = training.runs.ranked_y
    y = y[[*targets, *y.columns.drop(training.runs.targets)]]
    known = y.notna().any(axis=1).to_numpy()
    values, y = training.runs.values[known], y[known]
    labelled = y[targets].notna().any(axis=1).to_numpy()
    scored, related, keys = np.flatnonzero(labelled), np.flatnonzero(~labelled), training.space.keys(values)
    n_repeats = (4 if len(scored) <= REPEATED_UP_TO else 1) if n_repeats is None else n_repeats
    protocol, splits = f"{n_repeats} x 5-fold cross-validation", []
    rng = np.random.default_rng(random_state)
    for split in evaluation.folds(Encoded(values[scored]), 5, n_repeats, random_state, space=training.space):
        test, helpers = scored[split.test], related[~np.isin(keys[related], keys[scored[split.test]])]
        parts = [
            rows if len(rows) <= SAMPLE else rng.permutation(rows)[:SAMPLE] for rows in (scored[split.train], helpers)
        ]
        splits.append(split._replace(train=np.concatenate(parts), test=test))
        if len(split.train) > SAMPLE:
            protocol = f"{n_repeats} x 5-fold cross-validation, each fold trained on at most {SAMPLE:,} of its rows"
    return Encoded(values), y, splits, protocol


def _chance(results: np.ndarray, splits: list[evaluation.Split], top: int) -> float:
    """The precision of a random order: the share of held-out results that are as good as the top-th best."""
    held_out = (np.sort(known[~np.isnan(known)]) for known in (results[split.test] for split in splits))
    shares = [np.mean(truth >= truth[-min(top, len(truth))]) for truth in held_out if len(truth)]
    return float(np.mean(shares)) if shares else np.nan
