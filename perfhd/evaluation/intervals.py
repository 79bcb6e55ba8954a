"""Means over splits, and the intervals that say which differences are real."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from perfhd.errors import InputError, check_choice

_SPLIT = ["n_train", "repeat", "fold", "overlap"]
_LIMITS = {"tau": (-1, 1), "rho": (-1, 1), "precision": (0, 1)}


def summarise(
    results: pd.DataFrame, measure: str = "tau", by: str | Sequence[str] = "method", level: float = 0.95
) -> pd.DataFrame:
    """The `mean` of a measure in each group, with an interval from `low` to `high`.

    Whatever is not in `by` (tasks, seeds) is averaged within each split first. Folds share their rows, so over
    J splits the variance of the mean is s²(1/J + overlap), not s²/J. One split alone gives no interval.
    """
    check_choice("measure", measure, tuple(results.columns))
    by = [by] if isinstance(by, str) else list(by)
    per_split = results.groupby(list(dict.fromkeys(by + _SPLIT)), sort=False)[measure].mean().reset_index()
    groups = per_split.groupby(by, sort=False)
    mean, count = groups[measure].mean(), groups.size()
    error = np.sqrt(groups[measure].var() * (1 / count + groups["overlap"].mean()))
    margin = stats.t.ppf((1 + level) / 2, count - 1) * error
    table = pd.DataFrame({"mean": mean, "low": mean - margin, "high": mean + margin})
    return table.clip(*_LIMITS.get(measure, (None, None)))


def paired(
    results: pd.DataFrame,
    reference: Hashable,
    measure: str = "tau",
    compare: str = "method",
    by: str | Sequence[str] = (),
    level: float = 0.95,
) -> pd.DataFrame:
    """How far each value of `compare` is ahead of the `reference`, on the splits they share; as `summarise`."""
    by = [by] if isinstance(by, str) else list(by)
    check_choice("measure", measure, tuple(results.columns))
    if reference not in set(results[compare]):
        raise InputError(f"The results have no {compare} {reference!r}, only {list(results[compare].unique())}.")
    keys = list(dict.fromkeys([*by, *_SPLIT, "task"]))
    chosen = results[compare] == reference
    others = results[~chosen].join(results[chosen].groupby(keys)[measure].mean().rename("base"), on=keys, how="inner")
    return summarise(others.assign(gain=others[measure] - others["base"]), "gain", [*by, compare], level)
