"""Architectures to be scored, matched to a space."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd import vit
from perfhd.errors import DataWarning, InputError, listing, within
from perfhd.io import challenge, choices, meanings
from perfhd.io.formats import Table, read_sheet, suffix
from perfhd.space import UNSEEN, Space
from perfhd.space.forms import nesting
from perfhd.space.forms.entries import Cells
from perfhd.space.forms.sheet import Sheet
from perfhd.space.forms.tables import typed


@dataclass(frozen=True)
class Candidates:
    """`values` are for the ranker, and `sheet` holds the same rows as the user wrote them."""

    values: np.ndarray
    space: Space
    sheet: Sheet

    def table(self, rows: np.ndarray | slice = slice(None), parsed: bool = False) -> pd.DataFrame:
        """The user's rows and columns. A column becomes numbers only where that loses nothing, unlike an id of 007.

        parsed: whether text that holds a list or dictionary becomes one.
        """
        table = self.sheet.cells.iloc[rows].copy(deep=False)
        features = {self.sheet.get(column.name): column for column in self.space.columns if column.numeric}
        for header in table.select_dtypes(object, exclude="string"):
            if column := features.get(header):
                numbers = self.sheet.numbers(header)[rows]
                table[header] = pd.Series(typed(numbers, column, (), np.zeros(len(table), bool))).set_axis(table.index)
            elif header in self.space.packing.nests:
                table[header] = nesting.parsed(table[header]) if parsed else table[header]
            elif header not in self.space.packing.headers and not meanings.is_record(header):
                table[header] = _numbers_if_plain(self.sheet[header], rows, table[header])
        return table

    def entries(self) -> pd.Index:
        """What to call the rows in a submission: the first column of distinct names, if there is one."""
        labels = (self.sheet.cells[header].astype(str) for header in self.sheet.cells if meanings.is_record(header))
        return pd.Index(next((names for names in labels if names.is_unique), self.sheet.cells.index))


def read_candidates(table: Table, space: Space) -> Candidates:
    """Read a table, a DataFrame or the challenge's JSON. Columns that the space lacks are carried along."""
    if suffix(table) == ".json":
        X = challenge.read_candidates(table)
        with within(table):
            values = space.values(X)
        written = pd.DataFrame({"name": X.index, "arch": vit.encode(X)}, index=X.index, dtype="string")
        return Candidates(values, space, Sheet(str(table), written))

    sheet = read_sheet(table)
    sheet.require_rows()
    X = choices.as_in_space(sheet, space)
    with within(sheet.source):
        values = space.values(X)
    check_depths(sheet, space, values)
    _report_novelties(sheet, X, space, values)
    return Candidates(values, space, sheet)


def check_depths(sheet: Sheet, space: Space, values: np.ndarray) -> None:
    """Refuse a row that does not describe an architecture, such as a footnote or a row of units."""
    rows, blank = sheet.cells.index, np.isnan(values)
    if (empty := blank.all(axis=1)).any() and not blank[~empty].any(axis=0).all():  # unless every layer may be absent
        raise InputError(
            f"{sheet.source}: row {rows[empty.argmax()]} has none of an architecture's choices. Fill or remove it."
        )
    for depth in sorted({column.depth for column in space.columns if column.depth}):
        if (unknown := blank[:, space.index[depth]] & space.exists(space.index[depth], values)).any():
            raise InputError(
                f"{sheet.source}: row {rows[unknown.argmax()]} has no {depth!r}. Give its number of layers."
            )


def _report_novelties(sheet: Sheet, X: pd.DataFrame, space: Space, values: np.ndarray) -> None:
    """Both get a sensible score, but are as likely to be slips of the hand."""
    new: dict[object, None] = {}
    blank = []
    for j, column in enumerate(space.columns):
        if not column.numeric and (unseen := values[:, j] == UNSEEN).any():
            rows = X[unseen] if column.name in X else space.packing.unpack(X[unseen][:100])
            new |= dict.fromkeys(rows[column.name].unique())
        if (
            column.blank == "never"
            and j in space.ordinary
            and (gaps := np.isnan(values[:, j]) & space.exists(j, values)).any()
        ):
            blank.append(f"{column.name} in row {X.index[gaps.argmax()]}")
    if new:
        warnings.warn(
            f"{sheet.source} has names that training never showed: {listing(new)}.", DataWarning, stacklevel=3
        )
    if blank:
        message = f"{sheet.source} has blanks where training had none, read as absent: {listing(blank, 3)}."
        warnings.warn(message, DataWarning, stacklevel=3)


def _numbers_if_plain(cells: Cells, rows: np.ndarray | slice, written: pd.Series) -> ArrayLike:
    mark, filled = max(cells.marks, default="."), cells.written[cells.written != ""]
    if not filled.str.fullmatch(rf"-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]+(e[+-]?[0-9]{{1,2}})?)?").all():
        return written
    numbers = cells.readings[mark][cells.codes[rows]]
    return numbers if filled.str.contains(mark, regex=False).any() else pd.array(numbers, dtype="Int64")
