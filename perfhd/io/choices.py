"""A sheet's columns of choices with their types: as they show themselves, or as a space has them."""

from collections import defaultdict

import numpy as np
import pandas as pd

from perfhd import vit
from perfhd.errors import InputError, listing, option, within
from perfhd.io.roles import Roles
from perfhd.space import Column, Space, names
from perfhd.space.forms import nesting
from perfhd.space.forms.sheet import Sheet

_NONE = ("none", "null")


def as_shown(sheet: Sheet, roles: Roles, operations: set[str], lost_rows: bool) -> tuple[pd.DataFrame, list[str]]:
    """The features as numbers, switches or names, and which are names. A cell's `operations` always are.

    lost_rows: whether blank rows were passed over, which may have made pandas write whole numbers as floats.
    """
    fields = defaultdict(list)
    for header in roles.features:
        fields[names.pattern(header)].append(header)
    columns, symbolic = {}, []
    for siblings in fields.values():
        spellings: dict[str, object] = {}  # the first way in which each name is written
        numeric = any(sheet[header].numeric for header in siblings)
        for header in siblings:
            _refuse_dates(sheet, header)
            cells, named = sheet[header], header in roles.categorical or header in operations
            lone = len(siblings) == 1 or bool(nesting.element(header))
            if (cells.numeric or cells.switch or (numeric and not cells.word.any())) and not named:
                columns[header] = _numbers(sheet, header, lone, lost_rows)
            else:
                columns[header] = _names(sheet, header, spellings, lone)
                symbolic += [header] if columns[header].notna().any() else []
                _refuse_labels(sheet, header, columns[header], len(siblings) == 1)
    return pd.DataFrame({header: columns[header] for header in roles.features}, index=sheet.cells.index), symbolic


def as_in_space(sheet: Sheet, space: Space) -> pd.DataFrame:
    """The columns that a space needs, under its names. Lists and cells are left for it to unpack."""
    packed = {header: found for header in space.packing.headers if (found := sheet.headers.get(names.key(header)))}
    columns = {header: sheet.cells[found] for header, found in packed.items()}
    missing = []
    for column in space.columns:
        if space.packing.header(column.name) not in packed:
            if header := sheet.get(column.name):
                columns[column.name] = _matched(sheet, header, space, column)
            elif not space.is_constant(column) and not (column.known and space.declared and sheet.cells.empty):
                missing.append(space.packing.header(column.name))
    columns |= {h: sheet.cells[found] for h in space.packing.partners if (found := sheet.headers.get(names.key(h)))}
    if not missing:
        return pd.DataFrame(columns, index=sheet.cells.index)
    if set(space.names) <= set((vits := decode_strings(sheet)).columns):
        return vits
    remedy = "Add them" if space.declared else f"Add them, or leave them out of training with {option('ignore')}"
    raise InputError(f"{sheet.source} lacks columns that the space has: {listing(dict.fromkeys(missing))}. {remedy}.")


def decode_strings(sheet: Sheet) -> pd.DataFrame:
    """The ViTs in an `arch` column of the challenge's strings; no columns if the table has none."""
    first = str(sheet.cells[sheet.headers["arch"]].iloc[0]).strip().lower() if "arch" in sheet.headers else ""
    if not first.startswith(("j", "k", "l")) or not first[1:].isdigit():
        return pd.DataFrame()
    with within(sheet.source):
        archs = sheet.names(sheet.headers["arch"])
        return vit.decode(archs, (f"in row {row}" for row in sheet.cells.index)).set_axis(sheet.cells.index)


def _numbers(sheet: Sheet, header: str, lone: bool, lost_rows: bool) -> pd.Series:
    cells = sheet[header]
    numbers = pd.Series(sheet.numbers(header, f" If these are names, say {option('categorical', header)}."), cells.rows)
    whole = not (numbers % 1 > 0).any() and (
        lost_rows or numbers.hasnans or not cells.text.str.contains(r"[.,]0$").all()
    )
    if cells.switch or (whole and numbers.abs().max() < 2**53):
        numbers = numbers.astype("boolean" if cells.switch else "Int64")
    return _with_none(sheet, header, numbers, cells.text.isin(_NONE).to_numpy(dtype=bool)) if lone else numbers


def _names(sheet: Sheet, header: str, spellings: dict[str, object], lone: bool) -> pd.Series:
    cells = sheet[header]
    for name, written, number in zip(cells.names, cells.written, cells.readings["."], strict=True):
        if name is not None:
            as_number = int(number) if number.is_integer() else float(number)
            spellings.setdefault(name, as_number if written.removesuffix(".0") == str(as_number) else written)
    spelt = np.array([spellings.get(name, np.nan) for name in cells.names], dtype=object)
    column = pd.Series(spelt[cells.codes], cells.rows, dtype=object)
    # Python's None among names in lower case, and not an operation beside Conv and Pool.
    others_capitalised = any(name[:1].isupper() for name in cells.written if name != "None")
    none = (cells.written == "None").to_numpy(dtype=bool) & (not others_capitalised)
    return _with_none(sheet, header, column, none) if lone else column


def _with_none(sheet: Sheet, header: str, column: pd.Series, spelt_none: np.ndarray) -> pd.Series:
    """The column with None where that was the choice, and NaN for a mere blank."""
    none = spelt_none[sheet[header].codes] | (sheet[header].holds_none and sheet.cells[header].map(lambda c: c is None))
    if not none.any():
        return column
    cells = column.to_numpy(dtype=object, na_value=np.nan)
    return pd.Series(np.where(none, None, cells), column.index, dtype=object)


def _matched(sheet: Sheet, header: str, space: Space, column: Column) -> np.ndarray | pd.Categorical:
    if column.numeric:
        return sheet.numbers(header)
    _refuse_dates(sheet, header)
    cells, spelt = sheet[header], set(map(names.spelling, space.choices[column.field]))
    none = cells.text.isin(_NONE).to_numpy(dtype=bool) & (column.blank == "none")
    # The exact spelling first, since a space may even tell `None` from `none`.
    pairs = zip(cells.written, cells.names, none, strict=True)
    read = [text if text in spelt else None if is_none else name for text, name, is_none in pairs]
    return pd.Categorical(np.array(read, dtype=object)).take(cells.codes % len(read))


def _refuse_dates(sheet: Sheet, header: str) -> None:
    if sheet.cells[header].dtype.kind in "fiub" or not sheet[header].typed.any():
        return
    column = sheet.cells[header].dropna()
    dates = column[np.array([hasattr(cell, "isoformat") for cell in column], dtype=bool)]
    if len(dates):
        raise InputError(
            f"{sheet.source}: column {header!r} has the date {dates.iloc[0]} in row {dates.index[0]}. If Excel made it "
            f"of something like 3-5, format the column as text and retype it. Otherwise say {option('ignore', header)}."
        )


def _refuse_labels(sheet: Sheet, header: str, column: pd.Series, lone: bool) -> None:
    if lone and column.count() > 6 and column.dropna().is_unique:
        raise InputError(
            f"{sheet.source}: no two rows share a value of {header!r}, so nothing can be learnt from it. "
            "Give each choice that it holds a column of its own."
        )
