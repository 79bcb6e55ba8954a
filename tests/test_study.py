from itertools import product

import numpy as np
import pandas as pd
import pytest

from perfhd import BayesHD, PerfHD, Study, datasets, vit
from perfhd.baselines import Ridge
from perfhd.costs import vit_costs
from perfhd.errors import DataWarning, InputError

CHOICES = ["Width", "Op 1", "Op 2", "Op 3"]


@pytest.fixture(scope="module")
def space():
    table = pd.DataFrame(product([64, 128, 256], *[["Conv", "None", "Pool"]] * 3), columns=CHOICES)
    convs = (table[CHOICES[1:]] == "Conv") @ np.array([3, 2, 1])
    noise = np.random.default_rng(0).normal(0, 0.3, len(table))
    return table.assign(latency=table.Width / 64 + convs, error=30 - np.log2(table.Width) - convs + noise)


@pytest.fixture(scope="module")
def runs(space):
    return space.sample(40, random_state=0)


@pytest.fixture(scope="module")
def study(runs):
    return Study(runs, minimize="error")


def archs(table):
    return list(table[CHOICES].itertuples(index=False, name=None))


def test_rank_keeps_the_candidates_and_puts_the_lowest_error_first(study, space):
    ranked = study.rank(space.iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(ranked.iloc[:, :-2], space.iloc[::-1, ::-1])
    assert sorted(ranked.error_rank) == list(range(len(space)))
    assert ranked.error_rank.corr(ranked.error, "kendall") > 0.8
    with pytest.raises(InputError, match="already has 'error_rank'"):
        study.rank(ranked)


def test_search_of_the_space_or_of_candidates_matches_brute_force(study, space):
    expected = archs(study.rank(space).query("latency <= 6").nsmallest(5, "error_rank"))
    latency = space.set_index(CHOICES).latency
    costs = {"latency": lambda X: latency.loc[archs(X)]}
    assert archs(study.search(top=5, budget={"latency": 6}, costs=costs)) == expected
    assert archs(study.search(pd.concat([space, space]), top=5, budget={"Latency": 6})) == expected


def test_intervals_are_in_the_targets_own_units(study, space, runs):
    found = study.search(space, top=len(space))
    assert found.error_predicted.is_monotonic_increasing
    assert found.error_predicted.between(found.error_low, found.error_high).all()
    unseen = found[~found.already_trained]
    assert len(unseen) == len(space) - len(runs)
    assert unseen.error.between(unseen.error_low, unseen.error_high).mean() > 0.75


def test_the_pareto_front_matches_brute_force(study, space):
    ranked = study.rank(space)
    best_so_far = ranked.sort_values("error_rank").assign(cheapest=lambda t: t.latency.cummin())
    expected = best_so_far.drop_duplicates("cheapest")
    assert archs(study.pareto(space, against="latency")) == archs(expected)
    assert archs(study.pareto(space, against="latency", top=2)) == archs(expected.iloc[[0, -1]])


def test_budgets_that_cannot_be_met_or_worked_out_are_refused(study, space):
    with pytest.raises(InputError, match="Nothing fits within latency=0.5. The closest architecture has latency=1"):
        study.search(space, budget={"latency": 0.5})
    with pytest.raises(InputError, match="no cost 'energy'"):
        study.search(budget={"energy": 5})
    with pytest.raises(InputError, match="for ViTs"):
        study.search(budget={"params": 5})
    with pytest.raises(InputError, match="finite"):
        study.search(budget={"width": np.nan})
    with pytest.warns(DataWarning, match="only 27"):
        assert set(study.search(top=50, budget={"width": 64}).Width) == {64}


def test_an_unknown_cost_does_not_fit(study, space):
    with pytest.warns(DataWarning, match="passed over"):
        found = study.search(space.assign(latency=space.latency.where(space.Width < 256)), budget={"latency": 99})
    assert found.Width.max() < 256


@pytest.mark.parametrize("goal", ["best", "ranking"])
def test_suggestions_are_new_and_within_budget_and_not_repeated_once_added(goal, study, space, runs):
    first = study.suggest(space, count=5, goal=goal, budget={"latency": 8})
    assert first.latency.max() <= 8
    pending = pd.concat([runs, first.assign(error=np.nan)])
    second = Study(pending, minimize="error").suggest(count=5, goal=goal)
    assert len(set(archs(runs) + archs(first) + archs(second))) == len(runs) + 10


def test_layers_beyond_the_depth_do_not_make_an_architecture_new():
    X = vit.sample(30)
    study = Study(X.assign(acc=X.heads_1 + X.mlp_ratio_2))
    with pytest.raises(InputError, match="already in"):
        study.suggest(X.fillna({"heads_12": 10, "mlp_ratio_12": 3}))


def test_search_of_the_vit_space_returns_valid_vits_that_beat_a_large_sample():
    X, y = datasets.simulate(200, 0)[:2]
    study = Study(X.assign(acc=y.msmt17), ranker=Ridge())
    found = study.search(top=5, budget={"params": 62e6})
    assert len(set(vit.encode(found))) == 5
    assert found.params.tolist() == vit_costs(found[list(vit.COLUMNS)]).params.tolist()
    assert found.params.max() <= 62e6
    sample = vit.sample(20_000, random_state=1)
    assert found.acc_score.min() > study.rank(sample[vit_costs(sample).params <= 62e6]).acc_score.max()


def test_a_saved_model_answers_as_its_table_does(study, space, tmp_path):
    study.save(tmp_path / "model.safetensors")
    loaded = Study(tmp_path / "model.safetensors")
    pd.testing.assert_frame_equal(loaded.rank(space), study.rank(space))
    pd.testing.assert_frame_equal(loaded.search(), study.search())
    pd.testing.assert_frame_equal(loaded.suggest(), study.suggest())
    with pytest.raises(InputError, match="lower is better"):
        Study(tmp_path / "model.safetensors", maximize="error")
    with pytest.raises(InputError, match="is a model"):
        loaded.evaluate()


@pytest.mark.parametrize("ranker", [BayesHD(), PerfHD(dim=1_000)], ids=repr)
def test_a_model_saved_from_python_works_too(ranker, runs, space, tmp_path):
    ranker.fit(runs[CHOICES], -runs.error.to_numpy()).save(tmp_path / "model")
    study = Study(tmp_path / "model")
    np.testing.assert_array_equal(study.rank(space.rename(columns=str.upper))["0_score"], ranker.predict(space))
    assert archs(study.search(top=1)) == archs(space.iloc[[ranker.predict(space).argmax()]])


def test_a_constant_target_is_named_and_gets_no_ranking(runs, space):
    with pytest.warns(DataWarning, match="'acc' are constant"):
        study = Study(runs.assign(acc=1), "acc", minimize="error", ranker=Ridge())
    assert list(study.rank(space))[len(space.columns) :] == ["error_rank", "error_score"]
    with pytest.raises(InputError, match="'acc' are constant"):
        Study(runs.assign(acc=1))


def test_evaluate_tells_a_learnable_target_from_noise(space):
    table = space.assign(acc=np.random.default_rng(1).random(len(space)))
    with pytest.warns(DataWarning, match="'acc' is mostly noise"):
        report = Study(table, "acc", minimize="error").evaluate({"ridge": Ridge()}).set_index("task")
    assert report.mostly_noise.to_dict() == {"acc": True, "error": False}
    assert report.low["acc"] < 0 < report.high["acc"]
    assert report.low["error"] > 0.7
    assert report.precision["error"] > 3 * report.chance["error"]
