"""Tables out: whole or not at all, never over an input, and with text that stays text."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from perfhd.core.files import StrPath, atomic
from perfhd.errors import InputError
from perfhd.io.cells import FORMULA_STARTS
from perfhd.io.formats import TABLE_SUFFIXES, suffix

EXCEL_ROWS = 1_048_575


def check_output(path: StrPath, *inputs: object, suffixes: tuple[str, ...] | None = TABLE_SUFFIXES) -> None:
    """Refuse, before any work is done, a place that the result cannot or must not go to."""
    path = Path(path)
    files = [Path(file) for file in inputs if isinstance(file, str | Path)]
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise InputError(f"{path} is also an input, and would be overwritten. Choose another name for the output.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file. Give the name of a file to write.")
    if suffixes is not None and suffix(path) not in suffixes:
        raise InputError(f"Cannot tell how to write {path}. End its name with one of {', '.join(suffixes)}.")


def write_table(path: StrPath, table: pd.DataFrame) -> None:
    """Write CSV, TSV, Excel or Parquet, by extension, without the index."""
    check_output(path)
    if suffix(path) == ".xlsx" and len(table) > EXCEL_ROWS:
        raise InputError(f"{path} cannot hold {len(table):,} rows; Excel's limit is {EXCEL_ROWS:,}. Write a .csv.")
    with atomic(path) as scratch:
        if suffix(path) == ".xlsx":
            _write_excel(scratch, table)
        elif suffix(path) == ".parquet":
            mixed = table.select_dtypes(object, exclude="string")
            table.astype(dict.fromkeys(mixed, "string")).to_parquet(scratch, index=False)
        else:
            _write_text(scratch, table, "\t" if suffix(path) == ".tsv" else ",")


def _write_text(path: Path, table: pd.DataFrame, separator: str) -> None:
    """Through Arrow, which is several times as fast as `to_csv`, and formatting each distinct cell once."""
    columns, plain = [], True
    for _, cells in table.items():
        codes, found = pd.factorize(cells)
        if not pd.api.types.is_numeric_dtype(cells):
            found = _defused(pd.Series(found, dtype="string[pyarrow]"))
            plain &= not found.str.contains(f'["\r\n{separator}]').any()
        columns.append(pa.array(found).cast(pa.string()).take(pa.array(codes, mask=codes < 0)))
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
        if isinstance(value, int | float | np.number | np.bool_) or getattr(value, "tzinfo", True) is None:
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        text.data_type = "s"  # or openpyxl would store "=..." as a formula
        return text

    for row in (table.columns, *table.itertuples(index=False, name=None)):
        sheet.append([cell(value) for value in row])
    book.save(path)
