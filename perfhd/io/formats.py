"""CSV, TSV, Excel, Parquet and JSON Lines files as they are written, with the header found and the rows numbered."""

import contextlib
import csv
import io
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import pandas as pd

from perfhd.core.files import StrPath
from perfhd.errors import InputError
from perfhd.space.forms.sheet import Sheet
from perfhd.space.names import key

MAX_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 2_000
MAX_ENTRIES = 50_000_000
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")

_HEAD = 50  # rows that decide the separator and the header
_QUOTED = re.compile(r'(?<![^\t;,\n ])(?:"[^"]*")+')  # what a quoted cell holds says nothing of the separator

type Table = StrPath | pd.DataFrame
Row = Sequence[object]


def suffix(table: Table) -> str:
    """A file's extension in lower case. A DataFrame has none."""
    if not isinstance(table, pd.DataFrame | str | os.PathLike):
        raise InputError(f"A table is a DataFrame or a file, not a {type(table).__name__}. Use pd.DataFrame([row]).")
    return "" if isinstance(table, pd.DataFrame) else Path(table).suffix.lower()


def is_challenge(table: Table) -> bool:
    """Whether it is the challenge's JSON. A .json file with an object on each line, as Ray Tune writes, is a table."""
    if suffix(table) != ".json":
        return False
    with contextlib.suppress(OSError), Path(table).open("rb") as file:
        first, second = file.readline(MAX_BYTES), file.read(100)
        return not (first.rstrip().endswith(b"}") and second.lstrip().startswith(b"{"))
    return True  # whose reader says why it cannot be read


def read_sheet(table: Table, max_rows: int = MAX_ROWS) -> Sheet:
    """The entries of a table. A file's rows are numbered as a spreadsheet shows them."""
    sheet = _read_any(table, max_rows)
    if (twice := pd.Index(list(map(key, sheet.headers))).duplicated()).any():
        raise InputError(
            f"{sheet.source}: the header (row {sheet.header_row}) has the column {sheet.headers[twice.argmax()]!r} "
            "twice. Give the table one header row, with a different name for each column."
        )
    return sheet


def _read_any(table: Table, max_rows: int) -> Sheet:
    if isinstance(table, pd.DataFrame):
        _check_size("The table", len(table), table.shape[1], max_rows)
        return _from_frame("The table", table)
    readers = dict(zip(TABLE_SUFFIXES, (_read_csv, _read_csv, _read_excel, _read_parquet, _read_lines), strict=True))
    readers[".json"] = _read_lines
    if suffix(table) not in readers:
        raise InputError(f"{table} is not a kind of table that perfhd reads. Save it as {', '.join(TABLE_SUFFIXES)}.")
    path = Path(table)
    try:
        _check_bytes(path, path.stat().st_size)
        return readers[suffix(path)](path, max_rows)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from error


def _read_csv(path: Path, max_rows: int) -> Sheet:
    with path.open(encoding="utf-8-sig") as file:
        head = list(islice(filter(str.strip, io.StringIO(_QUOTED.sub("x", file.read(1_000_000)))), _HEAD))
        separator = max("\t;,", key=lambda separator: _regularity(head, separator))
        file.seek(0)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            # Interned, so that a million rows hold one copy of each choice.
            return _from_rows(str(path), (tuple(map(sys.intern, row)) for row in reader), max_rows, separator)
        except csv.Error as error:
            raise InputError(
                f"{path} is not valid CSV at or before line {reader.line_num} ({error}). Look for a stray quote."
            ) from error


def _read_lines(path: Path, max_rows: int) -> Sheet:
    """An object a line. What it nests is kept as text until it is needed, which takes a tenth of the memory."""
    rows: dict[int, dict[str, object]] = {}
    headers: dict[str, None] = {}
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            try:
                row = json.loads(line) if line.strip() else {}
            except ValueError, RecursionError:
                row = None
            if not isinstance(row, dict):
                raise InputError(
                    f'{path}: line {number} is not one JSON object, like {{"width": 64}}. Mend or remove it.'
                )
            if row:
                rows[number] = {name: json.dumps(it) if isinstance(it, list | dict) else it for name, it in row.items()}
                headers |= dict.fromkeys(row)
                _check_size(str(path), len(rows), len(headers), max_rows)
    table = [[row.get(header, np.nan) for header in headers] for row in rows.values()]
    return Sheet(str(path), pd.DataFrame(table, index=list(rows), columns=list(headers), dtype=object))


def _regularity(lines: list[str], separator: str) -> int:
    """How many lines the separator cuts into the same number of cells."""
    widths = Counter(line.count(separator) + 1 for line in lines)
    return max((n_lines for width, n_lines in widths.items() if width > 1), default=0)


def _read_excel(path: Path, max_rows: int) -> Sheet:
    from perfhd.io import excel  # openpyxl is slow to import

    with excel.first_visible_sheet(path, lambda n_bytes: _check_bytes(path, n_bytes)) as (source, rows):
        return _from_rows(source, rows, max_rows)


def _read_parquet(path: Path, max_rows: int) -> Sheet:
    from pyarrow import ArrowException, parquet

    try:
        size = parquet.read_metadata(path)
        _check_size(str(path), size.num_rows, size.num_columns, max_rows)
        frame = pd.read_parquet(path)
    except ArrowException as error:
        raise InputError(f"{path} is damaged, or is not a Parquet file. Save it again.") from error
    frame = frame.reset_index(drop=frame.index.names == [None], allow_duplicates=True)
    return _from_frame(str(path), frame.set_axis(frame.index + 1))


def _from_frame(source: str, frame: pd.DataFrame) -> Sheet:
    if frame.columns.nlevels > 1:
        frame = frame.set_axis(["_".join(filter(None, map(str, levels))) for levels in frame.columns], axis=1)
    return Sheet(source, frame.dropna(how="all").rename(columns=lambda name: str(name).strip()))


def _from_rows(source: str, rows: Iterable[Row], max_rows: int, separator: str | None = None) -> Sheet:
    filled = ((number, row) for number, row in enumerate(rows, 1) if any(map(_filled, row)))
    head = list(islice(filled, _HEAD))
    if not head:
        return Sheet(source, pd.DataFrame(), separator)
    _check_size(source, 0, max(len(row) for _, row in head), max_rows)
    start = _find_header([row for _, row in head])
    header = head[start][1]
    body = dict(islice(chain(head[start + 1 :], filled), min(max_rows, MAX_ENTRIES // len(header)) + 1))
    width = max(map(len, [header, *body.values()]))
    _check_size(source, len(body), width, max_rows)
    if separator:
        _check_widths(source, header, body)
    padded = [row if len(row) == width else (*row, *[""] * (width - len(row))) for row in body.values()]
    table = pd.DataFrame(padded, index=list(body), columns=range(width), dtype=object)
    names = {j: str(name).strip() for j, name in enumerate(header) if _filled(name)}
    for j in table.columns.difference(list(names)):
        if any(map(_filled, table[j])):
            names[j] = next(name for k in count(j) if (name := f"Unnamed: {k}") not in names.values())
    names = dict(sorted(names.items()))
    table = table.reindex(columns=list(names)).set_axis(list(names.values()), axis=1).copy()  # column by column
    return Sheet(source, table, separator, header_row=head[start][0])


def _filled(entry: object) -> bool:
    return entry is not None and bool(str(entry).strip())


def _find_header(rows: list[Row]) -> int:
    """The first row that spans the table, as a title does not. A saved index has no name, so the first is free."""
    filled = [{j for j, entry in enumerate(row) if _filled(entry)} for row in rows]
    counts = Counter(chain.from_iterable(filled))
    busy = {j for j, n_rows in counts.items() if 2 * n_rows >= max(counts.values())}
    return next((i for i, used in enumerate(filled) if len(busy & (used | {min(busy)})) >= 0.75 * len(busy)), 0)


def _check_widths(source: str, header: Row, body: dict[int, Row]) -> None:
    """A row with a cell too few or too many would put its values under the wrong names."""
    needed = max(j for j, name in enumerate(header, 1) if _filled(name))
    for number, row in body.items():
        if len(row) < needed or (len(row) > len(header) and any(map(_filled, row[len(header) :]))):
            raise InputError(
                f"{source}: row {number}, which starts {row[0]!r:.40}, ends at cell {len(row)}, but the header at "
                f"{needed}. Give it one cell per column, blank if need be, or remove it."
            )


def _check_bytes(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{path} holds {n_bytes:,} bytes; the limit is {MAX_BYTES:,}. Split it.")


def _check_size(source: str, n_rows: int, n_columns: int, max_rows: int) -> None:
    sizes = {
        "columns": (n_columns, MAX_COLUMNS),
        "rows": (n_rows, max_rows),
        "entries": (n_rows * n_columns, MAX_ENTRIES),
    }
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise InputError(f"{source} has more than {limit:,} {what}, which is the limit. Use a part of it.")
