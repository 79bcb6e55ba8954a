"""Small networks that were really trained on scikit-learn's digits."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from examples import LOGS
from perfhd import InputError, Space, Study, describe, ranks
from perfhd.errors import DataWarning

SPACE = tomllib.loads((LOGS / "digits_space.toml").read_text())
LAST_LAYER = " + ".join(f"10 * width_{n} * (depth == {n})" for n in range(1, 5))
WEIGHTS = f"65 * width_1 + (width_1 + 1) * width_2 + (width_2 + 1) * width_3 + (width_3 + 1) * width_4 + {LAST_LAYER}"
PRICED = SPACE | {"costs": {"params": f"{WEIGHTS} + 10"}}
CURVES = pd.read_csv(LOGS / "digits_curves.csv")
FINISHED, UNSEEN = CURVES[:60].rename(columns={"acc_epoch9": "accuracy"}), CURVES[60:]
NETWORK = ["depth", "width_1", "width_2", "width_3", "width_4", "activation"]


def tau(study):
    return ranks.kendall_tau(UNSEEN.acc_epoch9, study.rank(UNSEEN).accuracy_score)


@pytest.mark.parametrize("name", ["digits_stopped.csv", "digits_stopped_wide.csv"])
def test_stopped_runs_teach_most_of_what_finishing_them_would(name):
    assert tau(Study(LOGS / name, space=SPACE)) > 0.8 * tau(Study(FINISHED, space=SPACE))


def test_an_answer_promises_nothing_for_a_network_that_would_be_stopped_nor_does_a_saved_model(tmp_path):
    study = Study(LOGS / "digits_stopped.csv", space=SPACE)
    answer = study.search(UNSEEN, top=60)
    assert answer.accuracy_predicted.isna().tolist() == (answer.chance_of_finishing < 0.5).tolist()
    assert answer[answer.acc_epoch9 < 0.2].accuracy_predicted.isna().mean() > 0.9
    assert answer.acc_epoch9.between(answer.accuracy_low, answer.accuracy_high).mean() > 0.75
    study.save(tmp_path / "model.safetensors")
    pd.testing.assert_frame_equal(Study(tmp_path / "model.safetensors").search(UNSEEN, top=60), answer)


@pytest.mark.parametrize("n_rows", [30, 60])
def test_a_known_early_result_is_followed_unless_the_rows_know_better(n_rows):
    study = Study(FINISHED[:n_rows], space=SPACE | {"known": ["acc_epoch1"]})
    assert tau(study) > ranks.kendall_tau(UNSEEN.acc_epoch9, UNSEEN.acc_epoch1) - 0.02


def test_a_formula_counts_an_absent_layer_as_nothing_and_is_kept_by_describe_and_by_a_saved_model(tmp_path):
    study = Study(FINISHED.drop(columns="params"), space=PRICED)
    study.save(tmp_path / "model.safetensors")
    answer = Study(tmp_path / "model.safetensors").search(
        CURVES.rename(columns={"params": "counted"}), top=120, budget={"params": 1e9}
    )
    assert answer.params.tolist() == answer.counted.tolist()
    assert tomllib.loads(describe(FINISHED, space=PRICED))["costs"] == PRICED["costs"]


@pytest.mark.parametrize("formula", ["widht_1 * 2", "activation", "width_1 *", "len(width_1)", 5])
def test_a_wrong_formula_is_refused_with_its_key(formula):
    with pytest.raises(InputError, match="costs"):
        Space.declare(SPACE | {"costs": {"size": formula}})


def test_a_measured_cost_decides_and_a_front_holds_each_network_once():
    study = Study(LOGS / "digits_costs.csv", space=SPACE)
    best = study.search(budget={"params": 2_410}, top=2)
    assert best.params_predicted.tolist() == [2_410] * 2 and best.already_trained.all()
    front = study.pareto(against="latency_us")
    assert 3 < len(front) < 15 and not front.duplicated(NETWORK).any() and front.accuracy_predicted.min() > 0.8


def test_suggestions_explore_up_to_the_limit_even_from_nothing():
    picks = Study(LOGS / "digits_eight_rows.csv", space=SPACE).suggest(budget={"params": 5_000})
    assert picks.params_predicted.max() > 3_000 and picks.chance_of_fitting.min() >= 0.5
    first = Study(pd.DataFrame(), space=PRICED).suggest(budget={"params": 5_000})
    assert 3_000 < first.params.max() <= 5_000
    with pytest.warns(DataWarning, match="no account of a cost"):
        assert len(Study(pd.DataFrame(), space=SPACE).suggest(budget={"params": 5_000})) == 10


TOY = {"choices": {name: {"low": 1, "high": 12} for name in ("width", "depth", "waste")}}


def trained(batch):
    return batch.assign(acc=np.minimum(batch.width, batch.depth), latency=batch.width + batch.depth + batch.waste)


@pytest.mark.parametrize(
    ("declared", "options"),
    [
        ({"targets": {"acc": "maximize"}}, {"against": "latency"}),
        ({"targets": {"acc": "maximize"}, "costs": {"size": "width + depth + waste"}}, {"against": "size"}),
        ({"targets": {"acc": "maximize", "latency": "minimize"}}, {}),
    ],
)
def test_batches_fill_out_a_front_while_others_are_pending(declared, options):
    study = Study(pd.DataFrame(), space=TOY | declared)
    study.tell(trained(study.suggest(count=6) if options else first_of(study)))
    for _ in range(5):
        study.tell(pending := study.suggest(count=3, **options))
        study.tell(trained(pd.concat([pending, study.suggest(count=3, **options)])))
    table = study.table
    assert len(table) == 36 and not table.duplicated(list(TOY["choices"])).any()
    assert (table.latency == 2 * table.acc + 1).sum() >= 6  # 12 of the 1,728 are on the front


def first_of(study):
    with pytest.warns(DataWarning, match="no account of a cost"):
        return study.suggest(count=6)


def test_two_results_are_traded_only_if_they_are_named_and_four_things_never():
    table = FINISHED[[*NETWORK, "lr", "accuracy", "params"]].assign(test_acc=1 - FINISHED.acc_epoch1)
    with pytest.raises(InputError, match="Name one"):
        Study(table).suggest()
    study = Study(table, ["accuracy", "test_acc"])
    assert {"accuracy_high", "test_acc_high"} < set(study.suggest(count=2, against="params"))
    with pytest.raises(InputError, match="at most 3"):
        study.suggest(against=["params", "depth"])


def test_runs_that_are_told_to_a_log_stay_apart_and_the_table_reads_back():
    study = Study(LOGS / "epoch_rows.csv")
    study.tell(study.suggest(count=3).assign(epoch=[8, 8, np.nan], accuracy=[0.5, 0.6, 0.7]))
    assert Study(study.table).training.y.accuracy.count() == 16 + 3


def test_the_time_that_a_pruned_run_took_is_not_its_cost():
    table = pd.read_csv(LOGS / "digits_stopped.csv")
    timed = table.assign(train_time=table.epochs * (table.depth + 1.0))
    assert set(Study(timed, space=SPACE).search(budget={"train_time": 20}).depth) == {1}


@pytest.mark.parametrize("name", ["throughput", "accuracy"])
def test_what_is_better_high_is_no_cost(name):
    with pytest.raises(InputError, match="make it a target"):
        Study(FINISHED.assign(throughput=1 / FINISHED.params), space=SPACE).suggest(against=name)
