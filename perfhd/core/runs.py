"""What has been tried so far."""

from collections.abc import Hashable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd


class Runs(NamedTuple):
    """Architectures as a space's values, their results, and how each run ended."""

    values: np.ndarray
    y: pd.DataFrame  # higher is better; NaN is unknown, and −∞ a run that diverged
    states: np.ndarray  # "complete", "stopped", "failed", "running", or "" if nothing says
    tasks: np.ndarray | None = None  # which task each row is for, where a column says so

    @classmethod
    def of(cls, values: np.ndarray, y: pd.DataFrame) -> Self:
        """Runs with no recorded states."""
        return cls(values, y, np.full(len(values), "", dtype=object))

    @property
    def finite_y(self) -> pd.DataFrame:
        """y with each diverged run just below the worst that finished."""
        if not np.isinf(self.y.to_numpy()).any():
            return self.y
        finished = self.y.replace(-np.inf, np.nan)
        worst = finished.min() - (finished.max() - finished.min()).clip(lower=1e-9) / finished.count()
        worst = worst.mask(finished.min() >= 0, worst.clip(lower=0))  # an accuracy stays one
        return self.y.mask(np.isinf(self.y), worst, axis=1)

    def tried(self, task: Hashable) -> np.ndarray:
        """Which rows have been trained for this task, or are in training: all but those that are another's."""
        if self.tasks is not None:
            return np.array([str(task).endswith(f"_{own}") for own in self.tasks], dtype=bool)
        for_another = self.y.drop(columns=task).notna().any(axis=1) & self.y[task].isna()
        return ~for_another.to_numpy()

    def unfinished(self, task: Hashable, states: tuple[str, ...] = ("stopped", "failed")) -> np.ndarray:
        """Which rows ended without a result for this task."""
        return self.tried(task) & np.isin(self.states, states)

    def pending(self, task: Hashable) -> np.ndarray:
        """Which rows' results are still to come."""
        return self.tried(task) & self.y[task].isna().to_numpy() & np.isin(self.states, ("running", ""))

    def take(self, rows: np.ndarray) -> Self:
        """Some of the runs."""
        return type(self)(
            self.values[rows], self.y.iloc[rows], self.states[rows], None if self.tasks is None else self.tasks[rows]
        )
