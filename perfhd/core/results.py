"""y, checked: a column of results for each task, in which higher is better."""

import warnings
from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd import ranks
from perfhd.errors import DataWarning, InputError, listing

MAX_TRAINING_ROWS = 20_000

type Results = pd.DataFrame | pd.Series | ArrayLike


def as_results(y: Results, n_archs: int) -> pd.DataFrame:
    """y as a table of floats with a column per task."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    y = y if isinstance(y, pd.DataFrame | pd.Series) else np.asarray(y)
    if y.ndim not in (1, 2) or len(y) != n_archs:
        raise InputError(f"y must have one row of results for each of the {n_archs:,} architectures in X.")
    results = pd.DataFrame(y)
    if results.columns.has_duplicates:
        raise InputError(f"Two tasks are named {results.columns[results.columns.duplicated()][0]!r}. Rename one.")
    numbers = (
        results if (results.dtypes == np.float64).all() else results.apply(pd.to_numeric, errors="coerce").astype(float)
    )
    wrong = ~np.isfinite(numbers.to_numpy()) & results.notna().to_numpy()
    if wrong.any():
        row, task = np.argwhere(wrong)[0]
        raise InputError(
            f"Task {results.columns[task]!r} has {str(results.iloc[row, task])!r} in row {results.index[row]}. "
            "Give a finite number, or NaN if the result is unknown."
        )
    return numbers


def ordered_tasks(results: pd.DataFrame) -> list[Hashable]:
    """The tasks that have an order to learn. A ranking by a constant would only look like an answer."""
    ordered = ranks.has_order(results)
    problem = f"The results of {listing(results.columns[~ordered]) or 'y'} are constant or missing"
    if not ordered.any():
        lone = " (there is 1 sample)" * (len(results) == 1)
        raise InputError(f"{problem}{lone}, so there is no order to learn. Give at least two different results.")
    if not ordered.all():
        warnings.warn(f"{problem}: they have no order, and are left out.", DataWarning, stacklevel=3)
    return list(results.columns[ordered])
