import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from examples import LOGS
from perfhd import Space
from perfhd.search import additive
from perfhd.search.measured import MeasuredCost
from perfhd.space import Encoded


def test_the_gradient_is_that_of_the_surprise():
    rng, groups = np.random.default_rng(0), np.array([0, 0, 1, 2])
    problem, theta = (groups, rng.normal(size=(12, 4)), rng.normal(size=12)), rng.normal(size=11) / 3
    numeric = optimize.approx_fprime(theta, lambda theta: additive._surprise(theta, *problem)[0], 1e-6)
    assert additive._surprise(theta, *problem)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-3)


def test_a_sum_over_layers_is_learnt_from_a_dozen_rows_even_beyond_their_costs():
    prices = {"conv": 5, "pool": 1, "norm": 2}
    X = pd.DataFrame(np.random.default_rng(0).choice(list(prices), (200, 8))).add_prefix("op_")
    space, costs = Space.learn(X), X.map(prices.get).sum(axis=1).to_numpy(float)
    values = space.values(X)
    estimate = MeasuredCost(space, values[:12], costs[:12])(Encoded(values))
    assert costs.max() > costs[:12].max() and estimate.median == pytest.approx(costs, abs=0.3)
    assert estimate.is_known[:12].all() and (estimate.quantile(0.95)[:12] == costs[:12]).all()


def test_the_upper_end_holds_for_real_counts_of_parameters():
    space, table = Space.read(LOGS / "digits_space.toml"), pd.read_csv(LOGS / "digits_curves.csv")
    values, costs = space.values(table), table.params.to_numpy(float)
    estimate = MeasuredCost(space, values[:30], costs[:30])(Encoded(values[30:]))
    assert np.mean(costs[30:] <= estimate.quantile(0.95)) > 0.85
    assert np.median(np.abs(estimate.median / costs[30:] - 1)) < 0.1
