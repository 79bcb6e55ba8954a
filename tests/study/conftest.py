from itertools import product

import numpy as np
import pandas as pd
import pytest

from examples import CHOICES, KERNELS
from perfhd import Study


@pytest.fixture(scope="module")
def grid():
    table = pd.DataFrame(product([64, 128, 256], *[["Conv", "None", "Pool"]] * 3), columns=CHOICES)
    convs = (table[CHOICES[1:]] == "Conv") @ np.array([3, 2, 1])
    noise = np.random.default_rng(0).normal(0, 0.3, len(table))
    return table.assign(latency=table.Width / 64 + convs, error=30 - np.log2(table.Width) - convs + noise)


@pytest.fixture(scope="module")
def runs(grid):
    return grid.sample(40, random_state=0)


@pytest.fixture(scope="module")
def study(runs):
    return Study(runs, minimize="error")


@pytest.fixture(scope="module")
def truth():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(product([1, 2, 3], repeat=5), columns=KERNELS)
    hidden = rng.normal(size=len(X))
    return X.assign(
        acc=70 + X @ [2, 1.5, 1, 0.5, 0.2] + hidden,
        synflow=hidden + rng.normal(0, 0.1, len(X)),
        latency=X @ [1, 1, 2, 1, 1.5] + rng.normal(0, 0.2, len(X)),
    )


@pytest.fixture(scope="module")
def sampled(truth):
    return truth.sample(40, random_state=0)
