import moocore
import numpy as np
import pytest

from perfhd.search.hypervolume import Axis, log_expected_gain
from perfhd.search.pareto import area, clear_trade_offs


def volume(points):
    return moocore.hypervolume(points, ref=np.zeros(points.shape[1]), maximise=True)


@pytest.mark.parametrize("n_objectives", [2, 3])
def test_the_expected_gain_is_the_mean_of_sampled_gains_and_exact_for_a_certain_result(n_objectives):
    rng = np.random.default_rng(0)
    reached, mean = rng.uniform(-0.2, 1, (9, n_objectives)), rng.uniform(0.4, 1.1, (4, n_objectives))
    axes, std = [Axis(0, 5)] * n_objectives, rng.uniform(0.1, 0.4, mean.shape)

    def gain(point):
        return volume(np.vstack([reached, point])) - volume(reached)

    assert np.exp(log_expected_gain(mean, 0 * std, reached, axes)) == pytest.approx(list(map(gain, mean)), abs=1e-9)
    sampled = np.array([list(map(gain, rng.normal(mean, std))) for _ in range(1_000)])
    error = np.exp(log_expected_gain(mean, std, reached, axes)) - sampled.mean(axis=0)
    assert (np.abs(error) < 4 * sampled.std(axis=0) / np.sqrt(len(sampled))).all()


def test_the_area_is_the_hypervolume_of_two_objectives():
    points = np.random.default_rng(0).normal(size=(50, 2)).round(1)
    assert area(points, np.zeros(2)) == pytest.approx(volume(points))


def test_a_saving_within_the_margin_is_no_trade_off():
    front = np.array([[9, -10], [8, -9.6], [7, -9.2], [6, -8.9], [5, -8.0]])
    assert clear_trade_offs(front, np.tile([0, 1.0], (5, 1))).tolist() == [0, 3]
    assert clear_trade_offs(front, np.zeros((5, 2))).tolist() == [0, 1, 2, 3, 4]
