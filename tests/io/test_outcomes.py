import numpy as np
import pandas as pd

from examples import LOGS
from perfhd.io import read_training


def test_pruned_values_are_not_final_and_a_diverged_run_is_the_worst():
    table, pruned = pd.read_csv(LOGS / "pruned.csv"), read_training(LOGS / "pruned.csv", maximize="value")
    assert pruned.y.value.isna().tolist() == (table.state == "PRUNED").tolist()
    assert f"{(table.state == 'PRUNED').sum()} pruned" in pruned.summary
    diverged = read_training(LOGS / "inf_loss.csv", minimize="val_loss")
    assert np.isinf(pd.read_csv(LOGS / "inf_loss.csv").val_loss[diverged.y.val_loss.argmin()])
    assert "diverged" in diverged.summary and "Passed over: 1" in read_training(LOGS / "empty_failed_run.csv").summary
