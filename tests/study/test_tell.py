import json

import numpy as np
import pandas as pd
import pytest

from examples import KERNELS, LOGS, kernels
from perfhd import InputError, Study, datasets, ranks, vit
from perfhd.io import challenge, write_table


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize(
    "name", ["list_cells.csv", "dict_cell.csv", "runs.jsonl", "types.csv", "float_noise.csv", "xlsx_digits.csv"]
)
def test_a_batch_that_is_written_and_read_back_is_the_same_architectures_and_never_comes_again(name, suffix, tmp_path):
    study = Study(LOGS / name)
    first = study.suggest(count=3)
    write_table(path := tmp_path / f"batch{suffix}", first.assign(accuracy=np.nan))
    study.tell(path)
    keys = study.space.keys(study.training.runs.values)
    assert keys[-3:].tolist() == study.space.keys(study.space.values(first)).tolist()
    assert not np.isin(keys[-3:], keys[:-3]).any()
    assert not np.isin(study.space.keys(study.space.values(study.suggest(count=3))), keys).any()


def test_pending_runs_count_as_earlier_picks_of_the_batch(sampled):
    study = Study(sampled)
    batch = study.suggest(count=4)
    study.tell(batch[:2].assign(acc=np.nan))
    assert kernels(study.suggest(count=2)) == kernels(batch[2:])


def test_telling_fills_in_a_started_run_and_a_mistake_loses_nothing(sampled):
    study = Study(sampled)
    batch = study.suggest(count=3)
    study.tell(batch.assign(acc=np.nan))
    study.tell(batch[1:].assign(acc=[90, 91]))
    with pytest.raises(InputError, match="no column 'acc'"):
        study.tell(batch[KERNELS].assign(ac=1))
    assert study.table.acc[-3:].fillna(0).tolist() == [0, 90, 91] and len(study.table) == 43
    assert study.search(top=1).acc_predicted[0] > 85


def test_a_batch_can_be_told_as_it_came_though_the_table_has_known_columns_and_tasks(sampled):
    table = sampled.assign(dataset=np.resize(["a", "b"], len(sampled)))
    study = Study(table, "acc_b", known="synflow", task="dataset")
    batch = study.suggest(count=2)
    study.tell(batch)
    study.tell(batch[:1].assign(acc_b=99))
    assert study.table[["dataset", "acc"]][-2:].fillna(0).to_numpy().tolist() == [["b", 99], ["b", 0]]


TRAINED = [0, 2, 4, 6, 9, 11, 13, 14, 16, 19, 21, 23]


@pytest.fixture
def log():
    rng = np.random.default_rng(0)
    table = pd.DataFrame([(w, k) for w in (16, 32, 64, 128) for k in (1, 3, 5, 7, 9, 11)], columns=["width", "k"])
    return table.assign(acc=(70 + table.k / 4 + np.log2(table.width) + rng.normal(0, 0.1, 24)).round(2)).iloc[TRAINED]


def with_rows(table, *rows):
    return pd.concat([table, pd.DataFrame(rows)], ignore_index=True)


NEW = {"width": 64, "k": 7}
OTHER = {"width": 32, "k": 3}


def test_a_waiting_row_keeps_its_name_its_cost_and_its_other_result(log):
    waiting = NEW | {"name": "mine", "latency": 4.5, "loss": 0.3}
    study = Study(with_rows(log.assign(loss=100 - log.acc), waiting), "acc", minimize="loss", ignore="latency")
    study.tell(pd.DataFrame([NEW | {"acc": 80}]))
    assert study.table.iloc[len(log) :].to_dict("records") == [waiting | {"acc": 80}]


def test_one_of_several_waiting_seeds_is_filled_in_and_the_others_wait_on(log):
    study = Study(with_rows(log.assign(seed=0), *(NEW | {"seed": seed} for seed in (0, 1, 2))))
    study.tell(pd.DataFrame([NEW | {"seed": 1, "acc": 80}]))
    assert study.table.acc[len(log) :].fillna(0).tolist() == [0, 80, 0]
    study.tell(pd.DataFrame([NEW | {"acc": 81}, NEW | {"seed": 7, "acc": 82}]))
    assert study.table[["seed", "acc"]][len(log) :].fillna(0).to_numpy().tolist() == [[0, 81], [1, 80], [2, 0], [7, 82]]


def test_one_task_is_filled_in_while_another_waits_whatever_they_are_called(log):
    names = ["CIFAR-100", "cifar10", "noisy_cifar10"]
    table = with_rows(
        pd.concat(log.assign(dataset=name) for name in names), *(NEW | {"dataset": name} for name in names)
    )
    study = Study(with_rows(table, OTHER | {"dataset": "cifar10"}), "acc_CIFAR-100", task="dataset")
    study.tell(pd.DataFrame([NEW | {"acc_CIFAR-100": 80}, OTHER | {"acc_CIFAR-100": 75}]))
    last = study.table[["dataset", "acc"]][-5:].fillna(0).to_numpy().tolist()
    assert last == [["CIFAR-100", 80], ["cifar10", 0], ["noisy_cifar10", 0], ["cifar10", 0], ["CIFAR-100", 75]]
    runs = Study(study.table, "acc_noisy_cifar10", task="dataset").training.runs
    assert runs.pending("acc_noisy_cifar10").sum() == 1


def test_a_running_row_takes_its_final_result_and_is_then_complete(log):
    study = Study(
        with_rows(log.assign(state="FINISHED"), NEW | {"state": "RUNNING", "acc": 40}, OTHER | {"state": "RUNNING"})
    )
    study.tell(pd.DataFrame([NEW | {"acc": 80}, OTHER | {"state": "FAILED"}]))
    assert study.table[["state", "acc"]][len(log) :].fillna(0).to_numpy().tolist() == [["FINISHED", 80], ["FAILED", 0]]


def test_a_repeat_is_appended_and_a_failed_row_stays(log):
    study = Study(with_rows(log.assign(state="complete"), NEW | {"state": "failed"}))
    study.tell(with_rows(log[:1], log.iloc[0].drop("acc").to_dict(), NEW | {"acc": 80}))
    assert len(study.table) == len(log) + 4 and study.table.state[len(log)] == "failed"


def test_the_options_last(log):
    study = Study(log.assign(state=np.resize(["complete", "pruned"], len(log))), ignore="state", categorical="k")
    study.tell(study.suggest(count=2).assign(acc=80))
    assert study.training.y.acc.count() == len(log) + 2 and not study.space["k"].numeric


def test_rows_that_break_an_inferred_rule_end_it():
    study = Study(LOGS / "ratio.csv")
    study.tell(pd.DataFrame({"width": [64, 128], "ffn": 1024, "act": "a", "k": 7, "accuracy": [90, 91]}))
    assert study.space.rules == () and study.search(top=1).eval("ffn == 1024 and width < 256").all()


def test_a_fraction_among_percentages_is_asked_about_and_changes_nothing(log):
    study = Study(log)
    with pytest.raises(InputError, match="mix fractions with percentages"):
        study.tell(pd.DataFrame([NEW | {"acc": 0.75}]))
    assert len(study.table) == len(log)


@pytest.mark.parametrize("suffix", [None, ".csv"])
def test_a_choice_called_mean_is_no_row_of_totals(suffix, log, tmp_path):
    study = Study(log.assign(pooling=np.resize(["mean", "max", "sum"], len(log)))[["pooling", *log]])
    batch = pd.DataFrame({"pooling": ["max", "mean"], **NEW, "acc": [80, 81]})
    write_table(tmp_path / "batch.csv", batch)
    study.tell(tmp_path / "batch.csv" if suffix else batch)
    assert study.table.pooling.tolist()[-2:] == ["max", "mean"]


@pytest.mark.parametrize("told_as", ["acc", "summary.acc"])
def test_a_result_goes_into_the_dictionary_where_an_export_keeps_it(told_as, log, tmp_path):
    configs = [json.dumps(row | {"seed": 1}) for row in log[["width", "k"]].to_dict("records")]
    summaries = [json.dumps({"acc": acc, "_runtime": 9}) for acc in log.acc]
    pd.DataFrame({"summary": summaries, "config": configs, "name": log.index}).to_csv(tmp_path / "runs.csv")
    study = Study(tmp_path / "runs.csv")
    batch = study.suggest(count=2)
    study.tell(batch)
    study.tell(batch.assign(**{told_as: [80, 81]}))
    assert study.table.summary.tolist()[-3:] == [json.loads(summaries[-1]), {"acc": 80}, {"acc": 81}]
    assert study.table.config.tolist()[-3:] == [json.loads(configs[-1]), *batch.config]


def test_a_longer_list_and_a_new_key_are_told_whole():
    study = Study(LOGS / "lists.csv")
    study.tell(pd.read_csv(LOGS / "lists_candidates.csv").assign(accuracy=[70, 99]))
    assert study.training.X.hidden.iloc[-1] == [32, 32, 32, 32, 128, 128]
    study = Study(LOGS / "dict_cell.csv")
    study.tell(pd.DataFrame({"net": [study.table.net[0] | {"dropout": rate} for rate in (0.1, 0.2)], "accuracy": 80}))
    assert "net.dropout" in study.space.names


def test_our_own_costs_and_a_note_on_the_new_runs_are_kept_and_do_not_become_choices(log):
    study = Study(log)
    for _ in range(2):
        batch = study.suggest(count=3, costs={"price": lambda X: X.width // 64})
        study.tell(batch.assign(acc=80, minutes=[12.3, 15.1, 9.8], train_acc=99))
    assert study.space.names == ["k", "width"] and study.targets == ["acc"]
    assert study.table[["price", "minutes", "train_acc"]].count().tolist() == [6, 6, 6]


def test_decimal_commas_and_thousands_points_are_not_read_anew_beside_a_batch(log, tmp_path):
    (tmp_path / "runs.csv").write_text(log.to_csv(sep=";", decimal=",", index=False).replace("\n128;", "\n1.024;"))
    study = Study(tmp_path / "runs.csv")
    study.tell(pd.DataFrame([NEW | {"acc": 80.125}]))
    assert study.space["width"].choices == (16, 32, 64, 1024) and study.table.acc.tolist() == [*log.acc, 80.125]


def test_the_challenges_files_and_strings_take_new_runs(tmp_path):
    X, y = datasets.simulate(30, 0)[:2]
    challenge.write_submission(tmp_path / "train.json", X, pd.DataFrame(ranks.ranking(y), columns=y.columns))
    from_json, of_strings = (
        Study(tmp_path / "train.json", "sop"),
        Study(pd.DataFrame({"arch": vit.encode(X), "acc": y.sop})),
    )
    for study in (from_json, of_strings):
        batch = study.suggest(count=2)
        study.tell(batch.assign(**{study.targets[0]: [-1, -2]}))
        assert vit.encode(study.training.X)[-2:] == vit.encode(batch)
    assert from_json.space.targets["sop"].ranks and list(of_strings.table) == ["arch", "acc"]


def test_a_cell_that_is_larger_than_any_so_far_can_be_told():
    small = [f"|{a}~0|+|{b}~0|{c}~1|" for a in ("conv", "pool") for b in ("conv", "pool") for c in ("conv", "pool")]
    study = Study(pd.DataFrame({"arch": small, "acc": np.arange(70.0, 78)}))
    study.tell(pd.DataFrame({"arch": [small[0] + "+|conv~0|conv~1|pool~2|"], "acc": [80]}))
    assert len(study.table) == 9 and study.space.cells[0].n_nodes == 4


def test_a_note_that_never_changed_does_not_become_a_choice_by_being_left_blank(log):
    study = Study(log.assign(dataset="cifar10", gpu="A100"))
    for notes in ({}, {"gpu": "A100"}, {"rack": ["a", "b", "a"]}):
        batch = study.suggest(count=3)
        study.tell(batch)
        study.tell(batch.assign(acc=80, **notes))
    assert study.space.names == ["k", "width"] and len(study.table.drop_duplicates(["k", "width"])) == len(log) + 9


@pytest.mark.parametrize("blank", ["n/a", "nan", "-"])
def test_any_kind_of_blank_is_filled_in(blank, log, tmp_path):
    (tmp_path / "runs.csv").write_text(log.assign(latency=log.k / 2).to_csv(index=False) + f"64,7,{blank},{blank}\n")
    study = Study(tmp_path / "runs.csv")
    study.tell(pd.DataFrame([NEW | {"acc": 80, "latency": 4.5}]))
    assert study.table[len(log) :].to_numpy().tolist() == [[64, 7, 80, 4.5]]


def test_long_ids_dates_and_the_users_own_interval_are_kept(log):
    ids, today = [2**62 + row for row in range(len(log))], pd.Timestamp("2021-01-01")
    study = Study(log.assign(id=ids, date=pd.Timestamp("2020-01-01")))
    study.tell(pd.DataFrame([NEW]))
    study.tell(pd.DataFrame([NEW | {"acc": 80, "acc_low": 79.5, "date": today}]))
    assert study.table.id[:-1].tolist() == ids and study.table.iloc[-1][["acc_low", "date"]].tolist() == [79.5, today]


def test_progress_gives_way_but_an_early_result_never_passes_for_a_final_one(log):
    running = NEW | {"state": "running", "epoch": 1, "acc": 40, "loss": 2.3}
    table = with_rows(log.assign(state="done", epoch=10, loss=1 - log.acc / 100), running)
    partly, wholly = (Study(table, "acc", minimize="loss") for _ in range(2))
    partly.tell(pd.DataFrame([NEW | {"acc": 80}]))
    wholly.tell(pd.DataFrame([final := NEW | {"epoch": 10, "acc": 80, "loss": 0.2}]))
    assert partly.training.y.count().tolist() == [len(log) + 1, len(log)]
    assert wholly.table[len(log) :].to_dict("records") == [final | {"state": "done"}]


def test_a_failure_needs_no_result_though_the_table_had_no_states(log):
    study = Study(with_rows(log, NEW))
    study.tell(pd.DataFrame([NEW | {"state": "failed"}]))
    assert study.table.state[len(log) :].tolist() == ["failed"]


def test_a_cost_may_follow_its_result(log):
    study = Study(log.assign(latency=log.k * 1.1))
    study.tell(pd.DataFrame([NEW | {"acc": 80}]))
    study.tell(pd.DataFrame([NEW | {"latency": 3}]))
    assert study.table[len(log) :].to_numpy().tolist() == [[64, 7, 80, 3]]


@pytest.mark.parametrize(
    ("told", "message"), [(pd.DataFrame([NEW | {"train/acc": 99}]), "no column 'acc'"), (NEW, "not a dict")]
)
def test_what_is_not_a_table_of_results_is_refused(told, message, log):
    with pytest.raises(InputError, match=message):
        Study(log).tell(told)


def test_a_batch_that_is_pasted_into_its_table_is_waiting_and_its_scores_are_no_results(log):
    batch = Study(log).suggest(count=3)
    study = Study(pd.concat([log, batch]))
    assert list(study.training.runs.y) == ["acc"] and study.training.runs.pending("acc").sum() == 3


def test_a_cost_that_came_with_candidates_is_asked_about_on_a_new_start(log):
    with pytest.raises(InputError, match="'size_mb' a choice, or a note"):
        Study(log.assign(size_mb=[np.nan] * 5 + [2, 1, 2, 1, 2, 1, 2]))
