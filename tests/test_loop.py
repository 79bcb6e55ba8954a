"""The loop of suggesting, training and telling, and what researchers know beforehand."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from perfhd import InputError, Study
from perfhd.cli import main

LOGS = Path(__file__).parent / "fixtures" / "logs"
CHOICES = [f"k_{layer}" for layer in range(1, 6)]


@pytest.fixture(scope="module")
def truth():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(product([1, 2, 3], repeat=5), columns=CHOICES)
    hidden = rng.normal(size=len(X))
    return X.assign(
        acc=70 + X @ [2, 1.5, 1, 0.5, 0.2] + hidden,
        synflow=hidden + rng.normal(0, 0.1, len(X)),
        latency=X @ [1, 1, 2, 1, 1.5] + rng.normal(0, 0.2, len(X)),
    )


@pytest.fixture(scope="module")
def runs(truth):
    return truth.sample(40, random_state=0)


def archs(table):
    return table[CHOICES].to_numpy().tolist()


def test_pending_runs_count_as_earlier_picks_of_the_batch(runs):
    study = Study(runs)
    batch = study.suggest(count=4)
    study.tell(batch[:2].assign(acc=np.nan))
    assert archs(study.suggest(count=2)) == archs(batch[2:])


def test_telling_fills_in_a_started_run_and_a_mistake_loses_nothing(runs):
    study = Study(runs)
    batch = study.suggest(count=3)
    study.tell(batch.assign(acc=np.nan))
    study.tell(batch[1:].assign(acc=[90, 91]))
    with pytest.raises(InputError, match="no column 'acc'"):
        study.tell(batch[CHOICES].assign(ac=1))
    assert study.table.acc[-3:].fillna(0).tolist() == [0, 90, 91] and len(study.table) == 43
    assert study.search(top=1).acc_predicted[0] > 85


def test_picks_avoid_the_region_where_every_run_failed():
    table = pd.read_csv(LOGS / "failed_region.csv")
    study = Study(table)
    for picks in (study.suggest(), study.search()):
        assert (picks.depth * picks.width >= 1_536).sum() <= 1


def test_predictions_stay_within_a_targets_evident_bounds():
    assert Study(LOGS / "saturating.csv").search().accuracy_high.max() <= 100
    assert Study(LOGS / "saturating.csv", minimize="val_loss").search().val_loss_low.min() >= 0


def test_a_known_column_helps_to_rank_and_is_never_made_up(runs, truth, tmp_path):
    plain, known = Study(runs), Study(runs, known="synflow")
    taus = [study.rank(truth).acc_score.corr(truth.acc, "kendall") for study in (plain, known)]
    assert taus[1] > taus[0] + 0.1
    known.save(tmp_path / "model.safetensors")
    for study in (known, Study(tmp_path / "model.safetensors")):
        assert "synflow" not in study.suggest() and archs(study.search(top=1)) == archs(plain.search(top=1))


def test_a_budget_on_a_measured_cost_is_learnt_and_most_picks_fit(runs, truth):
    picks = Study(runs).search(top=20, budget={"latency": 13})
    assert picks.chance_of_fitting.min() >= 0.949
    really = picks[CHOICES].merge(truth)
    assert (really.latency <= 13).mean() >= 0.9 and really.latency.max() > 12


def test_results_on_an_older_task_help_a_new_one(truth):
    older = truth.sample(120, random_state=1).assign(acc_old=lambda it: it.acc - it.synflow)
    table = older.assign(acc=older.acc[:6])
    helped, alone = Study(table, "acc"), Study(table.drop(columns="acc_old"), "acc")
    taus = [study.rank(truth).acc_score.corr(truth.acc, "kendall") for study in (alone, helped)]
    assert taus[1] > taus[0] + 0.02 and "acc_old" in helped.summary
    assert len(helped.suggest(count=200)) == 200  # those trained only on the older task are still to try


def test_the_report_is_one_page_in_which_users_text_stays_text(runs, tmp_path):
    odd = "<script>$x^{$</script>"
    runs.assign(**{odd: np.resize(["$\\frac$", "<b>"], 40)}).to_csv(tmp_path / "runs.csv", index=False)
    assert (
        main(["explain", str(tmp_path / "runs.csv"), "-o", str(tmp_path / "report.html"), "--against", "latency"]) == 0
    )
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page
    assert [source[:14] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"] * 4


def test_a_batch_can_be_told_as_it_came_though_the_table_has_known_columns_and_tasks(runs):
    table = runs.assign(dataset=np.resize(["a", "b"], len(runs)))
    study = Study(table, "acc_b", known="synflow", task="dataset")
    batch = study.suggest(count=2)
    study.tell(batch)
    study.tell(batch[:1].assign(acc_b=99))
    assert study.table[["dataset", "acc"]][-2:].fillna(0).to_numpy().tolist() == [["b", 99], ["b", 0]]
