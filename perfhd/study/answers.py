"""The columns that an answer adds to the user's own."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import pandas as pd
from scipy import special

from perfhd.errors import InputError, listing
from perfhd.space import Encoded, Space
from perfhd.space.forms.sheet import Sheet
from perfhd.space.names import key

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD
    from perfhd.core.ranker import Ranker

LEVEL = 0.9


def is_bayesian(ranker: "Ranker") -> "TypeGuard[BayesHD]":
    """Whether it has error bars."""
    return hasattr(ranker, "predict_interval")


def by_target(model: "Ranker", by_task: np.ndarray, targets: Sequence[Hashable]) -> np.ndarray:
    """The targets' columns, of an array over all the tasks that the model learnt."""
    return by_task.reshape(-1, len(model.tasks_))[:, [model.tasks_.index(task) for task in targets]]


def named(parts: dict[str, np.ndarray], targets: Sequence[Hashable]) -> dict[str, np.ndarray]:
    """A column `TARGET_part` for each target and part."""
    return {f"{task}_{what}": part[:, t] for t, task in enumerate(targets) for what, part in parts.items()}


def predictions(model: "Ranker", X: Encoded, targets: Sequence[Hashable]) -> dict[str, np.ndarray]:
    """Each target's score and, from BayesHD, an interval: in the target's units, or failing those the score's."""
    parts = {"score": by_target(model, model.predict(X), targets)}
    if not is_bayesian(model):
        return named(parts, targets)
    goals = [model.space_.targets[task] for task in targets]
    if all(goal.ranks for goal in goals):
        margin = special.ndtri((1 + LEVEL) / 2) * by_target(model, model.predict(X, return_std=True)[1], targets)
        parts |= {"score_low": parts["score"] - margin, "score_high": parts["score"] + margin}
    else:
        signs = np.array([goal.sign for goal in goals])
        low, middle, high = (signs * by_target(model, part, targets) + 0.0 for part in model.predict_interval(X, LEVEL))
        parts |= {"predicted": middle, "low": np.minimum(low, high), "high": np.maximum(low, high)}
    return named(parts, targets) | beyond_training(model, X)


def beyond_training(model: "Ranker", X: Encoded) -> dict[str, np.ndarray]:
    """A column that marks the rows outside the training rows' range, if there are any."""
    beyond = model.beyond_training(X) if is_bayesian(model) else np.zeros(0, dtype=bool)
    return {"beyond_training": beyond} if beyond.any() else {}


def refuse_clashes(sheet: Sheet, targets: Sequence[Hashable], added: Sequence[str]) -> None:
    """Refuse candidates that already have a column that the answer would add."""
    wanted = [key(f"{task}_{what}") for task in targets for what in added]
    if clashes := list(filter(None, map(sheet.spelt, wanted))):
        raise InputError(
            f"{sheet.source} already has {listing(clashes)}, which the answer would overwrite. "
            "Rename or remove those columns."
        )


def noting_forms(table: pd.DataFrame, space: Space) -> pd.DataFrame:
    """The table, with what `write_table` must know to spell its cells as the user did."""
    table.attrs["json"] = [header for header, notation in space.packing.nests.items() if notation == "json"]
    table.attrs["none"] = [column.name for column in space.columns if column.blank == "none"]
    return table
