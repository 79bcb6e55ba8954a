import numpy as np
import pandas as pd

from perfhd.space import Space, features


def test_feature_codes_by_hand():
    X = pd.DataFrame({"depth": [2, 2, 1], "heads_1": [12, 11, 10], "heads_2": [10, 12, np.nan]})
    space = Space.learn(X)
    values = space.values(X)
    assert features.digits(space, values)[:, 1:].tolist() == [[1, 3], [2, 1], [3, 0]]
    assert features.centred(space, values)[:, 1:].tolist() == [[1, -1], [0, 1], [-1, 0]]
    assert features.one_hot(space, values)[:, -3:].tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 0]]
    assert features.overlapping(space, values)[:, -4:].tolist() == [[1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]]


def test_totals_come_with_means_only_where_layers_may_be_absent():
    X = pd.DataFrame({"depth": [2, 2, 1], "heads_1": [12, 11, 10], "heads_2": [10, 12, np.nan]})
    space = Space.learn(X)
    assert features.totals(space, space.values(X)).tolist() == [[2, 22, 11], [2, 23, 11.5], [1, 10, 10]]
    whole = X.drop(columns="depth").dropna()
    space = Space.learn(whole)
    assert features.totals(space, space.values(whole)).tolist() == [[22], [23]]
