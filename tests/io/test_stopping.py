import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples import LOGS
from perfhd import InputError, describe
from perfhd.core.runs import State, stand_ins
from perfhd.io import read_training

RUNS = pd.DataFrame(
    {
        "width": [8, 16, 32, 64, 8, 16],
        "act": ["relu"] * 3 + ["tanh"] * 3,
        "epochs": [9, 9, 1, 3, 1, 9],
        "loss": [0.3, 0.5, 0.1, 2.0, 0.9, 0.4],
        "status": ["finished", "finished", "pruned", "pruned", "pruned", "finished"],
    }
)


def best_first(training):
    return np.argsort(-training.runs.ranked_y.iloc[:, 0].to_numpy()).tolist()


def log_of(lengths, curve=lambda run, epoch: epoch / 10 - run / 100):
    rows = [(run, epoch) for run, length in enumerate(lengths) for epoch in range(1, length + 1)]
    log = pd.DataFrame(rows, columns=["run", "epoch"])
    return log.assign(width=8 * (1 + log.run % 3), depth=1 + log.run // 3, accuracy=curve(log.run, log.epoch))


NUMBERS = st.integers(-50, 50).map(float) | st.sampled_from([np.nan, -np.inf])


@given(st.lists(NUMBERS, max_size=5), st.lists(st.tuples(st.integers(1, 3), st.integers(-50, 50)), min_size=1))
def test_stand_ins_lie_below_every_result_by_progress_and_then_by_value(final, pruned):
    numbers = stand_ins(np.array(final), *np.array(pruned, dtype=float).T)
    assert numbers.max() < min(filter(np.isfinite, final), default=np.inf)
    assert (numbers[:, None] < numbers).tolist() == [[a < b for b in pruned] for a in pruned]


def test_a_pruned_run_ranks_below_those_that_went_further_whatever_it_had_shown():
    training = read_training(RUNS, minimize="loss")
    assert best_first(training) == [0, 5, 1, 3, 2, 4]
    assert training.y.loss.count() == 3 and list(training.X) == ["width", "act"]


def test_a_number_of_epochs_that_was_chosen_stays_a_choice():
    assert "epochs" in read_training(RUNS.assign(epochs=[9, 3, 9, 3, 9, 3]), minimize="loss").X


def test_early_results_in_columns_of_their_own_give_the_order():
    wide = RUNS.drop(columns="epochs").assign(
        loss=RUNS.loss.where(RUNS.epochs == 9), loss_epoch_1=RUNS.loss, loss_epoch_3=RUNS.loss.where(RUNS.epochs > 1)
    )
    assert best_first(read_training(wide, minimize="loss")) == [0, 5, 1, 3, 2, 4]


def test_a_word_that_may_mean_converged_is_asked_about_unless_the_results_settle_it():
    table = RUNS.replace("pruned", "early_stopped")
    with pytest.raises(InputError, match="Why did 3 run.s. stop early.*stopped='poor'"):
        read_training(table, minimize="loss")
    answers = {it: read_training(table, minimize="loss", stopped=it) for it in ("poor", "converged", "interrupted")}
    assert [it.runs.ranked_y.loss.count() for it in answers.values()] == [6, 6, 3]
    assert (best_first(answers["poor"])[0], best_first(answers["converged"])[0]) == (0, 2)
    assert "epochs" not in answers["converged"].X
    space = tomllib.loads(describe(table, minimize="loss", stopped="converged"))
    assert read_training(table, space=space).y.loss.count() == 6
    assert read_training(table.replace(0.1, 1.1), minimize="loss").runs.pruned("loss").sum() == 3
    with pytest.raises(InputError, match="stopped must be one of"):
        read_training(table, minimize="loss", stopped="yes")


@pytest.mark.parametrize(
    "change", [lambda log: log, lambda log: log.drop(columns="run").sample(frac=1, random_state=0)]
)
def test_in_a_log_of_epochs_each_runs_last_row_counts_and_a_short_poor_run_was_pruned(change):
    training = read_training(change(log_of([5, 2, 5, 1, 5, 2])))
    assert sorted(training.y.accuracy.dropna()) == pytest.approx([0.46, 0.48, 0.5])
    assert training.runs.pruned("accuracy").sum() == 3


def test_short_runs_that_did_well_are_asked_about_unless_their_length_was_a_choice():
    log = log_of([5, 2, 5, 2, 5, 2], lambda run, epoch: 0.9 - epoch / 100 + run / 1000)
    with pytest.raises(InputError, match="Why did 3 run"):
        read_training(log)
    assert read_training(log.assign(max_epochs=log.groupby("run").epoch.transform("max"))).y.accuracy.count() == 6


def test_a_result_that_is_not_logged_every_epoch_and_a_choice_that_changes_on_the_way():
    log = log_of([5] * 6)
    assert read_training(log.assign(accuracy=log.accuracy.where(log.epoch % 2 == 0))).y.accuracy.max() == 0.4
    with pytest.raises(InputError, match="'lr' a choice. It changes within a run, in row"):
        read_training(log.assign(lr=0.1 / log.epoch))


def test_seeds_that_ended_at_different_epochs_are_no_log():
    table = pd.DataFrame({"width": [8, 16, 32] * 2, "epoch": [31, 40, 52, 47, 38, 60], "accuracy": np.arange(6) / 9})
    assert read_training(table).y.accuracy.count() == 6


def test_scikit_learns_halving_keeps_only_its_last_round_as_final():
    table, training = pd.read_csv(LOGS / "halving.csv"), read_training(LOGS / "halving.csv")
    assert len(training.y) == table.params.nunique()
    assert sorted(training.y.mean_test_score.dropna()) == pytest.approx(sorted(table[table.iter == 2].mean_test_score))


@pytest.mark.parametrize(("done", "n_final"), [([True, False, True], 2), ([False] * 3, 3)])
def test_a_trial_of_ray_that_is_not_done_is_not_final_unless_none_is_ever_marked(done, n_final):
    table = {"trial_id": list("abc"), "training_iteration": 4, "done": done, "config/k": [1, 3, 5], "acc": [1, 2, 3]}
    assert read_training(pd.DataFrame(table)).y.acc.count() == n_final


def test_a_run_that_was_killed_says_nothing_of_its_result():
    runs = read_training(RUNS.replace("pruned", "killed"), minimize="loss").runs
    assert runs.ranked_y.loss.count() == 3 and State.PRUNED not in runs.states


@pytest.mark.parametrize("options", [{}, {"maximize": "accuracy"}])
def test_a_list_of_results_is_refused(options):
    with pytest.raises(InputError, match="'accuracy' holds lists"):
        read_training(pd.DataFrame({"width": [8, 16], "accuracy": [[0.1, 0.5], [0.2, 0.6]]}), **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.assign(date=np.where(log.index < 9, "2026-01-01", "2026-01-02")),
        lambda log: log.assign(notes=np.where(log.epoch == 2, "lr drop", None)),
        lambda log: log.rename(columns={"epoch": "iteration"}),
        lambda log: log.assign(step=log.pop("epoch") * (400 // log.width), batch_size=log.width),
        lambda log: log.assign(run=log.run.where(log.run < 3)),
        lambda log: pd.concat([log.assign(accuracy=np.nan), log]),
    ],
    ids=["date", "notes", "iteration", "steps", "no ids", "two rows an epoch"],
)
def test_a_log_reads_the_same_however_it_is_kept(change):
    runs = read_training(change(log_of([5, 5, 5, 2, 1, 2]))).runs
    assert sorted(runs.y.accuracy.dropna()) == pytest.approx([0.48, 0.49, 0.5])
    assert runs.pruned("accuracy").sum() == 3 == len(runs.y) - 3


def test_a_log_without_ids_in_which_a_column_changes_is_refused():
    log = log_of([8] * 6).drop(columns="run")
    with pytest.raises(InputError, match="seems to begin at epoch 5"):
        read_training(log.assign(lr=np.where(log.epoch > 4, 0.01, 0.1)))


def test_a_short_run_that_leads_is_still_running_and_one_whose_results_turn_to_nan_is_poor():
    log = log_of([5, 5, 5, 2, 2, 5], lambda run, epoch: epoch / 10 + 0.05 * (run == 3) - 0.05 * (run == 4))
    log.loc[(log.run == 5) & (log.epoch > 3), "accuracy"] = np.nan
    assert read_training(log).runs.states[3:].tolist() == [State.RUNNING, State.PRUNED, State.PRUNED]


def test_each_data_set_has_its_own_full_length():
    both = pd.concat([log_of([9] * 4).assign(dataset="a"), log_of([4] * 4).assign(dataset="b")])
    assert read_training(both, task="dataset").y.count().tolist() == [4, 4]


def test_a_last_row_may_only_say_that_its_run_finished():
    log = log_of([4] * 6)
    log = log.assign(status=np.where(log.epoch < 4, "running", "finished"), accuracy=log.accuracy.where(log.epoch < 4))
    assert read_training(log).y.accuracy.tolist() == pytest.approx(0.3 - np.arange(6) / 100)


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("pruned", True, False),
        ("early_stopped", 1, 0),
        ("completed", "no", "yes"),
        ("outcome", "pruned", "done"),
        ("status", "terminated", "completed"),
    ],
)
def test_other_ways_to_mark_a_stopped_run(header, yes, no):
    table = RUNS.drop(columns="status").assign(**{header: np.where(RUNS.epochs < 9, yes, no)})
    training = read_training(table, minimize="loss", stopped="poor")
    assert best_first(training) == [0, 5, 1, 3, 2, 4] and list(training.X) == ["width", "act"]


def test_rays_shorter_trials_are_asked_about_if_they_did_better():
    table = {"trial_id": list("abc"), "training_iteration": [5, 8, 40], "config/k": [1, 3, 5], "acc": [9, 8, 2]}
    with pytest.raises(InputError, match="Why did 2 run"):
        read_training(pd.DataFrame(table))
