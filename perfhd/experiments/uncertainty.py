"""Whether BayesHD's error bars can be believed, and how well any ranker could do."""

import numpy as np
import pandas as pd

from perfhd.bayes import BayesHD
from perfhd.core import cache as caching
from perfhd.core import threads
from perfhd.core.files import StrPath
from perfhd.evaluation.splits import Split, draws
from perfhd.space import Encoded, Space


def ceiling(noise_variance: np.ndarray) -> np.ndarray:
    """The τ of a ranker that knew every architecture's true quality, if scores are normal: (2/π)·arcsin √(1 − σ²)."""
    return 2 / np.pi * np.arcsin(np.sqrt(1 - np.minimum(noise_variance, 1)))


def coverage(
    X: pd.DataFrame, y: pd.Series, sizes: list[int], n_draws: int, cache: StrPath | None = None
) -> pd.DataFrame:
    """The share of results that their 90% intervals hold: of random rows, and of the ten that `search` would give."""
    space = Space.learn(X)
    values = space.values(X)
    splits = [split for size in sizes for split in draws(Encoded(values), size, n_draws, space=space)]
    found = threads.each(lambda split: caching.call(cache, _covered, space, values, y.to_numpy(), split), splits)
    return pd.DataFrame(found).assign(size=np.repeat(sizes, n_draws)).groupby("size").mean()


def _covered(space: Space, values: np.ndarray, y: np.ndarray, split: Split) -> dict[str, float]:
    model = BayesHD(space=space).fit(Encoded(values[split.train]), y[split.train])
    low, middle, high = model.predict_interval(Encoded(values[split.test]))
    inside = (low <= y[split.test]) & (y[split.test] <= high)
    return {"random rows": inside.mean(), "top ten": inside[np.argsort(-middle)[:10]].mean()}
