"""Files and small spaces that several folders of tests use."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from perfhd import Space
from perfhd.search import Domain

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
LOGS = FIXTURES / "logs"  # as tools and people really leave them. All their values are invented.

N_TRIALS = 40
CHOICES = ["Width", "Op 1", "Op 2", "Op 3"]
KERNELS = [f"k_{layer}" for layer in range(1, 6)]


def archs(table):
    return list(table[CHOICES].itertuples(index=False, name=None))


def kernels(table):
    return table[KERNELS].to_numpy().tolist()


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
