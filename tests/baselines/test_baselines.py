import time
from concurrent.futures import ThreadPoolExecutor

import catboost
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from perfhd import InputError, evaluation
from perfhd.baselines import GPNAS, CatBoost, GPNASEnsemble, GPNASRegressor, LightGBM, Recipe, Ridge, Stack, gp, members

rng = np.random.default_rng(0)
A, B = rng.normal(size=(40, 3)), rng.normal(size=(25, 3))


def truth(rows):
    return rows @ [1, -2, 0] + np.sin(2 * rows[:, 2])


@pytest.mark.parametrize("kernel", ["exponential", "gaussian"])
@pytest.mark.parametrize("prior", ["identity", "inverse"])
def test_gpnas_follows_its_formulas(kernel, prior, monkeypatch):
    def inv(matrix):
        return np.linalg.inv(matrix + 0.5 * np.eye(len(matrix)))

    def k(a, b):
        d = np.linalg.norm(a[:, None] - b, axis=2)
        return np.exp(-d / 12) if kernel == "exponential" else 0.5 * np.exp(-(d**2) / 16)

    y, X, X_new = truth(A), np.c_[A, np.ones(40)], np.c_[B, np.ones(25)]
    even, odd, K = X[::2], X[1::2], inv(k(A[1::2], A[1::2]))
    S = 0.01 * np.eye(4) if prior == "identity" else 3 * inv(even.T @ even)
    w = inv(odd.T @ K @ odd + inv(S)) @ (odd.T @ K @ y[1::2] + inv(S) @ inv(even.T @ even) @ even.T @ y[::2])

    monkeypatch.setattr(gp, "_BATCH_ELEMENTS", 400)
    model = GPNASRegressor(kernel=kernel, prior=prior, ridge=0.5).fit(A, y)
    assert_allclose(model.predict(B), X_new @ w + k(B, A) @ inv(k(A, A)) @ (y - X @ w), atol=1e-6)
    assert_allclose(model.set_params(prediction="mean").predict(B), X_new @ w, atol=1e-6)


def test_gpnas_is_sure_of_what_it_has_seen_and_not_of_what_is_far():
    model = GPNASRegressor().fit(A, truth(A))
    seen, near, far = (model.predict(rows, return_std=True)[1].mean() for rows in (A, B, 5 * B))
    assert seen < 0.01 * near < 0.01 * far


def test_learning_the_kernel_finds_the_right_length():
    many = np.random.default_rng(1).normal(size=(120, 3))
    fits = (GPNASRegressor(kernel="gaussian", ridge=0.1, learn_kernel=learn).fit(many, truth(many)) for learn in (0, 1))
    fixed, learnt = (np.std(model.predict(B) - truth(B)) for model in fits)
    assert learnt < fixed / 2


def test_sampling_by_mutual_information_goes_far_and_does_not_repeat_itself():
    pool = np.vstack([A[:5], [[9, 9, 9], [9, 9, 9.01], [-6, -6, 6]]])
    first, second = GPNASRegressor().fit(A, truth(A)).sample(pool, 2)
    assert (first in (5, 6), second) == (True, 7)


def test_gpnas_serves_on_top_of_scikit_learns_stack():
    parts = [("line", LinearRegression()), ("stump", DecisionTreeRegressor(max_depth=1))]
    stack = StackingRegressor(parts, final_estimator=GPNASRegressor(prediction="mean", ridge=0.5)).fit(A, truth(A))
    assert stack.score(B, truth(B)) > 0.8


def test_the_gpnas_ranker_gives_error_bars_and_samples(simulated):
    X, y, X_test, _ = simulated
    model = GPNAS().fit(X[:50], y[:50])
    mean, std = model.predict(X_test, return_std=True)
    assert_allclose(mean, model.predict(X_test))
    assert model.sample(X_test, 3)[0] == std[:, 0].argmax()


def test_the_papers_settings_are_matched_by_task_name_and_fewer_rounds_raise_the_rate(simulated):
    y = simulated.y[["veriwild", "cplfw"]].assign(other=simulated.y.sop)
    stack = Stack(members=["gbrt_squared"], final="average", rounds=200, n_jobs=1).fit(simulated.X[:30], y[:30])
    settings = [(fitted.learning_rate, fitted.max_depth) for *_, fitted in stack.fitted_]
    assert settings == [(members.MAX_STUMP_RATE, 1), (0.25, 1), (members.MAX_RATE, 2)]
    paper = members.member("gbrt_huber", members.TASK_SETTINGS["market1501"], members.PAPER_ROUNDS, 400, 0)
    assert (paper.learning_rate, paper.max_depth, paper.n_estimators) == (pytest.approx(0.038), 3, 10_000)


def test_the_final_estimator_never_sees_a_members_training_scores(simulated):
    X, noise = simulated.X[:100], np.random.default_rng(0).normal(size=100)
    stack = Stack(members=["gbrt_squared"], rounds=100, n_jobs=1).fit(X, noise)
    assert np.corrcoef(stack.member_scores(X).ravel(), noise)[0, 1] > 0.8
    assert np.corrcoef(stack.out_of_fold_.ravel(), stack.labels_.ravel())[0, 1] < 0.3


@pytest.mark.slow
def test_stacks_share_their_members_through_the_cache_in_any_number_of_workers(simulated, tmp_path):
    X, y = simulated.X[:40], simulated.y[:40][["veri", "sop"]]
    settings = {"members": ("hist", "catboost_multi"), "rounds": 5, "n_folds": 2}
    first = Stack(**settings, n_jobs=2, cache=tmp_path).fit(X, y)
    files = sorted(tmp_path.rglob("*.pickle"))
    Stack(**settings, n_jobs=1, cache=tmp_path, final="identity").fit(X, y)
    assert len(files) == (2 + 1) * 3 and sorted(tmp_path.rglob("*.pickle")) == files
    assert_array_equal(first.predict(X), Stack(**settings, n_jobs=1).fit(X, y).predict(X))


@pytest.mark.parametrize("setting", [{"members": ["forest"]}, {"members": []}, {"rounds": 0}, {"n_folds": 50}])
def test_a_bad_stack_is_refused(simulated, setting):
    with pytest.raises(InputError):
        Stack(**setting, n_jobs=1).fit(simulated.X[:20], simulated.y[:20])


def test_tuning_chooses_deep_trees_only_where_choices_interact():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (200, 4))
    y = np.c_[X @ [8, 4, 2, 1], X[:, 0] * X[:, 1]] + np.random.default_rng(1).normal(0, 0.5, (200, 2))
    additive, interacting = LightGBM().fit(X, y).regressors_
    assert additive.max_depth < 6 and interacting.max_depth > 1


@pytest.mark.slow
def test_the_cheap_baselines_reach_their_known_levels_on_the_real_data(vimer_ufo):
    rankers = {"mean": GPNAS(prediction="mean"), "joint": GPNAS(), "ridge": Ridge(), "ensemble": GPNASEnsemble()}
    taus = evaluation.cross_validate(rankers, *vimer_ufo).groupby("method").tau.mean()
    assert taus[["mean", "joint", "ridge"]].tolist() == pytest.approx([0.62, 0.65, 0.78], abs=0.005)
    assert taus["ensemble"] >= 0.783


def test_no_two_catboost_fits_overlap_in_folds_tasks_or_a_users_own_threads(monkeypatch):
    running, most_at_once, fit = [], [], catboost.CatBoostRegressor.fit

    def watched(booster, *arguments):
        running.append(booster)
        most_at_once.append(len(running))
        time.sleep(0.01)
        fit(booster.set_params(n_estimators=2), *arguments)
        return running.pop()

    monkeypatch.setattr(catboost.CatBoostRegressor, "fit", watched)
    y = np.column_stack([truth(A), -truth(A)])
    rankers = [CatBoost(tuned=False), Stack(members=["catboost"], final="average", n_jobs=1)] * 2
    own = catboost.CatBoostRegressor(verbose=False, allow_writing_files=False)
    rankers += [Recipe(own), Recipe(make_pipeline(StandardScaler(), own))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda ranker: evaluation.cross_validate({"": ranker}, A, y, evaluation.folds(A, 2, 1)), rankers))
    assert most_at_once == [1] * 24
