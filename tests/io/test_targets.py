import numpy as np
import pytest

from examples import LOGS, N_TRIALS
from perfhd import InputError, Study
from perfhd.io import read_training


@pytest.mark.parametrize(
    "name",
    [
        "rank",
        "val_loss",
        "Top1 Error",
        "latency, ms",
        "acc_rank",
        "value",
        "cross_entropy",
        "logloss",
        "mape",
        "lpips",
        "val_bpb",
    ],
)
def test_a_target_named_like_a_loss_needs_its_direction(name, clean, saved):
    path = saved(clean.rename(columns={"accuracy": name}))
    with pytest.raises(InputError, match="minimize="):
        read_training(path, name)
    with pytest.raises(InputError, match="Which column is the result"):
        read_training(path)
    np.testing.assert_array_equal(read_training(path, minimize=name).y[name], -clean.accuracy)
    np.testing.assert_array_equal(read_training(path, maximize=name).y[name], clean.accuracy)


def test_a_misspelt_or_contradictory_option_is_refused(clean):
    with pytest.raises(InputError, match="Did you mean 'accuracy'"):
        read_training(clean, "acuracy")
    with pytest.raises(InputError, match="both a target and ignored"):
        read_training(clean, "accuracy", ignore="accuracy")


@pytest.mark.parametrize("setting", ["grad_acc_steps", "iou_threshold"])
def test_a_setting_is_never_taken_for_the_target(setting, trials):
    training = read_training(
        trials.rename(columns={"result": "accuracy"}).assign(**{setting: np.arange(N_TRIALS) % 3 + 1})
    )
    assert list(training.y) == ["accuracy"] and setting in training.X


def test_a_data_set_column_can_name_the_task():
    study = Study(LOGS / "dataset_as_choice.csv", task="dataset")
    assert "accuracy_toy_easy" in study.targets and "dataset" not in study.space.names


@pytest.mark.parametrize("name", ["epochs_to_90_acc", "time_to_accuracy", "best_acc_epoch"])
def test_how_long_an_accuracy_took_is_not_a_target(name, clean):
    table = clean.assign(**{name: np.arange(len(clean)) * 1.5})
    assert list(read_training(table, ignore="unclear").y) == ["accuracy"]
