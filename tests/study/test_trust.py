import numpy as np
import pytest

from perfhd import Study
from perfhd.baselines import Ridge
from perfhd.errors import DataWarning


def test_evaluate_tells_a_learnable_target_from_noise(grid):
    table = grid.assign(acc=np.random.default_rng(1).random(len(grid)))
    with pytest.warns(DataWarning, match="'acc' is mostly noise"):
        report = Study(table, "acc", minimize="error").evaluate({"ridge": Ridge()}).set_index("task")
    assert report.mostly_noise.to_dict() == {"acc": True, "error": False}
    assert report.low["acc"] < 0 < report.high["acc"]
    assert report.low["error"] > 0.7
    assert report.precision["error"] > 3 * report.chance["error"]
