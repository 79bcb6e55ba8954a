"""A user's own scikit-learn regressor, where a ranker would stand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from perfhd import InputError, evaluation
from perfhd.baselines import Recipe, Ridge

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "Op": pd.Categorical(rng.choice(["conv", "pool"], 40)),
        "Width": rng.permutation(40) + 8,
        "drop": rng.choice([0.1, 0.2, np.nan], 40),
    }
).set_axis(np.arange(40)[::-1] // 2)
y = pd.DataFrame({"acc": 50 + X.Width + 10.5 * (X.Op == "conv"), "speed": -X.Width.where(np.arange(40) % 4 > 0)})
SPLITS = evaluation.folds(X, 2, 1)
PIPELINE = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["Op"]), ("passthrough", ["Width"])), LinearRegression()
)


def test_a_pipeline_that_names_columns_predicts_each_task_in_its_own_units():
    for _, split, scores in evaluation.held_out_scores({"mine": PIPELINE}, X, y, SPLITS):
        assert_allclose(scores, np.c_[y.acc, -X.Width][split.test])
    results = evaluation.cross_validate({"mine": PIPELINE, "ridge": Ridge()}, X, y, SPLITS)
    assert_allclose(results[results.method == "mine"][["tau", "rho"]], np.ones((4, 2)))


def test_a_regressor_gets_the_very_rows_that_have_a_tasks_result():
    seen = []

    class Spy(BaseEstimator):
        space = "its own business"

        def fit(self, table, labels):
            seen.append((table, labels))

        def predict(self, table):
            return table[["Width"]]

    evaluation.held_out_scores({"spy": Spy()}, X, y.assign(flat=1.0), SPLITS[:1])
    for (table, labels), task in zip(seen, y, strict=True):
        rows = [row for row in SPLITS[0].train if not np.isnan(y[task].iloc[row])]
        assert_frame_equal(table, X.iloc[rows])
        assert_array_equal(labels, y[task].iloc[rows])


@pytest.mark.parametrize("form", [pd.DataFrame.copy, pd.DataFrame.to_numpy, lambda table: table.to_dict("list")])
def test_a_bare_regressor_that_takes_blanks_scores_as_it_would_by_hand(form):
    forest, numbers = RandomForestRegressor(5, random_state=0), X[["Width", "drop"]]
    ((_, split, scores),) = evaluation.held_out_scores({"forest": forest}, form(numbers), y[["acc"]], SPLITS[:1])
    forest.fit(numbers.iloc[split.train], y.acc.iloc[split.train])
    assert_array_equal(scores[:, 0], forest.predict(numbers.iloc[split.test]))


def test_a_regressor_that_needs_numbers_is_told_which_columns_are_not_and_the_remedy_works():
    with pytest.raises(InputError, match=r"SVR failed to fit.*cells in 'Op'\. There are blanks in 'drop'.*Recipe"):
        evaluation.cross_validate({"svr": SVR()}, X, y, SPLITS)
    assert evaluation.cross_validate({"svr": Recipe(SVR())}, X, y, SPLITS).tau.mean() > 0.4


def test_curves_and_sweeps_take_a_regressor_and_leave_it_as_it_was(tmp_path):
    before = pickle.dumps(PIPELINE)
    curves = [evaluation.learning_curve({"mine": PIPELINE}, X, y, [15, 25], 2, cache=tmp_path) for _ in range(2)]
    assert_frame_equal(*curves)
    assert len(list(tmp_path.rglob("*.pickle"))) == 2 * 2
    swept = evaluation.sweep(PIPELINE, X, y[["speed"]], SPLITS, linearregression__positive=[False, True])
    free, positive = swept.groupby("linearregression__positive").tau.mean()
    assert free == pytest.approx(1)
    assert positive < 0.5  # speed falls with the width
    assert pickle.dumps(PIPELINE) == before


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "is a classifier"),
        (make_pipeline(StandardScaler(), LogisticRegression()), "Pipeline is a classifier"),
        (KMeans(), "is a clusterer"),
        (make_pipeline(StandardScaler()), "lacks 'predict'"),
        (SVR, r"Give an instance of it: SVR\(\)"),
        ("ridge", "A str is neither"),
    ],
)
def test_what_is_no_regressor_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        evaluation.cross_validate({"mine": model}, X, y, SPLITS)
    with pytest.raises(InputError, match=message):
        evaluation.sweep(model, X, y, SPLITS)
