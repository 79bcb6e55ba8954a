import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from examples import LOGS, N_TRIALS
from perfhd import InputError, Study
from perfhd.cli import main
from perfhd.errors import DataWarning
from perfhd.io import read_training


def export(trials, prefix, result, **others):
    return trials.drop(columns="result").add_prefix(prefix).assign(**{result: trials.result}, **others)


SECONDS = np.linspace(3, 90, N_TRIALS)


EXPORTS = {
    "optuna": ("params_", "value", {"number": range(N_TRIALS), "duration": SECONDS, "state": "COMPLETE"}),
    "ray": (
        "config/",
        "ce",
        {"done": True, "training_iteration": np.arange(N_TRIALS) % 2 + 8, "time_total_s": SECONDS},
    ),
    "mlflow": ("params.", "metrics.ce", {"status": "FINISHED", "metrics.top1": SECONDS, "tags.mlflow.user": "me"}),
    "wandb": ("config.", "summary.ce", {"name": [f"run-{i}" for i in range(N_TRIALS)], "summary._runtime": SECONDS}),
    "sklearn": ("param_", "mean_test_score", {"mean_fit_time": SECONDS, "rank_test_score": range(N_TRIALS)}),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tools_export_goes_through_every_command_given_its_target(tool, trials, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prefix, result, others = EXPORTS[tool]
    export(trials, prefix, result, **others).to_csv("log.csv")
    for command in ("evaluate --method ridge", "rank log.csv -o a.csv", "suggest -o b.csv", "search -o best.csv"):
        name, *options = command.split()
        assert main([name, "log.csv", *options, "--minimize", result]) == 0
    best = pd.read_csv("best.csv").iloc[0]
    assert list(best.index[:4]) == [f"{prefix}lr", f"{prefix}mem", f"{prefix}kind", f"{result}_score"]
    assert 3e-4 < best[f"{prefix}lr"] < 3e-3 and best[f"{prefix}mem"] == 32


def test_bookkeeping_cannot_make_noise_look_learnable():
    with pytest.warns(DataWarning, match="mostly noise"):
        Study(LOGS / "bookkeeping.csv", "val_accuracy", ranker="ridge").evaluate()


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


def test_a_seed_is_no_choice_under_a_prefix_either_and_packed_text_is_asked_about(trials):
    assert (
        "config/seed"
        not in Study(export(trials.assign(seed=range(N_TRIALS)), "config/", "ce"), minimize="ce").space.names
    )
    with pytest.raises(InputError, match="several choices in one text"):
        Study(trials.assign(hidden=[f"64-{i}" for i in range(N_TRIALS)]), minimize="result")


def test_axs_own_columns_are_no_choices_and_its_states_are_known():
    table = pd.read_csv(LOGS / "ax_export.csv")
    table.loc[:2, "trial_status"] = ["ABANDONED", "CANDIDATE", "STAGED"]
    training = read_training(table)
    assert (
        list(training.X) == ["lr", "width"]
        and "5 pruned, which rank last, 1 interrupted, 2 still running" in training.summary
    )


def test_deephypers_prefix_marks_a_choice_and_its_f_a_failed_run():
    training = read_training(LOGS / "deephyper_prefix.csv", maximize="objective")
    assert list(training.X) == ["p:lr", "p:units", "p:act"] and "2 failed" in training.summary


def test_rays_result_json_is_json_lines():
    training = read_training(LOGS / "ray_result.json")
    assert training.space.names == ["config.lr", "config.width"]
    assert training.y.accuracy.tolist() == pytest.approx([np.nan] * 4 + [0.823883], nan_ok=True)


@pytest.mark.parametrize("weights", [["balanced", {0: 2}], [{0: 2}, {0: 1, 1: 3}]], ids=str)
def test_scikit_learns_results_read_the_same_from_memory_as_from_a_file(weights, tmp_path):
    grid = {"max_depth": [None, 1, 2], "min_samples_leaf": [1, 3, 9], "class_weight": weights}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), grid, cv=2).fit(*load_digits(return_X_y=True))
    table = pd.DataFrame(search.cv_results_)
    table.to_csv(tmp_path / "results.csv")
    pd.testing.assert_frame_equal(Study(table).search(top=5), Study(tmp_path / "results.csv").search(top=5))


def test_a_trial_that_chose_none_throughout_is_a_run():
    rows = [(depth, features, 0.8 + (depth or 12) / 100) for depth in (2, 4, None) for features in ("sqrt", None)]
    table = pd.DataFrame(rows, columns=["param_max_depth", "param_max_features", "mean_test_score"], dtype=object)
    assert len(read_training(table).y) == 6
