"""Architectures to be scored, matched to the space that a ranker learnt."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perfhd import vit
from perfhd.errors import DataWarning, InputError
from perfhd.io import challenge, roles
from perfhd.io.cells import Cells, key
from perfhd.io.formats import Table, read_sheet, suffix
from perfhd.io.sheet import Sheet, listing
from perfhd.space import Column, Space


@dataclass(frozen=True)
class Candidates:
    """X is for the ranker, and `sheet` holds the same rows as the user wrote them."""

    X: pd.DataFrame
    sheet: Sheet

    def table(self) -> pd.DataFrame:
        """The user's rows and columns. A column becomes numbers only where that loses nothing, unlike an id of 007."""
        table = self.sheet.cells.copy(deep=False)
        features = {key(name): name for name in self.X.select_dtypes("number")}
        for header in table.select_dtypes(object, exclude="string"):
            if key(header) in features:
                table[header] = self.X[features[key(header)]].to_numpy()
            elif not roles.is_label(header) and _plain_numbers(self.sheet[header]):
                cells = self.sheet[header]
                table[header] = cells.readings[max(cells.marks, default=".")][cells.codes]
        return table

    def entries(self) -> pd.Index:
        """What to call the rows in a submission: the first column of distinct names, if there is one."""
        labels = (self.sheet.cells[header].astype(str) for header in self.sheet.cells if roles.is_label(header))
        return pd.Index(next((names for names in labels if names.is_unique), self.X.index))


def read_candidates(table: Table, space: Space) -> Candidates:
    """Read a table, a DataFrame or the challenge's JSON. Columns that the space lacks are carried along."""
    if suffix(table) == ".json":
        X = challenge.read_candidates(table)
        if extra := [name for name in space.names if name not in X.columns]:
            raise InputError(f"{table} holds the challenge's ViTs, which lack {listing(extra)}. Give a table instead.")
        written = pd.DataFrame({"name": X.index, "arch": vit.encode(X)}, index=X.index, dtype="string")
        return Candidates(X, Sheet(str(table), written))

    sheet = read_sheet(table)
    if missing := [name for name in space.names if key(name) not in sheet.headers]:
        if set(space.names) <= set((X := decode_strings(sheet)).columns):
            return Candidates(X, sheet)
        raise InputError(
            f"{sheet.source} lacks columns that training had: {listing(missing)}. Add them (blank for absent layers), "
            "or leave them out of training with --ignore."
        )
    X = pd.DataFrame({column.name: _matched(sheet, space, column) for column in space.columns}, index=sheet.cells.index)
    check_rows(sheet.source, X, space)
    _report_novelties(sheet.source, X, space)
    return Candidates(X, sheet)


def decode_strings(sheet: Sheet) -> pd.DataFrame:
    """The ViTs in an `arch` column of the challenge's strings; no columns if the table has none."""
    archs = sheet.names(sheet.headers["arch"]) if "arch" in sheet.headers else np.array([None])
    if not str(archs[0]).startswith(("j", "k", "l")) or not str(archs[0])[1:].isdigit():
        return pd.DataFrame()
    try:
        return vit.decode(archs, (f"in row {row}" for row in sheet.cells.index)).set_axis(sheet.cells.index)
    except InputError as error:
        raise InputError(f"{sheet.source}: {error}") from error


def check_rows(source: str, X: pd.DataFrame, space: Space) -> None:
    """Refuse a row that does not describe an architecture, such as a footnote or a row of units."""
    blank = X.isna()
    if (empty := blank.all(axis=1)).any() and not blank[~empty].any().all():  # unless every layer may be absent
        raise InputError(f"{source}: row {empty.idxmax()} has none of an architecture's choices. Fill or remove it.")
    for gate in sorted({column.gate for column in space.columns if column.gate}):
        if X[gate].hasnans:
            raise InputError(f"{source}: row {X[gate].isna().idxmax()} has no {gate!r}. Give its number of layers.")


def _matched(sheet: Sheet, space: Space, column: Column) -> np.ndarray:
    header = sheet.find(column.name)
    if column.numeric:
        return sheet.numbers(header)
    # A ranker fitted from Python keeps its own spellings, and may even tell `None` from `none`.
    choices = space.choices[column.field]
    known = Cells(pd.Series(choices, dtype=object))
    spelt = dict(zip(known.names, choices, strict=True)) | {None: None}
    cells = sheet[header]
    pairs = zip(cells.written, cells.names, strict=True)
    return np.array([text if text in choices else spelt.get(name, name) for text, name in pairs], object)[cells.codes]


def _report_novelties(source: str, X: pd.DataFrame, space: Space) -> None:
    """Both get a sensible score, but are as likely to be slips of the hand."""
    new: dict[str, None] = {}
    blank = []
    for column in space.columns:
        cells = X[column.name] if column.gate is None else X[column.name][~(X[column.gate] < column.layer)]
        if not column.numeric:
            new |= {name: None for name in cells.dropna().unique() if name not in space.choices[column.field]}
        if not column.optional and cells.hasnans:
            blank.append(f"{column.name} in row {cells.isna().idxmax()}")
    if new:
        warnings.warn(f"{source} has names that training never showed: {listing(new)}.", DataWarning, stacklevel=3)
    if blank:
        message = f"{source} has blanks where training had none, read as absent: {listing(blank, 3)}."
        warnings.warn(message, DataWarning, stacklevel=3)


def _plain_numbers(cells: Cells) -> bool:
    filled = cells.written[cells.written != ""]
    mark = max(cells.marks, default=".")
    return bool(filled.str.fullmatch(rf"-?(0|[1-9][0-9]{{0,14}})([{mark}][0-9]+(e[+-]?[0-9]{{1,2}})?)?").all())
