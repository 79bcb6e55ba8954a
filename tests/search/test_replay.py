from functools import partial
from itertools import islice, product

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.samplers import NSGAIISampler, QMCSampler, RandomSampler
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from perfhd import Study
from perfhd.errors import InputError
from perfhd.search import strategies
from perfhd.search.advisor import N_START
from perfhd.search.replay import FOR_A_FRONT, STRATEGIES, WITH_OPTUNA, medians, replay, replay_front
from perfhd.search.samplers import with_optuna
from perfhd.search.trainer import PATIENCE, Trainer
from perfhd.space import Space, features

# Without op_1to2, op_0to1 leads nowhere: rows 0 and 1 are one network. Row 5 has no path.
CELLS = pd.DataFrame(
    [
        ("none", "conv", "none"),
        ("pool", "conv", "none"),
        ("none", "pool", "none"),
        ("conv", "conv", "conv"),
        ("pool", "pool", "pool"),
        ("conv", "none", "none"),
    ],
    columns=["op_0to1", "op_0to2", "op_1to2"],
)
RESULTS = pd.Series([9.0, 1.0, 4.0, 7.0, 2.0, 0.0])


class Scripted(RandomSampler):
    """Asks for these rows of CELLS, and then for the last of them for ever."""

    def __init__(self, rows, seed):
        super().__init__(seed)
        self.rows = rows

    def sample_independent(self, study, trial, name, distribution):
        return CELLS[name][self.rows[min(trial.number, len(self.rows) - 1)]]


def trainer_of(X, y):
    return Trainer(Space.learn(X), X, y.to_numpy())


def study_after(n_rows, trainer, make_sampler, monkeypatch):
    """Optuna's study, once it has been told of so many rows."""
    study = optuna.create_study(direction="maximize", sampler=make_sampler(seed=0))
    monkeypatch.setattr(optuna, "create_study", lambda **_: study)
    list(islice(with_optuna(trainer, 0, make_sampler), n_rows + 1))
    return study


def test_in_a_replay_suggest_beats_evolution_and_random_search_on_an_additive_space(toy):
    counts = replay(*toy, range(3), top_share=0.002, limit=20).groupby("strategy").trainings.median()
    assert counts.drop("plain GP").idxmin() == "suggest"


def test_the_replay_runs_what_a_user_of_study_runs(toy):
    X, y = toy
    space = {"targets": {"result": "maximize"}, "choices": {"op_{1..5}": [0, 1, 2, 3]}}
    trainer = Trainer(Space.declare(space), X, y.to_numpy())
    study, rows = Study(pd.DataFrame(), space=space, random_state=3), []
    for _ in range(9):
        pick = study.suggest(count=1)
        rows.append(int((pick[list(X)].iloc[0] == X).all(axis=1).argmax()))
        study.tell(pick.assign(result=y[rows[-1]]))
    assert list(islice(strategies.suggest(trainer, 3), 9)) == rows


@pytest.mark.slow
def test_every_strategy_finds_an_easy_goal_and_a_gap_is_refused(toy):
    runs = replay(*toy, range(2), strategies=WITH_OPTUNA, top_share=0.05, limit=60)
    assert runs.trainings.between(1, 100).all()
    with pytest.raises(InputError, match="every architecture"):
        replay(toy[0], toy[1].where(toy[1] > 5))


def test_the_interval_of_a_median_is_two_order_statistics():
    runs = pd.DataFrame({"strategy": "a", "trainings": [*range(1, 50), np.inf]})
    assert medians(runs).loc["a"].tolist() == [25.5, 18, 33]
    assert medians(runs[:6]).loc["a"].tolist() == [3.5, 1, 6]
    assert medians(runs[:5]).loc["a"].isna().tolist() == [False, True, True]


def test_equivalent_rows_share_their_mean_so_a_lucky_copy_is_not_the_goal():
    trainer = trainer_of(CELLS, RESULTS)
    assert trainer.results.tolist() == [5, 5, 4, 7, 2]
    assert trainer.networks.tolist() == [0, 2, 3, 4]
    assert trainer.good_enough(1) == 7
    assert trainer.good_enough(3) == 5  # rows are counted, and not networks


def test_no_strategy_needs_more_trainings_than_there_are_networks():
    runs = replay(CELLS, RESULTS, range(6), strategies=[*STRATEGIES, "Optuna TPE", NSGAIISampler], n_start=2)
    assert runs.trainings.between(1, 4).all()


def test_a_twin_and_a_cell_with_no_path_are_free_and_told_what_is_known(monkeypatch):
    script = partial(Scripted, [5, 0, 1, 2, 5, 3])
    assert replay(CELLS, RESULTS, [0], strategies=[script], n_start=2).trainings.tolist() == [3]
    study = study_after(3, trainer_of(CELLS, RESULTS), script, monkeypatch)
    assert [trial.value for trial in study.trials[:5]] == [None, 5, 5, 4, 4]


@pytest.mark.parametrize("script", [[4], [4, 5]], ids=["a repeat", "no path"])
def test_a_search_that_goes_round_in_circles_is_moved_on_and_not_cut_off(script):
    runs = replay(CELLS, RESULTS, [0], strategies=[partial(Scripted, script)], n_start=2, limit=4)
    assert runs.trainings[0] <= 4


def test_the_last_repeat_that_is_borne_is_followed_by_the_nearest_untrained_row():
    rows = list(islice(with_optuna(trainer_of(CELLS, RESULTS), 0, partial(Scripted, [2])), PATIENCE + 2))
    assert rows == [2] * (1 + PATIENCE) + [0]


def test_the_plain_process_picks_as_scikit_learns_would(toy):
    X, y = toy[0].sample(200, random_state=0), toy[1].sample(200, random_state=0)
    trainer = trainer_of(X, y)
    totals = features.totals(trainer.space, trainer.values)
    points = np.hstack([features.centred(trainer.space, trainer.values), stats.zscore(totals)])
    kernel = Matern(2 * np.sqrt(cdist(points, points, "sqeuclidean").mean()), nu=2.5)
    rows = list(islice(strategies.plain_gp(trainer, 0), 12))
    for n in range(N_START, len(rows)):
        scores = stats.norm.ppf((stats.rankdata(y.iloc[rows[:n]]) - 0.5) / n)
        process = GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(points[rows[:n]], scores)
        mean, std = process.predict(points, return_std=True)
        z = (mean - scores.max()) / std
        improvement = std * (z * stats.norm.cdf(z) + stats.norm.pdf(z))
        assert improvement[rows[n]] == pytest.approx(np.delete(improvement, rows[:n]).max(), rel=1e-3)


def test_on_a_sample_of_a_space_suggest_picks_as_a_study_does_among_those_candidates(toy):
    X, y = (part.sample(100, random_state=0).reset_index(drop=True) for part in toy)
    space = {"targets": {"result": "maximize"}, "choices": {"op_{1..5}": [0, 1, 2, 3]}}
    study, rows = Study(pd.DataFrame(), space=space, random_state=1), []
    for _ in range(7):
        pick = study.suggest(X, count=1)
        rows.append(int((pick[list(X)].iloc[0] == X).all(axis=1).argmax()))
        study.tell(pick.assign(result=y[rows[-1]]))
    assert list(islice(strategies.suggest(Trainer(Space.declare(space), X, y.to_numpy()), 1), 7)) == rows


def test_rows_outside_a_declared_space_are_neither_trained_nor_the_goal():
    X = pd.DataFrame({"width": [1, 2, 3, 4]})
    trainer = Trainer(Space.covering(X, {"choices": {"width": [1, 2, 3]}}), X, np.arange(4.0))
    assert trainer.results.tolist() == [0, 1, 2] and trainer.good_enough(1) == 2


@pytest.mark.parametrize("n_rows", [1024, 100], ids=["the whole space", "a sample"])
def test_a_genetic_sampler_goes_from_one_generation_to_the_next(toy, n_rows, monkeypatch):
    trainer = trainer_of(*(part.sample(n_rows, random_state=0) for part in toy))
    study = study_after(12, trainer, partial(NSGAIISampler, population_size=4), monkeypatch)
    told = [trial for trial in study.trials if trial.value is not None]
    assert [study.sampler.get_trial_generation(study, trial) for trial in told] == [0] * 4 + [1] * 4 + [2] * 4
    assert (len(study.trials) == 13) == (n_rows == 1024)  # a stand-in is added only for what the benchmark lacks


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_sobol_sequence_is_followed_to_the_letter():
    X = pd.DataFrame(product(range(8), repeat=2), columns=["width", "heads"])
    rows = list(islice(with_optuna(trainer_of(X, X.width * 1.0), 0, QMCSampler), 9))[1:]  # the first is random
    assert sorted(X.width[rows]) == sorted(X.heads[rows]) == list(range(8))


def test_a_sampler_may_ask_for_layers_beyond_the_depth_and_for_any_number_of_a_range():
    choices = {"depth": [1, 2], "units_{1..2}": [8, 16, 64], "dropout": {"low": 0.0, "high": 0.5}}
    X = pd.DataFrame(
        {"depth": [1, 2] * 6, "units_1": [8, 16, 64] * 4, "units_2": [None, 8] * 6, "dropout": np.linspace(0, 0.5, 12)}
    )
    runs = replay(X, X.dropout, range(3), space={"choices": choices}, strategies=["Optuna TPE"])
    assert runs.trainings.between(1, 12).all()


def test_optunas_named_samplers_start_from_as_many_as_suggest(toy):
    same = partial(optuna.samplers.TPESampler, n_startup_trials=N_START)
    runs = replay(*toy, range(3), strategies=["Optuna TPE", same], top_share=0.01).set_index("strategy").trainings
    assert runs["Optuna TPE"].tolist() == runs["TPESampler(n_startup_trials=5)"].tolist()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([RandomSampler()], "Pass a sampler's class"),
        ([lambda seed: seed], "must return an Optuna sampler"),
        ([RandomSampler, RandomSampler], "Two strategies are called 'RandomSampler'"),
        (["plain gp"], "must be one of"),
        ("suggest", "a list"),
        ([partial(NSGAIISampler, seed=1)], "use seeds="),
        ([lambda: NSGAIISampler()], "seed= alone"),
    ],
)
def test_what_is_no_strategy_is_refused(toy, given, message):
    with pytest.raises(InputError, match=message):
        replay(*toy, [0], strategies=given)


@pytest.mark.slow
def test_searches_in_other_processes_are_kept_and_found_again_and_settings_tell_them_apart(tmp_path):
    ways = ["plain GP", *(partial(NSGAIISampler, population_size=size) for size in (2, 3))]
    run = partial(replay, CELLS, RESULTS, range(2), strategies=ways, n_start=2, cache=tmp_path)
    pd.testing.assert_frame_equal(run(n_jobs=2), run())
    assert len(list(tmp_path.rglob("*.pickle"))) == 6


def test_evolution_can_change_a_depth_although_its_layer_must_change_with_it():
    X = pd.DataFrame(
        [(1, k, None) for k in range(8)] + [(2, k, other) for k in range(8) for other in range(8)],
        columns=["depth", "k_1", "k_2"],
    ).astype(float)
    trainer = Trainer(Space.learn(X), X, np.zeros(len(X)))
    first_steps = (list(islice(strategies.evolution(trainer, seed, 1, 1.0), 2)) for seed in range(60))
    assert any(X.depth[parent] != X.depth[child] for parent, child in first_steps)


def test_results_may_be_an_array_and_a_percentage_or_a_count_of_seeds_is_refused(toy):
    X, y = toy
    run = partial(replay, X, strategies=["random search"])
    pd.testing.assert_frame_equal(run(y.to_numpy()), run(y))
    with pytest.raises(InputError, match="top_share"):
        run(y, top_share=5)
    with pytest.raises(InputError, match=r"range\(5\)"):
        run(y, seeds=5)


def test_a_front_is_replayed_until_nothing_of_it_is_missing():
    X = pd.DataFrame(list(product(range(1, 5), repeat=2)), columns=["width", "depth"])
    runs = replay_front(X, X.min(axis=1), X.sum(axis=1), [0], strategies=[*FOR_A_FRONT, "Optuna TPE"], limit=16)
    missing = runs.pivot(index="trainings", columns="strategy", values="missing")
    assert missing.shape == (16, 5) and (missing.diff()[1:] <= 0).all(axis=None)
    assert (missing.loc[1] > 0).all() and (missing.loc[16] == 0).all()
