import pandas as pd

from perfhd.io import read_training


def test_layers_that_never_vary_are_said_to_be_fixed():
    table = pd.DataFrame({"op_1": list("abc") * 8, "op_2": list("aabbcc") * 4, "op_3": "a", "acc": range(24)})
    assert "Fixed in every search, as in every row: op_3 = a." in read_training(table).summary


def test_what_is_used_is_not_said_to_be_left_out(trials):
    older = trials.result.where(trials.index >= 10)
    table = trials.assign(acc=trials.result[:20], acc_old=older, state="complete", dataset="a", run_id=trials.index)
    summary = read_training(table.drop(columns="result"), "acc", task="dataset").summary
    assert [line.strip() for line in summary.splitlines() if "Left out" in line] == [
        "Left out (an id or note): 'run_id'."
    ]
    assert "learnt alongside: 'acc_old_a'" in summary
