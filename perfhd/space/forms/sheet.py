"""A table whose columns can be asked for as numbers or as names, with errors that point at the cell."""

import numpy as np
import pandas as pd

from perfhd.errors import InputError, hint, listing
from perfhd.space.forms import nesting
from perfhd.space.forms.entries import Cells
from perfhd.space.names import key, leaf

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


class Sheet:
    """The cells of a table as written, indexed by row number. `source` is what messages call it."""

    def __init__(self, source: str, cells: pd.DataFrame, separator: str | None = None, header_row: int = 1) -> None:
        self.source, self.cells, self.separator, self.header_row = source, cells, separator, header_row
        self.headers: dict[str, str] = {}
        self._parsed: dict[str, Cells] = {}
        for header in cells.columns:
            if key(header) in self.headers:
                raise InputError(
                    f"{source}: the header (row {header_row}) has the column {header!r} twice. "
                    "Give the table one header row, with a different name for each column."
                )
            self.headers[key(header)] = header
        if not cells.empty:
            self._refuse_summary_row()

    def __getitem__(self, header: str) -> Cells:
        if header not in self._parsed:
            self._parsed[header] = Cells(self.cells[header])
        return self._parsed[header]

    def with_cells(self, cells: pd.DataFrame) -> "Sheet":
        """Other columns or rows of the same file."""
        return Sheet(self.source, cells, self.separator, self.header_row)

    def with_rows(self, rows: np.ndarray) -> "Sheet":
        """The rows that are marked."""
        return self if rows.all() else self.with_cells(self.cells[rows])

    def get(self, name: str) -> str | None:
        """The header that a name means, whatever its case and spaces, and with or without a tool's prefix."""
        for wanted in (key(name), key(leaf(name))):
            if wanted in self.headers:
                return self.headers[wanted]
        found = [header for header in self.cells.columns if key(leaf(header)) == key(name)]
        if len(found) > 1:
            raise InputError(f"{self.source}: {name!r} could be {listing(found)}. Give the whole name.")
        return found[0] if found else None

    def find(self, name: str) -> str:
        """As `get`, for a column that must be there."""
        if (header := self.get(name)) is None:
            raise InputError(f"{self.source} has no column {name!r}. {hint(name, self.cells.columns)}")
        return header

    def require_rows(self, remedy: str = "") -> None:
        """Refuse a table that is only a header."""
        if self.cells.empty:
            problem = "is empty" if self.cells.columns.empty else "has no rows below its header"
            raise InputError(f"{self.source} {problem}. It needs a header, then a row per architecture.{remedy}")

    def numbers(self, header: str, remedy: str = "", allow_infinite: bool = False) -> np.ndarray:
        """A float per row, NaN for a blank. 81.5% is 81.5, and true is 1."""
        column = self.cells[header]
        if column.dtype.kind in "fiub" and not np.isinf(plain := column.to_numpy(float, na_value=np.nan)).any():
            return plain.copy()
        cells = self[header]
        if cells.switch:
            return np.where(cells.word, cells.text == "true", np.nan)[cells.codes]
        infinite = cells.infinite * allow_infinite
        if (words := cells.word & (infinite == 0)).any():
            raise InputError(
                f"{self.source}: column {header!r} should hold numbers, but {cells.first(words)}. "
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
        return np.where(infinite, np.copysign(np.inf, infinite), numbers)[cells.codes]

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
        written = (self[other] for other, column in self.cells.items() if not nesting.notation(column))
        marks = {mark for other in written if other.numeric for mark in other.marks}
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
