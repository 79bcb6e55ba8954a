"""The models that a study may need of one table, each fitted when it is first asked for."""

import warnings
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from perfhd.core.runs import Runs, State
from perfhd.errors import DataWarning, InputError, listing, within
from perfhd.io import meanings
from perfhd.io.reading import Understanding
from perfhd.models import make_ranker
from perfhd.search import Domain
from perfhd.search.learning import Finisher, refitted
from perfhd.space import Encoded
from perfhd.space.names import key

if TYPE_CHECKING:  # these are slow to load, and a mistake in the input should not wait for them
    from sklearn.base import BaseEstimator

    from perfhd.bayes import BayesHD
    from perfhd.core.ranker import Ranker


def is_bayesian(ranker: "Ranker") -> "TypeGuard[BayesHD]":
    """Whether it has error bars."""
    return hasattr(ranker, "predict_interval")


class Models:
    """given: a ranker, a regressor or a method's name; or the saved model that the table is from, which `is_fitted`."""

    def __init__(
        self,
        table: Understanding,
        given: "BaseEstimator | str",
        device: str,
        random_state: int,
        is_fitted: bool = False,
    ) -> None:
        self.table, self.given, self.device, self.random_state = table, given, device, random_state
        self.is_saved = is_fitted
        self._model = self.ranker if is_fitted else None
        self._targets: list[Hashable] | None = None

    def targets(self) -> list[Hashable]:
        """The targets that have an order to learn. A ranking by a constant would only look like an answer."""
        if self._targets is None:
            wanted = self.table.runs.targets
            ordered = self.ranker.learnt_tasks_ if self.is_saved else list(self.table.runs.learnable_y)
            if constant := [task for task in wanted if task not in ordered]:
                problem = f"{self.table.written.source}: the results of {listing(constant)} are constant or missing"
                if constant == wanted:
                    raise InputError(f"{problem}, so there is no order to learn. Give at least two different results.")
                warnings.warn(f"{problem}: they have no order, and are left out.", DataWarning, stacklevel=3)
            self._targets = [task for task in wanted if task in ordered]
        return self._targets

    @cached_property
    def ranker(self) -> "Ranker":
        """What was given. A name becomes a ranker only now, since that loads the heavy libraries."""
        if isinstance(self.given, str):
            return make_ranker(self.given, self.random_state, self.device)
        from perfhd.baselines.recipe import as_ranker

        return as_ranker(self.given)

    @property
    def name(self) -> str:
        """The class that the user knows the model by."""
        return type(self.ranker if isinstance(self.given, str) else self.given).__name__

    @property
    def fitted_if_any(self) -> "Ranker":
        """The model if it has been asked for, and otherwise the ranker."""
        return self.ranker if self._model is None else self._model

    def model(self, whole_space: bool = False) -> "Ranker":
        """The ranker, fitted on the targets and any related results.

        whole_space: for architectures that a search makes up, of which nothing is known but their choices.
        """
        self.targets()
        if whole_space and any(column.known for column in self.table.space.columns):
            return self._model_without_known
        if self._model is None:
            self._model = self._fit(self.table.runs)
        return self._model

    def runs(self, whole_space: bool) -> Runs:
        """The runs to learn from: for a search of the whole space, with their known columns blank."""
        runs = self.table.runs
        return replace(runs, values=self.table.space.without_known(runs.values)) if whole_space else runs

    @cached_property
    def domain(self) -> Domain:
        """The space, ready to be searched."""
        return Domain(self.table.space)

    def finishers(self, task: Hashable, whole_space: bool) -> list[Finisher]:
        """Models of which runs fail and of which are pruned, as far as some were."""
        pruning = self.pruning(task, self.model(whole_space), whole_space)
        if not self.table.runs.ended(task, [State.FAILED]).any():
            return pruning
        return Finisher.of_failures(self._bayes(), self.table.space, self.runs(whole_space=True), task) + pruning

    def pruning(self, task: Hashable, model: "Ranker", whole_space: bool) -> list[Finisher]:
        """A model of which runs are pruned, if some were: those that would rank below all that finished."""
        runs = self.runs(whole_space)
        if not runs.pruned(task).any() or task not in model.learnt_tasks_:
            return []
        bayes = (
            model if is_bayesian(model) else refitted(self._bayes(), self.table.space, runs.values, runs.learnable_y)
        )
        return [Finisher(bayes, task, runs.worst_finished(task))]

    def measurements(self, name: str) -> np.ndarray | None:
        """A cost for each run, NaN where it was not measured, if the table has it as a column or a minimised target."""
        sheet, space, runs = self.table.sheet, self.table.space, self.table.runs
        minimized = {key(task): task for task in runs.y if task in space.targets and space.targets[task].minimize}
        with within(sheet.source):
            if header := sheet.get(name):
                is_partial = meanings.accrues(header) & ~np.isin(runs.states, (State.COMPLETE, State.UNKNOWN))
                return np.where(is_partial, np.nan, sheet.numbers(header, allow_infinite=True))
        return -runs.y[minimized[key(name)]].to_numpy() if key(name) in minimized else None

    @cached_property
    def _model_without_known(self) -> "Ranker":
        if not self.table.runs.y.notna().any(axis=None):  # a saved model that does not keep its results
            raise InputError(
                f"{self.table.written.source} needs its known columns. Give candidates, or the table instead."
            )
        return self._fit(self.runs(whole_space=True))

    def _fit(self, runs: Runs) -> "Ranker":
        return self.ranker.within(self.table.space).fit(Encoded(runs.values), runs.learnable_y)

    def _bayes(self) -> "BayesHD":
        from perfhd.bayes import BayesHD

        return BayesHD(random_state=self.random_state, device=self.device)
