"""The conventions of other tools' tables: which columns are choices, and which rows count."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from perfhd.io import meanings
from perfhd.space import Space, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import Blank, Column

OPTUNA, SCIKIT_LEARN, DEEPHYPER = "params_", "param_", "p:"


def marked_as_choices(headers: Collection[str]) -> list[str]:
    """The columns that a tool's prefix marks as choices, if the table is a tool's export."""
    signed = bool({"number", "state", "params", "mean_test_score"}.intersection(headers))
    for prefix in names.PREFIXES:
        prefixed = [header for header in headers if header.lower().startswith(prefix)]
        settings = [header for header in prefixed if not meanings.is_measure(header)]
        # Anyone's table may have a param_count, so Optuna's and scikit-learn's prefixes need more proof.
        several = len(settings) > 1 and not all(map(meanings.is_unit, settings))
        if settings and (prefix not in (OPTUNA, SCIKIT_LEARN) or signed or several):
            return prefixed
    return []


def showing_a_run(headers: Collection[str]) -> list[str]:
    """The columns of an export in one of which any real run has something. Every choice may have been None."""
    marked = marked_as_choices(headers)
    if any(header.startswith((OPTUNA, SCIKIT_LEARN)) for header in marked):
        return marked + [header for header in headers if header in ("value", "mean_test_score")]
    return marked


def bookkeeping(headers: Collection[str]) -> set[str]:
    """The columns that a tool keeps for itself, though they look like choices."""
    if "params" in headers and any(header.startswith(SCIKIT_LEARN) for header in headers):
        return {"params"}  # a copy of the others
    if "trial_index" in headers and "arm_name" in headers:  # Ax
        return {"arm_name", "generation_method", "generation_node"}.intersection(headers)
    return set()


def superseded(sheet: Sheet) -> np.ndarray:
    """The rows of a Ray Tune log that a later report of the same trial follows."""
    if not {"trial_id", "training_iteration"} <= set(sheet.headers):
        return np.zeros(len(sheet), dtype=bool)
    iterations = pd.Series(sheet.numbers("training_iteration"))
    return (iterations < iterations.groupby(sheet.names("trial_id")).transform("max")).to_numpy()


def marked_as_failed(sheet: Sheet, result: str) -> np.ndarray:
    """The rows in which DeepHyper wrote F, or F and a reason, in place of a result."""
    if not any(header.startswith(DEEPHYPER) for header in sheet.headers):
        return np.zeros(len(sheet), dtype=bool)
    return sheet[result].matching("f(_.*)?")[sheet[result].codes]


def with_none(space: Space, sheet: Sheet, results: Collection[str]) -> Space:
    """Optuna and scikit-learn record every choice, so a finished trial's unexplained blank was the choice None."""
    marked = marked_as_choices(sheet.headers)
    finished = np.any([~sheet.blanks(header) for header in results] or [np.ones(len(sheet))], axis=0)

    def chose_none(column: Column) -> bool:
        if column.name not in marked or column.blank is not Blank.GAP:
            return False
        blank = sheet.blanks(column.name)[finished]
        if column.name.startswith(OPTUNA):  # its ranges have no None, and a study may gain a parameter on its way
            added_later = blank.sum() > 2 and blank[: blank.sum()].all()
            return bool(blank.any() and not column.range and not added_later)
        return bool(blank.any()) and column.name.startswith(SCIKIT_LEARN)

    columns = (replace(column, blank=Blank.NONE) if chose_none(column) else column for column in space.columns)
    return replace(space, columns=tuple(columns))
