import numpy as np
import pandas as pd
import pytest

from examples import LOGS
from perfhd import InputError
from perfhd.io import read_training


def test_pruned_values_are_not_final_and_a_diverged_run_is_the_worst():
    table, pruned = pd.read_csv(LOGS / "pruned.csv"), read_training(LOGS / "pruned.csv", maximize="value")
    assert pruned.y.value.isna().tolist() == (table.state == "PRUNED").tolist()
    assert f"{(table.state == 'PRUNED').sum()} pruned" in pruned.summary
    diverged = read_training(LOGS / "inf_loss.csv", minimize="val_loss")
    assert np.isinf(pd.read_csv(LOGS / "inf_loss.csv").val_loss[diverged.y.val_loss.argmin()])
    assert "diverged" in diverged.summary and "Passed over: 1" in read_training(LOGS / "empty_failed_run.csv").summary


@pytest.mark.parametrize("earlier", ["done", np.nan, ["done", "pending", "failed"]], ids=str)
def test_the_state_of_the_run_decides_and_not_an_earlier_column_about_something_else(earlier):
    table = pd.read_csv(LOGS / "two_states.csv").assign(upload_status=np.resize(earlier, 9))
    training = read_training(table)
    assert training.y.accuracy.isna().tolist() == [False] * 8 + [True]
    assert list(training.X) == ["width", "k"]


def test_two_states_of_the_run_that_disagree_are_asked_about():
    table = pd.read_csv(LOGS / "two_states.csv").rename(columns={"upload_status": "status"})
    with pytest.raises(InputError, match="'status', 'state' disagree on whether row 8 finished"):
        read_training(table)
    assert read_training(table, ignore="status").y.accuracy.count() == 8
