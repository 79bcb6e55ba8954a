import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from perfhd import InputError, vit
from perfhd.errors import DataWarning
from perfhd.space import Space, stored
from perfhd.space.model import UNSEEN
from perfhd.space.spec.specification import MAX_COLUMNS


def test_columns_that_differ_only_in_their_numbers_are_one_field():
    space = Space.learn(vit.sample(50))
    assert space.choices == {"depth": (10, 11, 12), "heads_#": (10, 11, 12), "mlp_ratio_#": (3, 3.5, 4)}
    assert space.names[:4] == ["depth", "heads_1", "mlp_ratio_1", "heads_2"]


def test_the_space_ignores_the_order_of_rows_and_columns_and_survives_json():
    X = vit.sample(30).assign(op=["a", "b", None] * 10)
    space = Space.learn(X)
    assert Space.learn(X.iloc[::-1, ::-1]).columns == space.columns
    assert stored.from_json(json.loads(json.dumps(stored.to_json(space)))) == space
    assert_array_equal(space.values(space.frame(space.values(X))), space.values(X))


@pytest.mark.parametrize(
    "names",
    [("depth", "w_1", "w_2"), ("num_layers", "w0", "w1"), ("Depth", "blk[0]:heads", "blk[1]:heads")],
)
def test_layers_beyond_the_depth_do_not_count(names):
    space = Space.learn(pd.DataFrame([[1, 8, None], [2, 8, 8], [2, 8, 16]], columns=names))
    X = pd.DataFrame([[1, 8, 8], [1, 8, 16], [2, 8, 16]], columns=names)
    assert space.identities(space.values(X)).tolist() == [0, 0, 1]


def test_cells_that_vary_beyond_the_depth_are_kept_with_a_warning():
    X = pd.DataFrame({"depth": [1, 1, 2], "w_1": 8, "w_2": [8, 16, 16]})
    with pytest.warns(DataWarning, match="Does 'depth' count the layers"):
        assert not np.isnan(Space.learn(X).values(X)).any()


def test_each_stage_can_have_its_own_depth():
    X = pd.DataFrame(
        {"depth_1": [1, 2], "depth_2": [2, 1], "k_1_1": 3, "k_1_2": [None, 5], "k_2_1": 3, "k_2_2": [7, None]}
    )
    space, X = Space.learn(X), X.fillna(5)
    assert space.frame(space.values(X))[["k_1_2", "k_2_2"]].isna().to_numpy().tolist() == [[True, False], [False, True]]


@pytest.mark.parametrize("depths", [[5, 8, 8], [1.5, 2, 2]])
def test_a_depth_that_counts_something_else_hides_no_column(depths):
    X = pd.DataFrame({"depth": depths, "op_1": list("aab"), "op_2": list("aba"), "op_3": list("baa")})
    assert not np.isnan(Space.learn(X).values(X)).any()


def test_none_is_an_operation_a_blank_is_absent_and_a_new_name_is_unseen():
    space = Space.learn(pd.DataFrame({"op": ["none", "conv", None]}))
    assert_array_equal(space.values({"op": ["none", None, "pool"]})[:, 0], [1, np.nan, UNSEEN])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"width": [8, "big", 16]}), "'width' should hold numbers, but row 1 has 'big'"),
        (pd.DataFrame({"width": ["8", "16"] * 5 + ["tbd"]}), "row 10 has 'tbd'"),
        (pd.DataFrame({"width": [8, np.inf]}), "row 1 has 'inf'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
        (pd.DataFrame(), "empty"),
        (np.zeros(3), "must be a table"),
        (np.zeros((2, MAX_COLUMNS + 1)), "the limit is"),
        (pd.DataFrame({"name": [f"net{i}" for i in range(2000)]}), "2,000 different names"),
    ],
)
def test_bad_architectures_are_refused_by_name(X, message):
    with pytest.raises(InputError, match=message):
        Space.learn(X)
