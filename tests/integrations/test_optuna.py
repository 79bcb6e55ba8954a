import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest

from perfhd import InputError, Study
from perfhd.integrations.optuna import BayesHDSampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


def run(objective, n_trials, direction="minimize", **options):
    study = optuna.create_study(direction=direction, sampler=BayesHDSampler(seed=0))
    study.optimize(objective, n_trials=n_trials, **options)
    return study


def bowl(trial):
    rate = trial.suggest_float("lr", 1e-6, 1, log=True)
    width = trial.suggest_int("width", 16, 512, step=16)
    return (
        (np.log10(rate) + 4) ** 2
        + (width / 128 - 1) ** 2
        + (trial.suggest_categorical("norm", [None, "Batch", "batch"]) is None)
    )


def test_both_directions_find_the_optimum_by_the_same_trials():
    down, up = run(bowl, 25), run(lambda trial: -bowl(trial), 25, "maximize")
    assert down.best_value < 0.15
    assert [trial.params for trial in down.trials] == [trial.params for trial in up.trials]


def test_conditional_parameters_are_learnt():
    def objective(trial):
        if trial.suggest_categorical("optimizer", ["sgd", "adam"]) == "adam":
            return 0.2 + trial.suggest_float("eps", 0, 1)
        layers = trial.suggest_int("n_layers", 1, 3)
        return abs(trial.suggest_float("momentum", 0, 1) - 0.7) + 0.01 * sum(
            trial.suggest_int(f"units_{i}", 0, 1) for i in range(layers)
        )

    assert run(objective, 30).best_value < 0.06


@pytest.mark.parametrize("error", [ValueError, optuna.TrialPruned])
def test_it_learns_to_stay_out_of_where_trials_do_not_finish(error):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        if x > 0.5:
            raise error
        return (x - 0.3) ** 2 + (y - 0.5) ** 2

    study = run(objective, 30, catch=ValueError)
    assert sum(trial.params["x"] > 0.5 for trial in study.trials[15:]) <= 3
    assert study.best_value < 0.01


def test_edges_are_a_cell_so_no_pick_is_disconnected_or_another_drawing_of_an_earlier_one():
    def objective(trial):
        ops = [trial.suggest_categorical(f"op_{edge}", ["conv", "pool", "none"]) for edge in ("0to1", "0to2", "1to2")]
        return ops.count("conv")

    paths = [
        (p["op_0to2"], *(() if "none" in (p["op_0to1"], p["op_1to2"]) else (p["op_0to1"], p["op_1to2"])))
        for p in (trial.params for trial in run(objective, 14).trials)
    ]
    assert len(set(paths)) == 14 and ("none",) not in paths[1:]


def test_running_trials_are_not_chosen_again_and_the_sampler_can_be_pickled():
    study = run(lambda trial: trial.suggest_int("a", 0, 9) + trial.suggest_int("b", 0, 9), 7)
    study = pickle.loads(pickle.dumps(study))
    running = [study.ask() for _ in range(4)]
    picks = [(trial.suggest_int("a", 0, 9), trial.suggest_int("b", 0, 9)) for trial in running[::-1]]
    assert len({*picks, *(tuple(trial.params.values()) for trial in study.trials[:7])}) == 11


def test_two_objectives_fill_out_their_front_and_four_are_refused():
    def objective(trial):
        width, depth = trial.suggest_int("width", 1, 12), trial.suggest_int("depth", 1, 12)
        return width + depth + trial.suggest_int("waste", 0, 12), min(width, depth)

    study = optuna.create_study(directions=["minimize", "maximize"], sampler=BayesHDSampler(seed=0))
    study.optimize(objective, n_trials=35)
    assert sum(trial.values[0] == 2 * trial.values[1] for trial in study.trials) >= 6  # 12 of the 1,872 points are
    study = optuna.create_study(directions=["minimize"] * 4, sampler=BayesHDSampler())
    with pytest.raises(InputError, match="up to 3 objectives"):
        study.optimize(lambda trial: (trial.suggest_float("x", 0, 1),) * 4, n_trials=1)


def test_constraints_are_kept_where_the_best_results_break_them():
    def objective(trial):
        widths = [trial.suggest_int(f"width_{i}", 8, 256) for i in range(2)]
        trial.set_constraint("params", 64 * widths[0] + widths[0] * widths[1] - 5_000)
        return widths[0] * widths[1]

    study = run(objective, 25, "maximize")
    assert sum(trial.constraints["params"] <= 0 for trial in study.trials[10:]) >= 8
    assert study.best_value > 3_700  # the most is 3,984


def test_the_reports_of_pruned_trials_show_the_way_before_any_finishes():
    def objective(trial):
        distance = sum((trial.suggest_float(name, 0, 1) - 0.7) ** 2 for name in "xyz")
        trial.report(distance, 0)
        if distance > 0.01:  # a random trial finishes once in 240
            raise optuna.TrialPruned
        return distance

    assert run(objective, 25).best_value <= 0.01


def test_a_trial_that_is_pruned_before_its_last_parameter_teaches_the_region():
    def objective(trial):
        if (width := trial.suggest_int("width", 1, 200)) > 100:
            raise optuna.TrialPruned
        return trial.suggest_float("lr", 0, 1) - width / 100

    too_wide = [width for trial in run(objective, 30).trials if (width := trial.params["width"]) > 100]
    assert len(set(too_wide)) == len(too_wide) <= 10


def test_a_range_that_follows_another_parameter_is_searched_whole():
    def objective(trial):
        a = trial.suggest_int("a", 1, 200)
        return abs(a - 20) + abs(trial.suggest_int("b", a, 256) - 30)

    assert run(objective, 30).best_value <= 10


def test_odd_distributions_and_values_are_as_optuna_has_them():
    def objective(trial):
        x, big = trial.suggest_float("x", 0.2, 0.3, step=0.1), trial.suggest_categorical("big", [2**70, 2**70 + 1, 3])
        return -np.inf if trial.suggest_float("y", 0, 1) > 0.7 else x + (big == 3)

    study = run(objective, 20)
    assert {trial.params["big"] for trial in study.trials} == {2**70, 2**70 + 1, 3}
    assert sum(trial.value == -np.inf for trial in study.trials[10:]) >= 7


def test_a_studys_export_reads_as_a_table():
    summary = Study(run(bowl, 8).trials_dataframe(), minimize="value").summary
    assert "8 rows" in summary and "plan[" not in summary


WORKER = """
import sys, time, optuna
from perfhd.integrations.optuna import BayesHDSampler
def objective(trial):
    value = sum((trial.suggest_int(f"x_{i}", 0, 9) - 6) ** 2 for i in range(3))
    time.sleep(0.2)
    return value
optuna.load_study(study_name="shared", storage=sys.argv[1], sampler=BayesHDSampler(seed=0)).optimize(objective, 15)
"""


@pytest.mark.slow
def test_two_workers_share_one_storage(tmp_path):
    storage = f"sqlite:///{tmp_path / 'study.db'}"
    study = optuna.create_study(study_name="shared", storage=storage)
    workers = [subprocess.Popen([sys.executable, "-c", WORKER, storage], stderr=subprocess.DEVNULL) for _ in range(2)]
    assert [worker.wait() for worker in workers] == [0, 0]
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 30
    assert study.best_value <= 3


def test_running_trials_spread_along_a_front():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return (1 - x) ** 2 + (y - 0.3) ** 2, x + 0.1

    study = optuna.create_study(directions=["minimize"] * 2, sampler=BayesHDSampler(seed=0))
    study.optimize(objective, 8)
    assert np.ptp([objective(study.ask())[1] for _ in range(5)]) > 0.1  # near-copies lie within 0.01


def test_a_crash_that_was_mended_bars_nothing_in_the_resumed_study():
    def objective(trial, is_mended):
        if (model := trial.suggest_categorical("model", ["mlp", "cnn"])) == "cnn" and not is_mended:
            raise ValueError
        return trial.suggest_float("lr", 0, 1) + (model == "mlp")

    study = run(lambda trial: objective(trial, False), 6, catch=ValueError)
    assert [trial.params["model"] for trial in study.trials].count("cnn") == 1
    study.sampler = BayesHDSampler(seed=0)
    study.optimize(lambda trial: objective(trial, True), 8)
    assert study.best_params["model"] == "cnn"
