"""What has been tried so far. This is all that a search knows, and a saved model keeps it whole."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd import ranks


class State(IntEnum):
    """How a run ended. Saved models hold these numbers."""

    UNKNOWN = 0
    COMPLETE = 1
    STOPPED = 2  # for a reason that says nothing of its result
    FAILED = 3
    RUNNING = 4
    PRUNED = 5  # stopped for being poor


class Task(NamedTuple):
    """A column of results and, where each row is for one data set, which."""

    result: Hashable
    dataset: str | None = None

    @property
    def name(self) -> Hashable:
        """What its user calls it: `accuracy_cifar10`."""
        return self.result if self.dataset is None else f"{self.result}_{self.dataset}"


@dataclass(frozen=True)
class Runs:
    """A row per run."""

    values: np.ndarray  # the architectures
    y: pd.DataFrame  # a column per task, by name. Higher is better, NaN is unknown, and −∞ is a run that diverged.
    states: np.ndarray
    datasets: np.ndarray  # None where no column says
    tasks: Mapping[Hashable, Task]
    targets: list[Hashable]  # the tasks that were asked for. The others are learnt because they help.
    costs: pd.DataFrame = field(default_factory=pd.DataFrame)  # such as a latency, which needs no training
    stand_ins: np.ndarray | None = None  # shaped like y, and NaN but for pruned runs; see `stand_ins`

    @classmethod
    def of(cls, values: np.ndarray, y: pd.DataFrame, states: np.ndarray | None = None) -> Self:
        """Runs whose every column of results is a target."""
        states = np.full(len(values), State.UNKNOWN) if states is None else states
        return cls(values, y, states, np.full(len(values), None), {name: Task(name) for name in y}, list(y.columns))

    @property
    def finite_y(self) -> pd.DataFrame:
        """The final results, with each diverged run just below the worst that finished."""
        return _finite(self.y)

    @cached_property
    def ranked_y(self) -> pd.DataFrame:
        """All that has a place in the order: `finite_y`, and below it the stand-ins of the pruned runs."""
        return _finite(self.y if self.stand_ins is None else self.y.mask(self.y.isna(), self.stand_ins))

    @property
    def learnable_y(self) -> pd.DataFrame:
        """`ranked_y` for the tasks whose results have an order."""
        return self.ranked_y.loc[:, ranks.has_order(self.ranked_y)]

    def pruned(self, task: Hashable) -> np.ndarray:
        """Which rows were stopped for being poor at this task."""
        if self.stand_ins is None:
            return np.zeros(len(self.values), dtype=bool)
        return ~np.isnan(self.stand_ins[:, self.y.columns.get_loc(task)])

    def worst_finished(self, task: Hashable) -> float:
        """What lies below this, in `ranked_y`, is no final result."""
        return float(self.y[task][np.isfinite(self.y[task])].to_numpy().min(initial=np.inf))

    def tried(self, task: Hashable) -> np.ndarray:
        """Which rows have been trained for this task, or are in training: all but those that are another's."""
        if (dataset := self.tasks[task].dataset) is not None:
            return self.datasets == dataset
        has_another = self.y.drop(columns=self.costs.columns, errors="ignore").notna().any(axis=1)
        return (self.y[task].notna() | ~has_another).to_numpy() | self.pruned(task)

    def ended(self, task: Hashable, states: Collection[State]) -> np.ndarray:
        """Which of a task's rows are in one of these states."""
        return self.tried(task) & np.isin(self.states, list(states))

    def pending(self, task: Hashable) -> np.ndarray:
        """Which rows' results are still to come."""
        return self.ended(task, (State.RUNNING, State.UNKNOWN)) & self.y[task].isna().to_numpy()

    def stored(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        """As a saved model's description and its arrays."""
        description = {
            "tasks": list(self.tasks.values()),
            "targets": self.targets,
            "datasets": self.datasets.tolist(),
            "costs": list(self.costs.columns),
        }
        arrays = {"values": self.values, "y": self.y, "states": self.states, "costs": self.costs}
        arrays |= {} if self.stand_ins is None else {"stand_ins": self.stand_ins}
        return dict(description), {f"runs.{name}": np.asarray(array, dtype=float) for name, array in arrays.items()}

    @classmethod
    def restored(cls, description: Mapping[str, list], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `stored`."""
        tasks = {task.name: task for task in map(Task._make, description["tasks"])}
        return cls(
            arrays["runs.values"],
            pd.DataFrame(arrays["runs.y"], columns=list(tasks)),
            arrays["runs.states"].astype(int),
            np.array(description["datasets"], dtype=object),
            tasks,
            description["targets"],
            pd.DataFrame(arrays["runs.costs"], columns=description["costs"]),
            arrays.get("runs.stand_ins"),
        )


def stand_ins(final: np.ndarray, reached: np.ndarray, early: np.ndarray) -> np.ndarray:
    """Numbers that put pruned runs below every `final` result, by how far they `reached` and then by `early` results.

    Only their order is meant. They are spread as the early results are, so that an interval that ends among them
    promises no more than those did.
    """
    standing = np.nan_to_num(np.column_stack([reached, early]), nan=-np.inf, neginf=-np.inf)
    standing[np.isinf(early)] = -np.inf  # it diverged
    places = np.unique(standing, axis=0, return_inverse=True)[1]
    shares, shown = places / (places.max() or 1), early[np.isfinite(early)]
    finished = final[np.isfinite(final)]
    if not len(finished):
        finished = np.array([shown.max() + np.ptp(shown) / len(shown) if len(shown) else 0.0])
    worst, span = finished.min(), np.ptp(finished) or abs(finished[0]) or 1
    floor = 0 if worst > 0 else worst - span  # an accuracy stays one
    levels = np.quantile(shown if len(shown) else [floor], shares).clip(max=worst - (worst - floor) / 100)
    return levels + (worst - levels) * shares / 100  # so that equal levels keep the order


def _finite(y: pd.DataFrame) -> pd.DataFrame:
    if not np.isinf(y.to_numpy()).any():
        return y
    finished = y.replace(-np.inf, np.nan)
    worst = finished.min() - (finished.max() - finished.min()).clip(lower=1e-9) / finished.count()
    worst = worst.mask(finished.min() >= 0, worst.clip(lower=0))  # an accuracy stays one
    return y.mask(np.isinf(y), worst, axis=1)
