"""Between a table's plain columns and a space's values. Every table is read here, whoever made its space."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.errors import InputError, option
from perfhd.space import names
from perfhd.space.forms.entries import NONES, Entries
from perfhd.space.forms.nesting import objects
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import UNSEEN, Architectures, Blank, Choice, Kind, Schema


class ReadColumn(NamedTuple):
    """A column's values, and the names in it that its space does not have."""

    values: np.ndarray
    unseen: np.ndarray | None = None  # a name for each row that is UNSEEN, if any is


def as_frame(X: Architectures) -> pd.DataFrame:
    """X with a distinct string to name each column. An array's columns are unrelated, so they get no digits."""
    if hasattr(X, "toarray"):
        raise InputError("X is a sparse matrix, and sparse input is not supported. Give X.toarray().")
    if not isinstance(X, pd.DataFrame | pd.Series | dict | list) and (X := np.asarray(X)).ndim != 2:
        raise InputError("X must be a table, with a row per architecture and a column per choice. Reshape your data.")
    table = pd.DataFrame(X)
    if not all(isinstance(name, str) for name in table.columns):
        letters = str.maketrans("0123456789", "ABCDEFGHIJ")
        table.columns = [name if isinstance(name, str) else f"column {name}".translate(letters) for name in table]
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}. Rename or drop one.")
    if any(dtype.kind == "c" for dtype in table.dtypes):
        raise InputError("Complex data not supported.")
    return table


def as_sheet(X: Architectures | Sheet) -> Sheet:
    """X, ready to be read."""
    return X if isinstance(X, Sheet) else Sheet("X", as_frame(X))


def read_numbers(sheet: Sheet, header: str) -> np.ndarray:
    """A column of choices that are numbers."""
    remedy = f" If these are names, say {option('categorical', header)}, or give the column the dtype 'category'."
    return sheet.numbers(header, remedy)


def read_column(schema: Schema, j: int, sheet: Sheet, header: str) -> ReadColumn:
    """Column j, from the sheet's column `header`."""
    column, entries = schema.columns[j], sheet[header]
    if column.numeric:
        return ReadColumn(read_numbers(sheet, header))
    # The exact spelling first, since a space may even tell `None` from `none`.
    known = schema.spellings[column.field]
    exact = {names.spelling(choice) for choice in schema.choices[column.field]}
    values, unseen = np.full(len(entries.found), np.nan), np.full(len(entries.found), None)
    for i in np.unique(entries.codes[entries.codes >= 0]):
        if (text := names.spelling(entries.found[i])) in exact or (text := entries.written[i]) in exact:
            values[i] = known[text]
        elif (name := entries.names[i]) is not None and not (column.blank is Blank.NONE and name in NONES):
            values[i] = known.get(names.key(name), UNSEEN)
            unseen[i] = as_choice(entries, i)
    return ReadColumn(values[entries.codes], unseen[entries.codes] if UNSEEN in values else None)


def as_choice(entries: Entries, i: int) -> Choice:
    """A distinct entry among names as its user meant it: the text 3 is the number, but 007 stays text."""
    entry, number = entries.found[i], float(entries.readings["."][i])
    if isinstance(entry, bool):
        return entry
    plain = int(number) if number.is_integer() else number
    return plain if entries.written[i].removesuffix(".0") == str(plain) else entries.written[i]


def write_column(schema: Schema, j: int, values: np.ndarray) -> pd.Series:
    """Column j as training code expects it: whole numbers as int, switches as bool, and None where that was chosen."""
    column, own, exists = schema.columns[j], values[:, j], schema.exists(j, values)
    padded = ~exists & np.isnan(own) & (column.filler is not None)
    if column.numeric:
        written = typed_numbers(np.where(padded, float(column.filler or 0), own), column.kind)
    else:
        spelt, known = np.full(len(own), np.nan, dtype=object), own >= 0  # neither blank nor unseen
        spelt[known] = objects(schema.choices[column.field])[own[known].astype(int)]
        spelt[padded] = column.filler
        written = pd.Series(spelt)
    if column.blank is not Blank.NONE:
        return written
    return pd.Series(np.where(np.isnan(own) & exists, None, written.to_numpy(dtype=object)), dtype=object)


def typed_numbers(numbers: np.ndarray, kind: Kind) -> pd.Series:
    """Floats as the type that their column holds, if that loses nothing."""
    if kind is Kind.FLOAT or (numbers % 1 > 0).any() or (np.abs(numbers) >= 2**63).any():
        return pd.Series(numbers)
    switch = kind is Kind.BOOL and not ((numbers < 0) | (numbers > 1)).any()
    if np.isnan(numbers).any():
        return pd.Series(pd.array(numbers, dtype="boolean" if switch else "Int64"))
    return pd.Series(numbers.astype(bool if switch else np.int64))
