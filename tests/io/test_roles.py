import numpy as np
import pytest

from examples import LOGS, N_TRIALS
from perfhd import InputError, Study
from perfhd.io import read_training

N = 30


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", np.arange(N) % 3),
        ("arch", [f"net-{row}" for row in range(N)]),
        ("seed", np.arange(N) % 2),
        ("val_loss", np.arange(N) % 3),
        ("top5", np.arange(N) % 3),
        ("testAcc", np.arange(N) % 3),
        ("latency, ms", np.arange(N) % 3),
        ("Params (M)", np.arange(N) % 3),
        ("accuracy_low", np.arange(N) % 3),
        ("inference", [f"{row}.5 ms" for row in range(N)]),
    ],
)
def test_ids_results_and_costs_are_left_out_and_named(name, cells, clean, saved):
    training = read_training(saved(clean.assign(**{name: cells})), "accuracy")
    assert list(training.X) == list(clean)[:-1]
    assert repr(name) in training.summary


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, np.resize([0.1, 0.2], N)) for name in ("mem_len", "aux_loss_weight", "init_std", "low_rank")),
        ("Model Name", np.resize(["a", "b"], N)),
        ("lora_rank", np.resize([4, 8], N)),
        ("loss_fn", np.resize(["ce", "focal"], N)),
        ("activation_name", np.resize(["relu", "gelu"], N)),
        ("params_n_layers_head", np.resize([1, 2], N)),
        ("d_state", np.resize([16, 32], N)),
        ("top_k", np.resize([1, 2], N)),
        ("dropout", np.linspace(0, 0.5, N)),
        ("blk[0]:heads", np.resize([1, 2], N)),
        ("卷积", np.resize([1, 2], N)),
    ],
)
def test_choices_with_awkward_names_are_features(name, cells, clean, saved):
    assert name in read_training(saved(clean.assign(**{name: cells})), "accuracy").X


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("flowers", np.linspace(50, 60, N)),
        ("rank", np.resize([4, 8], N)),
        ("latency_batch_1", np.arange(N) % 3),
        ("bits_per_byte", np.linspace(1, 2, N)),
        ("train_steps_per_second", np.linspace(1, 2, N)),
    ],
)
def test_numbers_that_could_be_a_result_or_a_choice_are_asked_about(name, cells, clean, saved):
    path = saved(clean.assign(**{name: cells}))
    with pytest.raises(InputError, match=f"ignore='{name}'"):
        read_training(path)
    assert name not in read_training(path, ignore=name.title()).X
    assert name in read_training(path, feature=name).X


def test_numbered_columns_are_layers_even_if_one_is_called_f1(clean):
    assert {"f1", "f2"} <= set(read_training(clean.assign(f1=clean.depth, f2=clean.width)).X)


def test_a_sibling_of_the_target_is_a_result(clean, saved):
    table = clean.rename(columns={"accuracy": "cifar10"}).assign(cifar100=clean.accuracy - 20)
    assert "cifar100" not in read_training(saved(table), maximize="cifar10").X


def test_categorical_makes_names_of_a_whole_field(clean, saved):
    X = read_training(
        saved(clean.to_csv(index=False).replace("3.5", "skip", 2).replace("3.0", "3", 4)), categorical="ratio_1"
    ).X
    assert set(X[["ratio_1", "ratio_2"]].to_numpy().ravel()) == {3, 3.5, 4, "skip"}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("param_count", [1e3, 2e3]),
        ("Duration", ["1.2min", "45s"]),
        ("trainer/global_step", [10, 20]),
        ("best_epoch", [3, 4]),
    ],
)
def test_a_cost_or_a_record_with_few_values_is_not_searched_over(name, cells, trials):
    assert name not in Study(trials.assign(**{name: np.resize(cells, N_TRIALS)}), minimize="result").space.names


def test_names_under_the_name_of_a_result_are_a_choice(trials):
    assert Study(LOGS / "loss_is_a_choice.csv").search(top=1).loss[0] == "ce"
    table = trials.rename(columns={"result": "loss"}).assign(loss_fn=np.resize(["ce", "focal"], N_TRIALS), loss_std=0.1)
    assert list(read_training(table, minimize="loss").X) == ["lr", "mem", "kind", "loss_fn"]


@pytest.mark.parametrize(
    ("name", "entries"), [("error", [np.nan] * 8 + ["CUDA out of memory", "NaN loss"]), ("result", ["ok", "failed"])]
)
def test_how_a_run_went_is_no_choice(name, entries, trials):
    table = trials.rename(columns={"result": "acc"}).assign(**{name: np.resize(np.array(entries, object), N_TRIALS)})
    assert name not in read_training(table).X
