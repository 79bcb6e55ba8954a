"""A table whose columns can be asked for as numbers or as names, with errors that point at the cell."""

from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.io.cells import Cells, key

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


class Sheet:
    """The cells of a table as written, indexed by row number. `source` is what messages call it."""

    def __init__(self, source: str, cells: pd.DataFrame, separator: str | None = None, header_row: int = 1) -> None:
        self.source, self.cells, self.separator, self.header_row = source, cells, separator, header_row
        self.headers: dict[str, str] = {}
        self._parsed: dict[str, Cells] = {}
        if cells.empty:
            raise InputError(f"{source} has no rows below its header. Give it a row per architecture.")
        for header in cells.columns:
            if key(header) in self.headers:
                raise InputError(
                    f"{source}: the header (row {header_row}) has the column {header!r} twice. "
                    "Give the table one header row, with a different name for each column."
                )
            self.headers[key(header)] = header
        self._refuse_summary_row()

    def __getitem__(self, header: str) -> Cells:
        if header not in self._parsed:
            self._parsed[header] = Cells(self.cells[header])
        return self._parsed[header]

    def find(self, name: str) -> str:
        """The header that a name means, whatever its case and spaces."""
        if key(name) not in self.headers:
            close = [self.headers[found] for found in get_close_matches(key(name), self.headers, n=1)]
            hint = f"Did you mean {close[0]!r}?" if close else f"Its columns are {listing(self.cells.columns, 30)}."
            raise InputError(f"{self.source} has no column {name!r}. {hint}")
        return self.headers[key(name)]

    def numbers(self, header: str, remedy: str = "") -> np.ndarray:
        """A float per row, NaN for a blank. 81.5% is 81.5."""
        cells = self[header]
        if cells.word.any():
            raise InputError(
                f"{self.source}: column {header!r} should hold numbers, but {cells.first(cells.word)}. "
                f"Give a finite number with no unit, or leave the cell blank.{remedy}"
            )
        point, comma = cells.readings["."], cells.readings[","]
        numbers = np.where(np.isnan(point), comma, point)
        if (twofold := (point != comma) & ~np.isnan(point + comma)).any():
            numbers[twofold] = cells.readings[self._decimal_mark(header, twofold)][twofold]
        bare = cells.number & ~cells.percent
        if bare.any() and (numbers[bare] <= 1).all() and (numbers[cells.percent] > 1).any():
            raise InputError(
                f"{self.source}: column {header!r} mixes percentages with fractions: {cells.first(cells.percent)} "
                f"and {cells.first(bare)}. Write them all one way."
            )
        return numbers[cells.codes]

    def names(self, header: str) -> np.ndarray:
        """A name per row, None for a blank."""
        return self[header].names[self[header].codes]

    def _decimal_mark(self, header: str, twofold: np.ndarray) -> str:
        """Which way to read 1,024 or 1.024: as the column's other cells prove, or else the table's."""
        cells = self[header]
        if len(cells.marks) == 1:
            return min(cells.marks)
        has_comma = cells.text[twofold].str.contains(",").any()
        if not has_comma and self.separator == ",":
            return "."
        marks = {mark for other in self.cells if self[other].numeric for mark in self[other].marks}
        if len(marks) == 1:
            return min(marks)
        if not (marks or has_comma or self.separator == ";"):
            return "."
        raise InputError(
            f"{self.source}: in column {header!r}, {cells.first(twofold)}, and nothing shows whether that mark is for "
            "decimals or thousands. Write thousands without a mark, and decimals with a fourth digit."
        )

    def _refuse_summary_row(self) -> None:
        last = self.cells.iloc[-1].dropna().astype(str).str.strip()
        for header, label in last[last != ""].head(1).items():
            if label.lower().rstrip(":") in _SUMMARIES and (self.cells[header] == label).sum() == 1 < len(self.cells):
                raise InputError(f"{self.source}: row {self.cells.index[-1]} is a summary ({label!r}). Remove it.")


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short if there are many."""
    shown = [repr(name)[:60] for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
