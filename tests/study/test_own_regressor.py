"""A study of a user's own scikit-learn regressor."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from examples import CHOICES, KERNELS, archs, kernels
from perfhd import InputError, Study
from perfhd.baselines import Recipe

COLUMNS = make_column_transformer((FunctionTransformer(np.log2), ["Width"]), (OneHotEncoder(), CHOICES[1:]))
PIPELINE = make_pipeline(COLUMNS, LinearRegression())


def error(table):
    return 30 - np.log2(table.Width) - (table[CHOICES[1:]] == "Conv") @ np.array([3, 2, 1])


@pytest.fixture
def own(runs):
    return Study(runs.assign(error=error), minimize="error", ranker=PIPELINE)


def test_a_pipeline_ranks_and_searches_in_the_targets_units_and_is_left_as_it_was(own, grid):
    before = pickle.dumps(PIPELINE)
    assert_allclose(own.rank(grid).error_score, -error(grid))
    assert archs(own.search(top=1)) == [(256, "Conv", "Conv", "Conv")]
    assert pickle.dumps(PIPELINE) == before


def test_regressors_are_evaluated_under_their_own_names(own):
    assert own.evaluate(n_repeats=1).method.tolist() == ["Pipeline"]
    report = own.evaluate({"mine": PIPELINE, "prepared": Recipe(LinearRegression())}, n_repeats=1)
    assert report.method.tolist() == ["mine", "prepared"]
    assert report.tau.min() > 0.8


def test_a_bare_forest_learns_from_numbers_and_from_what_it_is_told(sampled):
    study = Study(sampled[[*KERNELS, "acc"]], ranker=RandomForestRegressor(10, bootstrap=False, random_state=0))
    study.tell(sampled[KERNELS][:1].assign(**dict.fromkeys(KERNELS, 1), acc=1000.0))
    assert kernels(study.search(top=1)) == [[1] * 5]


def test_what_needs_error_bars_or_saving_is_refused_by_the_regressors_name(own, tmp_path):
    for ask in (own.suggest, own.plot_effects, lambda: own.save(tmp_path / "model.safetensors")):
        with pytest.raises(InputError, match=r"[Aa] Pipeline"):
            ask()
    own.explain(tmp_path / "report.html")
    assert "Effects need BayesHD, not a Pipeline" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_pipeline_that_names_a_column_which_is_no_choice_hears_which_it_got(runs):
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["latency"])), LinearRegression())
    with pytest.raises(InputError, match="It got the columns 'Width', 'Op 1', 'Op 2', 'Op 3'"):
        Study(runs, minimize="error", ranker=pipeline).search()


def test_a_classifier_is_refused_at_once(runs):
    with pytest.raises(InputError, match="classifier"):
        Study(runs, minimize="error", ranker=LogisticRegression())


def test_a_minimised_target_reaches_a_regressor_that_needs_it_positive(runs):
    pipeline = make_pipeline(COLUMNS, GammaRegressor(alpha=0))
    study = Study(runs.assign(error=error), minimize="error", ranker=pipeline)
    assert archs(study.search(top=1)) == [(256, "Conv", "Conv", "Conv")]
