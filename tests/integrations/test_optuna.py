import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest

from perfhd import InputError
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


def test_several_objectives_are_refused():
    study = optuna.create_study(directions=["minimize"] * 2, sampler=BayesHDSampler())
    with pytest.raises(InputError, match="one objective"):
        study.optimize(lambda trial: (trial.suggest_float("x", 0, 1),) * 2, n_trials=1)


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
    assert len({tuple(trial.params.values()) for trial in study.trials}) >= 28  # two may choose in the same instant
    assert study.best_value <= 3
