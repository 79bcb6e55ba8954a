import numpy as np
import pytest

from examples import ragged


@pytest.fixture(scope="module")
def toy():
    X = ragged([0, 1, 2, 3], [5]).drop(columns="depth")
    return X, X @ [5, 4, 3, 2, 1] + np.random.default_rng(0).normal(0, 0.5, len(X))
