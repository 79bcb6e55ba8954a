import numpy as np
import pandas as pd
import pytest

from examples import CHOICES, LOGS, archs, kernels
from perfhd import InputError, Study, vit
from perfhd.baselines import Ridge
from perfhd.errors import DataWarning


def test_rank_keeps_the_candidates_and_puts_the_lowest_error_first(study, grid):
    ranked = study.rank(grid.iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(ranked.iloc[:, :-2], grid.iloc[::-1, ::-1])
    assert sorted(ranked.error_rank) == list(range(len(grid)))
    assert ranked.error_rank.corr(ranked.error, "kendall") > 0.8
    with pytest.raises(InputError, match="already has 'error_rank'"):
        study.rank(ranked)


def test_search_of_the_space_or_of_candidates_matches_brute_force(study, grid):
    expected = archs(study.rank(grid).query("latency <= 6").nsmallest(5, "error_rank"))
    latency = grid.set_index(CHOICES).latency
    costs = {"latency": lambda X: latency.loc[archs(X)]}
    assert archs(study.search(top=5, budget={"latency": 6}, costs=costs)) == expected
    assert archs(study.search(pd.concat([grid, grid]), top=5, budget={"Latency": 6})) == expected


def test_intervals_are_in_the_targets_own_units(study, grid, runs):
    found = study.search(grid, top=len(grid))
    assert found.error_predicted.is_monotonic_increasing
    assert found.error_predicted.between(found.error_low, found.error_high).all()
    unseen = found[~found.already_trained]
    assert len(unseen) == len(grid) - len(runs)
    assert unseen.error.between(unseen.error_low, unseen.error_high).mean() > 0.75


def test_the_pareto_front_matches_brute_force(study, grid):
    ranked = study.rank(grid)
    best_so_far = ranked.sort_values("error_rank").assign(cheapest=lambda t: t.latency.cummin())
    expected = best_so_far.drop_duplicates("cheapest")
    assert archs(study.pareto(grid, against="latency")) == archs(expected)
    assert archs(study.pareto(grid, against="latency", top=2)) == archs(expected.iloc[[0, -1]])


@pytest.mark.parametrize("goal", ["best", "ranking"])
def test_suggestions_are_new_and_within_budget_and_not_repeated_once_added(goal, study, grid, runs):
    first = study.suggest(grid, count=5, goal=goal, budget={"latency": 8})
    assert first.latency.max() <= 8
    pending = pd.concat([runs, first.assign(error=np.nan)])
    second = Study(pending, minimize="error").suggest(count=5, goal=goal)
    assert len(set(archs(runs) + archs(first) + archs(second))) == len(runs) + 10


def test_layers_beyond_the_depth_do_not_make_an_architecture_new():
    X = vit.sample(30)
    study = Study(X.assign(acc=X.heads_1 + X.mlp_ratio_2))
    with pytest.raises(InputError, match="already in"):
        study.suggest(X.fillna({"heads_12": 10, "mlp_ratio_12": 3}))


def test_a_constant_target_is_named_and_gets_no_ranking(runs, grid):
    with pytest.warns(DataWarning, match="'acc' are constant"):
        study = Study(runs.assign(acc=1), "acc", minimize="error", ranker=Ridge())
    assert list(study.rank(grid))[len(grid.columns) :] == ["error_rank", "error_score"]
    with pytest.raises(InputError, match="'acc' are constant"):
        Study(runs.assign(acc=1))


def test_picks_avoid_the_region_where_every_run_failed():
    table = pd.read_csv(LOGS / "failed_region.csv")
    study = Study(table)
    for picks in (study.suggest(), study.search()):
        assert (picks.depth * picks.width >= 1_536).sum() <= 1


def test_predictions_stay_within_a_targets_evident_bounds():
    assert Study(LOGS / "saturating.csv").search().accuracy_high.max() <= 100
    assert Study(LOGS / "saturating.csv", minimize="val_loss").search().val_loss_low.min() >= 0


def test_a_known_column_helps_to_rank_and_is_never_made_up(sampled, truth, tmp_path):
    plain, known = Study(sampled), Study(sampled, known="synflow")
    taus = [study.rank(truth).acc_score.corr(truth.acc, "kendall") for study in (plain, known)]
    assert taus[1] > taus[0] + 0.1
    known.save(tmp_path / "model.safetensors")
    for study in (known, Study(tmp_path / "model.safetensors")):
        assert "synflow" not in study.suggest() and kernels(study.search(top=1)) == kernels(plain.search(top=1))


def test_results_on_an_older_task_help_a_new_one(truth):
    older = truth.sample(120, random_state=1).assign(acc_old=lambda it: it.acc - it.synflow)
    table = older.assign(acc=older.acc[:6])
    helped, alone = Study(table, "acc"), Study(table.drop(columns="acc_old"), "acc")
    taus = [study.rank(truth).acc_score.corr(truth.acc, "kendall") for study in (alone, helped)]
    assert taus[1] > taus[0] + 0.02 and "acc_old" in helped.summary
    assert len(helped.suggest(count=200)) == 200  # those trained only on the older task are still to try


def test_a_front_avoids_that_region_too():
    front = Study(LOGS / "failed_region.csv").pareto(against="depth")
    assert (front.depth * front.width < 1_536).all() and (front.chance_of_finishing >= 0.5).all()


def test_runs_that_diverged_do_not_bend_what_is_predicted_of_the_best():
    picks = Study(LOGS / "diverged_outliers.csv", minimize="mse").suggest(count=1)
    assert 0.002 < picks.mse_low[0] < picks.mse_predicted[0] < 0.0033
