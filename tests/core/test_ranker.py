"""One contract, for every ranker."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from perfhd import BayesHD, InputError, PerfHD, ranks
from perfhd.baselines import GPNAS, CatBoost, GPNASEnsemble, LightGBM, Matern, Ridge, Stack, boosters
from perfhd.errors import DataWarning

RANKERS = {
    "record": PerfHD(dim=2_000),
    "gram": PerfHD(encoding="gram", dim=2_000),
    "bayes": BayesHD(),
    "ridge": Ridge(),
    "ridge-totals": Ridge(totals=True),
    "matern": Matern(),
    "gpnas": GPNAS(),
    "gpnas-ensemble": GPNASEnsemble(),
    "lightgbm": LightGBM(),
    "lightgbm-table1": LightGBM(tuned=False),
    "catboost": CatBoost(),
    "stack": Stack(rounds=10, n_folds=3, n_jobs=1),
}


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "depth": rng.choice([1, 2], n),
            "blk[1]:heads": rng.choice([2, 4, 8], n),
            "blk[2]:heads": rng.choice([2, 4, 8], n),
            "latency, ms": rng.choice([1.0, 1.5, 2.0, 3.0], n),
            "激活": rng.choice(["none", "relu", "gelu"], n),
        }
    )
    X.loc[X.depth == 1, "blk[2]:heads"] = np.nan
    first = np.log2(X["blk[1]:heads"]) + X["latency, ms"] + 0.1 * rng.normal(size=n)
    second = 2 * (X["激活"] == "none") - X["latency, ms"] + 0.1 * rng.normal(size=n)
    return X, pd.DataFrame({"first": first, "second": second})


X, y = table(45)
X_new, y_new = table(60, seed=1)


@pytest.fixture(scope="module", autouse=True)
def few_rounds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(boosters, "SHAPES", ((1, 0.3, 60), (3, 0.2, 40)))
        yield


@pytest.fixture(scope="module", params=RANKERS)
def fitted(request):
    return clone(RANKERS[request.param]).fit(X, y)


@pytest.fixture
def fresh(fitted):
    return clone(fitted)


def test_it_learns_whatever_the_columns_are_called(fitted):
    assert fitted.predict(X_new).shape == (60, 2)
    assert fitted.score(X_new, y_new) > 0.6
    assert fitted.score(X_new, y_new[["second", "first"]]) == pytest.approx(fitted.score(X_new, y_new))


def test_rank_is_a_permutation_with_the_best_score_first(fitted):
    ranking = fitted.rank(X_new[10:])
    assert list(ranking.columns) == ["first", "second"]
    assert ranking.index.equals(X_new.index[10:])
    assert sorted(ranking["second"]) == list(range(50))
    assert ranking["first"].argmin() == fitted.predict(X_new[10:])[:, 0].argmax()


def test_columns_are_matched_by_name_and_rows_scored_alone(fitted):
    scores = fitted.predict(X_new)
    assert_array_equal(fitted.predict(X_new.iloc[:, ::-1].assign(note="x")), scores)
    assert_allclose(fitted.predict(X_new[7:8]), scores[7:8], atol=1e-5)
    assert fitted.predict(X_new[:0]).shape == (0, 2)
    with pytest.raises(InputError, match="latency, ms"):
        fitted.predict(X_new.drop(columns="latency, ms"))


def test_layers_beyond_the_depth_change_nothing(fitted):
    shallow = X_new[X_new.depth == 1]
    assert_array_equal(fitted.predict(shallow), fitted.predict(shallow.assign(**{"blk[2]:heads": 4})))


def test_values_that_training_never_showed_get_sensible_scores(fitted):
    assert np.isfinite(fitted.predict(X_new.assign(激活="swish"))).all()
    small, large = (fitted.predict(X_new.assign(**{"blk[1]:heads": heads}))[:, 0].mean() for heads in (1, 16))
    assert small < large


def test_only_the_seed_and_the_order_of_results_matter_and_no_file_is_left(fitted, fresh, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fresh.fit(X.iloc[::-1, ::-1], np.exp(y[::-1]))
    assert_allclose(fresh.predict(X_new), fitted.predict(X_new), atol=1e-6)
    assert not list(tmp_path.iterdir())


def test_it_can_be_pickled(fitted):
    assert_allclose(pickle.loads(pickle.dumps(fitted)).predict(X_new), fitted.predict(X_new), atol=1e-9)


def test_grid_search_works_on_arrays_and_one_task(fresh):
    numbers = X.drop(columns="激活").to_numpy()
    search = GridSearchCV(fresh, {"random_state": [1]}, cv=2, error_score="raise").fit(numbers, y["first"].to_numpy())
    assert search.best_score_ > 0.3
    assert search.predict(numbers).shape == (45,)


def test_twenty_rows_with_one_perfect_feature_give_a_useful_ranking(fresh):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"width": rng.permutation(20), "other": rng.choice(3, 20)})
    assert ranks.kendall_tau(rows.width, fresh.fit(rows, rows.width).predict(rows)) > 0.7


def test_a_constant_task_is_named_and_unknown_results_are_passed_over(fresh):
    gaps = y.assign(flat=1.0, second=y.second.where(y.index % 3 > 0))
    with pytest.warns(DataWarning, match="'flat'"):
        assert fresh.fit(X, gaps).score(X_new, y_new.assign(flat=1.0)) > 0.5
    assert (fresh.predict(X_new)[:, 2] == 0).all()


def test_bad_input_is_refused(fresh):
    with pytest.raises(NotFittedError):
        fresh.predict(X)
    for bad, message in [(y[1:], "one row"), (y * 0, "no order"), (y.assign(first=np.inf), "'first' has 'inf'")]:
        with pytest.raises(InputError, match=message):
            fresh.fit(X, bad)


def test_an_array_of_another_width_is_refused_and_names_are_noted(fitted, fresh):
    assert list(fitted.feature_names_in_) == list(X)
    numbers = X.drop(columns="激活").to_numpy()
    with pytest.raises(InputError, match="X has 5 features"):
        fresh.fit(numbers, y).predict(np.hstack([numbers, numbers[:, :1]]))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["record", "bayes", "ridge", "matern", "gpnas", "gpnas-ensemble", "lightgbm-table1", "catboost", "stack"]
)
def test_it_passes_scikit_learns_checks(name):
    results = check_estimator(RANKERS[name], on_fail=None)
    assert {it["check_name"]: str(it["exception"])[:200] for it in results if it["status"] == "failed"} == {}
