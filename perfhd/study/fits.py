"""The models that a study may need, each fitted when it is first asked for."""

from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from perfhd import ranks
from perfhd.errors import InputError
from perfhd.models import make_ranker
from perfhd.search import Domain
from perfhd.search.advisor import finisher
from perfhd.space import Encoded
from perfhd.space.forms.sheet import Sheet
from perfhd.space.names import key
from perfhd.study.answers import is_bayesian
from perfhd.study.measured import LEAST_MEASURED, MeasuredCost
from perfhd.study.source import Source

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD
    from perfhd.core.ranker import Ranker


class Fits:
    """given: a ranker, a method's name, or for a saved model the fitted ranker. sheet: the table, if there is one."""

    def __init__(
        self, source: Source, sheet: Sheet | None, given: "Ranker | str", device: str, random_state: int
    ) -> None:
        self.source, self.sheet, self.given = source, sheet, given
        self.device, self.random_state = device, random_state

    @cached_property
    def ranker(self) -> "Ranker":
        """As it was given. A name becomes a ranker only now, since that loads the heavy libraries."""
        return make_ranker(self.given, self.random_state, self.device) if isinstance(self.given, str) else self.given

    @cached_property
    def model(self) -> "Ranker":
        """The ranker, fitted on the targets and any related results."""
        return self.ranker if self.sheet is None else self._fit(without_known=False)

    @cached_property
    def whole_space_model(self) -> "Ranker":
        """For architectures that a search makes up, of which nothing is known but their choices."""
        if not any(column.known for column in self.source.space.columns):
            return self.model
        if self.sheet is None and not is_bayesian(self.ranker):
            raise InputError(f"{self.source.name} needs its known columns. Give candidates, or the table instead.")
        return self._fit(without_known=True)

    @cached_property
    def domain(self) -> Domain:
        """The space, ready to be searched."""
        return Domain(self.source.space)

    def finisher(self, task: Hashable) -> "BayesHD | None":
        """A model of which runs fail, if some have."""
        if self.source.runs is None or not self.source.runs.unfinished(task, ("failed",)).any():
            return None
        from perfhd.bayes import BayesHD

        like = BayesHD(random_state=self.random_state, device=self.device)
        return finisher(like, self.source.space, self.source.runs_for(whole_space=True), task, ("failed",))

    def measured_cost(self, name: str) -> MeasuredCost | None:
        """A model of a cost that the table has for some rows, or that a saved model has as a minimised target."""
        space, runs = self.source.space, self.source.runs
        minimized = {key(task): task for task, goal in space.targets.items() if goal.minimize}
        if runs is None:
            return None
        if self.sheet is not None and (header := self.sheet.get(name)):
            costs = self.sheet.numbers(header, allow_infinite=True)
        elif minimized.get(key(name)) in runs.y:
            costs = -runs.y[minimized[key(name)]].to_numpy()
        else:
            return None
        measured = costs[np.isfinite(costs)]
        if len(measured) < LEAST_MEASURED or not ranks.has_order(measured):
            needs = f"at least {LEAST_MEASURED} rows must have it, and not all the same"
            raise InputError(f"{self.source.name}: to predict {name!r}, {needs}.")
        return MeasuredCost(space, runs.values, costs, self.random_state, self.device)

    def _fit(self, without_known: bool) -> "Ranker":
        runs = self.source.runs_for(whole_space=without_known)
        y = runs.finite_y.loc[:, ranks.has_order(runs.finite_y)]
        return self.ranker.within(self.source.space).fit(Encoded(runs.values), y)
