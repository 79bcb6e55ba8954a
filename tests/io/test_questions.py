import numpy as np
import pandas as pd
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


def test_many_doubtful_columns_are_all_named_and_one_option_answers_for_them(tmp_path, capsys):
    command = ["suggest", str(LOGS / "many_settings.csv"), "--maximize", "fitness", "-o", str(tmp_path / "next.csv")]
    settings = list(pd.read_csv(LOGS / "many_settings.csv"))[:12]
    assert main(command) == 2
    message = capsys.readouterr().err
    assert all(words in message for words in [*settings, "--feature unclear", "--ignore unclear"])
    assert main([*command, "--feature", "unclear", "--ignore", "aug_pad"]) == 0
    assert [name for name in settings if name not in pd.read_csv(tmp_path / "next.csv")] == ["aug_pad"]


def test_that_option_makes_no_feature_of_an_id_or_a_result(trials):
    table = trials.assign(flowers=SECONDS, run_id=range(N_TRIALS), latency=SECONDS)
    assert list(read_training(table, minimize="result", feature="unclear").X) == ["lr", "mem", "kind", "flowers"]
    assert list(read_training(table, minimize="result", ignore="unclear").X) == ["lr", "mem", "kind"]


@pytest.mark.parametrize("beside", [{}, {"act": "relu", "lr": [0.1, 0.01] * 30}], ids=["alone", "beside others"])
def test_widths_joined_by_colons_get_advice_that_works(beside):
    table = pd.read_csv(LOGS / "colon_widths.csv").assign(**beside)
    with pytest.raises(InputError, match=r"'arch' hold several choices.*write it as a list") as asked:
        read_training(table)
    assert "feature=" not in str(asked.value)
    assert "arch[4]" in read_training(table.assign(arch="[" + table.arch.str.replace(":", ", ") + "]")).space.names


def test_a_note_that_only_the_last_rows_have_is_asked_about(trials):
    with pytest.raises(InputError, match="'gpu' a choice, or a note"):
        read_training(trials.assign(gpu=[np.nan] * 36 + ["a100"] * 4), minimize="result")


def test_a_label_is_asked_about_among_only_six_architectures_with_their_seeds():
    rows = [(a, b, f"{a}_{b}", seed) for a in ("gru", "tcn", "cnn") for b in ("max", "avg") for seed in range(3)]
    table = pd.DataFrame(rows, columns=["encoder", "pooling", "variant", "init_seed"])
    with pytest.raises(InputError, match="'variant' a choice, or a label"):
        read_training(table.assign(acc=70 + table.index % 7))
