"""What has been tried so far. This is all that a search knows, and a saved model keeps it whole."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd import ranks


class State(IntEnum):
    """How a run ended. Saved models hold these numbers."""

    UNKNOWN = 0
    COMPLETE = 1
    STOPPED = 2
    FAILED = 3
    RUNNING = 4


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

    @classmethod
    def of(cls, values: np.ndarray, y: pd.DataFrame, states: np.ndarray | None = None) -> Self:
        """Runs whose every column of results is a target."""
        states = np.full(len(values), State.UNKNOWN) if states is None else states
        return cls(values, y, states, np.full(len(values), None), {name: Task(name) for name in y}, list(y.columns))

    @property
    def finite_y(self) -> pd.DataFrame:
        """y with each diverged run just below the worst that finished."""
        if not np.isinf(self.y.to_numpy()).any():
            return self.y
        finished = self.y.replace(-np.inf, np.nan)
        worst = finished.min() - (finished.max() - finished.min()).clip(lower=1e-9) / finished.count()
        worst = worst.mask(finished.min() >= 0, worst.clip(lower=0))  # an accuracy stays one
        return self.y.mask(np.isinf(self.y), worst, axis=1)

    @property
    def learnable_y(self) -> pd.DataFrame:
        """`finite_y` for the tasks whose results have an order."""
        y = self.finite_y
        return y.loc[:, ranks.has_order(y)]

    def tried(self, task: Hashable) -> np.ndarray:
        """Which rows have been trained for this task, or are in training: all but those that are another's."""
        if (dataset := self.tasks[task].dataset) is not None:
            return self.datasets == dataset
        has_another = self.y.drop(columns=self.costs.columns, errors="ignore").notna().any(axis=1)
        return (self.y[task].notna() | ~has_another).to_numpy()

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
        )
