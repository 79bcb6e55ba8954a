"""What only a file can get wrong in a column of choices, and the challenge's strings."""

import numpy as np
import pandas as pd

from perfhd import vit
from perfhd.errors import InputError, option
from perfhd.space import Space
from perfhd.space.forms.sheet import Sheet


def for_space(sheet: Sheet, space: Space) -> Sheet:
    """The sheet, or the ViTs that its strings spell if those are what the space wants."""
    if not all(map(sheet.get, space.headers)) and set(space.names) <= set((vits := decode_strings(sheet)).columns):
        return sheet.with_table(vits)
    return sheet


def decode_strings(sheet: Sheet) -> pd.DataFrame:
    """The ViTs in an `arch` column of the challenge's strings; no columns if the table has none."""
    first = str(sheet.table[sheet.spelt("arch")].iloc[0]).strip().lower() if sheet.spelt("arch") else ""
    if not first.startswith(("j", "k", "l")) or not first[1:].isdigit():
        return pd.DataFrame()
    archs = sheet.names(sheet.spelt("arch"))
    return vit.decode(archs, (f"in row {row}" for row in sheet.table.index)).set_axis(sheet.table.index)


def refuse_dates(sheet: Sheet, header: str) -> None:
    if sheet.table[header].dtype.kind in "fiub" or sheet[header].is_text.all():
        return
    column = sheet.table[header].dropna()
    dates = column[np.array([hasattr(cell, "isoformat") for cell in column], dtype=bool)]
    if len(dates):
        raise InputError(
            f"{sheet.source}: column {header!r} has the date {dates.iloc[0]} in row {dates.index[0]}. If Excel made it "
            f"of something like 3-5, format the column as text and retype it. Otherwise say {option('ignore', header)}."
        )


def refuse_labels(sheet: Sheet, header: str, column: pd.Series, lone: bool) -> None:
    if lone and column.count() > 6 and column.dropna().is_unique:
        raise InputError(
            f"{sheet.source}: no two rows share a value of {header!r}, so nothing can be learnt from it. "
            "Give each choice that it holds a column of its own."
        )
