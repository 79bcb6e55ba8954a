import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from examples import LOGS
from perfhd import BayesHD, Study
from perfhd.search import Acquisition
from perfhd.search.acquisition import log_expected_improvement
from perfhd.space import Encoded


def test_expected_improvement_is_the_expected_gain():
    gain = stats.norm(0.3, 0.7).expect(lambda f: f - 1, lb=1)
    assert log_expected_improvement(np.array(0.3), np.array(0.7), 1) == pytest.approx(np.log(gain))
    assert (np.diff(log_expected_improvement(np.linspace(-500, 5, 999), np.ones(999), 0)) > 0).all()


@pytest.mark.parametrize("z", [30, 2, 0, -0.99, -1.01, -5, -19, -21, -300, -9_999, -10_001, -1e7])
def test_the_log_of_the_improvement_is_right_however_far_below_the_best(z):
    with mpmath.workdps(60):
        exact = float(mpmath.log(0.5 * (z * mpmath.ncdf(z) + mpmath.npdf(z))))
    assert log_expected_improvement(np.array(0.5 * z), np.array(0.5), 0) == pytest.approx(exact, rel=1e-12)


@pytest.fixture(scope="module")
def model(toy):
    rows = np.random.default_rng(0).choice(len(toy[0]), 15, replace=False)
    return BayesHD().fit(toy[0].iloc[rows], toy[1].iloc[rows].rename("acc"))


def acquisition_of(model, goal):
    return Acquisition(model, model.tasks_, goal, Encoded(model.seen_), np.empty((len(model.seen_), 0)))


def test_each_pick_for_the_ranking_adds_the_most_information(model, toy):
    X = toy[0][::10]
    joint = np.eye(len(X)) + model.covariance(X, X, "acc") / np.ravel(model.noise_)[0]
    picks = acquisition_of(model, "ranking").batch(Encoded(model.space_.values(X)), 4, np.zeros(len(X))).tolist()
    for n, pick in enumerate(picks):
        others = sorted(set(range(len(X))) - set(picks[:n]))
        gains = {row: np.linalg.slogdet(joint[np.ix_(*[[*picks[:n], row]] * 2)])[1] for row in others}
        assert gains[pick] == pytest.approx(max(gains.values()), rel=1e-3)


def test_a_search_for_the_best_does_not_spend_its_batch_on_copies(model, toy):
    X = pd.concat([toy[0]] * 2, ignore_index=True)
    assert (
        not X.iloc[acquisition_of(model, "best").batch(Encoded(model.space_.values(X)), 5, np.zeros(len(X)))]
        .duplicated()
        .any()
    )


def test_when_only_poor_architectures_are_left_the_most_promising_of_them_comes_first():
    study = Study(LOGS / "only_poor_left.csv", minimize="loss")
    left = study.suggest(count=28)
    means, stds = study.model.predict(left, return_std=True, noise=False)
    acquisition = acquisition_of(study.model, "best")
    stds, best = stds * acquisition.narrowing, acquisition.reached.max()
    with mpmath.workdps(60):
        gains = [
            std * (z * mpmath.ncdf(z) + mpmath.npdf(z))
            for std, z in zip(stds[:, 0], (means[:, 0] - best) / stds[:, 0], strict=True)
        ]
        logs = [float(mpmath.log(gain)) for gain in gains]
    assert np.argmax(logs) == 0 and max(logs) < -200
    assert acquisition(Encoded(study.model.space_.values(left))) == pytest.approx(logs, rel=1e-3)
