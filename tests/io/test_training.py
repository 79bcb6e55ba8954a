from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from perfhd import Space, Study, datasets
from perfhd.io import read_training

N = 30


def test_blank_results_and_repeats_are_kept_and_reported(clean, saved):
    table = pd.concat([clean, clean[:2].assign(accuracy=np.nan)])
    training = read_training(saved(table))
    assert training.y.accuracy.isna().sum() == 2
    assert f"{N + 2} rows, {N} different" in training.summary
    assert "2 blank" in training.summary


@pytest.mark.parametrize("loader", [datasets.load_nasbench201, datasets.load_nasbench_macro])
def test_public_benchmarks_need_no_options(loader, real, saved):
    X, y = real(loader)
    training = read_training(saved(X.join(y.add_prefix("acc_"))))
    assert replace(training.space, targets={}, unused=()) == Space.learn(X)
    assert training.y.shape == y.shape


def test_the_best_ten_are_not_one_architecture_with_its_rate_nudged(trials):
    best = Study(trials, minimize="result").search()
    assert all((np.diff(np.log10(np.sort(group.lr))) > 0.15).all() for _, group in best.groupby(["mem", "kind"]))
