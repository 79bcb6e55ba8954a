from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from perfhd import BayesHD, datasets, vit
from perfhd.costs import vit_costs
from perfhd.errors import InputError
from perfhd.search import Acquisition, Domain, explore, pareto_front
from perfhd.search.acquisition import expected_improvement
from perfhd.search.replay import STRATEGIES, replay
from perfhd.space import Space


def domain_of(X):
    space = Space.learn(X)
    return Domain(space, space.values(X))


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
    assert len(domain.enumerate(len(X))) == len(X)
    assert rows_of(domain.enumerate(len(X))) == valid
    assert domain.enumerate(len(X) - 1) is None
    assert rows_of(domain.sample(5_000, rng)) == valid
    assert rows_of(domain.offspring(domain.sample(5, rng), 1_000, rng)) <= valid


def test_a_gap_in_the_records_is_not_a_choice():
    X = ragged("ab", [2, 3]).assign(width=[np.nan] + [64] * 11)
    assert domain_of(X).space.frame(domain_of(X).enumerate(100)).width.notna().all()


def test_200_rows_of_nasbench_macro_give_its_whole_space(real):
    X, _ = real(datasets.load_nasbench_macro)
    domain = domain_of(X.sample(200, random_state=0))
    assert rows_of(domain.enumerate(10_000)) == rows_of(domain.space.values(X))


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
    found = explore(domain, lambda v: total(gain, v)[:, None], lambda v: np.maximum(total(weight, v) - limit, 0))
    assert len(rows_of(found)) == len(found)
    assert total(weight, found).max() <= limit
    assert total(gain, found).max() == pytest.approx(max(best.values()))


def test_when_nothing_fits_evolution_returns_the_cheapest():
    domain = domain_of(vit.sample(100))
    found = explore(domain, None, lambda values: vit_costs(domain.space.frame(values)).params.to_numpy())
    assert vit.encode(domain.space.frame(found[:1])) == ["j" + "331" * 10 + "000000"]


def test_expected_improvement_is_the_expected_gain():
    gain = stats.norm(0.3, 0.7).expect(lambda f: f - 1, lb=1)
    assert expected_improvement(np.array(0.3), np.array(0.7), 1) == pytest.approx(gain)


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
    picks = Acquisition(model, "acc", "ranking").batch(X, 4).tolist()
    for n, pick in enumerate(picks):
        others = sorted(set(range(len(X))) - set(picks[:n]))
        gains = {row: np.linalg.slogdet(joint[np.ix_(*[[*picks[:n], row]] * 2)])[1] for row in others}
        assert gains[pick] == pytest.approx(max(gains.values()), rel=1e-4)


def test_a_search_for_the_best_does_not_spend_its_batch_on_copies(model, toy):
    X = pd.concat([toy[0]] * 2, ignore_index=True)
    assert not X.iloc[Acquisition(model, "acc", "best").batch(X, 5)].duplicated().any()


def test_in_a_replay_suggest_beats_the_baselines_on_an_additive_space(toy):
    counts = replay(*toy, range(3), top_share=0.002, limit=20).groupby("strategy").trainings.median()
    assert counts.idxmin() == "suggest"


def test_random_starts_are_shared_and_counted(toy):
    counts = replay(*toy, range(3), top_share=0.5).pivot(index="seed", columns="strategy", values="trainings")
    for seed in counts.index:
        good = (toy[1] > toy[1].median()).to_numpy()[np.random.default_rng(seed).permutation(len(toy[1]))]
        assert counts.loc[seed].tolist() == [good.argmax() + 1] * len(STRATEGIES)
    with pytest.raises(InputError, match="every architecture"):
        replay(toy[0], toy[1].where(toy[1] > 5))
