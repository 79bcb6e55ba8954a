import numpy as np
import pytest

from examples import KERNELS, LOGS, kernels
from perfhd import InputError, Study
from perfhd.io import write_table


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
