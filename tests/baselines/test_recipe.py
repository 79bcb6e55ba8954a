import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

from perfhd import InputError, Space
from perfhd.baselines import Matern, Recipe, Ridge
from perfhd.space import features

rng = np.random.default_rng(0)
EDGES = rng.choice(["conv", "pool", "skip"], (30, 3))
X = pd.DataFrame(
    {
        "cell": [f"|{a}~0|+|{b}~0|{c}~1|" for a, b, c in EDGES],
        "act": rng.choice(["relu", "gelu"], 30),
        "depth": np.tile([1, 2], 15),
        "width_1": rng.choice([16, 32, 64], 30),
        "width_2": np.where(np.arange(30) % 2, rng.choice([16, 32, 64], 30), np.nan),
    }
)
y = (EDGES == "conv").sum(axis=1) + X.width_1 / 32 + rng.normal(0, 0.1, 30)


@pytest.mark.parametrize("totals", [False, True])
def test_ridges_regressor_on_ridges_features_is_ridge(totals):
    recipe = Recipe(RidgeCV(np.logspace(-2, 3, 21)), "one-hot", totals=totals)
    assert_array_equal(recipe.fit(X, y).predict(X), Ridge(totals=totals).fit(X, y).predict(X))


def test_by_default_it_gets_as_many_features_as_matern_with_the_cells_described():
    (ours,), (materns,) = Recipe(SVR()).fit(X, y).regressors_, Matern().fit(X, y).regressors_
    space = Space.learn(X)
    assert ours.n_features_in_ == materns.n_features_in_ > features.of_cells(space, space.values(X)).shape[1] > 0


def test_columns_have_their_users_names_and_units_and_nan_for_a_blank():
    columns = make_column_transformer(("passthrough", ["width_1", "width_2"]))
    pipeline = make_pipeline(columns, SimpleImputer(strategy="constant"), LinearRegression())
    recipe = Recipe(pipeline, "columns", "results").fit(X, 2 * X.width_1 - X.width_2.fillna(0))
    assert_allclose(recipe.regressors_[0][-1].coef_, [2, -1])


def test_features_and_labels_may_be_functions():
    recipe = Recipe(LinearRegression(), lambda space, values: values[:, [space.index["width_1"]]], np.log2)
    assert_allclose(recipe.fit(X, 2.0**X.width_1).predict(X), X.width_1)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (Recipe(SVR(), "onehot"), "features must be one of 'centred', 'one-hot'"),
        (Recipe(SVR(), labels="raw"), "labels must be one of"),
        (Recipe(SVR(), "columns", totals=True), "Totals go beside numeric features"),
        (Recipe(LogisticRegression()), "classifier"),
        (Recipe(SVR(C=-1)), "SVR failed to fit .*'C' parameter"),
    ],
)
def test_a_wrong_setting_is_named(recipe, message):
    with pytest.raises(InputError, match=message):
        recipe.fit(X, y)


@pytest.mark.parametrize("shape", [(30,), (30, 2)])
def test_predictions_that_give_no_order_are_refused(shape, monkeypatch):
    monkeypatch.setattr(DummyRegressor, "predict", lambda self, rows: np.full(shape, np.nan if len(shape) == 1 else 0))
    with pytest.raises(InputError, match="one number for each row"):
        Recipe(DummyRegressor()).fit(X, y).predict(X)
