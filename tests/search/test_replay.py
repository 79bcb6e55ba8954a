from itertools import islice

import numpy as np
import pandas as pd
import pytest

from perfhd import Study
from perfhd.errors import InputError
from perfhd.search import strategies
from perfhd.search.replay import WITH_OPTUNA, medians, replay
from perfhd.search.trainer import Trainer
from perfhd.space import Space


def test_in_a_replay_suggest_beats_the_baselines_on_an_additive_space(toy):
    counts = replay(*toy, range(3), top_share=0.002, limit=20).groupby("strategy").trainings.median()
    assert counts.idxmin() == "suggest"


def test_the_replay_runs_what_a_user_of_study_runs(toy):
    X, y = toy
    space = {"targets": {"result": "maximize"}, "choices": {"op_{1..5}": [0, 1, 2, 3]}}
    trainer = Trainer(Space.declare(space), X, y.to_numpy(), 0.01)
    study, rows = Study(pd.DataFrame(), space=space, random_state=3), []
    for _ in range(9):
        pick = study.suggest(count=1)
        rows.append(int((pick[list(X)].iloc[0] == X).all(axis=1).argmax()))
        study.tell(pick.assign(result=y[rows[-1]]))
    assert list(islice(strategies.suggest(trainer, 3), 9)) == rows


@pytest.mark.slow
def test_every_strategy_finds_an_easy_goal_and_a_gap_is_refused(toy):
    runs = replay(*toy, range(2), strategies=WITH_OPTUNA, top_share=0.05, limit=60)
    assert runs.trainings.between(1, 100).all()
    with pytest.raises(InputError, match="every architecture"):
        replay(toy[0], toy[1].where(toy[1] > 5))


def test_the_interval_of_a_median_is_two_order_statistics():
    runs = pd.DataFrame({"strategy": "a", "trainings": [*range(1, 50), np.inf]})
    assert medians(runs).loc["a"].tolist() == [25.5, 18, 33]
