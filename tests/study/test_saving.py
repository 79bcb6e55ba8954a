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
