import itertools
import re

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

from examples import ROOT
from perfhd import BayesHD, InputError, bayes, datasets, evaluation, ranks, vit
from perfhd.baselines import Ridge
from perfhd.bayes import estimator, likelihood, reference
from perfhd.bayes.codes import Codes
from perfhd.bayes.posterior import Posterior
from perfhd.bayes.prior import SCALES, Prior
from perfhd.bayes.structure import Structure
from perfhd.bayes.units import Units
from perfhd.space import Space, Target

TASKS = ["msmt17", "sop", "vehicleid"]


@pytest.fixture(scope="module")
def model(simulated):
    return BayesHD().fit(simulated.X[:120], simulated.y[:120][TASKS])


def problem(n_tasks):
    """Twelve rows at random hyperparameters."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"w_1": rng.choice(4, 12), "w_2": rng.choice(4, 12), "op": rng.choice(list("abc"), 12)})
    space, scores = Space.learn(X), rng.normal(size=(12, n_tasks))
    codes = Codes(space)
    features = codes(space.values(X), np.empty((12, 0)))
    prior = Prior(Structure(codes, True, torch.zeros(0).double()), torch.tensor(features), scores, ())
    return prior, *map(torch.tensor, (features, scores, rng.normal(size=prior.size)))


@pytest.mark.parametrize("n_tasks", [1, 3])
def test_the_posterior_equals_the_textbook_one(n_tasks):
    prior, features, latent, theta = problem(n_tasks)
    covariance = prior(theta)
    posterior = Posterior(covariance, features, latent, [np.arange(9)] * n_tasks)
    mean, spread = reference.posterior(covariance, features[:9], latent[:9], features)
    assert_allclose(posterior.means(features).T.flatten(), mean, atol=1e-9)
    assert_allclose(posterior.moments(features)[1].T.flatten(), spread.diagonal(), atol=1e-4)
    assert_allclose(posterior.covariance_with(features, n_tasks - 1)(features), spread[-12:, -12:], atol=1e-9)
    assert_allclose(posterior.covariance_among(features, n_tasks - 1)(11), spread[-12:, -1], atol=1e-9)


@pytest.mark.parametrize("n_tasks", [1, 3])
def test_the_gradient_by_hand_equals_autograds(n_tasks):
    prior, features, latent, theta = problem(n_tasks)
    [expected] = torch.autograd.grad(
        reference.negative_log_likelihood(prior(theta.requires_grad_()), features, latent), theta
    )
    covariance = prior(theta)
    with torch.no_grad():
        posterior = Posterior(covariance, features, latent, [np.arange(12)] * n_tasks)
        found, _ = likelihood.gradient(theta, covariance, posterior, [features] * n_tasks, [latent] * n_tasks)
    assert_allclose(found, expected, atol=1e-8)


def test_one_more_observation_never_widens_the_posterior():
    prior, features, latent, theta = problem(2)
    fewer, more = (
        Posterior(prior(theta), features, latent, [np.arange(n), np.arange(n - 4)]).moments(features)[1]
        for n in (9, 10)
    )
    assert (more <= fewer + 1e-5).all() and (more < fewer - 1e-3).any()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_cpus_scores(simulated):
    X, y = simulated.X[:60], simulated.y[:60].mask(np.eye(60, 8, dtype=bool))
    cpu, gpu = (BayesHD(device=device).fit(X, y).predict(X, return_std=True) for device in ("cpu", "cuda"))
    assert_allclose(gpu, cpu, atol=1e-2)


def test_it_beats_ridge_and_its_intervals_hold_what_they_promise(model, simulated):
    X, y, X_test, y_test = simulated
    assert model.score(X_test, y_test[TASKS]) > Ridge().fit(X[:120], y[:120][TASKS]).score(X_test, y_test[TASKS])
    mean, std = model.predict(X_test, return_std=True)
    assert 0.85 < np.mean(np.abs(ranks.normal_scores(y_test[TASKS]) - mean) < 1.645 * std) < 0.95
    low, _, high = model.predict_interval(X[120:])
    assert 0.85 < np.mean((low < y[120:][TASKS]) & (y[120:][TASKS] < high)) < 0.95
    assert list(model.noise_) == sorted(model.noise_)


def test_chances_are_consistent_and_calibrated(model, simulated):
    _, _, X, y = simulated
    chance = model.chance_better(X[:500], X[500:])
    won = y[TASKS].to_numpy()[:500] > y[TASKS].to_numpy()[500:]
    assert_allclose(chance + model.chance_better(X[500:], X[:500]), 1)
    assert_allclose(model.chance_better(X[:1], X[:1], noise=False), 0.5)
    likely = (chance > 0.6) & (chance < 0.95)
    assert won[likely].mean() == pytest.approx(chance[likely].mean(), abs=3 * np.sqrt(0.16 / likely.sum()))


def test_the_covariances_diagonal_is_the_noise_free_variance(model, simulated):
    X = simulated.X_test[:5]
    _, std = model.predict(X, return_std=True, noise=False)
    assert_allclose(model.covariance(X, X, "sop").diagonal(), std[:, 1] ** 2, rtol=1e-3)


def test_effects_come_in_the_users_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"op": rng.choice(["conv", "none"], 150), "width": rng.choice([8, 16, 24], 150), "idle": rng.choice(2, 150)}
    )
    y = 70 + 2 * (X.op == "conv") + X.width / 8 + rng.normal(0, 0.5, 150)
    effects = BayesHD().fit(X, y).effects().set_index(["column", "choice"])
    expected = pd.Series({("op", "conv"): 1, ("op", "none"): -1, ("width", 24): 1, ("width", 16): 0, ("idle", 1): 0})
    assert effects.effect[expected.index].tolist() == pytest.approx(expected.tolist(), abs=0.2)
    assert effects.low["op", "conv"] > 0.7 and effects.low["idle", 1] < 0.05 < 0.3 > effects.high["idle", 1]


def test_a_task_with_few_results_borrows_from_a_correlated_one():
    gains = []
    for seed in range(8):  # fifteen rows are too few for one draw to tell
        X, y, X_test, y_test = datasets.simulate(500, 1_000, random_state=seed)
        sparse = y[:200][["msmt17", "dukemtmc"]].copy()
        sparse.iloc[15:, 1] = np.nan
        together, alone = BayesHD().fit(X[:200], sparse), BayesHD().fit(X[:15], sparse.dukemtmc[:15])
        gains.append(together.score(X_test, y_test[["dukemtmc"]]) - alone.score(X_test, y_test.dukemtmc))
    assert np.mean(gains) > 0.05


def test_ties_stay_ties_and_the_latent_scores_keep_the_order(simulated):
    model = BayesHD().fit(simulated.X[:60], simulated.y.msmt17[:60] // 100)
    assert_allclose(ranks.ranks(model.latent_), ranks.ranks(model.y_))


def test_interactions_are_learnt():
    X = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (150, 5))).add_prefix("op_")
    y = X.op_0 == X.op_3
    assert BayesHD().fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.6
    assert BayesHD(without=["interactions"]).fit(X[:80], y[:80]).score(X[80:], y[80:]) < 0.3


def test_an_unseen_name_is_less_certain_than_a_seen_one():
    X = pd.DataFrame({"op": ["a", "b"] * 10, "w": range(20)})
    _, std = BayesHD().fit(X, X.w + 9 * (X.op == "a")).predict(pd.DataFrame({"op": ["a", "new"], "w": 9}), True)
    assert std[1] > std[0]


def test_threads_and_the_order_of_tasks_change_nothing(model, simulated):
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1 if threads > 1 else 2)
        other = BayesHD().fit(simulated.X[:120], simulated.y[:120][TASKS[::-1]])
    finally:
        torch.set_num_threads(threads)
    assert_allclose(other.predict(simulated.X_test)[:, ::-1], model.predict(simulated.X_test), atol=1e-3)


def test_many_tasks_are_learnt_in_groups(simulated, monkeypatch):
    monkeypatch.setattr(estimator, "JOINT_EFFECTS", 100)
    model = BayesHD(without=bayes.PARTS[-1:]).fit(simulated.X[:80], simulated.y[:80][TASKS])
    assert len(model.task_groups_) == 2
    assert model.score(simulated.X_test, simulated.y_test[["msmt17"]]) > 0.8


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [np.nan, 2, 1]])
def test_the_smallest_tables_give_finite_answers(y):
    X = vit.sample(len(y))
    assert np.isfinite(BayesHD().fit(X, y).predict_interval(vit.sample(3, 1))).all()


def test_too_large_a_table_is_refused_before_any_work():
    X = vit.sample(15_000)
    with pytest.raises(InputError, match="at most 11,180 rows"):
        BayesHD().fit(X, np.random.default_rng(0).normal(size=(15_000, 8)))


def test_units_by_hand():
    latent, results = np.array([-1.0, 0, 1, 5]), np.array([10, 20, 40, np.nan])
    assert Units.of(latent, results, Target())(np.array([-2, 0.5, 2])).tolist() == [-5, 30, 55]
    bounded = Units.of(latent, results, Target(low=0, high=45))
    assert bounded(np.array([-99, 0.5, 99])).tolist() == [0, 30, 45]
    assert bounded.chance_above(np.array([0.5]), np.array([1.0]), 30) == pytest.approx(0.5)


def test_runs_that_diverged_do_not_steepen_the_curve_beyond_the_best():
    units = Units.of(np.arange(6.0), -np.array([900, 7, 6, 5, 4, 3.0]), Target(minimize=True))
    assert units(np.array([5.5])).tolist() == [-2.5]


def test_a_candidate_beyond_the_training_range_is_marked_and_less_certain():
    X = pd.DataFrame({"width": [16, 32, 48] * 8, "op": ["a", "b"] * 12})
    model = BayesHD().fit(X, X.width + np.random.default_rng(0).normal(size=24))
    candidates = pd.DataFrame({"width": [32, 96], "op": "a"})
    low, _, high = model.predict_interval(candidates)
    assert model.beyond_training(candidates).tolist() == [False, True]
    assert high[1] - low[1] > 1.5 * (high[0] - low[0])


def test_effects_hold_a_response_that_flattens():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"width": rng.choice([1, 2, 3], 200), **{f"w_{i}": rng.choice(3, 200) for i in range(6)}})
    truth = np.array([0, 1.0, 1.2])
    y = truth[X.width - 1] + 0.03 * X.filter(like="w_").sum(axis=1) + rng.normal(0, 0.03, 200)
    effects = BayesHD().fit(X, y).effects().query("column == 'width'")
    assert pd.Series(truth - truth.mean(), effects.index).between(effects.low, effects.high).all()
    assert (effects.high - effects.low).max() < 0.25


def test_a_warm_start_ends_where_a_fresh_fit_does(simulated):
    X, y = simulated.X, simulated.y.iloc[:, 0]
    warm = BayesHD(warm_start=True).fit(X[:140], y[:140]).fit(X[:150], y[:150])
    fresh = BayesHD().fit(X[:150], y[:150])
    assert len(warm.seen_) == 150
    assert np.corrcoef(warm.predict(X[150:]), fresh.predict(X[150:]))[0, 1] > 0.995


def test_the_manual_lists_every_family_of_hyperparameters_as_it_is():
    manual = (ROOT / "docs" / "methods.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \| \$.*\| ([\d.]+) \|(?: `(\w+)`)? \|$", manual, re.MULTILINE)
    assert {name: (float(std), part or None) for name, std, part in rows} == {
        name: (scale.std, scale.part) for name, scale in SCALES.items()
    }


def test_enough_rows_overrule_what_is_expected_of_ranges():
    """Ranges are expected to interact, and to be rough. Whichever they are, 150 rows find it out."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((650, 5)), columns=list("abcde"))
    plane, ridge = X @ [5, 4, 3, 2, 1], -((X.a - X.b) ** 2)
    for y, least in ((plane, 0.97), (ridge, 0.93)):
        assert BayesHD().fit(X[:150], y[:150]).score(X[150:], y[150:]) > least


def test_a_sharp_peak_inside_a_coarse_grid_is_learnt_from_few_rows():
    X = pd.DataFrame(itertools.product([1, 2, 4, 8], repeat=4), columns=["rate", "width", "kernel", "batch"])
    y = (X == [2, 4, 4, 2]) @ np.array([8, 4, 2, 1])
    for split in evaluation.draws(X, 30, n_draws=3):
        assert BayesHD().fit(X.iloc[split.train], y[split.train]).score(X, y) > 0.75
