"""Which rows of a table are architectures, and which are something else: totals or footnotes."""

from collections.abc import Collection

import numpy as np

from perfhd.errors import InputError
from perfhd.io import exports, meanings
from perfhd.space import Space, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import Blank

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average")


def check_ends(sheet: Sheet, space: Space | None) -> None:
    """Refuse a last row of totals, unless the space shows that its `mean` or `sum` is a choice."""
    if len(sheet) < 2:
        return
    last = sheet.table.iloc[-1].dropna().astype(str).str.strip()
    for header, label in last[last != ""].head(1).items():
        is_choice = space is not None and any(names.key(label) in known for known in space.spellings.values())
        if label.lower().rstrip(":") in _TOTALS and not is_choice and (sheet.names(header) == label.lower()).sum() == 1:
            raise InputError(
                f"row {sheet.table.index[-1]} is a summary ({label!r}). Remove it, or if it is a run, move it up."
            )


def require_some(sheet: Sheet, remedy: str = "") -> None:
    """Refuse a table that is only a header."""
    if sheet.table.empty:
        problem = "has no rows below its header" if sheet.headers else "is empty"
        raise InputError(f"{sheet.source} {problem}. It needs a header, then a row per architecture.{remedy}")


def that_count(sheet: Sheet, choices: Collection[str]) -> tuple[np.ndarray, list[str]]:
    """The numbers of the rows that are runs, and what to say of the others."""
    telling = [header for header in sheet.headers if header in choices or not meanings.is_record(header)]
    telling = exports.showing_a_run(sheet.headers) or telling
    empty = np.full(len(sheet), len(telling) < len(sheet.headers))  # but for a name and a state
    for header in telling:
        if empty.any():
            empty &= sheet.blanks(header)
    remarks = [f"Passed over: {empty.sum():,} row(s) that recorded no choices."] if empty.any() else []
    return np.flatnonzero(~empty), remarks


def check(sheet: Sheet, space: Space, values: np.ndarray) -> None:
    """Refuse a row that does not describe an architecture, such as a footnote or a row of units."""
    rows, blank = sheet.table.index, np.isnan(values)
    empty = blank.all(axis=1)
    stated = (it.blank is Blank.NONE or it.gates or (space.declared and it.may_omit) for it in space.columns)
    if empty.any() and not (blank[~empty].any(axis=0) | list(map(bool, stated))).all():  # unless all may be absent
        raise InputError(f"row {rows[empty.argmax()]} has none of an architecture's choices. Fill or remove it.")
    for depth in sorted({column.depth for column in space.columns if column.depth}):
        if (unknown := blank[:, space.index[depth]] & space.exists(space.index[depth], values)).any():
            raise InputError(f"row {rows[unknown.argmax()]} has no {depth!r}. Give its number of layers.")
