"""Architectures to be scored, matched to a space."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd import vit
from perfhd.errors import DataWarning, InputError, listing, within
from perfhd.io import challenge, choices, meanings
from perfhd.io.formats import Table, read_sheet, require_rows, suffix
from perfhd.space import Space
from perfhd.space.forms import nesting
from perfhd.space.forms.entries import Entries
from perfhd.space.forms.sheet import Sheet
from perfhd.space.forms.tables import typed_numbers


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
        table = self.sheet.table.iloc[rows].copy(deep=False)
        features = {self.sheet.get(column.name): column for column in self.space.columns if column.numeric}
        for header in table.select_dtypes(object, exclude="string"):
            if column := features.get(header):
                numbers = self.sheet.numbers(header)[rows]
                table[header] = typed_numbers(numbers, column.kind).set_axis(table.index)
            elif header in self.space.packing.nests:
                table[header] = nesting.parsed(table[header]) if parsed else table[header]
            elif header not in self.space.packing.headers and not meanings.is_record(header):
                table[header] = _numbers_if_plain(self.sheet[header], rows, table[header])
        return table

    def entries(self) -> pd.Index:
        """What to call the rows in a submission: the first column of distinct names, if there is one."""
        labels = (self.sheet.table[header].astype(str) for header in self.sheet.table if meanings.is_record(header))
        return pd.Index(next((names for names in labels if names.is_unique), self.sheet.table.index))


def read_candidates(table: Table, space: Space) -> Candidates:
    """Read a table, a DataFrame or the challenge's JSON. Columns that the space lacks are carried along."""
    if suffix(table) == ".json":
        X = challenge.read_candidates(table)
        with within(table):
            values = space.values(X)
        written = pd.DataFrame({"name": X.index, "arch": vit.encode(X)}, index=X.index, dtype="string")
        return Candidates(values, space, Sheet(str(table), written))

    sheet = read_sheet(table)
    require_rows(sheet)
    with within(sheet.source):
        values, unseen, _, _ = space.reading(choices.for_space(sheet, space))
    check_depths(sheet, space, values)
    _report_novelties(sheet, [name for found in unseen.values() for name in found], space, values)
    return Candidates(values, space, sheet)


def check_depths(sheet: Sheet, space: Space, values: np.ndarray) -> None:
    """Refuse a row that does not describe an architecture, such as a footnote or a row of units."""
    rows, blank = sheet.table.index, np.isnan(values)
    if (empty := blank.all(axis=1)).any() and not blank[~empty].any(axis=0).all():  # unless every layer may be absent
        raise InputError(
            f"{sheet.source}: row {rows[empty.argmax()]} has none of an architecture's choices. Fill or remove it."
        )
    for depth in sorted({column.depth for column in space.columns if column.depth}):
        if (unknown := blank[:, space.index[depth]] & space.exists(space.index[depth], values)).any():
            raise InputError(
                f"{sheet.source}: row {rows[unknown.argmax()]} has no {depth!r}. Give its number of layers."
            )


def _report_novelties(sheet: Sheet, new: list, space: Space, values: np.ndarray) -> None:
    """Both get a sensible score, but are as likely to be slips of the hand."""
    blank = []
    for j, column in enumerate(space.columns):
        if (
            column.blank == "never"
            and j in space.ordinary
            and (gaps := np.isnan(values[:, j]) & space.exists(j, values)).any()
        ):
            blank.append(f"{column.name} in row {sheet.table.index[gaps.argmax()]}")
    if new:
        warnings.warn(
            f"{sheet.source} has names that training never showed: {listing(new)}.", DataWarning, stacklevel=3
        )
    if blank:
        message = f"{sheet.source} has blanks where training had none, read as absent: {listing(blank, 3)}."
        warnings.warn(message, DataWarning, stacklevel=3)


def _numbers_if_plain(cells: Entries, rows: np.ndarray | slice, written: pd.Series) -> ArrayLike:
    mark, filled = max(cells.marks, default="."), cells.written[cells.written != ""]
    if not filled.str.fullmatch(rf"-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]+(e[+-]?[0-9]{{1,2}})?)?").all():
        return written
    numbers = cells.readings[mark][cells.codes[rows]]
    return numbers if filled.str.contains(mark, regex=False).any() else pd.array(numbers, dtype="Int64")
