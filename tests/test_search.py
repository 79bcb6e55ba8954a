from itertools import islice, product

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from perfhd import BayesHD, Study, datasets, vit
from perfhd.costs import vit_costs
from perfhd.errors import InputError
from perfhd.search import Acquisition, Domain, pareto_front, strategies
from perfhd.search.acquisition import log_expected_improvement
from perfhd.search.evolution import Effort, explore
from perfhd.search.replay import WITH_OPTUNA, medians, replay
from perfhd.search.trainer import Trainer
from perfhd.space import Encoded, Space


def domain_of(X, most_listed=200_000):
    return Domain(Space.learn(X), most_listed)


def rows_of(values):
    return {tuple(row) for row in np.nan_to_num(values, nan=-1)}


def ragged(options, depths):
    rows = [
        (depth, *layers, *[None] * (max(depths) - depth))
        for depth in depths
        for layers in product(options, repeat=depth)
    ]
    return pd.DataFrame(rows, columns=["depth", *(f"op_{layer + 1}" for layer in range(max(depths)))])


LAYERS = [("conv", 3), ("conv", 5), ("skip", np.nan)]
SPACES = {
    "a depth column": ragged("abc", [2, 3, 4]),
    "trailing blanks and no depth column": ragged("abc", [1, 2, 3]).drop(columns="depth"),
    "a depth column with an unknown name": ragged("abc", [2, 3, 4]).rename(columns={"depth": "L"}),
    "a skipped layer has no kernel": pd.DataFrame(
        [sum(layers, ()) for layers in product(LAYERS, repeat=3)],
        columns=[f"{field}_{layer}" for layer in (1, 2, 3) for field in ("op", "kernel")],
    ),
    "one width repeated in every layer": ragged("abc", [3]).merge(
        pd.DataFrame({f"width_{layer}": [64, 128] for layer in (1, 2, 3)}), how="cross"
    ),
    "choices that differ by stage": pd.DataFrame(product([16, 24], [64, 96, 128]), columns=["width_1", "width_2"]),
}


@pytest.mark.parametrize("name", SPACES)
def test_listing_sampling_and_breeding_give_exactly_the_valid_architectures(name):
    X, rng = SPACES[name], np.random.default_rng(0)
    domain = domain_of(X)
    valid = rows_of(domain.space.values(X))
    assert len(domain.listed.X.values) == len(X)
    assert rows_of(domain.listed.X.values) == valid
    assert domain_of(X, len(X) - 1).listed is None
    assert rows_of(domain.sample(5_000, rng)) == valid
    assert rows_of(domain.offspring(domain.sample(5, rng), 1_000, rng)) <= valid


def test_a_gap_in_the_records_is_not_a_choice():
    X = ragged("ab", [2, 3]).assign(width=[np.nan] + [64] * 11)
    assert domain_of(X).space.frame(domain_of(X).listed.X.values).width.notna().all()


def test_200_rows_of_nasbench_macro_give_its_whole_space(real):
    X, _ = real(datasets.load_nasbench_macro)
    domain = domain_of(X.sample(200, random_state=0))
    assert rows_of(domain.listed.X.values) == rows_of(domain.space.values(X))


@given(arrays(int, st.tuples(st.integers(1, 30), st.integers(1, 4)), elements=st.integers(0, 4)))
def test_the_pareto_front_is_what_nothing_dominates(gains):
    dominated = ((gains[:, None] <= gains).all(axis=2) & (gains[:, None] < gains).any(axis=2)).any(axis=1)
    front = pareto_front(gains)
    assert sorted(front) == np.flatnonzero(~dominated).tolist()
    assert (np.diff(gains[front, 0]) <= 0).all()


@pytest.mark.parametrize("limit", [50, 60, 90])
def test_evolution_solves_a_knapsack_as_dynamic_programming_does(limit):
    rng = np.random.default_rng(limit)
    gain, weight = np.sort(rng.random((24, 3))), np.sort(rng.integers(1, 8, (24, 3)))
    weight[:, 0] = 2  # so that 48 is the least, far below any random draw
    best = {0: 0.0}
    for gains, weights in zip(gain, weight, strict=True):
        steps = sorted((w + dw, g + dg) for w, g in best.items() for dw, dg in zip(weights, gains, strict=True))
        best = {w: g for w, g in steps if w <= limit}

    def total(table, values):
        return table[np.arange(24), values.astype(int)].sum(axis=1)

    domain = domain_of(pd.DataFrame({f"x_{j}": [0, 1, 2] for j in range(24)}))
    gains, violation = (
        lambda X: total(gain, X.values)[:, None],
        lambda X: np.maximum(total(weight, X.values) - limit, 0),
    )
    found = explore(domain, gains, violation, Effort(), rng).values
    assert len(rows_of(found)) == len(found)
    assert total(weight, found).max() <= limit
    assert total(gain, found).max() == pytest.approx(max(best.values()))


def test_when_nothing_fits_evolution_returns_the_cheapest():
    domain = domain_of(vit.sample(100))
    found, _ = explore(
        domain,
        None,
        lambda X: vit_costs(domain.space.frame(X.values)).params.to_numpy(),
        Effort(),
        np.random.default_rng(0),
    )
    assert vit.encode(domain.space.frame(found[:1])) == ["j" + "331" * 10 + "000000"]


def test_expected_improvement_is_the_expected_gain():
    gain = stats.norm(0.3, 0.7).expect(lambda f: f - 1, lb=1)
    assert log_expected_improvement(np.array(0.3), np.array(0.7), 1) == pytest.approx(np.log(gain))
    assert (np.diff(log_expected_improvement(np.linspace(-500, 5, 999), np.ones(999), 0)) > 0).all()


@pytest.mark.parametrize("z", [30, 2, 0, -0.99, -1.01, -5, -19, -21, -300, -9_999, -10_001, -1e7])
def test_the_log_of_the_improvement_is_right_however_far_below_the_best(z):
    with mpmath.workdps(60):
        exact = float(mpmath.log(0.5 * (z * mpmath.ncdf(z) + mpmath.npdf(z))))
    assert log_expected_improvement(np.array(0.5 * z), np.array(0.5), 0) == pytest.approx(exact, rel=1e-12)


@pytest.fixture(scope="module")
def toy():
    X = ragged([0, 1, 2, 3], [5]).drop(columns="depth")
    return X, X @ [5, 4, 3, 2, 1] + np.random.default_rng(0).normal(0, 0.5, len(X))


@pytest.fixture(scope="module")
def model(toy):
    rows = np.random.default_rng(0).choice(len(toy[0]), 15, replace=False)
    return BayesHD().fit(toy[0].iloc[rows], toy[1].iloc[rows].rename("acc"))


def test_each_pick_for_the_ranking_adds_the_most_information(model, toy):
    X = toy[0][::10]
    joint = np.eye(len(X)) + model.covariance(X, X, "acc") / np.ravel(model.noise_)[0]
    picks = Acquisition(model, "acc", "ranking").batch(Encoded(model.space_.values(X)), 4, np.zeros(len(X))).tolist()
    for n, pick in enumerate(picks):
        others = sorted(set(range(len(X))) - set(picks[:n]))
        gains = {row: np.linalg.slogdet(joint[np.ix_(*[[*picks[:n], row]] * 2)])[1] for row in others}
        assert gains[pick] == pytest.approx(max(gains.values()), rel=1e-3)


def test_a_search_for_the_best_does_not_spend_its_batch_on_copies(model, toy):
    X = pd.concat([toy[0]] * 2, ignore_index=True)
    assert (
        not X.iloc[Acquisition(model, "acc", "best").batch(Encoded(model.space_.values(X)), 5, np.zeros(len(X)))]
        .duplicated()
        .any()
    )


def test_in_a_replay_suggest_beats_the_baselines_on_an_additive_space(toy):
    counts = replay(*toy, range(3), top_share=0.002, limit=20).groupby("strategy").trainings.median()
    assert counts.idxmin() == "suggest"


def test_the_replay_runs_what_a_user_of_study_runs(toy):
    X, y = toy
    space = {"targets": {"result": "maximize"}, "choices": {"op_{1..5}": [0, 1, 2, 3]}}
    trainer = Trainer(Space.declare(space), X, y.to_numpy(), 0.01)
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


RULES = {
    "choices": {"width": [96, 128, 160], "heads": [2, 3, 5], "ffn": {"low": 1, "high": 100_000}, "w_{1..8}": [1, 2, 3]},
    "rules": ["width % heads == 0", "ffn == 4 * width", *(f"w_{i} <= w_{i + 1}" for i in range(1, 8))],
}


def test_declared_rules_are_kept_in_listing_sampling_and_breeding():
    domain, rng = Domain(Space.declare(RULES)), np.random.default_rng(0)
    assert len(domain.listed.X.values) == 5 * 45  # pairs of width and heads × rising sequences
    drawn = domain.sample(200, rng)
    assert len(drawn) == 200
    assert rows_of(drawn) | rows_of(domain.offspring(drawn, 200, rng)) <= rows_of(domain.listed.X.values)


def test_rules_that_nothing_keeps_are_an_error():
    with pytest.raises(InputError, match="keeps the rules 'a > 5'"):
        Domain(Space.declare({"choices": {"a": [1, 2]}, "rules": ["a > 5"]})).sample(1, np.random.default_rng(0))
