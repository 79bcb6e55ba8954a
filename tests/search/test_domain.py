from itertools import product

import numpy as np
import pandas as pd
import pytest

from examples import LOGS, domain_of, ragged, rows_of
from perfhd import Study, datasets
from perfhd.errors import InputError
from perfhd.search import Domain
from perfhd.space import Space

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


@pytest.mark.parametrize("name", ["chain.toml", "sum.toml", "ten_shares.toml"])
def test_rules_that_a_random_architecture_hardly_ever_keeps_still_give_varied_picks(name):
    study = Study(pd.DataFrame(), space=LOGS / name)
    picks = study.suggest(count=10)
    assert len(picks.drop_duplicates()) == 10 and picks.eval(study.space.rules[0]).all()
    assert (picks.nunique() > 1).mean() > 0.8


def test_an_equation_among_ranges_is_solved():
    shares = {name: {"low": 0.0, "high": 1.0} for name in "abcdef"}
    space = Space.declare({"choices": shares, "rules": ["a + b + c + d + e + f == 1"]})
    drawn = Domain(space).sample(300, np.random.default_rng(0))
    assert drawn.sum(axis=1) == pytest.approx(1) and drawn.min() >= 0 and len(np.unique(drawn, axis=0)) > 200


def test_equations_that_define_each_other_are_kept():
    choices = {"a": [1, 2, 3], "b": [2, 4, 7]}
    domain = Domain(Space.declare({"choices": choices, "rules": ["b == 2 * a", "a == b / 2"]}))
    assert domain.listed.X.values.tolist() == [[1, 2], [2, 4]]


def test_sixty_layers_that_may_only_shrink_are_drawn():
    rule = " >= ".join(f"w_{layer}" for layer in range(1, 61))
    domain = Domain(Space.declare({"choices": {"w_{1..60}": [16, 32, 64, 128]}, "rules": [rule]}))
    drawn = domain.sample(200, np.random.default_rng(0))
    assert (np.diff(drawn) <= 0).all() and len(rows_of(drawn)) > 50
