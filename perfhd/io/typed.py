"""The user's own rows and columns, with the types that Python code expects."""

import numpy as np
import pandas as pd

from perfhd.io import meanings
from perfhd.space import Space
from perfhd.space.forms import nesting
from perfhd.space.forms.entries import NONES
from perfhd.space.forms.sheet import Sheet
from perfhd.space.forms.tables import typed_numbers
from perfhd.space.model import Blank, Column, Kind

_PLAIN_NUMBER = r"(-?(0|[1-9][0-9]{0,14})([.,][0-9]+)?(e[+-]?[0-9]{1,2})?|inf)?"


def typed(sheet: Sheet, space: Space, rows: np.ndarray | slice = slice(None), parsed: bool = True) -> pd.DataFrame:
    """A column becomes numbers only where that loses nothing, as it would of an id such as 007.

    parsed: whether text that holds one of the space's lists or dictionaries becomes one.
    """
    table = sheet.table.iloc[rows].copy(deep=False)
    features = {sheet.get(name): space[name] for name in space.names if space.packing.origins(name) == [name]}
    packed = {sheet.spelt(header): header for header in space.packing.headers}
    for header in sheet.headers:
        numbers = None
        if header in packed:
            if parsed and packed[header] in space.nests:
                table[header] = nesting.parsed(table[header])
        elif header in features:
            numbers = _of_choices(sheet, header, features[header])
        elif table[header].dtype == object and not meanings.is_record(header):
            numbers = _if_plain(sheet, header)
        if numbers is not None:
            table[header] = numbers.iloc[rows].set_axis(table.index)
    return noting_forms(table, space)


def noting_forms(table: pd.DataFrame, space: Space) -> pd.DataFrame:
    """The table, with what `write_table` must know to spell its entries as the user did."""
    table.attrs["json"] = [header for header, notation in space.nests.items() if notation == "json"]
    table.attrs["none"] = [column.name for column in space.columns if column.blank is Blank.NONE]
    return table


def _of_choices(sheet: Sheet, header: str, column: Column) -> pd.Series | None:
    if not column.numeric or (numbers := sheet.numbers_if_any(header)) is None:
        return None
    written, entries = typed_numbers(numbers, column.kind), sheet[header]
    if column.blank is not Blank.NONE or entries.has_number_dtype:
        return written
    none = entries.among(*NONES)[entries.codes] | np.array([entry is None for entry in entries.column], dtype=bool)
    return pd.Series(np.where(none, None, written.to_numpy(dtype=object)), dtype=object) if none.any() else written


def _if_plain(sheet: Sheet, header: str) -> pd.Series | None:
    entries = sheet[header]
    if not entries.matching(_PLAIN_NUMBER).all() or (numbers := sheet.numbers_if_any(header)) is None:
        return None
    has_marks = entries.matching(".*[.,ei].*").any()
    return pd.Series(numbers) if has_marks else typed_numbers(numbers, Kind.INT).astype("Int64")
