"""What a study starts from: a table of runs, or a saved model that stands in for one."""

import warnings
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.core.files import StrPath
from perfhd.core.runs import Runs
from perfhd.errors import DataWarning, InputError, listing, option
from perfhd.io.formats import TABLE_SUFFIXES, Table, suffix
from perfhd.io.roles import Options
from perfhd.io.spaces import choose_tasks
from perfhd.io.training import Training
from perfhd.space import Space
from perfhd.space.names import key
from perfhd.study.answers import is_bayesian

if TYPE_CHECKING:
    from perfhd.core.saved import SavedRanker

DATA_SUFFIXES = (*TABLE_SUFFIXES, ".json")
_OTHER_TABLES = (".xls", ".xlsm", ".ods", ".txt", ".gz", ".zip")  # refused as tables, not as models


class Source(NamedTuple):
    """`runs` is None for a model that does not keep its rows."""

    name: str
    space: Space
    runs: Runs | None
    targets: list[Hashable]
    summary: str

    @classmethod
    def of_table(cls, training: Training) -> Self:
        """From a table that has been read."""
        return cls(training.source, training.space, training.runs, training.targets, training.summary)

    @classmethod
    def of_model(cls, path: StrPath, model: "SavedRanker", said: Options) -> Self:
        """From a model that has been loaded."""
        goals = model.space_.targets
        targets = choose_tasks(str(path), goals, said) or model.notes_.get("targets", model.tasks_)
        targets = with_an_order(str(path), targets, model.learnt_tasks_)
        described = (f"{task} ({'lower' if goals[task].minimize else 'higher'} is better)" for task in targets)
        summary = f"{path}: a fitted {type(model).__name__}.\n  Targets: {', '.join(described)}."
        return cls(str(path), model.space_, _runs_of(model), targets, summary)

    def runs_for(self, whole_space: bool) -> Runs:
        """The runs to learn from: for a search of the whole space, with their known columns blank."""
        assert self.runs is not None
        return self.runs._replace(values=self.space.without_known(self.runs.values)) if whole_space else self.runs

    def one_target(self, budget: Iterable[str], otherwise: str) -> Hashable:
        """The target to optimise. One that has a budget is a cost, if there is another."""
        free = [task for task in self.targets if key(task) not in map(key, budget)] or self.targets
        if len(free) > 1:
            raise InputError(
                f"{self.name} has the targets {listing(free)}. Name one with {option('target')}, {otherwise}."
            )
        return free[0]

    def already_trained(self, values: np.ndarray, task: Hashable) -> dict[str, np.ndarray]:
        """A column that says which of these architectures are among the runs, if those are known."""
        if self.runs is None:
            return {}
        tried = self.runs.values[self.runs.tried(task)]
        return {"already_trained": np.isin(self.space.keys(values), self.space.keys(tried))}

    def notes(self) -> dict[str, Any]:
        """What a saved model keeps, to stand in for this."""
        if self.runs is None:
            return {"targets": self.targets}
        return {
            "targets": self.targets,
            "runs": {"values": self.runs.values.tolist(), "states": self.runs.states.tolist()},
        }


def is_table(train: Table) -> bool:
    """Whether it is a table, going by its name, and not a saved model."""
    return isinstance(train, pd.DataFrame) or suffix(train) in DATA_SUFFIXES + _OTHER_TABLES


def with_an_order(source: str, targets: list[Hashable], ordered: list[Hashable]) -> list[Hashable]:
    """The targets that have an order to learn. A ranking by a constant would only look like an answer."""
    if constant := [task for task in targets if task not in ordered]:
        problem = f"{source}: the results of {listing(constant)} are constant or missing"
        if len(constant) == len(targets):
            raise InputError(f"{problem}, so there is no order to learn. Give at least two different results.")
        warnings.warn(f"{problem}: they have no order, and are left out.", DataWarning, stacklevel=4)
    return [task for task in targets if task in ordered]


def _runs_of(model: "SavedRanker") -> Runs | None:
    """The rows that BayesHD learnt from, with their results, and then the table's other rows."""
    space, tasks, noted = model.space_, model.learnt_tasks_, model.notes_.get("runs")
    seen, y = (
        (model.seen_, model.y_)
        if is_bayesian(model)
        else (np.empty((0, len(space.columns))), np.empty((0, len(tasks))))
    )
    if noted is None:
        return Runs.of(seen, pd.DataFrame(y, columns=tasks)) if len(seen) else None
    values = np.array(noted["values"], dtype=float)
    states = np.array(noted.get("states", [""] * len(values)), dtype=object)
    others = ~np.isin(space.keys(values), space.keys(seen))
    results = pd.DataFrame(y, columns=tasks).reindex(range(len(seen) + others.sum()))
    return Runs(
        np.vstack([seen, values[others]]), results, np.append(np.full(len(seen), "", dtype=object), states[others])
    )
