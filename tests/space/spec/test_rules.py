from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples import LOGS
from perfhd import InputError, Space
from perfhd.search import Domain
from perfhd.space.spec.rules import Rule

CHOICES = {"a": [-2, 0, 3], "b": [1, 4], "c": [0.5, 2.0], "op": ["conv", "pool"]}
SPACE = Space.declare({"choices": CHOICES})
ROWS = [dict(zip(CHOICES, row, strict=True)) for row in product(*CHOICES.values())]
LAYERS = {"depth": [1, 2], "k_{1..2}": {"values": [3, 5], "depth": "depth"}}


def joined(left, operators, right):
    return st.builds("({} {} {})".format, left, st.sampled_from(operators), right)


def calculations(numbers):
    """Halves and quarters are exact, so Python's own rounding plays no part. Nothing is divided by 0."""
    divisors = st.sampled_from(["b", "c", "2", "-4"])
    return st.one_of(
        joined(numbers, ["+", "-", "*"], numbers),
        joined(numbers, ["/", "//", "%"], divisors),
        numbers.map("(-{})".format),
        numbers.map("({} ** 2)".format),
    )


ORDERS = ["<", "<=", "==", "!=", ">=", ">"]
NUMBERS = st.recursive(st.sampled_from(["a", "b", "c", "0", "1", "3", "0.25"]), calculations, max_leaves=4)
COMPARISONS = st.one_of(
    joined(NUMBERS, ORDERS, NUMBERS),
    st.builds("({} <= {} < {})".format, NUMBERS, NUMBERS, NUMBERS),
    joined(NUMBERS, ["in", "not in"], st.sampled_from(["[0, 1]", "(b, 3)"])),
    joined(st.just("op"), ["==", "!="], st.sampled_from(["'conv'", '"pool"'])),
    joined(st.just("{'conv': 1, 'pool': 4}[op]"), ORDERS, NUMBERS),
)
RULES = st.recursive(COMPARISONS, lambda it: joined(it, ["and", "or"], it) | it.map("(not {})".format), max_leaves=4)


@settings(max_examples=300)
@given(RULES)
def test_a_rule_gives_what_python_gives_for_each_row(text):
    rule, values = Rule(text, SPACE), SPACE.values(pd.DataFrame(ROWS))
    expected = [bool(eval(text, {}, row)) for row in ROWS]
    assert rule.kept(values).tolist() == expected
    assert (rule.shortfall(values) == 0).tolist() == expected


def listed(choices, rule):
    space = Space.declare({"choices": choices, "rules": [rule]})
    return sorted(map(tuple, np.nan_to_num(Domain(space).listed.X.values).tolist()))


def test_arithmetic_on_an_absent_column_breaks_no_rule():
    assert listed(LAYERS, "k_2 - k_1 >= 0") == [(1, 3, 0), (1, 5, 0), (2, 3, 3), (2, 3, 5), (2, 5, 5)]
    assert len(Domain(Space.read(LOGS / "absent.toml")).listed.keys) == 3


def test_an_absent_layer_adds_nothing_to_a_sum_of_layers():
    assert listed(LAYERS, "k_1 + k_2 <= 4") == [(1, 3, 0)]


def test_a_false_side_settles_a_rule_whose_other_side_is_absent():
    assert listed(LAYERS, "k_1 == 3 and k_2 == 3") == [(1, 3, 0), (2, 3, 3)]


def test_what_has_no_value_keeps_no_rule():
    assert listed({"a": [0, 2]}, "4 / a > 1") == [(2,)]
    assert listed({"a": [0, 2]}, "{2: 1}[a] == 1") == [(2,)]


def test_decimals_add_up_as_on_paper():
    assert listed({"a": [0.1, 0.2], "b": [0.2, 0.5]}, "a + b == 0.3") == [(0.1, 0.2)]
    assert listed({"a": [0.3, 0.35]}, "a % 0.1 == 0") == [(0.3,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1", "cannot be read"),
        ("a + 1", "compares nothing"),
        ("aa > 1", "'aa', which is not a choice"),
        ("op == 'cnov'", "Did you mean 'conv'"),
        ("op > 'conv'", "order of names"),
        ("op + 1 > 2", "arithmetic on a name"),
        ("a.real > 1", "not arithmetic"),
        ("a" + " + a" * 20_000 + " > 1", "too large"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_in_a_rule_is_named(text, message):
    with pytest.raises(InputError, match=message):
        Rule(text, SPACE)


def test_the_order_of_a_sum_does_not_matter():
    choices = LAYERS | {"stem": [8, 64]}
    assert listed(choices, "stem + k_2 + k_1 <= 12") == listed(choices, "k_1 + (stem + k_2) <= 12") == [(1, 8, 3, 0)]


def test_a_narrow_band_is_solved_and_a_wide_one_is_not():
    choices, rng = {name: {"low": 0.0, "high": 1.0} for name in "ab"}, np.random.default_rng(0)
    narrow, wide = (Space.declare({"choices": choices, "rules": [f"0.998 <= a + b <= {it}"]}) for it in (1.002, 1.5))
    assert Domain(narrow).sample(100, rng).sum(axis=1) == pytest.approx(1)
    assert np.ptp(Domain(wide).sample(100, rng).sum(axis=1)) > 0.4


SOME_ABSENT = {"depth": [1, 2, 3], "k_{1..3}": {"values": [0, 1, 2], "depth": "depth"}, "a": [0, 1, 2]}
SIDES = st.recursive(
    st.sampled_from(["a", "k_1", "k_2", "k_3", "0", "2"]), lambda it: joined(it, ["+", "-", "*"], it), max_leaves=3
)


@settings(max_examples=200)
@given(joined(SIDES, ["=="], SIDES) | st.builds("{} <= {} <= {}".format, SIDES, SIDES, SIDES))
def test_solving_a_rule_leaves_out_nothing_that_keeps_it(text):
    free = Space.declare({"choices": SOME_ABSENT})
    everything = Domain(free).listed.X.values
    if len(kept := everything[Rule(text, free).kept(everything)]):
        assert listed(SOME_ABSENT, text) == sorted(map(tuple, np.nan_to_num(kept).tolist()))
