import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from perfhd.search import pareto_front


@given(arrays(int, st.tuples(st.integers(1, 30), st.integers(1, 4)), elements=st.integers(0, 4)))
def test_the_pareto_front_is_what_nothing_dominates(gains):
    dominated = ((gains[:, None] <= gains).all(axis=2) & (gains[:, None] < gains).any(axis=2)).any(axis=1)
    front = pareto_front(gains)
    assert sorted(front) == np.flatnonzero(~dominated).tolist()
    assert (np.diff(gains[front, 0]) <= 0).all()
