"""Files as tools and people really leave them are read rightly, or asked about. All their values are invented."""

import datetime
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from perfhd import InputError, Space, Study, describe
from perfhd.cli import main
from perfhd.errors import DataWarning
from perfhd.io import read_training, write_table

CASES = Path(__file__).parent / "fixtures" / "logs"
N = 40


@pytest.fixture
def runs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"lr": 10 ** rng.uniform(-5, -1, N), "mem": rng.choice([16, 32], N), "kind": rng.choice(["a", "b"], N)}
    )
    return table.assign(result=(np.log10(table.lr) + 3) ** 2 + 16 / table.mem + rng.normal(0, 0.05, N) + 1)


def export(runs, prefix, result, **others):
    return runs.drop(columns="result").add_prefix(prefix).assign(**{result: runs.result}, **others)


SECONDS = np.linspace(3, 90, N)
EXPORTS = {
    "optuna": ("params_", "value", {"number": range(N), "duration": SECONDS, "state": "COMPLETE"}),
    "ray": ("config/", "ce", {"done": True, "training_iteration": np.arange(N) % 2 + 8, "time_total_s": SECONDS}),
    "mlflow": ("params.", "metrics.ce", {"status": "FINISHED", "metrics.top1": SECONDS, "tags.mlflow.user": "me"}),
    "wandb": ("config.", "summary.ce", {"name": [f"run-{i}" for i in range(N)], "summary._runtime": SECONDS}),
    "sklearn": ("param_", "mean_test_score", {"mean_fit_time": SECONDS, "rank_test_score": range(N)}),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tools_export_goes_through_every_command_given_its_target(tool, runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prefix, result, others = EXPORTS[tool]
    export(runs, prefix, result, **others).to_csv("log.csv")
    for command in ("evaluate --method ridge", "rank log.csv -o a.csv", "suggest -o b.csv", "search -o best.csv"):
        name, *options = command.split()
        assert main([name, "log.csv", *options, "--minimize", result]) == 0
    best = pd.read_csv("best.csv").iloc[0]
    assert list(best.index[:4]) == [f"{prefix}lr", f"{prefix}mem", f"{prefix}kind", f"{result}_score"]
    assert 3e-4 < best[f"{prefix}lr"] < 3e-3 and best[f"{prefix}mem"] == 32


def test_once_for_all_is_five_stages_of_four_layers():
    rng = np.random.default_rng(0)
    nets = [
        {
            "wid": None,
            "ks": rng.choice([3, 5, 7], 20).tolist(),
            "e": rng.choice([3, 4, 6], 20).tolist(),
            "d": rng.choice([2, 3, 4], 5).tolist(),
            "r": [224],
        }
        for _ in range(N)
    ]
    study = Study(pd.DataFrame({"net": map(str, nets), "acc": [70 + sum(net["d"]) / 4 for net in nets]}))
    layer = study.space.columns[study.space.index["net.ks[6]"]]
    assert (layer.depth, layer.layer) == ("net.d[1]", 3)
    best = study.search(top=1).net[0]
    assert (best["wid"], best["d"], best["r"], len(best["ks"]), len(best["e"])) == (None, [4] * 5, [224], 20, 20)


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
        read_training(CASES / f"{name}.csv", **options)
    assert "# DOUBT" in describe(CASES / f"{name}.csv", **options)


def test_all_doubts_come_in_one_message_in_the_callers_own_words(runs, tmp_path, capsys):
    runs.assign(flowers=SECONDS).to_csv(path := tmp_path / "runs.csv", index=False)
    with pytest.raises(InputError, match="minimize='result'.*ignore='flowers'"):
        read_training(path, "result")
    assert main(["evaluate", str(path), "--target", "result"]) == 2
    message = capsys.readouterr().err
    assert all(words in message for words in ("--minimize result", "--ignore flowers", "perfhd describe"))


@pytest.mark.parametrize("setting", ["grad_acc_steps", "iou_threshold"])
def test_a_setting_is_never_taken_for_the_target(setting, runs):
    training = read_training(runs.rename(columns={"result": "accuracy"}).assign(**{setting: np.arange(N) % 3 + 1}))
    assert list(training.y) == ["accuracy"] and setting in training.X


def test_bookkeeping_cannot_make_noise_look_learnable():
    with pytest.warns(DataWarning, match="mostly noise"):
        Study(CASES / "bookkeeping.csv", "val_accuracy", ranker="ridge").evaluate()


def test_a_data_set_column_can_name_the_task():
    study = Study(CASES / "dataset_as_choice.csv", task="dataset")
    assert "accuracy_toy_easy" in study.targets and "dataset" not in study.space.names


def test_pruned_values_are_not_final_and_a_diverged_run_is_the_worst():
    table, pruned = pd.read_csv(CASES / "pruned.csv"), read_training(CASES / "pruned.csv", maximize="value")
    assert pruned.y.value.isna().tolist() == (table.state == "PRUNED").tolist()
    assert f"{(table.state == 'PRUNED').sum()} pruned" in pruned.summary
    diverged = read_training(CASES / "inf_loss.csv", minimize="val_loss")
    assert np.isinf(pd.read_csv(CASES / "inf_loss.csv").val_loss[diverged.y.val_loss.argmin()])
    assert "diverged" in diverged.summary and "Passed over: 1" in read_training(CASES / "empty_failed_run.csv").summary


def test_fractions_among_percentages_and_text_that_never_repeats_are_refused(runs):
    with pytest.raises(InputError, match="mix fractions with percentages"):
        read_training(runs.drop(columns="result").assign(acc=np.resize([0.71, 71.0, 72.5, 0.7], N)))
    with pytest.raises(InputError, match="no two rows share"):
        read_training(runs.assign(net=[f"n{i}" for i in range(N)]), minimize="result", feature="net")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize(
    "name", ["list_cells.csv", "dict_cell.csv", "runs.jsonl", "types.csv", "float_noise.csv", "xlsx_digits.csv"]
)
def test_a_batch_that_is_written_and_read_back_is_the_same_architectures_and_never_comes_again(name, suffix, tmp_path):
    study = Study(CASES / name)
    first = study.suggest(count=3)
    write_table(path := tmp_path / f"batch{suffix}", first.assign(accuracy=np.nan))
    study.tell(path)
    keys = study.space.keys(study.training.runs.values)
    assert keys[-3:].tolist() == study.space.keys(study.space.values(first)).tolist()
    assert not np.isin(keys[-3:], keys[:-3]).any()
    assert not np.isin(study.space.keys(study.space.values(study.suggest(count=3))), keys).any()


def test_answers_come_back_in_the_users_form_and_types():
    assert Study(CASES / "dict_cell.csv").search(top=1).net[0] == {"k": [7, 7, 7, 7], "e": [6, 6, 6, 6]}
    assert Study(CASES / "list_cells.csv").search(top=1).kernels[0] == [7, 7, 7, 7]
    best = Study(CASES / "types.csv").search(top=1).to_dict("records")[0]
    assert [type(best[name]) for name in ("width", "residual", "groups")] == [int, bool, type(None)]


def test_picks_are_complete_and_keep_what_every_row_keeps():
    assert Study(CASES / "unlogged_choice.csv").suggest().lr.notna().all()
    assert Study(CASES / "divisible.csv").search().eval("embed_dim % heads == 0").all()
    assert (Study(CASES / "onehot.csv").search(top=9).filter(like="resnet").sum(axis=1) == 1).all()
    table = pd.read_csv(CASES / "divisible.csv").eval("ffn_dim = 4 * embed_dim")
    assert Study(table).search().eval("ffn_dim == 4 * embed_dim").all()


@pytest.mark.parametrize(
    "name", ["list_cells.csv", "dict_cell.csv", "runs.jsonl", "types.csv", "divisible.csv", "onehot.csv"]
)
def test_the_description_declares_the_space_that_was_inferred(name, tmp_path):
    (tmp_path / "space.toml").write_text(describe(CASES / name), encoding="utf-8")
    inferred, declared = Study(CASES / name), Study(CASES / name, space=tmp_path / "space.toml")
    pd.testing.assert_frame_equal(
        declared.search(top=3)[inferred.space.headers], inferred.search(top=3)[inferred.space.headers]
    )
    assert Space.read(tmp_path / "space.toml").rules == inferred.space.rules


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [("width", "op", "acc"), (8, "a", 1), (None, "b", 2), (16, "a", 3), (16, "b", 4)]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    return book


def test_a_workbook_is_read_as_excel_shows_it(book, tmp_path):
    book.create_sheet("old", 0).sheet_state = "hidden"
    book.active = 1
    book.save(tmp_path / "runs.xlsx")
    assert read_training(tmp_path / "runs.xlsx").X.width.tolist() == [8, 8, 16, 16]


@pytest.mark.parametrize(
    ("cell", "message"), [("=1+1", "formula with no stored value"), (datetime.date(2024, 3, 5), "has the date")]
)
def test_a_workbook_that_cannot_be_read_rightly_names_the_cause(cell, message, book, tmp_path):
    book.active["B4"] = cell
    book.save(tmp_path / "runs.xlsx")
    with pytest.raises(InputError, match=message):
        read_training(tmp_path / "runs.xlsx")


def test_a_corrupt_stream_is_a_damaged_workbook(book, tmp_path):
    book.save(path := tmp_path / "runs.xlsx")
    start = zipfile.ZipFile(path).getinfo("xl/worksheets/sheet1.xml").header_offset + 70
    path.write_bytes(path.read_bytes()[:start] + b"\xff" * 40 + path.read_bytes()[start + 40 :])
    with pytest.raises(InputError, match="damaged"):
        read_training(path)


def test_none_is_a_choice_in_scikit_learns_results_and_may_win(tmp_path):
    grid = {"max_depth": [None, 1, 2], "min_samples_leaf": [1, 3, 9], "class_weight": ["balanced", {0: 2}]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=2).fit(*load_digits(return_X_y=True))
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "results.csv")
    assert Study(tmp_path / "results.csv").search(top=1).param_max_depth[0] is None


@pytest.mark.parametrize("multi_index", [False, True])
def test_optunas_own_table_keeps_none_and_whole_numbers_with_a_trial_still_running(multi_index):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(
        lambda trial: 9 * (trial.suggest_categorical("norm", [None, "a", "b"]) is None) + trial.suggest_int("n", 1, 4),
        30,
    )
    study.ask()
    best = Study(study.trials_dataframe(multi_index=multi_index), maximize="value").search(top=1).to_dict("records")[0]
    assert repr((best["params_norm"], best["params_n"])) == "(None, 4)"


def test_an_item_of_a_list_is_there_whole_or_not_at_all():
    rng = np.random.default_rng(0)
    lengths = rng.integers(2, 5, N)
    layers = [
        [{"op": str(rng.choice(["a", "b"])), "skip": [None, 0][rng.integers(2)]} for _ in range(n)] for n in lengths
    ]
    pairs = [rng.integers(3, size=(n - 1, 2)).tolist() for n in rng.permutation(lengths)]
    picks = Study(pd.DataFrame({"layers": layers, "pairs": pairs, "acc": rng.random(N)})).suggest(count=40)
    assert {tuple(layer) for net in picks.layers for layer in net} == {("op", "skip")}
    assert {len(pair) for net in picks.pairs for pair in net} == {2}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("param_count", [1e3, 2e3]),
        ("Duration", ["1.2min", "45s"]),
        ("trainer/global_step", [10, 20]),
        ("best_epoch", [3, 4]),
    ],
)
def test_a_cost_or_a_record_with_few_values_is_not_searched_over(name, cells, runs):
    assert name not in Study(runs.assign(**{name: np.resize(cells, N)}), minimize="result").space.names


def test_a_seed_is_no_choice_under_a_prefix_either_and_packed_text_is_asked_about(runs):
    assert "config/seed" not in Study(export(runs.assign(seed=range(N)), "config/", "ce"), minimize="ce").space.names
    with pytest.raises(InputError, match="several choices in one text"):
        Study(runs.assign(hidden=[f"64-{i}" for i in range(N)]), minimize="result")


def test_the_best_ten_are_not_one_architecture_with_its_rate_nudged(runs):
    best = Study(runs, minimize="result").search()
    assert all((np.diff(np.log10(np.sort(group.lr))) > 0.15).all() for _, group in best.groupby(["mem", "kind"]))
