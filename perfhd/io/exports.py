"""The conventions of other tools' tables: which columns are choices, and which rows count."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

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
    if is_from_ax(headers):
        return {"arm_name", "generation_method", "generation_node"}.intersection(headers)
    return set()


def is_from_ax(headers: Collection[str]) -> bool:
    """Whether Ax wrote the table. It stops a trial early only for being poor."""
    return "trial_index" in headers and "arm_name" in headers


def scheduled(sheet: Sheet) -> tuple[str, list[str]] | None:
    """For Ray Tune and scikit-learn's halving: the column that says how far a run got, and those that name the run."""
    if {"trial_id", "training_iteration"} <= set(sheet.headers):
        return "training_iteration", ["trial_id"]
    if {"n_resources", "mean_test_score"} <= set(sheet.headers):
        return "n_resources", [it for it in marked_as_choices(sheet.headers) if it not in resources(sheet)]
    return None


def resources(sheet: Sheet) -> list[str]:
    """The parameter that scikit-learn's halving raises from round to round, if it does not raise the samples."""
    if "n_resources" not in sheet.headers:
        return []
    return [it for it in marked_as_choices(sheet.headers) if (sheet.names(it) == sheet.names("n_resources")).all()]


def left_undone(sheet: Sheet) -> np.ndarray:
    """The trials that Ray Tune did not mark as done. One that ends by itself never is, so that needs proof."""
    if not {"done", "training_iteration"} <= set(sheet.headers):
        return np.zeros(len(sheet), dtype=bool)
    done, reached = sheet.names("done"), sheet.numbers("training_iteration")
    return (done == "false") & (done[reached == np.nanmax(reached)] == "true").any()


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
