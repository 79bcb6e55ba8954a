"""A user's table or saved model, and the questions that the command line asks of it."""

import warnings
from collections.abc import Hashable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd import ranks
from perfhd.core.files import StrPath
from perfhd.errors import DataWarning, InputError, check_choice, check_count, option
from perfhd.io import challenge, meanings
from perfhd.io.candidates import Candidates, read_candidates
from perfhd.io.formats import Table, suffix
from perfhd.io.roles import Names, Options
from perfhd.io.training import Training, read_training
from perfhd.io.writing import check_output, write_table
from perfhd.models import SAVED, known_method, load
from perfhd.search import Advisor, explore, pareto_front
from perfhd.search.acquisition import GOALS, MAX_BATCH
from perfhd.search.advisor import LIKELY_TO_FAIL, chance_of_finishing
from perfhd.search.evolution import Effort, Measure
from perfhd.search.pareto import spread
from perfhd.space import Encoded, Space, SpaceSource
from perfhd.space.names import key
from perfhd.study import answers, pool
from perfhd.study.budget import Budget, CostFunction
from perfhd.study.fits import Fits
from perfhd.study.pool import Pool
from perfhd.study.source import DATA_SUFFIXES, Source, is_table, with_an_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from perfhd.core.ranker import Ranker

MAX_TOP = 10_000

Limits = Mapping[str, float] | None
Functions = Mapping[str, CostFunction] | None


class Study:
    """Trained architectures and a ranker, which is fitted when it is first needed.

    Parameters
    ----------
    train
        A table, a DataFrame, the challenge's JSON or a saved model. With a `space`, a table may have no rows.
    target
        The result to learn, or a list of them.
    space
        A `Space`, a TOML file or a dictionary. By default it is inferred from the table.
    ranker
        A ranker, or a method's name. The default is BayesHD.
    device
        Where a ranker that is given by name computes.
    random_state
        Seeds every random draw.
    **options
        What columns are: `minimize`, `maximize`, `ignore`, `feature`, `categorical`, `known` and `task`.

    Examples
    --------
    >>> space = {"targets": {"loss": "minimize"}, "choices": {"lr": {"low": 1e-5, "high": 1.0, "log": True}}}
    >>> study = Study(pd.DataFrame(), space=space)
    >>> for _ in range(4):
    ...     batch = study.suggest(count=3)
    ...     study.tell(batch.assign(loss=(np.log10(batch.lr) + 3) ** 2))
    >>> bool(5e-4 < study.search(top=1).lr[0] < 2e-3)
    True
    """

    def __init__(
        self,
        train: Table,
        target: Names = (),
        *,
        space: SpaceSource | None = None,
        ranker: "Ranker | str | None" = None,
        device: str = "auto",
        random_state: int = 0,
        **options: Names,
    ) -> None:
        self.train, self.device, self.random_state = train, device, random_state
        self.ranker = known_method(ranker) if isinstance(ranker, str) else ranker
        self.training: Training | None = None
        self._advisors: dict[bool, Advisor] = {}
        if is_table(train):
            self._begin(read_training(train, target, space=space or getattr(ranker, "space", None), **options))
            return
        for name, given in (("method", ranker), ("space", space)):
            if given is not None:
                raise InputError(f"{train} is a fitted model, so its {name} is settled. Leave {option(name)} out.")
        self.ranker = model = load(train, device)
        self._source = Source.of_model(train, model, Options(target, **options))
        self._fits = Fits(self._source, None, model, device, random_state)

    @property
    def summary(self) -> str:
        """How the table was understood."""
        return self._source.summary

    @property
    def space(self) -> Space:
        """The space, as it was declared or inferred."""
        return self._source.space

    @cached_property
    def targets(self) -> list[Hashable]:
        """The targets that have an order to learn."""
        if self.training is None:
            return self._source.targets
        y = self.training.y
        return with_an_order(self._source.name, list(y.columns), list(y.columns[ranks.has_order(y)]))

    @property
    def table(self) -> pd.DataFrame:
        """Every run so far, those given to `tell` included, ready for `write_table`."""
        training = self._table("has no table")
        table = Candidates(training.runs.values, self.space, training.written).table(parsed=True)
        return answers.noting_forms(table.reset_index(drop=True), self.space)

    @property
    def model(self) -> "Ranker":
        """The fitted ranker."""
        return self._learnable().model

    def tell(self, results: Table) -> None:
        """Add runs: architectures as `suggest` gave them, with a column for the target.

        A blank result marks a run as started, and a later call fills it in. No file is changed: see `table`.
        """
        self._begin(self._table("cannot take new results").plus(results))

    def save(self, path: StrPath) -> None:
        """Keep the fitted model in a file that can stand in for the table."""
        check_output(path, self.train, suffixes=None)
        if is_table(path):
            raise InputError(f"{path} is named like a table. End a model's name with .safetensors.")
        if (name := type(self._fits.ranker).__name__) not in SAVED:
            raise InputError(f"A {name} cannot be saved. Use the method bayes, record or gram.")
        self.model.save(path, notes=self._source._replace(targets=self.targets).notes())

    def rank(self, candidates: Table, output: StrPath | None = None) -> pd.DataFrame:
        """The candidates as they were, with `TARGET_rank` (0 is best) and `TARGET_score` (higher is better).

        An `output` that ends in .json is a submission to the challenge.
        """
        if output is not None:
            check_output(output, self.train, candidates, suffixes=DATA_SUFFIXES)
        read = read_candidates(candidates, self.space)
        submission = output is not None and suffix(output) == ".json"
        if submission:
            vits = challenge.as_vits(self.space.plain_frame(read.values), output).set_axis(read.entries())
        else:
            answers.refuse_clashes(read.sheet, self.targets, ("rank", "score"))
        X = Encoded(read.values)
        scores = answers.by_target(self.model, self.model.predict(X), self.targets)
        places = ranks.ranking(scores)
        added = answers.named({"rank": places, "score": scores}, self.targets) | answers.beyond_training(self.model, X)
        ranked = answers.noting_forms(read.table().assign(**added), self.space)
        if output is not None and submission:
            tasks = [key(task).removesuffix("_rank") for task in self.targets]
            challenge.write_submission(output, vits, pd.DataFrame(places, columns=tasks))
        elif output is not None:
            write_table(output, ranked)
        return ranked

    def evaluate(
        self, rankers: "Mapping[str, Ranker] | None" = None, top: int | None = None, n_repeats: int | None = None
    ) -> pd.DataFrame:
        """Cross-validated τ and top-k precision, per target and named ranker."""
        training, targets = self._table("has no results to hold out"), self.targets
        from perfhd.study import trust

        rankers = rankers or {type(self._fits.ranker).__name__: self._fits.ranker}
        try:
            return trust.assess(rankers, training, targets, top, n_repeats, self.random_state)
        except InputError as error:
            raise InputError(f"Cannot cross-validate {training.source}: {error}") from error

    def search(
        self, candidates: Table | None = None, *, top: int = 10, budget: Limits = None, costs: Functions = None
    ) -> pd.DataFrame:
        """The `top` architectures within the budget, best first, from the candidates or else from the whole space.

        budget: an upper limit per cost. costs: functions from a table of architectures to a cost per row.
        """
        check_count("top", top, most=MAX_TOP)
        task = self._source.one_target(budget or (), f"or ask for the Pareto front with {option('pareto')}")
        limits, read = self._budget(budget, costs), self._read(candidates)
        model, finisher = self._model_for(read), self._fits.finisher(task)

        def gains(X: Encoded) -> np.ndarray:
            likely_to_fail = np.zeros(1) if finisher is None else chance_of_finishing(finisher, X) < 0.5
            return answers.by_target(model, model.predict(X), [task]) - LIKELY_TO_FAIL * likely_to_fail[:, None]

        found = self._pool(read, limits, gains, top)
        rows = np.argsort(-gains(found.X)[:, 0], kind="stable")
        rows = rows[:top] if read else rows[self._fits.domain.apart(found.X.values[rows], top)]
        _warn_if_short(len(rows), top)
        trained = self._source.already_trained(found.X.values[rows], task)
        return found.answer(rows, model, [task], finisher).assign(**trained)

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
        limits = self._budget(budget, costs, against)
        names = list(limits.also)
        if top is not None:
            check_count("top", top, most=MAX_TOP)
        if len(self.targets) + len(names) < 2:
            remedy = f"Add a target, or a cost with {option('against')}."
            raise InputError(f"A Pareto front needs two things to trade off. {remedy}")
        read = self._read(candidates)
        model = self._model_for(read)

        def gains(X: Encoded, costs: pd.DataFrame | None = None) -> np.ndarray:
            costs = limits.costs(X) if costs is None else costs
            return np.hstack([answers.by_target(model, model.predict(X), self.targets), -costs[names]])

        found = self._pool(read, limits, gains, 1)
        front = pareto_front(gains(found.X, found.costs))
        rows = spread(front, top or len(front))
        trained = self._source.already_trained(found.X.values[rows], self.targets[0])
        return found.answer(rows, model, self.targets).assign(**trained)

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

        None of them is in the table, even with its result still blank. The first few are spread over the space.
        """
        check_count("count", count, most=MAX_BATCH)
        check_choice("goal", goal, GOALS)
        task = self._source.one_target(budget or (), "and ask once for each")
        limits, read = self._budget(budget, costs), self._read(candidates)
        if not answers.is_bayesian(ranker := self._fits.ranker):
            raise InputError(
                f"Suggestions need error bars, which a {type(ranker).__name__} lacks. "
                "Give the table, or a model fitted with the method bayes."
            )
        whole_space = read is None
        advisor = self._advisors.setdefault(
            whole_space, Advisor(vars(self._fits).get("model", ranker), self.random_state)
        )
        advisor.update(self.space, self._source.runs_for(whole_space), task, goal)
        if read is None:
            found = pool.from_space(advisor.domain, limits, partial(advisor.pool, count))
        else:
            found = pool.from_candidates(read, limits)
        if not len(rows := advisor.choose(found.X, count)):
            raise InputError(f"Every architecture that fits is already in {self._source.name}. Give more candidates.")
        model = advisor.model if advisor.acquisition else None
        _warn_if_short(len(rows), count)
        answer = found.answer(rows, model, [task], advisor.finisher)
        if model is None:
            answer.attrs["origin"] += (
                "\nThere are too few results to learn from yet, so these are spread over the space."
            )
        return answer

    def plot_held_out(self) -> "Figure":
        """Each result against what was predicted while it was held out."""
        from perfhd.study import pictures

        return pictures.held_out(self._fits.ranker, self._table("has no results to hold out"), self.targets)

    def plot_effects(self) -> "Figure":
        """Which choices matter, and what each adds to the result. It needs BayesHD."""
        from perfhd.study import pictures

        if not answers.is_bayesian(model := self.model):
            raise InputError(f"Effects need BayesHD, not a {type(model).__name__}.")
        return pictures.effects(model, self.targets)

    def plot_progress(self) -> "Figure":
        """The results in the order of the table, and the best so far."""
        from perfhd.study import pictures

        return pictures.progress(self._table("has no order of runs"), self.targets)

    def plot_pareto(self, against: Names = ()) -> "Figure":
        """The trained architectures and their Pareto front, for two targets or for a target `against` a cost."""
        from perfhd.study import pictures

        training = self._table("has no results to draw")
        costs = self._budget(None, None, against).costs(Encoded(training.runs.values), training.sheet)
        return pictures.pareto(training, self.targets, costs)

    def explain(self, output: StrPath, against: Names = ()) -> None:
        """Write one self-contained page with the summary, the cross-validation and all of the plots."""
        check_output(output, self.train, suffixes=(".html", ".htm"))
        self._table("has no results to hold out")
        from perfhd.study import report

        report.write(output, self, against)

    def _begin(self, training: Training) -> None:
        self.training, self._source = training, Source.of_table(training)
        self.__dict__.pop("targets", None)
        if not self.space.declared:  # only a declared space is of use before it has results
            self._source = self._source._replace(targets=self.targets)
        self._fits = Fits(self._source, training.sheet, self.ranker or "bayes", self.device, self.random_state)

    def _table(self, lack: str) -> Training:
        if self.training is None:
            raise InputError(f"{self._source.name} is a model, which {lack}. Give the table instead.")
        return self.training

    def _learnable(self) -> Fits:
        self.targets  # noqa: B018 (which refuses results that have no order)
        return self._fits

    def _model_for(self, candidates: Candidates | None) -> "Ranker":
        return self._learnable().whole_space_model if candidates is None else self.model

    def _budget(self, limits: Limits, functions: Functions, against: Names = ()) -> Budget:
        also = [against] if isinstance(against, str) else list(against)
        return Budget(limits or {}, functions or {}, self.space, self._fits.measured_cost, also)

    def _read(self, candidates: Table | None) -> Candidates | None:
        if candidates is None:
            return None
        read = read_candidates(candidates, self.space)
        answers.refuse_clashes(read.sheet, self._source.targets, meanings.PREDICTIONS)
        return read

    def _pool(self, candidates: Candidates | None, budget: Budget, gains: Measure, keep: int) -> Pool:
        if candidates is not None:
            return pool.from_candidates(candidates, budget)
        domain, rng = self._fits.domain, np.random.default_rng(self.random_state)
        return pool.from_space(domain, budget, partial(explore, domain, gains, effort=Effort(keep=keep), rng=rng))


def _warn_if_short(n_found: int, n_wanted: int) -> None:
    if n_found < n_wanted:
        message = f"{n_wanted:,} architectures were asked for, but there are only {n_found:,} to give."
        warnings.warn(message, DataWarning, stacklevel=3)
