"""A saved model in place of the table that it was fitted on."""

import copy
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd.core.files import StrPath
from perfhd.core.runs import Runs
from perfhd.errors import InputError
from perfhd.io.formats import TABLE_SUFFIXES, Table, suffix
from perfhd.io.options import Options
from perfhd.io.reading import Understanding
from perfhd.space.forms.sheet import Sheet
from perfhd.study.models import Models, is_bayesian

if TYPE_CHECKING:
    from perfhd.core.saved import SavedRanker

DATA_SUFFIXES = (*TABLE_SUFFIXES, ".json")
_OTHER_TABLES = (".xls", ".xlsm", ".ods", ".txt", ".gz", ".zip")  # refused as tables, not as models


def is_table(train: Table) -> bool:
    """Whether it is a table, going by its name, and not a saved model."""
    return isinstance(train, pd.DataFrame) or suffix(train) in DATA_SUFFIXES + _OTHER_TABLES


def save(path: StrPath, models: Models) -> None:
    """Write the fitted model with all its runs."""
    from perfhd.core.saved import SavedRanker

    if is_table(path):
        raise InputError(f"{path} is named like a table. End a model's name with .safetensors.")
    if not isinstance(models.ranker, SavedRanker):
        raise InputError(f"A {models.name} cannot be saved. Use the method bayes, record or gram.")
    model = copy.copy(models.model())
    assert isinstance(model, SavedRanker)
    model.runs_ = replace(models.table.runs, targets=models.targets())
    model.save(path)


def as_table(path: StrPath, model: "SavedRanker", said: Options) -> Understanding:
    """What a saved model knows of its table. Of its columns it has only the measured costs."""
    runs = model.runs_ or _runs_learnt(model)
    runs = replace(runs, targets=said.among(path, model.space_.targets) or runs.targets)
    costs = Sheet(str(path), runs.costs)
    return Understanding(costs, np.arange(len(runs.values)), costs, model.space_, runs)


def summarise(table: Understanding, model: object, targets: list[Hashable]) -> str:
    """What a saved model is, in words."""
    goals = table.space.targets
    described = (f"{task} ({'lower' if goals[task].minimize else 'higher'} is better)" for task in targets)
    return f"{table.written.source}: a fitted {type(model).__name__}.\n  Targets: {', '.join(described)}."


def _runs_learnt(model: "SavedRanker") -> Runs:
    """A model that no study saved: BayesHD still has the rows that it learnt from, and PerfHD has none."""
    tasks = model.learnt_tasks_
    values, y = np.empty((0, len(model.space_.columns))), np.empty((0, len(tasks)))
    if is_bayesian(model):
        values, y = model.seen_, model.y_
    return replace(Runs.of(values, pd.DataFrame(y, columns=tasks)), targets=model.tasks_)
