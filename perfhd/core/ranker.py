"""What every ranker shares: input checks, `rank`, `score`, and keeping a fitted model in a file."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from perfhd import ranks
from perfhd.core import storage
from perfhd.core.files import StrPath
from perfhd.errors import DataWarning, InputError
from perfhd.space import Space, as_frame, identities

MAX_TRAINING_ROWS = 20_000
BATCH_ROWS = 100_000  # candidates scored at a time, so that memory grows only with the input and the output


class Ranker(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A scikit-learn estimator that learns to order architectures.

    A subclass writes `_fit` and `_predict`. They see only the space's values, and only the tasks that can be learnt.
    """

    @property
    def n_features_in_(self) -> int:
        """How many columns training had; `space_` describes them."""
        return len(self.space_.columns)

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from X (n_archs, n_columns) and y (n_archs, n_tasks), where higher is better and NaN is unknown."""
        X = as_frame(X)
        results = as_results(y, len(X))
        if len(X) > MAX_TRAINING_ROWS:
            raise InputError(f"There are {len(X):,} training rows; the limit is {MAX_TRAINING_ROWS:,}. Use a sample.")
        self.space_, self.learnt_ = Space.learn(X), _learnable(results)
        self.tasks_, self.flat_ = list(results.columns), np.ndim(y) == 1
        values, known = self.space_.values(X), results.to_numpy()[:, self.learnt_]
        # One fixed order, so that shuffling the rows changes no random draw and no rounding.
        order = np.lexsort((*known.T, identities(values)))
        order = order[~np.isnan(known[order]).all(axis=1)]
        self._fit(values[order], known[order])
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Scores (n_archs, n_tasks), or (n_archs,) if y was. Higher is better, and no row depends on another."""
        check_is_fitted(self)
        X = as_frame(X)
        scores = np.empty((len(X), self.learnt_.sum()))
        for start in range(0, len(X), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            scores[rows] = self._predict(self.space_.values(X.iloc[rows]))
        return self._all_tasks(scores)

    def rank(self, X: Any) -> pd.DataFrame:
        """A permutation of the rows per task; 0 is best."""
        X = as_frame(X)
        scores = self.predict(X).reshape(len(X), len(self.tasks_))
        return pd.DataFrame(ranks.ranking(scores), index=X.index, columns=self.tasks_)

    def score(self, X: Any, y: Any) -> float:
        """Kendall's τ, averaged over the tasks whose results in y have an order."""
        scores = self.predict(X).reshape(-1, len(self.tasks_))
        results = as_results(y, len(scores))
        if isinstance(y, pd.DataFrame | pd.Series) and set(results.columns) <= set(self.tasks_):
            scores = scores[:, [self.tasks_.index(task) for task in results.columns]]
        elif results.shape[1] != len(self.tasks_):
            raise InputError(f"y has the tasks {list(results.columns)}, but the ranker learnt {self.tasks_}.")
        ordered = np.flatnonzero(_learnable(results))
        return float(np.mean([ranks.kendall_tau(results.iloc[:, t], scores[:, t]) for t in ordered]))

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        """Learn from values (n_archs, n_columns) and y (n_archs, n_learnt_tasks), which may hold ties and NaN."""
        raise NotImplementedError

    def _predict(self, values: np.ndarray) -> np.ndarray:
        """Scores (n_archs, n_learnt_tasks)."""
        raise NotImplementedError

    def _values(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.space_.values(X)

    def _all_tasks(self, learnt: np.ndarray, fill: float = 0.0) -> np.ndarray:
        """Give an array over the learnt tasks the shape of y."""
        full = learnt
        if not self.learnt_.all():
            full = np.full((len(learnt), len(self.tasks_)), fill)
            full[:, self.learnt_] = learnt
        return full[:, 0] if self.flat_ else full

    @property
    def learnt_tasks_(self) -> list[Any]:
        return [task for task, learnt in zip(self.tasks_, self.learnt_, strict=True) if learnt]


class SavedRanker(Ranker):
    """A ranker that can be kept in a file. A subclass also writes `_arrays` and `_restore`."""

    notes_: dict[str, Any]

    def save(self, path: StrPath, notes: dict[str, Any] | None = None) -> None:
        """Write the fitted model to one file for `perfhd.load`, which gives any JSON `notes` back as `notes_`."""
        check_is_fitted(self)
        description = {
            "ranker": type(self).__name__,
            "parameters": self.get_params() | {"device": "auto"},  # the next machine may not have this one's
            "space": self.space_.to_json(),
            "tasks": self.tasks_,
            "learnt": self.learnt_.tolist(),
            "flat": self.flat_,
            "notes": getattr(self, "notes_", {}) if notes is None else notes,
        }
        storage.write(path, description, self._arrays())

    @classmethod
    def load(cls, path: StrPath, device: str = "auto") -> Self:
        """The model that `save` wrote."""
        description, arrays = storage.read(path)
        if description["ranker"] != cls.__name__:
            raise InputError(f"{path} holds a {description['ranker']}, not a {cls.__name__}. Open it with perfhd.load.")
        return cls.restore(description, arrays, device)

    @classmethod
    def restore(cls, description: dict[str, Any], arrays: storage.Arrays, device: str) -> Self:
        """The model in a file that has been read."""
        model = cls(**description["parameters"] | {"device": device})
        model.space_ = Space.from_json(description["space"])
        model.tasks_, model.learnt_ = description["tasks"], np.array(description["learnt"])
        model.flat_, model.notes_ = description["flat"], description["notes"]
        model._restore(arrays)
        return model

    def _arrays(self) -> storage.Arrays:
        """Everything `_fit` learnt."""
        raise NotImplementedError

    def _restore(self, arrays: storage.Arrays) -> None:
        """The inverse of `_arrays`."""
        raise NotImplementedError


def as_results(y: Any, n_archs: int) -> pd.DataFrame:
    """y as a table of floats with a column per task."""
    if y is None or np.ndim(y) not in (1, 2) or len(y) != n_archs:
        raise InputError(f"y must have one row of results for each of the {n_archs:,} architectures in X.")
    results = pd.DataFrame(y)
    if results.columns.has_duplicates:
        raise InputError(f"Two tasks are named {results.columns[results.columns.duplicated()][0]!r}. Rename one.")
    numbers = results.apply(pd.to_numeric, errors="coerce").astype(float)
    wrong = ~np.isfinite(numbers.to_numpy()) & results.notna().to_numpy()
    if wrong.any():
        row, task = np.argwhere(wrong)[0]
        raise InputError(
            f"Task {results.columns[task]!r} has {str(results.iloc[row, task])!r} in row {results.index[row]}. "
            "Give a finite number, or NaN if the result is unknown."
        )
    return numbers


def _learnable(results: pd.DataFrame) -> np.ndarray:
    ordered = ranks.has_order(results)
    if not ordered.all() or not ordered.size:
        problem = f"The results of {', '.join(map(repr, results.columns[~ordered])) or 'y'} are constant or missing"
        if not ordered.any():
            raise InputError(f"{problem}, so there is no order to learn. Give at least two different results.")
        warnings.warn(f"{problem}: they have no order, and are left out.", DataWarning, stacklevel=3)
    return ordered
