import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfhd import InputError, vit

ARCH = "j131221311" + "111" * 7 + "000000"


def test_digit_one_is_the_largest_option():
    [row] = vit.decode([ARCH]).to_dict("records")
    assert [row[name] for name in vit.COLUMNS[:7]] == [10, 12, 3.0, 11, 3.5, 10, 4.0]
    assert np.isnan(row["heads_11"])


@given(st.integers(0, 200), st.integers(0, 2**32 - 1))
def test_strings_and_tables_convert_both_ways(n, seed):
    X = vit.sample(n, seed)
    assert vit.decode(vit.encode(X)).equals(X)


def test_samples_are_distinct_and_even_across_depths():
    X = vit.sample(30_000)
    assert not X.duplicated().any()
    assert (X.depth.value_counts() - 10_000).abs().max() < 5 * np.sqrt(30_000 * 2 / 9)


@pytest.mark.parametrize("arch", [ARCH[:-1], "k" + ARCH[1:], ARCH.replace("131", "141"), ARCH[:-3] + "111", None, 7])
def test_a_malformed_string_is_named(arch):
    with pytest.raises(InputError, match="Entry second"):
        vit.decode([ARCH, arch], ["first", "second"])


def test_a_value_outside_the_space_has_no_string():
    with pytest.raises(InputError, match="heads_2 = 9"):
        vit.encode(vit.sample(3).assign(heads_2=9))
