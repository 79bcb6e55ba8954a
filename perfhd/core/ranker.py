"""What every ranker shares: its space, input checks, `rank` and `score`."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from perfhd import ranks
from perfhd.core import progress, threads
from perfhd.core.results import MAX_TRAINING_ROWS, Results, as_results, ordered_tasks
from perfhd.errors import InputError, listing
from perfhd.space import Architectures, Encoded, Space, SpaceSource, Target, as_frame
from perfhd.space.spec.targets import with_evident_bounds

BATCH_ROWS = 100_000  # candidates scored at a time, so that memory grows only with the input and the output


class Ranker(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A scikit-learn estimator that learns to order architectures.

    Every ranker takes `space`: a `Space`, a TOML file or a dictionary. Without one it infers the space from X.
    A subclass writes `_fit` and `_predict`. They see only the space's values, and only the tasks that can be learnt.
    """

    space: SpaceSource | None = None

    def fit(self, X: Architectures, y: Results) -> Self:
        """Learn from X (n_archs, n_columns) and y (n_archs, n_tasks), where higher is better and NaN is unknown."""
        table = X if isinstance(X, Encoded) else as_frame(X)
        n_archs = len(table.values if isinstance(table, Encoded) else table)
        if n_archs > MAX_TRAINING_ROWS:
            raise InputError(f"There are {n_archs:,} training rows; the limit is {MAX_TRAINING_ROWS:,}. Use a sample.")
        space = Space.covering(table, self.space)
        results = as_results(y, n_archs)
        if not isinstance(X, Encoded):
            _refuse_unturned(space, results)
        self.learnt_ = results.columns.isin(ordered_tasks(results))
        self.tasks_, self.flat_ = list(results.columns), np.asarray(y).ndim == 1
        self.space_, self.fitted_params_ = _with_targets(space, results), self.get_params(deep=False)
        self._note_inputs(space.headers if isinstance(table, Encoded) else list(table.columns), _is_named(X))
        values, known = space.values(table), results.to_numpy()[:, self.learnt_]
        # One fixed order, so that shuffling the rows changes no random draw and no rounding.
        order = np.lexsort((*known.T, space.identities(values)))
        order = order[~np.isnan(known[order]).all(axis=1)]
        with self._computing():
            self._fit(values[order], known[order])
        return self

    def predict(self, X: Architectures) -> np.ndarray:
        """Scores (n_archs, n_tasks), or (n_archs,) if y was. Higher is better, and no row depends on another."""
        with self._computing():
            scores = list(map(self._predict, self._batches(X)))
        return self._all_tasks(np.concatenate([np.empty((0, self.learnt_.sum())), *scores]))

    def rank(self, X: Architectures) -> pd.DataFrame:
        """A permutation of the rows per task; 0 is best."""
        scores = self.predict(X).reshape(-1, len(self.tasks_))
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(ranks.ranking(scores), index=index, columns=self.tasks_)

    def score(self, X: Architectures, y: Results) -> float:
        """Kendall's τ, averaged over the tasks whose results in y have an order."""
        scores = self.predict(X).reshape(-1, len(self.tasks_))
        results = as_results(y, len(scores))
        if isinstance(y, pd.DataFrame | pd.Series) and set(results.columns) <= set(self.tasks_):
            scores = scores[:, [self.tasks_.index(task) for task in results.columns]]
        elif results.shape[1] != len(self.tasks_):
            raise InputError(f"y has the tasks {list(results.columns)}, but the ranker learnt {self.tasks_}.")
        ordered = results.columns.get_indexer(ordered_tasks(results))
        return float(np.mean([ranks.kendall_tau(results.iloc[:, t], scores[:, t]) for t in ordered]))

    @property
    def learnt_tasks_(self) -> list[Hashable]:
        """The tasks whose results had an order."""
        return [task for task, learnt in zip(self.tasks_, self.learnt_, strict=True) if learnt]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def within(self, space: Space) -> Self:
        """An unfitted copy for this space."""
        return clone(self).set_params(space=space)

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        """Learn from values (n_archs, n_columns) and y (n_archs, n_learnt_tasks), which may hold ties and NaN."""
        raise NotImplementedError

    def _predict(self, values: np.ndarray) -> np.ndarray:
        """Scores (n_archs, n_learnt_tasks)."""
        raise NotImplementedError

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """The conditions under which a ranker's arithmetic runs."""
        with threads.libraries_on_one():
            yield

    def _note_inputs(self, inputs: list[str], named: bool) -> None:
        self.inputs_, self.n_features_in_ = inputs, len(inputs)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(inputs, dtype=object)

    def _table(self, X: Architectures) -> pd.DataFrame:
        """Columns with no names are taken in the order that `fit` had."""
        table = as_frame(X)
        if _is_named(X):
            return table
        if table.shape[1] != self.n_features_in_:
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise InputError(f"X has {table.shape[1]} features, but {expected}.")
        return table if set(table.columns) == set(self.inputs_) else table.set_axis(self.inputs_, axis=1)

    def _values(self, X: Architectures) -> np.ndarray:
        check_is_fitted(self)
        return X.values if isinstance(X, Encoded) else self.space_.values(self._table(X))

    def _batches(self, X: Architectures) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        rows = X.values if isinstance(X, Encoded) else self._table(X)
        for start in progress.track(range(0, len(rows), BATCH_ROWS), "Scoring" if len(rows) > BATCH_ROWS else ""):
            batch = slice(start, start + BATCH_ROWS)
            yield self.space_.values(rows.iloc[batch]) if isinstance(rows, pd.DataFrame) else rows[batch]

    def _all_tasks(self, learnt: np.ndarray, fill: float = 0.0) -> np.ndarray:
        """Give an array over the learnt tasks the shape of y."""
        full = learnt.astype(float, copy=False)
        if not self.learnt_.all():
            full = np.full((len(learnt), len(self.tasks_)), fill)
            full[:, self.learnt_] = learnt
        return full[:, 0] if self.flat_ else full


def _is_named(X: Architectures) -> bool:
    if isinstance(X, pd.DataFrame):
        return any(isinstance(name, str) for name in X.columns)
    if isinstance(X, pd.Series):
        return isinstance(X.name, str)
    return isinstance(X, dict | Encoded) or (isinstance(X, list) and bool(X) and isinstance(X[0], dict))


def _refuse_unturned(space: Space, results: pd.DataFrame) -> None:
    lower = [task for task in results if space.targets.get(task, Target()).minimize]
    if unturned := [task for task in lower if results[task].min() >= 0]:
        raise InputError(f"The space minimises {listing(unturned)}, but in y higher is better. Give -y, or use Study.")


def _with_targets(space: Space, results: pd.DataFrame) -> Space:
    declared = {task: space.targets.get(task, Target()) for task in results}
    targets = {task: with_evident_bounds(it, task, it.sign * results[task].to_numpy()) for task, it in declared.items()}
    return replace(space, targets=targets)
