"""What must hold for any space."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import generated
from perfhd import Study
from perfhd.io import describe, write_table

pytestmark = pytest.mark.parametrize("seed", range(12))


def as_text(entry):
    if isinstance(entry, float | int | np.number) and not isinstance(entry, bool):
        return f"{entry:.10g}"
    return str(entry).replace("(", "[").replace(",)", "]").replace(")", "]")


def facts(table):
    """What each row says, by its name."""
    rows = table.to_dict("records")
    filled = ((row, header) for row in rows for header in row if pd.isna(row[header]) is not True)
    return {(row["run_id"], header, as_text(row[header])) for row, header in filled}


def test_after_any_telling_nothing_is_lost_and_a_study_answers_as_a_new_one_on_its_table(seed):
    space, table, options, rng = generated.example(seed, n_rows=36)
    study, waiting = Study(table[:20], **options), table[:0]
    for batch in (table[20:24], table[24:28], table[28:32], table[32:]):
        has_finished = rng.random(len(batch)) < 0.5
        study.tell(batch[has_finished])
        study.tell(batch[~has_finished].assign(accuracy=np.nan, state="RUNNING"))
        waiting = pd.concat([waiting, batch[~has_finished]])
        is_due = rng.random(len(waiting)) < 0.6
        study.tell(waiting[is_due].drop(columns=generated.some(rng, ["latency", "state"], least=0)))
        waiting = waiting[~is_due]
    table.loc[waiting.index, ["accuracy", "state"]] = np.nan, "RUNNING"
    assert facts(study.table) == facts(table)
    generated.assert_same_answers(study, Study(study.table, **options))


def test_every_batch_is_valid_distinct_and_untrained_and_can_be_told(seed, tmp_path):
    space, table, options, rng = generated.example(seed)
    study = Study(table, **options)
    tried = table[table.dataset == generated.DATASETS[0]] if space.task else table
    keys = set(space.keys(space.values(tried)))
    for suffix in (".csv", ".jsonl"):
        batch = study.suggest(count=4)
        assert study.space.valid(study.space.values(batch)).all()
        assert space.valid(space.values(batch)).all() or not study.space.declared
        new_keys = set(space.keys(space.values(batch)))
        assert len(new_keys) == 4 and not new_keys & keys
        keys |= new_keys
        write_table(path := tmp_path / f"batch{suffix}", batch.assign(accuracy=generated.results(space, batch, rng)))
        study.tell(path)
    assert len(study.table) == len(table) + 8 and study.table.accuracy.notna().all()


def test_a_saved_model_answers_as_its_table_does(seed, tmp_path):
    space, table, options, _ = generated.example(seed)
    table.loc[:1, ["accuracy", "state"]] = np.nan, "RUNNING"
    table.loc[2:3, ["accuracy", "state"]] = np.nan, "FAILED"
    study = Study(table, **options)
    study.save(path := tmp_path / "model.safetensors")
    generated.assert_same_answers(study, Study(path))
    candidates = table[space.headers]
    pd.testing.assert_frame_equal(study.rank(candidates), Study(path).rank(candidates))


def test_the_file_that_describes_a_table_answers_as_inference_does(seed):
    space, table, options, _ = generated.example(seed)
    inferring = {"target": options["target"], **generated.inferring(space)}
    described = tomllib.loads(describe(table, **inferring))
    generated.assert_same_answers(Study(table, **inferring), Study(table, options["target"], space=described))
