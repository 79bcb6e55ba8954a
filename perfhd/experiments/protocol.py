"""What training on 400 rows in place of 500 costs each method, measured where the candidates' truth is known."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from perfhd import datasets, evaluation
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
from perfhd.experiments.scale import Scale

N_CANDIDATES = 2_000


def gaps(rankers: Mapping[str, Ranker], scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """Results whose `tau` is the gain from the last 100 rows, in several simulated challenges.

    Both fits are scored on the same candidates. The luck of the real 500 rows is in their own interval already.
    """
    tables = []
    for seed in range(scale.n_simulations):
        known, labels, candidates, hidden = datasets.simulate(n_test=N_CANDIDATES, random_state=seed)
        X, y = pd.concat([known, candidates]), pd.concat([labels, hidden])
        splits = ([evaluation.Split(seed, 0, np.arange(n), np.arange(len(known), len(X)), 0)] for n in (500, 400))
        more, fewer = (evaluation.cross_validate(rankers, X, y, split, cache=cache) for split in splits)
        tables.append(more.assign(tau=more["tau"] - fewer["tau"]))
    return pd.concat(tables, ignore_index=True)
