"""A table whose columns can be asked for as numbers or as names, with errors that point at the row."""

from collections import defaultdict
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError, hint, listing
from perfhd.space.forms import nesting
from perfhd.space.forms.entries import Entries
from perfhd.space.names import key, leaf


class Sheet:
    """A table as it was written, indexed by row number. `source` is what messages call it."""

    def __init__(self, source: str, table: pd.DataFrame, separator: str | None = None, header_row: int = 1) -> None:
        self.source, self.table, self.separator, self.header_row = source, table, separator, header_row
        self._entries: dict[str, Entries] = {}
        self._whole = self

    def __getitem__(self, header: str) -> Entries:
        if header not in self._entries:
            self._entries[header] = Entries(self.table[header])
        return self._entries[header]

    def __len__(self) -> int:
        return len(self.table)

    @property
    def headers(self) -> list[str]:
        """The columns' names."""
        return list(self.table.columns)

    def with_table(self, table: pd.DataFrame) -> Self:
        """Other columns or rows of the same file."""
        return type(self)(self.source, table, self.separator, self.header_row)

    def with_rows(self, rising: np.ndarray) -> Self:
        """The rows with these numbers."""
        return self if len(rising) == len(self) else self.with_table(self.table.iloc[rising])

    def with_columns(self, headers: list[str]) -> Self:
        """Some of the columns, with what is known of them so far."""
        sheet = self.with_table(self.table[headers])
        sheet._entries, sheet._whole = self._entries, self._whole
        return sheet

    def spelt(self, name: str) -> str | None:
        """The header that is this name, whatever its case and spaces."""
        return name if name in self.table.columns else self._by_key.get(key(name))

    def get(self, name: str) -> str | None:
        """The header that a name means, with or without a tool's prefix or the keys above it."""
        for header in (self.spelt(name), self.spelt(leaf(name))):
            if header is not None:
                return header
        if len(found := self._by_leaf.get(key(name), [])) > 1:
            raise InputError(f"{name!r} could be {listing(found)}. Give the whole name.")
        return found[0] if found else None

    def find(self, name: str) -> str:
        """As `get`, for a column that must be there."""
        if (header := self.get(name)) is None:
            raise InputError(f"there is no column {name!r}. {hint(name, self.headers)}")
        return header

    def numbers(self, header: str, remedy: str = "", allow_infinite: bool = False) -> np.ndarray:
        """A float per row, NaN for a blank. 81.5% is 81.5, and true is 1."""
        entries = self[header]
        if entries.has_number_dtype:
            plain = entries.column.to_numpy(float, na_value=np.nan, copy=True)
            if not np.isinf(plain).any():
                return plain
        if entries.switch:
            return np.where(entries.word, entries.among("true"), np.nan)[entries.codes]
        infinite = entries.infinite * allow_infinite
        if (words := entries.word & (infinite == 0)).any():
            raise InputError(
                f"column {header!r} should hold numbers, but {entries.first(words)}. "
                f"Give a finite number with no unit, or leave it blank.{remedy}"
            )
        point, comma = entries.readings["."], entries.readings[","]
        numbers = np.where(np.isnan(point), comma, point)
        if (twofold := (point != comma) & ~np.isnan(point) & ~np.isnan(comma)).any():
            numbers[twofold] = entries.readings[self._decimal_mark(header, twofold)][twofold]
        bare = entries.number & ~entries.percent
        if bare.any() and (numbers[bare] <= 1).all() and (numbers[entries.percent] > 1).any():
            raise InputError(
                f"column {header!r} mixes percentages with fractions: {entries.first(entries.percent)} "
                f"and {entries.first(bare)}. Write them all one way."
            )
        return np.where(infinite, np.copysign(np.inf, infinite), numbers)[entries.codes]

    def numbers_if_any(self, header: str) -> np.ndarray | None:
        """As `numbers`, with any infinities, or None for a column that holds something else."""
        try:
            return self.numbers(header, allow_infinite=True)
        except InputError:
            return None

    def names(self, header: str) -> np.ndarray:
        """A name per row, None for a blank."""
        return self[header].names[self[header].codes]

    def blanks(self, header: str) -> np.ndarray:
        """Which rows have nothing in a column."""
        entries = self[header]
        return entries.column.isna().to_numpy() if entries.has_number_dtype else entries.blank[entries.codes]

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key(header): header for header in reversed(self.headers)}

    @cached_property
    def _by_leaf(self) -> dict[str, list[str]]:
        headers = defaultdict(list)
        for header in self.headers:
            headers[key(leaf(header))].append(header)
        return dict(headers)

    def _decimal_mark(self, header: str, twofold: np.ndarray) -> str:
        """Which way to read 1,024 or 1.024: as the column's other entries prove, or else the table's."""
        entries = self[header]
        if len(entries.marks) == 1:
            return min(entries.marks)
        has_comma = entries.matching(".*,.*")[twofold].any()
        if not has_comma and self.separator == ",":
            return "."
        if len(marks := self._whole._marks) == 1:
            return min(marks)
        if not (marks or has_comma or self.separator == ";"):
            return "."
        raise InputError(
            f"in column {header!r}, {entries.first(twofold)}, and nothing shows whether that mark is for decimals or "
            "thousands. Write thousands without a mark, and decimals with a fourth digit."
        )

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that any column proves."""
        parsed = [self[header] for header, column in self.table.items() if not nesting.notation(column)]
        return {mark for entries in parsed if entries.numeric for mark in entries.marks}
