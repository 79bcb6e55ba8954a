"""A user's table or saved model, and the questions that the command line asks of it."""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd import ranks
from perfhd.core.files import StrPath
from perfhd.errors import DataWarning, InputError, check_choice, check_count, listing, option
from perfhd.io import challenge, meanings, telling
from perfhd.io.candidates import Candidates, read_candidates
from perfhd.io.formats import Table, suffix
from perfhd.io.options import Names, Options, as_names
from perfhd.io.training import Training, read_training
from perfhd.io.typed import typed
from perfhd.io.writing import check_output, write_table
from perfhd.models import known_method, load
from perfhd.search import Advisor
from perfhd.search.acquisition import MAX_BATCH, Goal
from perfhd.search.hypervolume import MOST_OBJECTIVES
from perfhd.search.picking import Selection, pick
from perfhd.search.selections import Best, Front
from perfhd.space import Encoded, Space, SpaceSource
from perfhd.space.names import key
from perfhd.study import answers, saving
from perfhd.study.costs import CostFunction, Costs
from perfhd.study.models import Models, is_bayesian

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from sklearn.base import BaseEstimator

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
        A ranker, a method's name, or a scikit-learn regressor or Pipeline. The default is BayesHD. A regressor gets
        the choices as `search` writes them, and each target in its own units.
    device
        Where a ranker that is given by name computes.
    random_state
        Seeds every random draw.
    **options
        What columns are: `minimize`, `maximize`, `ignore`, `feature`, `categorical`, `known` and `task`. And why runs
        were `stopped` early: "poor", "converged" or "interrupted".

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
        ranker: "BaseEstimator | str | None" = None,
        device: str = "auto",
        random_state: int = 0,
        **options: Names,
    ) -> None:
        self.train, self.device, self.random_state = train, device, random_state
        self.ranker = known_method(ranker) if isinstance(ranker, str) else ranker
        self.training: Training | None = None
        self._advisors: dict[bool, Advisor] = {}  # one for the whole space, and one for candidates
        self._carried: set[str] = set()  # the columns that answers have had beside their choices
        self._names_targets = bool(Options.of(target=target, **options).results)
        if saving.is_table(train):
            own_space = _space_of(ranker)
            self._begin(read_training(train, target, space=space or own_space, **options))
            return
        for name, given in (("method", ranker), ("space", space)):
            if given is not None:
                raise InputError(f"{train} is a fitted model, so its {name} is settled. Leave {option(name)} out.")
        self.ranker = model = load(train, device)
        table = saving.as_table(train, model, Options.of(target=target, **options))
        self._models = Models(table, model, device, random_state, is_fitted=True)
        self._models.targets()

    @property
    def summary(self) -> str:
        """How the table was understood."""
        if self.training is None:
            return saving.summarise(self._models.table, self.ranker, self.targets)
        return self.training.summary

    @property
    def space(self) -> Space:
        """The space, as it was declared or inferred."""
        return self._models.table.space

    @property
    def targets(self) -> list[Hashable]:
        """The targets that have an order to learn."""
        return self._models.targets()

    @property
    def table(self) -> pd.DataFrame:
        """Every row so far, those given to `tell` included, ready for `write_table`."""
        return typed(self._table("has no table").written, self.space).reset_index(drop=True)

    @property
    def model(self) -> "Ranker":
        """The fitted ranker."""
        return self._models.model()

    def tell(self, results: Table) -> None:
        """Add runs: architectures as `suggest` gave them, with a column for the target.

        A blank result marks a run as started, and a later call fills it in. The whole table is then read again, with
        the options that the study was given. A mistake leaves the study as it was. No file is changed: see `table`.
        """
        self._begin(telling.told(self._table("cannot take new results"), results, self._carried))

    def save(self, path: StrPath) -> None:
        """Keep the fitted model in a file that can stand in for the table."""
        check_output(path, self.train, suffixes=None)
        saving.save(path, self._models)

    def rank(self, candidates: Table, output: StrPath | None = None) -> pd.DataFrame:
        """The candidates as they were, with `TARGET_rank` (0 is best) and `TARGET_score` (higher is better).

        An `output` that ends in .json is a submission to the challenge.
        """
        if output is not None:
            check_output(output, self.train, candidates, suffixes=saving.DATA_SUFFIXES)
        read = read_candidates(candidates, self.space)
        if output is not None and suffix(output) == ".json":
            vits = challenge.as_vits(self.space.plain_frame(read.values), output).set_axis(read.entries())
            ranked = self._ranked(read)
            places = {key(task).removesuffix("_rank"): ranked[f"{task}_rank"].to_numpy() for task in self.targets}
            challenge.write_submission(output, vits, pd.DataFrame(places))
            return ranked
        answers.refuse_clashes(read, self.targets, ("rank", "score"))
        ranked = self._ranked(read)
        if output is not None:
            write_table(output, ranked)
        return ranked

    def evaluate(
        self, rankers: "Mapping[str, BaseEstimator] | None" = None, top: int | None = None, n_repeats: int | None = None
    ) -> pd.DataFrame:
        """Cross-validated τ and top-k precision, per target and named ranker or regressor."""
        training, targets = self._table("has no results to hold out"), self.targets
        from perfhd.study import trust

        rankers = rankers or {self._models.name: self._models.ranker}
        try:
            return trust.assess(rankers, training, targets, top, n_repeats, self.random_state)
        except InputError as error:
            raise InputError(f"Cannot cross-validate {self._name}: {error}") from error

    def search(
        self, candidates: Table | None = None, *, top: int = 10, budget: Limits = None, costs: Functions = None
    ) -> pd.DataFrame:
        """The `top` architectures within the budget, best first, from the candidates or else from the whole space.

        budget: an upper limit per cost. costs: functions from a table of architectures to a cost per row.
        """
        check_count("top", top, most=MAX_TOP)
        [task] = self._free_targets(budget or (), 1, f"or ask for the Pareto front with {option('pareto')}")
        priced = self._costs(candidates, budget, costs)
        model = self._models.model(whole_space=candidates is None)
        best = Best(partial(answers.scores, model, targets=[task]), top, self.space if candidates is None else None)
        answer = self._answer(best, priced, model, [task])
        _warn_if_short(len(answer), top)
        return answer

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
        if top is not None:
            check_count("top", top, most=MAX_TOP)
        if len(self.targets) + len(as_names(against)) < 2:
            remedy = f"Add a target, or a cost with {option('against')}."
            raise InputError(f"A Pareto front needs two things to trade off. {remedy}")
        priced = self._costs(candidates, budget, costs, against)
        model = self._models.model(whole_space=candidates is None)
        front = Front(partial(answers.scores, model, targets=self.targets), as_names(against), top)
        return self._answer(front, priced, model, self.targets)

    def suggest(
        self,
        candidates: Table | None = None,
        *,
        count: int = 10,
        goal: str = "best",
        against: Names = (),
        budget: Limits = None,
        costs: Functions = None,
    ) -> pd.DataFrame:
        """The next `count` architectures to train, to find the `best` or to learn the `ranking`; as `search`.

        None of them is in the table, even with its result still blank. The first few are spread over the space.
        With several targets, or costs to trade `against`, they are those that promise most for the Pareto front.
        """
        check_count("count", count, most=MAX_BATCH)
        check_choice("goal", goal, tuple(goal.value for goal in Goal))
        tasks, against = self._objectives(Goal(goal), budget or {}, as_names(against))
        priced, whole_space = self._costs(candidates, budget, costs, against, explore=True), candidates is None
        if not is_bayesian(ranker := self._models.fitted_if_any):
            raise InputError(
                f"Suggestions need error bars, which a {self._models.name} lacks. "
                "Give the table, or a model fitted with the method bayes."
            )
        advisor = self._advisors.setdefault(whole_space, Advisor(ranker, self.random_state))
        runs = self._models.runs(whole_space)
        offer = None if priced.candidates is None else answers.offer(priced.candidates)
        picks, model, finishers = advisor.advise(self.space, runs, tasks, count, Goal(goal), offer, priced.budget)
        if not len(picks.pool):
            remedy = "Give more candidates." if offer else "Declare a wider space, or give candidates."
            raise InputError(f"Every architecture that fits is already in {self._name}. {remedy}")
        _warn_if_short(len(picks.pool), count)
        if model is not None:
            tasks = [task for task in tasks if task in model.learnt_tasks_]
            finishers = finishers + self._models.pruning(tasks[0], model, whole_space)
        answer = self._noting_columns(answers.table(picks, priced, model, tasks, finishers))
        if model is None:
            answer.attrs["origin"] += "\nThere are too few results to learn from, so these are spread over the space."
        return answer

    def plot_held_out(self) -> "Figure":
        """Each result against what was predicted while it was held out."""
        from perfhd.study import pictures

        return pictures.held_out(self._models.ranker, self._table("has no results to hold out"), self.targets)

    def plot_effects(self) -> "Figure":
        """Which choices matter, and what each adds to the result. It needs BayesHD."""
        from perfhd.study import pictures

        if not is_bayesian(model := self.model):
            raise InputError(f"Effects need BayesHD, not a {self._models.name}.")
        return pictures.effects(model, self.targets)

    def plot_progress(self) -> "Figure":
        """The results in the order of the table, and the best so far."""
        from perfhd.study import pictures

        return pictures.progress(self._table("has no order of runs"), self.targets)

    def plot_pareto(self, against: Names = ()) -> "Figure":
        """The trained architectures and their Pareto front, for two targets or for a target `against` a cost."""
        from perfhd.study import pictures

        training = self._table("has no results to draw")
        runs = Candidates.of(training.sheet, self.space)
        costs = Costs(self._models, runs, {}, {}, as_names(against)).budget.measure(Encoded(runs.values))
        return pictures.pareto(training, self.targets, pd.DataFrame({name: it.median for name, it in costs.items()}))

    def explain(self, output: StrPath, against: Names = ()) -> None:
        """Write one self-contained page with the summary, the cross-validation and all of the plots."""
        check_output(output, self.train, suffixes=(".html", ".htm"))
        self._table("has no results to hold out")
        from perfhd.study import report

        report.write(output, self, against)

    @property
    def _name(self) -> str:
        return self._models.table.written.source

    def _begin(self, training: Training) -> None:
        models = Models(training, "bayes" if self.ranker is None else self.ranker, self.device, self.random_state)
        if training.declared is None:  # only a declared space is of use before it has results
            models.targets()
        self.training, self._models = training, models

    def _table(self, lack: str) -> Training:
        if self.training is None:
            raise InputError(f"{self._name} is a model, which {lack}. Give the table instead.")
        return self.training

    def _free_targets(self, costs: Iterable[str], most: int, otherwise: str) -> list[Hashable]:
        """The targets to optimise. One that is named as a cost is just that, if there is another."""
        is_open = self.training is not None and self.training.declared is not None
        targets = self._models.table.runs.targets if is_open else self.targets
        free = [task for task in targets if key(task) not in map(key, costs)] or targets
        if len(free) > most:
            raise InputError(
                f"{self._name} has the targets {listing(free)}. Name one with {option('target')}, {otherwise}."
            )
        return free

    def _objectives(
        self, goal: Goal, limits: Mapping[str, float], against: tuple[str, ...]
    ) -> tuple[list[Hashable], list[str]]:
        """The results and the costs that a suggestion is for. A target such as a latency is learnt as a cost."""
        if goal is Goal.RANKING:
            if against:
                raise InputError(f"{option('goal', goal.value)} learns one target. Leave {option('against')} out.")
            return self._free_targets(limits, 1, "and ask once for each"), []
        # Two accuracies that nobody named are seldom a trade-off.
        most = MOST_OBJECTIVES if self._names_targets or self.space.declared else 1
        tasks = self._free_targets([*limits, *against], most, f"or up to {MOST_OBJECTIVES} for their Pareto front")
        lower = (str(task) for task in tasks if self.space.targets[task].minimize)
        costs = list(filter(meanings.mentions_cost, lower))[: len(tasks) - 1]
        tasks, costs = [task for task in tasks if str(task) not in costs], list(dict.fromkeys([*costs, *against]))
        if len(tasks) + len(costs) > MOST_OBJECTIVES:
            raise InputError(
                f"A suggestion trades at most {MOST_OBJECTIVES} things, not {listing([*tasks, *costs])}. "
                "Give a cost a limit instead."
            )
        return tasks, costs

    def _costs(
        self, candidates: Table | None, limits: Limits, functions: Functions, against: Names = (), explore: bool = False
    ) -> Costs:
        read = None if candidates is None else read_candidates(candidates, self.space)
        if read is not None:
            answers.refuse_clashes(read, self._models.table.runs.targets)
        return Costs(self._models, read, limits or {}, functions or {}, as_names(against), explore)

    def _ranked(self, candidates: Candidates) -> pd.DataFrame:
        X = Encoded(candidates.values)
        scores = answers.scores(self.model, X, self.targets)
        added = answers.named({"rank": ranks.ranking(scores), "score": scores}, self.targets)
        added |= answers.beyond_training(self.model, X, candidates.reading.partial)
        added |= answers.finishing(self._models.finishers(self.targets[0], whole_space=False), X)
        return candidates.table().assign(**added)

    def _answer(self, selection: Selection, costs: Costs, model: "Ranker", targets: list[Hashable]) -> pd.DataFrame:
        """What a selection picks, and whether each has been trained, if the runs are known."""
        runs, whole_space = self._models.table.runs, costs.candidates is None
        finishers = self._models.finishers(targets[0], whole_space)
        source = self._models.domain if costs.candidates is None else answers.offer(costs.candidates)
        measured = runs.values if costs.learnt else None
        picks = pick(source, selection, np.random.default_rng(self.random_state), costs.budget, finishers, measured)
        answer = answers.table(picks, costs, model, targets, finishers)
        if len(runs.values):
            answer["already_trained"] = np.isin(picks.pool.keys, self.space.keys(runs.values[runs.tried(targets[0])]))
        return self._noting_columns(answer)

    def _noting_columns(self, answer: pd.DataFrame) -> pd.DataFrame:
        """A cost or a candidate's note that comes back through `tell` must not become a choice."""
        self._carried.update(answer.columns)
        return answer


def _space_of(ranker: "BaseEstimator | str | None") -> SpaceSource | None:
    """The space that a ranker was given. What can be no ranker is refused here, before the table is read."""
    if ranker is None or isinstance(ranker, str):
        return None
    from perfhd.baselines.recipe import as_ranker

    return as_ranker(ranker).space


def _warn_if_short(n_found: int, n_wanted: int) -> None:
    if n_found < n_wanted:
        message = f"{n_wanted:,} architectures were asked for, but there are only {n_found:,} to give."
        warnings.warn(message, DataWarning, stacklevel=3)
