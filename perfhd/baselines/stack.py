"""The stack that won the CVPR 2022 NAS challenge (Zhang): boosters on logit labels, combined by GP-NAS."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.model_selection import KFold

from perfhd import ranks
from perfhd.baselines import members as boosters
from perfhd.baselines.fitting import Regressor, fit_member
from perfhd.baselines.gp import GPNASRegressor
from perfhd.core import cache, progress, threads
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker, SpaceSource
from perfhd.errors import InputError, check_choice, check_count
from perfhd.space.model import Architectures, features

Final = Literal["inverse", "identity", "average"] | GPNASRegressor

FAST_ROUNDS = 500


class Stack(Ranker):
    """Boosters, and a final estimator that learns to combine their out-of-fold scores. Scores are logits.

    members: names from `members.SEVEN`, or "catboost_multi", which learns all tasks at once.
    per_task: use the author's learning rate and depth for a task that has the name of one of the challenge's.
    final: mean-only GP-NAS with the "inverse" or the "identity" prior, the plain "average", or any regressor.
    rounds: the paper has 10,000. Fewer run at a rate raised to match.
    cache: a folder that keeps each member's fits, for other stacks to share.
    """

    def __init__(
        self,
        *,
        space: SpaceSource | None = None,
        members: Sequence[str] = boosters.SEVEN,
        per_task: bool = True,
        final: Final = "inverse",
        rounds: int = FAST_ROUNDS,
        n_folds: int = 5,
        n_jobs: int | None = -1,
        cache: StrPath | None = None,
        random_state: int = 0,
    ) -> None:
        self.space = space
        self.members = members
        self.per_task = per_task
        self.final = final
        self.rounds = rounds
        self.n_folds = n_folds
        self.n_jobs = n_jobs
        self.cache = cache
        self.random_state = random_state

    def member_scores(self, X: Architectures) -> np.ndarray:
        """What each member says: (n_archs, n_tasks, n_members)."""
        return self._member_scores(self._values(X))

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        check_count("rounds", self.rounds)
        check_count("n_folds", self.n_folds, least=2)
        for name in self.members or [""]:
            check_choice("Each member", name, (*boosters.SEVEN, boosters.MULTI_TASK))
        table, self.labels_ = features.centred(self.space_, values), ranks.logit_scores(y)
        ids = self.space_.identities(values)
        held_outs: list[np.ndarray | None] = [None]
        if self.final != "average":
            if ids.max() + 1 < self.n_folds:
                raise InputError(f"Stacking needs at least {self.n_folds} different architectures.")
            splitter = KFold(self.n_folds, shuffle=True, random_state=self.random_state)
            held_outs += [np.isin(ids, part) for _, part in splitter.split(np.arange(ids.max() + 1))]
        jobs = [
            (m, tasks, held_out)
            for m, name in enumerate(self.members)
            for tasks in ([slice(None)] if name == boosters.MULTI_TASK else range(y.shape[1]))
            for held_out in held_outs
        ]
        workers = Parallel(self.n_jobs, return_as="generator")
        outcomes = list(progress.track(workers(self._job(table, *job) for job in jobs), "Fitting", len(jobs)))

        self.out_of_fold_ = np.full((*y.shape, len(self.members)), np.nan)
        self.fitted_ = []
        for (m, tasks, held_out), outcome in zip(jobs, outcomes, strict=True):
            if held_out is None:
                self.fitted_.append((m, tasks, outcome))
            else:
                self.out_of_fold_[held_out, tasks, m] = outcome.reshape(self.labels_[held_out, tasks].shape)
        self.finals_ = fit_finals(self.final, self.out_of_fold_, self.labels_)

    def _job(self, table: np.ndarray, m: int, tasks: int | slice, held_out: np.ndarray | None) -> Any:
        labels = self.labels_[:, tasks]
        if isinstance(tasks, slice):
            settings, labels = boosters.MULTI_TASK_SETTINGS, np.nan_to_num(labels)  # an unknown result is middling
        else:
            known = boosters.TASK_SETTINGS if self.per_task else {}
            settings = known.get(str(self.learnt_tasks_[tasks]).lower().removesuffix("_rank"), boosters.SHARED_SETTINGS)
        rows = ~np.isnan(labels.reshape(len(table), -1)[:, 0]) & (True if held_out is None else ~held_out)
        regressor = boosters.member(self.members[m], settings, self.rounds, int(rows.sum()), self.random_state)
        others = None if held_out is None else table[held_out]
        return delayed(cache.call_standalone)(
            self.cache, partial(fit_member, regressor, table[rows], labels[rows], others)
        )

    def _member_scores(self, values: np.ndarray) -> np.ndarray:
        table = features.centred(self.space_, values)
        scores = np.empty((len(values), self.labels_.shape[1], self.out_of_fold_.shape[2]))
        regressors = [fitted for *_, fitted in self.fitted_]
        outcomes = threads.each(lambda regressor: regressor.predict(table), regressors, self.n_jobs != 1)
        for (m, tasks, _), outcome in zip(self.fitted_, outcomes, strict=True):
            scores[:, tasks, m] = outcome.reshape(scores[:, tasks, m].shape)
        return scores

    def _predict(self, values: np.ndarray) -> np.ndarray:
        # Eq. 4 and its rounding are left out: they keep the order, but for making ties.
        return combine(self.finals_, self._member_scores(values))


def fit_finals(final: Final, out_of_fold: np.ndarray, labels: np.ndarray) -> list[Regressor] | None:
    """A final estimator per task, from out-of-fold scores (n_archs, n_tasks, n_members). An average needs none."""
    if isinstance(final, str):
        check_choice("final", final, ("inverse", "identity", "average"))
        if final == "average":
            return None
        final = GPNASRegressor(prior=final, prediction="mean", ridge=0.5)
    known = ~np.isnan(labels)
    return [clone(final).fit(out_of_fold[rows, t], labels[rows, t]) for t, rows in enumerate(known.T)]


def combine(finals: list[Regressor] | None, scores: np.ndarray) -> np.ndarray:
    """The members' scores (n_archs, n_tasks, n_members) to one per task."""
    if finals is None:
        return scores.mean(axis=2)
    return np.column_stack([final.predict(scores[:, t]) for t, final in enumerate(finals)])
