import numpy as np
import pytest

from examples import LOGS, N_TRIALS
from perfhd import InputError, describe
from perfhd.cli import main
from perfhd.io import read_training

SECONDS = np.linspace(3, 90, N_TRIALS)


@pytest.mark.parametrize(
    ("name", "options", "question"),
    [
        ("unknown_direction", {"target": "value"}, "lower or higher better for 'value'"),
        ("dataset_as_choice", {}, "does it name different tasks"),
        ("gate_stage", {}, "Does 'num_blocks' count"),
        ("beta2_taken_for_a_layer", {}, "Does 'num_layers' count"),
        ("prefixed_depth", {}, "Does 'config/num_layers' count"),
    ],
)
def test_what_a_table_does_not_settle_is_asked_and_marked_in_its_description(name, options, question):
    with pytest.raises(InputError, match=question):
        read_training(LOGS / f"{name}.csv", **options)
    assert "# DOUBT" in describe(LOGS / f"{name}.csv", **options)


def test_all_doubts_come_in_one_message_in_the_callers_own_words(trials, tmp_path, capsys):
    trials.assign(flowers=SECONDS).to_csv(path := tmp_path / "runs.csv", index=False)
    with pytest.raises(InputError, match="minimize='result'.*ignore='flowers'"):
        read_training(path, "result")
    assert main(["evaluate", str(path), "--target", "result"]) == 2
    message = capsys.readouterr().err
    assert all(words in message for words in ("--minimize result", "--ignore flowers", "perfhd describe"))


def test_fractions_among_percentages_and_text_that_never_repeats_are_refused(trials):
    with pytest.raises(InputError, match="mix fractions with percentages"):
        read_training(trials.drop(columns="result").assign(acc=np.resize([0.71, 71.0, 72.5, 0.7], N_TRIALS)))
    with pytest.raises(InputError, match="no two rows share"):
        read_training(trials.assign(net=[f"n{i}" for i in range(N_TRIALS)]), minimize="result", feature="net")
