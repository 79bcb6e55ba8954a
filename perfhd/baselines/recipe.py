"""Any scikit-learn regressor as a ranker: on its user's columns, or on the features that our own baselines get."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import pandas as pd
from pandas.api.types import is_extension_array_dtype, is_numeric_dtype
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from perfhd import ranks
from perfhd.baselines.fitting import Regressor
from perfhd.baselines.per_task import PerTask
from perfhd.core import threads
from perfhd.core.ranker import Ranker, SpaceSource
from perfhd.errors import InputError, check_choice, listing
from perfhd.space.model import Schema, features

type Rows = pd.DataFrame | np.ndarray
Features = Callable[[Schema, np.ndarray], np.ndarray]
Labels = Callable[[np.ndarray], np.ndarray]

FEATURES: dict[str, Features] = {"centred": features.centred, "one-hot": features.one_hot, "digits": features.digits}
LABELS: dict[str, Labels] = {
    "normal scores": ranks.normal_scores,
    "logits": ranks.logit_scores,
    "ranks": ranks.rank_weights,
    "results": np.asarray,
}


class Recipe(PerTask[Regressor]):
    """Any scikit-learn regressor, on the features and labels that the other baselines get.

    Parameters
    ----------
    regressor
        A regressor or a Pipeline. One clone is fitted for each task, and kept in `regressors_`.
    features
        "centred", as for `Matern` and the boosters; "one-hot", as for `Ridge`; or "digits". All are numbers with no
        blanks, and include the graph descriptors of cells. "columns" is the table that `Space.frame` writes.
        A function gets the space and its values.
    labels
        "normal scores", "logits", "ranks", "results" in the target's own units, or a function of y (n_archs, n_tasks).
    space
        A `Space`, a TOML file or a dictionary. By default it is inferred from X.
    totals
        Whether it also sees each field's total over the layers, and how often each name occurs.

    Examples
    --------
    >>> from sklearn.svm import SVR
    >>> X = pd.DataFrame({"op": ["conv", "pool", "skip", "conv"], "width": [64, 64, 128, 128]})
    >>> Recipe(SVR()).fit(X, [0.8, 0.6, 0.7, 0.9]).rank(X)[0].tolist()
    [1, 3, 2, 0]
    """

    def __init__(
        self,
        regressor: BaseEstimator,
        features: str | Features = "centred",
        labels: str | Labels = "normal scores",
        space: SpaceSource | None = None,
        *,
        totals: bool = False,
    ) -> None:
        self.regressor = regressor
        self.features = features
        self.labels = labels
        self.space = space
        self.totals = totals

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        check_regressor(self.regressor)
        if not callable(self.features):
            check_choice("features", self.features, (*FEATURES, "columns"))
        if not callable(self.labels):
            check_choice("labels", self.labels, tuple(LABELS))
        if self.totals and self.features == "columns":
            raise InputError("Totals go beside numeric features, not 'columns'. Choose 'centred' or 'one-hot'.")
        # A regressor may rely on its target's units, as one that takes their logarithm does.
        self.signs_ = [self.space_.targets[task].sign if self.labels == "results" else 1 for task in self.learnt_tasks_]
        super()._fit(values, y * self.signs_)

    def _predict(self, values: np.ndarray) -> np.ndarray:
        return super()._predict(values) * self.signs_

    def _features(self, values: np.ndarray) -> Rows:
        if self.features == "columns":
            return _with_nan_for_blanks(self.space_.frame(values))
        describe = self.features if callable(self.features) else FEATURES[self.features]
        return describe(self.space_, values)

    def _labels(self, y: np.ndarray) -> np.ndarray:
        return self.labels(y) if callable(self.labels) else LABELS[self.labels](y)

    def _fit_task(self, table: Rows, labels: np.ndarray) -> Regressor:
        return _fitted(self.regressor, table, labels)

    def _predict_task(self, regressor: Regressor, table: Rows) -> np.ndarray:
        return _scores(regressor, table)


def as_ranker(model: BaseEstimator) -> Ranker:
    """A ranker is itself. A regressor gets the space's columns as its user writes them, and the results as they are."""
    check_regressor(model)
    return model if isinstance(model, Ranker) else Recipe(model, "columns", "results")


def check_regressor(model: object) -> None:
    """Refuse what is neither a ranker nor a scikit-learn regressor."""
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class. Give an instance of it: {model.__name__}().")
    if lacking := [method for method in ("fit", "predict", "get_params") if not hasattr(model, method)]:
        raise InputError(
            f"A {type(model).__name__} is neither a ranker nor a scikit-learn regressor: it lacks {listing(lacking)}. "
            "Give a regressor, or a Pipeline that ends in one."
        )
    has_tags = hasattr(model, "__sklearn_tags__")
    kind = get_tags(model).estimator_type if has_tags else getattr(model, "_estimator_type", None)
    if kind not in ("regressor", None):  # a home-made estimator often does not say
        raise InputError(
            f"This {type(model).__name__} is a {kind}, whose predictions have no order. "
            "Give a regressor, or a Pipeline that ends in one."
        )


def fit_and_predict(regressor: BaseEstimator, table: Rows, y: pd.DataFrame, held_out: Rows) -> np.ndarray:
    """Scores (n_held_out, n_tasks) from rows that no space has read. As in a ranker, a task with no order scores 0."""
    scores = np.zeros((len(held_out), y.shape[1]))
    with threads.libraries_on_one():
        for t in np.flatnonzero(ranks.has_order(y)):
            results = y.to_numpy()[:, t]
            known = ~np.isnan(results)
            scores[:, t] = _scores(_fitted(regressor, table[known], results[known]), held_out)
    return scores


def _fitted(regressor: BaseEstimator, table: Rows, labels: np.ndarray) -> Regressor:
    fitted = clone(regressor)
    parts = [fitted, *fitted.get_params(deep=True).values()]
    has_catboost = any(type(part).__module__.startswith("catboost") for part in parts)
    with _explaining(regressor, "fit", table), threads.ONE_CATBOOST_AT_A_TIME if has_catboost else nullcontext():
        fitted.fit(table, labels)
    return fitted


def _scores(regressor: Regressor, table: Rows) -> np.ndarray:
    with _explaining(regressor, "predict", table):
        scores = np.asarray(regressor.predict(table.copy()), dtype=float)  # a step may work in place
    if scores.size != len(table) or np.isnan(scores).any():
        raise InputError(f"{type(regressor).__name__} must predict one number for each row, and never NaN.")
    return scores.ravel()


@contextmanager
def _explaining(regressor: object, step: str, table: Rows) -> Iterator[None]:
    """Only the regressor knows what it can take, so it tries first. If it fails, say what it was given."""
    try:
        yield
    except Exception as error:  # each library has its own kinds
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        problem = f"{type(regressor).__name__} failed to {step} ({type(error).__name__}: {cause})."
        raise InputError(" ".join([problem, *_remarks(table)])) from error


def _remarks(table: Rows) -> Iterator[str]:
    if isinstance(table, pd.DataFrame):
        yield f"It got the columns {listing(table.columns)}."
    columns = pd.DataFrame(table).infer_objects()
    if worded := [name for name, column in columns.items() if not is_numeric_dtype(column)]:
        yield f"There are names, lists or cells in {listing(worded, 4)}."
    if gappy := [name for name, column in columns.items() if column.isna().any()]:
        yield f"There are blanks in {listing(gappy, 4)}."
    if worded or gappy:
        yield (
            "If it needs numbers, prepare those columns in a Pipeline, "
            "or give it perfhd's own features with perfhd.baselines.Recipe(regressor)."
        )


def _with_nan_for_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """A space writes whole numbers with blanks as pandas' nullable types, which a ColumnTransformer refuses."""
    nullable = (name for name, it in table.items() if is_extension_array_dtype(it) and is_numeric_dtype(it))
    return table.astype(dict.fromkeys(nullable, float))
