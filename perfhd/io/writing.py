"""Tables out: whole or not at all, never over an input, and with text that stays text."""

import csv
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from perfhd.core.files import StrPath, atomic
from perfhd.errors import InputError
from perfhd.io.formats import TABLE_SUFFIXES, suffix
from perfhd.space.forms import nesting
from perfhd.space.forms.entries import FORMULA_STARTS

EXCEL_ROWS = 1_048_575


def check_output(path: StrPath, *inputs: object, suffixes: tuple[str, ...] | None = TABLE_SUFFIXES) -> None:
    """Refuse, before any work is done, a place that the result cannot or must not go to."""
    path = Path(path)
    if path.is_symlink() and Path(os.path.realpath(path)).is_symlink():
        raise InputError(f"{path} is a loop of links. Remove it, or choose another name for the output.")
    files = [Path(file) for file in inputs if isinstance(file, str | Path)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise InputError(f"{path} is also an input, and would be overwritten. Choose another name for the output.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Give the name of a file to write.")
    if suffixes is not None and suffix(path) not in suffixes:
        raise InputError(f"Cannot tell how to write {path}. End its name with one of {', '.join(suffixes)}.")


def write_table(path: StrPath, table: pd.DataFrame) -> None:
    """Write CSV, TSV, Excel, Parquet or JSON Lines, by extension, without the index.

    In a study's answer, `attrs` say in which columns None is a choice, and which dictionaries were written as JSON.
    """
    check_output(path)
    if suffix(path) == ".xlsx" and len(table) > EXCEL_ROWS:
        raise InputError(f"{path} cannot hold {len(table):,} rows; Excel's limit is {EXCEL_ROWS:,}. Write a .csv.")
    with atomic(path) as scratch:
        if suffix(path) == ".jsonl":
            _write_lines(scratch, table)
        elif suffix(path) == ".parquet":
            _write_parquet(scratch, table)
        elif suffix(path) == ".xlsx":
            _write_excel(scratch, _spelt_out(table))
        else:
            _write_text(scratch, _spelt_out(table), "\t" if suffix(path) == ".tsv" else ",")


def _objects(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if dtype == np.dtype(object)]


def _spelt_out(table: pd.DataFrame) -> pd.DataFrame:
    """Lists, dictionaries, switches and a chosen None as the text that Python or JSON would read back."""

    def text(name: str, entry: object) -> object:
        if isinstance(entry := entry.tolist() if isinstance(entry, np.ndarray) else entry, list | tuple | dict):
            return json.dumps(entry, default=str) if name in table.attrs.get("json", ()) else repr(entry)
        return "None" if entry is None and name in table.attrs.get("none", ()) else entry

    spelt = table.copy(deep=False)
    for name in _objects(table):
        if pd.api.types.infer_dtype(table[name], skipna=False) != "string":
            spelt[name] = np.fromiter((text(name, entry) for entry in table[name]), object, len(table))
    return spelt


def _write_lines(path: Path, table: pd.DataFrame) -> None:
    """An absent layer has no key, unless no row has one. Text that holds a list or dictionary is written as one."""
    nests = [name for name in _objects(table) if nesting.notation(table[name])]
    unfilled = {name: None for name, column in table.items() if column.isna().all()}
    with path.open("w", encoding="utf-8") as file:
        for entries in table.itertuples(index=False, name=None):
            row = {
                name: entry
                for name, entry in zip(table.columns, entries, strict=True)
                if entry is None or not nesting.is_blank(entry)
            }
            row |= {name: nesting.parse(row[name]) for name in nests if name in row}
            print(json.dumps(row | unfilled, ensure_ascii=False, default=_plain), file=file)


def _plain(entry: object) -> object:
    return entry.tolist() if isinstance(entry, np.generic | np.ndarray) else str(entry)


def _write_parquet(path: Path, table: pd.DataFrame) -> None:
    """A column that mixes types has to be text."""
    mixed = []
    for name in _objects(table):
        try:
            pa.array(table[name], from_pandas=True)
        except pa.ArrowException, OverflowError:
            mixed.append(name)
    stored = table.copy(deep=False)
    stored[mixed] = _spelt_out(table[mixed]).astype("string")
    stored.attrs = {}
    stored.to_parquet(path, index=False)


def _write_text(path: Path, table: pd.DataFrame, separator: str) -> None:
    """Through Arrow, which is several times as fast as `to_csv`, and formatting each distinct entry once."""
    columns, plain = [], True
    for _, column in table.items():
        codes, found = pd.factorize(column)
        if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
            found = _defused(pd.Series(found, dtype="string[pyarrow]"))
            plain &= not found.str.contains(f'["\r\n{separator}]').any()
        text = pa.array(found).cast(pa.string())
        if pd.api.types.is_float_dtype(column):  # Arrow writes 1.0 as 1, which training code would take for an int
            text = pyarrow.compute.replace_substring_regex(text, r"^(-?\d+)$", r"\1.0")
        columns.append(text.take(pa.array(codes, mask=codes < 0)))
    header = io.StringIO()
    csv.writer(header, delimiter=separator).writerow(_defused(pd.Series(table.columns, dtype="string[pyarrow]")))
    quoting = "none" if plain else "needed"  # to Arrow, all text needs quotes
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    with path.open("wb") as file:
        file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")
        pyarrow.csv.write_csv(pa.table(columns, names=list(map(str, table.columns))), file, options)


def _defused(text: pd.Series) -> pd.Series:
    """Put an apostrophe before what a spreadsheet would run. A signed number is not a formula."""
    starts = tuple(FORMULA_STARTS)
    risky = text.str.startswith(starts) | text.str.lstrip().str.startswith(starts)
    return text.mask(risky & ~text.str.fullmatch(r"\s*(-|[+-][0-9.,]+([eE][+-]?[0-9]+)?%?)\s*"), "'" + text)


def _write_excel(path: Path, table: pd.DataFrame) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("perfhd")

    def cell(value: object) -> object:
        if pd.isna(value) or value == "":
            return None
        is_number = isinstance(value, int | float | np.number | np.bool_) and value not in (np.inf, -np.inf)
        if is_number or getattr(value, "tzinfo", True) is None:  # Excel has no infinity, and no time zones
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        text.data_type = "s"  # or openpyxl would store "=..." as a formula
        return text

    for row in (table.columns, *table.itertuples(index=False, name=None)):
        sheet.append([cell(value) for value in row])
    book.save(path)
