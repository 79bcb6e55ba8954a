import numpy as np
import pandas as pd
import pytest

from examples import CHOICES, archs
from perfhd import BayesHD, PerfHD, Study
from perfhd.errors import InputError


def test_a_saved_model_answers_as_its_table_does(study, grid, tmp_path):
    study.save(tmp_path / "model.safetensors")
    loaded = Study(tmp_path / "model.safetensors")
    pd.testing.assert_frame_equal(loaded.rank(grid), study.rank(grid))
    pd.testing.assert_frame_equal(loaded.search(), study.search())
    pd.testing.assert_frame_equal(loaded.suggest(), study.suggest())
    with pytest.raises(InputError, match="lower is better"):
        Study(tmp_path / "model.safetensors", maximize="error")
    with pytest.raises(InputError, match="is a model"):
        loaded.evaluate()


@pytest.mark.parametrize("ranker", [BayesHD(), PerfHD(dim=1_000)], ids=repr)
def test_a_model_saved_from_python_works_too(ranker, runs, grid, tmp_path):
    ranker.fit(runs[CHOICES], -runs.error.to_numpy()).save(tmp_path / "model")
    study = Study(tmp_path / "model")
    np.testing.assert_array_equal(study.rank(grid.rename(columns=str.upper))["0_score"], ranker.predict(grid))
    assert archs(study.search(top=1)) == archs(grid.iloc[[ranker.predict(grid).argmax()]])


def test_a_saved_model_knows_each_rows_task(tmp_path):
    table = pd.DataFrame({"width": [1, 2, 3, 4, 5, 6, 7, 8, 9] * 2, "dataset": ["a"] * 9 + ["b"] * 9, "acc": range(18)})
    study = Study(table[:12], "acc_b", task="dataset", feature="width")
    study.save(tmp_path / "model")
    assert sorted(Study(tmp_path / "model").suggest(count=6).width) == [4, 5, 6, 7, 8, 9]


def test_a_saved_model_keeps_the_measured_costs_but_nothing_that_was_ignored(sampled, tmp_path):
    study = Study(sampled, ignore="synflow")
    study.save(tmp_path / "model")
    loaded = Study(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.search(budget={"latency": 13}), study.search(budget={"latency": 13}))
    assert b"synflow" not in (tmp_path / "model").read_bytes()


def test_a_model_that_is_fitted_again_forgets_the_table_that_it_stood_for(study, runs, tmp_path):
    study.save(tmp_path / "model")
    BayesHD.load(tmp_path / "model").fit(runs[CHOICES][:9], runs.latency[:9]).save(tmp_path / "again")
    assert Study(tmp_path / "again").targets == ["latency"]


def test_a_run_that_has_only_its_cost_is_still_in_training(tmp_path):
    table = pd.DataFrame({"k": range(1, 11), "latency": np.arange(10) + 0.5, "acc": [*range(70, 78), None, None]})
    Study(table, "acc", minimize="latency", feature="k").save(tmp_path / "model")
    with pytest.raises(InputError, match="already in"):
        Study(tmp_path / "model", "acc").suggest()
