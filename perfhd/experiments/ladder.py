"""The stacking paper's Table 1 and its future work. Each member is fitted once per fold, and the rows share it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from perfhd import evaluation, ranks
from perfhd.baselines import GPNAS, GPNASRegressor, Stack
from perfhd.baselines.members import FIVE, MULTI_TASK, PAPER_ROUNDS, SEVEN, SHARED_SETTINGS, member
from perfhd.baselines.stack import Final, combine, fit_finals
from perfhd.core import cache as caching
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
from perfhd.evaluation.splits import Split
from perfhd.experiments.scale import Scale
from perfhd.space import Space
from perfhd.space.model import features


class Step(NamedTuple):
    """A row of the table, as `Stack`'s settings."""

    members: tuple[str, ...]
    per_task: bool
    final: Final


def _head(**changes: Any) -> GPNASRegressor:
    return GPNASRegressor(prior="inverse", prediction="mean", ridge=0.5).set_params(**changes)


BASELINE, WINNER = "GP-NAS alone", "Stack of 7, inverse prior"
PAPER = {
    "One booster": Step(("gbrt_huber",), True, "average"),
    "One multi-task booster": Step((MULTI_TASK,), True, "average"),
    "Average of 5": Step(FIVE, False, "average"),
    "Stack of 5": Step(FIVE, False, "identity"),
    "Stack of 7, per-task settings": Step(SEVEN, True, "identity"),
    WINNER: Step(SEVEN, True, "inverse"),
}
ONE_STUMP = {"One stump member": Step(("lightgbm",), False, "average")}
BEYOND = {
    "Plain average of the 7": Step(SEVEN, True, "average"),
    "With a multi-task member": Step((*SEVEN, MULTI_TASK), True, "inverse"),
    "Gaussian kernel": Step(SEVEN, True, _head(kernel="gaussian")),
    "Joint prediction": Step(SEVEN, True, _head(prediction="joint")),
    "Learnt kernel, joint": Step(SEVEN, True, _head(prediction="joint", learn_kernel=True)),
    "Tighter prior (ridge 0.01)": Step(SEVEN, True, _head(ridge=0.01)),
}


class _Pool(NamedTuple):
    names: tuple[str, ...]
    out_of_fold: np.ndarray
    labels: np.ndarray
    held_out: np.ndarray


class Ladder:
    """The members' scores on one repeat of the folds.

    The paper does not record the settings that its five-member rows shared, so those run `--method stack`'s rounds.
    """

    def __init__(self, X: pd.DataFrame, y: pd.DataFrame, scale: Scale, cache: StrPath | None = None) -> None:
        self.X, self.y, self.cache, self.splits = X, y, cache, scale.splits(X)[:5]
        stacks = {
            True: scale.stack(members=(*SEVEN, MULTI_TASK), rounds=scale.paper_rounds, cache=cache),
            False: scale.stack(members=FIVE, per_task=False, cache=cache),
        }
        self.pools = [
            {
                per_task: caching.call(cache, _pool, clone(stack), X.iloc[train], y.iloc[train], X.iloc[test])
                for per_task, stack in stacks.items()
            }
            for _, _, train, test, _ in self.splits
        ]

    def paper(self) -> pd.DataFrame:
        """The table's seven rows, as `evaluation.cross_validate` gives them."""
        alone = evaluation.cross_validate({BASELINE: GPNAS()}, self.X, self.y, self.splits, cache=self.cache)
        return pd.concat([alone, self.score(PAPER)], ignore_index=True)

    def score(self, steps: Mapping[str, Step]) -> pd.DataFrame:
        """Any other ways to combine the members."""
        tables = []
        for name, step in steps.items():
            for split, pools in zip(self.splits, self.pools, strict=True):
                scores = combine(*_finals(step, pools[step.per_task]))
                tables.append(evaluation.measure(self.y, split, scores).assign(method=name))
        return pd.concat(tables, ignore_index=True)

    def weights(self) -> pd.DataFrame:
        """The weight that the winner's GP-NAS gives each member in each task, averaged over the folds."""
        finals = (_finals(PAPER[WINNER], pools[True])[0] for pools in self.pools)
        weights = np.mean([[final.coef_[:-1] for final in by_task] for by_task in finals], axis=0)
        return pd.DataFrame(weights, index=self.y.columns.rename("task"), columns=pd.Index(SEVEN, name="member"))


def stand_ins(scale: Scale, cache: StrPath | None = None) -> dict[str, Ranker]:
    """The table's rows as rankers with few rounds, which are cheap enough to fit on simulated challenges."""
    rounds = scale.fast_rounds // 5
    stacks = {
        name: scale.stack(**step._asdict(), rounds=rounds, n_folds=2, n_jobs=1, cache=cache)
        for name, step in PAPER.items()
    }
    return {BASELINE: GPNAS(), **stacks}


def curves(X: pd.DataFrame, y: pd.DataFrame, scale: Scale, cache: StrPath | None = None) -> pd.DataFrame:
    """Fig. 3: the first two tasks' τ by rounds, on training and held-out rows."""
    rounds = sorted({round(stage) for stage in np.geomspace(5, max(scale.paper_rounds, 300), 25)})
    jobs = [(y[task], split) for task in y.columns[:2] for split in scale.splits(X)[:5]]
    found = pd.concat(caching.call(cache, tau_by_rounds, X, results, split, rounds) for results, split in jobs)
    return found.pivot_table("tau", ["task", "rounds"], "rows")


def tau_by_rounds(X: pd.DataFrame, y: pd.Series, split: Split, rounds: list[int]) -> pd.DataFrame:
    """One booster's training and held-out τ after so many rounds, with the same settings for any task (Fig. 3)."""
    space = Space.learn(X.iloc[split.train])
    table = features.centred(space, space.values(X))
    booster = member("gbrt_squared", SHARED_SETTINGS, PAPER_ROUNDS, len(split.train), seed=0)
    booster.set_params(n_estimators=max(rounds)).fit(table[split.train], ranks.logit_scores(y.iloc[split.train]))
    stages = ((stage, scores) for stage, scores in enumerate(booster.staged_predict(table), 1) if stage in rounds)
    parts = {"training": split.train, "held out": split.test}
    return pd.DataFrame(
        {"task": y.name, "rounds": stage, "rows": name, "tau": ranks.kendall_tau(y.iloc[rows], scores[rows])}
        for stage, scores in stages
        for name, rows in parts.items()
    )


def _pool(stack: Stack, X: pd.DataFrame, y: pd.DataFrame, held_out: pd.DataFrame) -> _Pool:
    stack.fit(X, y)
    return _Pool(tuple(stack.members), stack.out_of_fold_, stack.labels_, stack.member_scores(held_out))


def _finals(step: Step, pool: _Pool) -> tuple[Any, np.ndarray]:
    chosen = [pool.names.index(name) for name in step.members]
    return fit_finals(step.final, pool.out_of_fold[..., chosen], pool.labels), pool.held_out[..., chosen]
