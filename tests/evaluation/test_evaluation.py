import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from perfhd import InputError, PerfHD, datasets, evaluation, vit
from perfhd.baselines import Ridge
from perfhd.errors import DataWarning


def test_every_row_is_scored_once_per_repeat_and_more_repeats_extend_fewer():
    X = vit.sample(53)
    splits = evaluation.folds(X, n_repeats=2)
    assert sorted(np.concatenate([split.test for split in splits[:5]])) == list(range(53))
    assert all(sorted([*split.train, *split.test]) == list(range(53)) for split in splits)
    assert evaluation.folds(X, n_repeats=1)[3].test.tolist() == splits[3].test.tolist() != splits[8].test.tolist()


def test_equivalent_architectures_stay_together_whatever_the_order_of_rows():
    X = vit.sample(30)
    twice = pd.concat([X, X.fillna(11)], ignore_index=True)
    for split in [*evaluation.folds(twice), *evaluation.draws(twice, 10)]:
        assert not set(split.train % 30) & set(split.test % 30)
    assert X.iloc[evaluation.folds(X)[0].test].equals(X[::-1].iloc[evaluation.folds(X[::-1])[0].test])


def test_a_draw_has_as_many_rows_as_were_asked_for_whatever_the_twins():
    thrice = pd.concat([vit.sample(30)] * 3)
    splits = evaluation.draws(thrice, 10, n_test=15)
    for split in splits:
        assert (len(split.train), len(split.test)) == (10, 15)
        assert len({*split.train % 30, *split.test % 30}) == 25
    assert {row // 30 for split in splits for row in split.train} == {0, 1, 2}


def test_a_ranker_never_sees_the_rows_it_is_scored_on():
    X = vit.sample(100)
    noise = np.random.default_rng(0).normal(size=100)
    assert PerfHD(dim=1_000).fit(X, noise).score(X, noise) > 0.4
    assert abs(evaluation.cross_validate({"record": PerfHD(dim=1_000)}, X, noise).tau.mean()) < 0.2


def test_intervals_widen_for_overlapping_folds_by_hand():
    taus = np.array([0.5, 0.6, 0.7, 0.6])
    splits = {"n_train": 40, "repeat": 0, "fold": range(4), "overlap": 1 / 3, "task": "t"}
    results = pd.concat([pd.DataFrame(splits | {"method": m, "tau": tau}) for m, tau in [("a", taus), ("b", 2 * taus)]])
    margin = stats.t.ppf(0.975, 3) * np.sqrt(taus.var(ddof=1) * (1 / 4 + 1 / 3))
    expected = pytest.approx([0.6, 0.6 - margin, 0.6 + margin])
    assert evaluation.summarise(results).loc["a"].tolist() == expected
    assert evaluation.paired(results, "a").loc["b"].tolist() == expected


def test_a_task_that_is_constant_in_a_fold_is_named_and_spoils_no_mean(simulated):
    X, y = simulated.X[:40], simulated.y[:40][["sop"]].assign(rare=[1] + [0] * 39, flat=3)
    with pytest.warns(DataWarning) as caught:
        results = evaluation.cross_validate({"ridge": Ridge()}, X, y, evaluation.folds(X, n_repeats=1))
    assert [task in str(warning.message) for task, warning in zip(["rare", "flat"], caught, strict=True)] == [True] * 2
    assert evaluation.summarise(results).notna().all(axis=None)
    with pytest.raises(InputError, match="'flat'"):
        evaluation.cross_validate({"ridge": Ridge()}, X, y[["flat"]])


def test_sweeps_and_curves_are_tidy_and_the_same_in_parallel(simulated):
    X, y = simulated.X[:60], simulated.y[:60][["veri", "sop"]]
    results = evaluation.sweep(PerfHD(), X, y, evaluation.folds(X, 2, 1), dim=[10, 2_000], random_state=[0, 1])
    assert results.groupby(["dim", "random_state"]).size().tolist() == [4] * 4
    assert evaluation.paired(results, 10, compare="dim").loc[2_000, "mean"] > 0
    alone, parallel = (evaluation.learning_curve({"r": Ridge()}, X, y, [10, 40], 3, n_jobs=n) for n in (1, 2))
    assert alone.tau.tolist() == pytest.approx(parallel.tau.tolist())
    assert alone.groupby("size").tau.mean().is_monotonic_increasing


def test_a_fitted_model_is_let_go_before_the_next_is_fitted(monkeypatch):
    fitted, n_alive, fit = [], [], Ridge.fit

    def counting_fit(self, X, y):
        n_alive.append(sum(model() is not None for model in fitted))
        fitted.append(weakref.ref(self))
        return fit(self, X, y)

    monkeypatch.setattr(Ridge, "fit", counting_fit)
    X, y, *_ = datasets.simulate(n_train=30, n_test=1)
    evaluation.cross_validate({"ridge": Ridge()}, X, y, n_jobs=1)
    assert n_alive == [0] * 20


def test_rho_stands_beside_tau_and_can_be_summarised_and_paired():
    y = pd.DataFrame({"acc": [0, 9, 1, 2, 3, 4]})
    split = evaluation.Split(0, 0, np.arange(2), np.arange(2, 6), 0.0)
    scores = {"swapped": [1, 3, 2, 4], "perfect": [1, 2, 3, 4]}
    results = pd.concat(evaluation.measure(y, split, np.c_[it]).assign(method=name) for name, it in scores.items())
    assert list(results)[:3] == ["task", "tau", "rho"]
    assert evaluation.summarise(results, "rho")["mean"].tolist() == pytest.approx([0.8, 1])
    assert evaluation.paired(results, "swapped", "rho").loc["perfect", "mean"] == pytest.approx(0.2)


def test_a_learning_curve_draws_only_rows_that_have_a_result(simulated):
    X, y = simulated.X[:40], simulated.y.sop[:40].to_numpy()
    with_blanks = pd.concat([X, X]), np.append(np.full(40, np.nan), y)
    clean, gappy = (evaluation.learning_curve({"r": Ridge()}, *data, [10], 3) for data in ((X, y), with_blanks))
    pd.testing.assert_frame_equal(clean, gappy)


def test_an_interval_stays_within_what_its_measure_can_be():
    results = pd.DataFrame({"method": "a", "n_train": 9, "repeat": [0, 1], "fold": 0, "overlap": 0, "rho": [0.9, 1]})
    assert evaluation.summarise(results, "rho").loc["a", "high"] == 1
    with pytest.raises(InputError, match="'rho'.*not 'spearman'"):
        evaluation.summarise(results, "spearman")
