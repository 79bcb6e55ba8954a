"""A user's table or saved model, and the questions that the command line asks of it."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import clone

import perfhd
from perfhd import ranks, vit
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker, SavedRanker
from perfhd.errors import DataWarning, InputError, check_choice, check_count
from perfhd.io import challenge
from perfhd.io.candidates import Candidates, read_candidates
from perfhd.io.cells import key
from perfhd.io.formats import TABLE_SUFFIXES, Table, suffix
from perfhd.io.roles import Names, Options
from perfhd.io.sheet import listing
from perfhd.io.training import Legend, Training, choose_tasks, read_training
from perfhd.io.writing import check_output, write_table
from perfhd.models import load
from perfhd.search import Acquisition, Domain, pareto_front
from perfhd.search.acquisition import GOALS, MAX_BATCH
from perfhd.search.pareto import spread
from perfhd.study import trust
from perfhd.study.budget import Budget, CostFunction
from perfhd.study.pool import Pool, from_candidates, from_space

DATA_SUFFIXES = (*TABLE_SUFFIXES, ".json")
MAX_TOP = 10_000
LEVEL = 0.9

_OTHER_TABLES = (".xls", ".xlsm", ".ods", ".txt", ".jsonl", ".gz", ".zip")  # refused as tables, not as models
_PREDICTIONS = ("score", "predicted", "low", "high", "score_low", "score_high")

Limits = Mapping[str, float] | None
Functions = Mapping[str, CostFunction] | None


class Study:
    """Trained architectures and a ranker (BayesHD by default), fitted when it is first needed.

    `train` is a table, a DataFrame, the challenge's JSON or a saved model. The other keywords are the command line's
    options about columns: `minimize`, `maximize`, `ignore`, `feature` and `categorical`.
    """

    def __init__(
        self, train: Table, target: Names = (), *, ranker: Ranker | None = None, random_state: int = 0, **options: Names
    ) -> None:
        self.train, self.ranker, self.random_state = train, ranker, random_state
        self.training: Training | None = None
        self.trained: np.ndarray | None = None  # the table's architectures, as the space's values
        if isinstance(train, pd.DataFrame) or suffix(train) in DATA_SUFFIXES + _OTHER_TABLES:
            self.training = read_training(train, target, **options)
            self.space, self.legend, self.summary = self.training.space, self.training.legend, self.training.summary
            self.source, y = self.training.source, self.training.y
            self.targets = self._ordered(list(y.columns), list(y.columns[ranks.has_order(y)]))
            self.trained = self.space.values(self.training.X)
        else:
            self._open_model(train, Options(target, **options))

    @cached_property
    def model(self) -> Ranker:
        """The fitted ranker."""
        assert self.training is not None
        return clone(self._ranker()).fit(self.training.X, self.training.y[self.targets])

    def save(self, path: StrPath) -> None:
        """Keep the fitted model in a file that can stand in for the table."""
        check_output(path, self.train, suffixes=None)
        if suffix(path) in DATA_SUFFIXES + _OTHER_TABLES:
            raise InputError(f"{path} is named like a table. End a model's name with .safetensors.")
        if not isinstance(self._ranker(), SavedRanker):
            raise InputError(f"A {type(self.ranker).__name__} cannot be saved. Use the method bayes, record or gram.")
        notes: dict[str, Any] = {"legend": asdict(self.legend)}
        if self.trained is not None:
            notes["trained"] = self.trained.tolist()
        self.model.save(path, notes=notes)

    def rank(self, candidates: Table, output: StrPath | None = None) -> pd.DataFrame:
        """The candidates as they were, with `TARGET_rank` (0 is best) and `TARGET_score` (higher is better).

        An `output` that ends in .json is a submission to the challenge.
        """
        if output is not None:
            check_output(output, self.train, candidates, suffixes=DATA_SUFFIXES)
        read = read_candidates(candidates, self.space)
        submission = output is not None and suffix(output) == ".json"
        if submission and not set(vit.COLUMNS) <= set(read.X.columns):
            raise InputError(f"{output}: JSON is only for the challenge's ViTs. Write a .csv instead.")
        if not submission:
            self._refuse_clashes(read, ("rank", "score"))
        scores = self._by_target(self.model.predict(read.X))
        places = ranks.ranking(scores)
        added = {
            f"{task}_{what}": numbers[:, t]
            for t, task in enumerate(self.targets)
            for what, numbers in (("rank", places), ("score", scores))
        }
        ranked = read.table().assign(**added)
        if output is not None and submission:
            tasks = [key(task).removesuffix("_rank") for task in self.targets]
            challenge.write_submission(output, read.X.set_axis(read.entries()), pd.DataFrame(places, columns=tasks))
        elif output is not None:
            write_table(output, ranked)
        return ranked

    def evaluate(
        self, rankers: Mapping[str, Ranker] | None = None, top: int | None = None, n_repeats: int | None = None
    ) -> pd.DataFrame:
        """Cross-validated τ and top-k precision per target and named ranker; see `trust.assess`."""
        if self.training is None:
            raise InputError(f"{self.source} is a model, which has no results to hold out. Give the table instead.")
        rankers = rankers or {type(self._ranker()).__name__: self._ranker()}
        try:
            X, y = self.training.X, self.training.y[self.targets]
            return trust.assess(rankers, X, y, top, n_repeats, self.random_state)
        except InputError as error:
            raise InputError(f"Cannot cross-validate {self.source}: {error}") from error

    def search(
        self, candidates: Table | None = None, *, top: int = 10, budget: Limits = None, costs: Functions = None
    ) -> pd.DataFrame:
        """The `top` architectures within the budget, best first, from the candidates or else from the whole space.

        budget: an upper limit per cost. costs: functions from a table of architectures to a cost per row.
        """
        _check_size("top", top, MAX_TOP)
        self._one_target("or ask for the Pareto front with --pareto")
        pool = self._pool(candidates, Budget(budget or {}, costs or {}, self.legend), self._scores, top)
        return self._answer(pool, np.argsort(-self._scores(pool.X)[:, 0], kind="stable")[:top], top)

    def pareto(
        self,
        candidates: Table | None = None,
        *,
        against: Names = (),
        top: int | None = None,
        budget: Limits = None,
        costs: Functions = None,
    ) -> pd.DataFrame:
        """The Pareto front across the targets and the costs named in `against`, or `top` rows spread along it."""
        names = [against] if isinstance(against, str) else list(against)
        if top is not None:
            _check_size("top", top, MAX_TOP)
        if len(self.targets) + len(names) < 2:
            raise InputError("A Pareto front needs two things to trade off. Add a --target, or a cost with --against.")
        limits = Budget(budget or {}, costs or {}, self.legend, names)
        pool = self._pool(candidates, limits, lambda X: np.hstack([self._scores(X), -limits.costs(X)[names]]), 1)
        front = pareto_front(np.hstack([self._scores(pool.X), -pool.costs[names]]))
        return self._answer(pool, spread(front, top or len(front)))

    def suggest(
        self,
        candidates: Table | None = None,
        *,
        count: int = 10,
        goal: str = "best",
        budget: Limits = None,
        costs: Functions = None,
    ) -> pd.DataFrame:
        """The next `count` architectures to train, to find the `best` or to learn the `ranking`; as `search`.

        None of them is in the table, even with its result still blank.
        """
        _check_size("count", count, MAX_BATCH)
        check_choice("goal", goal, GOALS)
        task = self._one_target("and ask once for each")
        if not isinstance(self._ranker(), perfhd.BayesHD):
            raise InputError(
                f"Suggestions need error bars, which a {type(self._ranker()).__name__} lacks. "
                "Give the table, or a model fitted with the method bayes."
            )
        limits = Budget(budget or {}, costs or {}, self.legend)
        acquisition = cache(lambda: Acquisition(self.model, task, goal))  # bad candidates should not wait for a fit
        pool = self._pool(candidates, limits, lambda X: acquisition()(X)[:, None], 20 * count)
        unseen = np.flatnonzero(~self._is_trained(pool.X))
        if not unseen.size:
            raise InputError(f"Every architecture that fits is already in {self.source}. Give more candidates.")
        picks = acquisition().batch(pool.X.iloc[unseen], count)
        return self._answer(pool, unseen[picks], count, mark_trained=False)

    def _open_model(self, path: StrPath, said: Options) -> None:
        if self.ranker is not None:
            raise InputError(f"{path} is a fitted model, so its method is settled. Leave --method out.")
        self.source = str(path)
        self.ranker = self.model = model = load(path)
        self.space, self.legend = model.space_, Legend(**model.notes_.get("legend", {}))
        lower = model.tasks_ if self.legend.unitless else self.legend.minimized
        self.targets = self._ordered(choose_tasks(self.source, model.tasks_, lower, said), model.learnt_tasks_)
        if (trained := model.notes_.get("trained", getattr(model, "seen_", None))) is not None:
            self.trained = np.array(trained, dtype=float)
        targets = (f"{task} ({'lower' if task in lower else 'higher'} is better)" for task in self.targets)
        self.summary = f"{path}: a fitted {type(model).__name__}.\n  Targets: {', '.join(targets)}."

    def _ranker(self) -> Ranker:
        return perfhd.BayesHD(random_state=self.random_state) if self.ranker is None else self.ranker

    def _ordered(self, targets: list[Any], ordered: list[Any]) -> list[Any]:
        """A ranking by a constant would only look like an answer."""
        if constant := [task for task in targets if task not in ordered]:
            problem = f"{self.source}: the results of {listing(constant)} are constant or missing"
            if len(constant) == len(targets):
                raise InputError(f"{problem}, so there is no order to learn. Give at least two different results.")
            warnings.warn(f"{problem}: they have no order, and are left out.", DataWarning, stacklevel=3)
        return [task for task in targets if task in ordered]

    def _one_target(self, otherwise: str) -> Any:
        if len(self.targets) > 1:
            raise InputError(
                f"{self.source} has the targets {listing(self.targets)}. Name one with --target, {otherwise}."
            )
        return self.targets[0]

    def _by_target(self, by_task: np.ndarray) -> np.ndarray:
        tasks = self.model.tasks_
        return by_task.reshape(-1, len(tasks))[:, [tasks.index(task) for task in self.targets]]

    def _scores(self, X: pd.DataFrame) -> np.ndarray:
        return self._by_target(self.model.predict(X))

    def _refuse_clashes(self, read: Candidates, added: Sequence[str]) -> None:
        wanted = [key(f"{task}_{what}") for task in self.targets for what in added]
        if clashes := [read.sheet.headers[name] for name in wanted if name in read.sheet.headers]:
            raise InputError(
                f"{read.sheet.source} already has {listing(clashes)}, which the answer would overwrite. "
                "Rename or remove those columns."
            )

    def _pool(
        self, candidates: Table | None, budget: Budget, gains: Callable[[pd.DataFrame], np.ndarray], keep: int
    ) -> Pool:
        if candidates is None:
            return from_space(Domain(self.space, self.trained), budget, gains, keep, self.random_state)
        read = read_candidates(candidates, self.space)
        self._refuse_clashes(read, _PREDICTIONS)
        return from_candidates(read, self.space, budget)

    def _is_trained(self, X: pd.DataFrame) -> np.ndarray:
        assert self.trained is not None
        trained = {row.tobytes() for row in np.nan_to_num(self.trained, nan=-np.inf)}
        return np.array([row.tobytes() in trained for row in np.nan_to_num(self.space.values(X), nan=-np.inf)])

    def _answer(self, pool: Pool, rows: np.ndarray, wanted: int = 0, mark_trained: bool = True) -> pd.DataFrame:
        if len(rows) < wanted:
            message = f"{wanted:,} architectures were asked for, but there are only {len(rows):,} to give."
            warnings.warn(message, DataWarning, stacklevel=3)
        X = pool.X.iloc[rows]
        answer = pool.table.iloc[rows].reset_index(drop=True).assign(**self._predictions(X))
        if mark_trained and self.trained is not None:
            answer["already_trained"] = self._is_trained(X)
        answer.attrs["origin"] = pool.origin
        return answer

    def _predictions(self, X: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each target's score and, from BayesHD, an interval: in the target's units, or failing those the score's."""
        parts = {"score": self._scores(X)}
        if isinstance(self.model, perfhd.BayesHD) and self.legend.unitless:
            margin = special.ndtri((1 + LEVEL) / 2) * self._by_target(self.model.predict(X, return_std=True)[1])
            parts |= {"score_low": parts["score"] - margin, "score_high": parts["score"] + margin}
        elif isinstance(self.model, perfhd.BayesHD):
            signs = np.array([-1 if task in self.legend.minimized else 1 for task in self.targets])
            low, middle, high = (signs * self._by_target(part) for part in self.model.predict_interval(X, LEVEL))
            parts |= {"predicted": middle, "low": np.minimum(low, high), "high": np.maximum(low, high)}
        return {f"{task}_{what}": part[:, t] for t, task in enumerate(self.targets) for what, part in parts.items()}


def _check_size(name: str, value: int, most: int) -> None:
    check_count(name, value)
    if value > most:
        raise InputError(f"{name} is {value:,}; the limit is {most:,}. Ask for fewer.")
