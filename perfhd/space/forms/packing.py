"""Between a table as its user stores it, with lists, dictionaries and cells, and one of plain columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.space.forms import nesting
from perfhd.space.forms.edges import EdgeString
from perfhd.space.forms.genotype import GenotypeCell
from perfhd.space.forms.matrix import MatrixCell
from perfhd.space.forms.nesting import MAX_DEPTH, MAX_PARTS, Flat, Notation

PackedCell = EdgeString | MatrixCell | GenotypeCell


@dataclass(frozen=True)
class Packing:
    """Which of the user's columns hold lists or dictionaries, and which cells have to be read from their notation."""

    nests: Mapping[str, Notation] = field(default_factory=dict)
    cells: tuple[PackedCell, ...] = ()

    @classmethod
    def discover(cls, table: pd.DataFrame, headers: Iterable[str] | None = None) -> tuple[Self, pd.DataFrame]:
        """How a table, or just these columns of it, is packed; and its plain columns."""
        closed = set() if headers is None else set(table.columns).difference(headers)
        nests = _nests(table, table.columns.drop(list(closed)))
        columns = cls(nests)._without_dictionaries(table, _form)
        forms = {name: _form(column) for name, column in columns.items() if name not in closed}
        cells: list[PackedCell] = [form.of(_filled(columns[name])) for name, form in forms.items() if form]
        cells += MatrixCell.among({name: columns[name] for name, form in forms.items() if not form})
        packing = cls(nests, tuple(cells))
        return packing, packing._plain(columns, table.index)

    @classmethod
    def open_dictionaries(cls, table: pd.DataFrame, headers: Iterable[str]) -> tuple[Self, pd.DataFrame]:
        """As `discover`, for these columns' dictionaries alone. Lists and cells stay whole."""
        packing = cls(_nests(table, (header for header in headers if nesting.holds_dictionaries(table[header]))))
        return packing, pd.DataFrame(packing._without_dictionaries(table, _form), index=table.index)

    def unpack(self, table: pd.DataFrame) -> pd.DataFrame:
        """The plain columns of a table that is packed this way. One that is plain already passes through."""
        of_cells = {header for cell in self.cells for header in cell.headers}
        return self._plain(self._without_dictionaries(table, lambda column: column.name in of_cells), table.index)

    def pack(self, plain: pd.DataFrame) -> pd.DataFrame:
        """The inverse of `unpack`. Each packed column stands where its first part did."""
        columns = dict(plain.items())
        for cell in self.cells:
            columns = _replaced(columns, cell.genes, cell.write(plain[list(cell.genes)]))
        for header, notation in self.nests.items():
            if parts := {name: column for name, column in columns.items() if nesting.belongs(name, header)}:
                columns = _replaced(columns, parts, {header: nesting.gather(header, parts, notation)})
        return pd.DataFrame(columns, index=plain.index)

    @cached_property
    def headers(self) -> list[str]:
        """The user's columns that need unpacking."""
        of_cells = (self._nest(header) for cell in self.cells for header in cell.headers)
        return list(dict.fromkeys([*self.nests, *of_cells]))

    def origins(self, name: str) -> list[str]:
        """The user's column that a plain column is, or is a part of. A matrix's gene comes from two."""
        headers = next((cell.headers for cell in self.cells if name in cell.genes), [name])
        return list(map(self._nest, headers))

    def keeping(self, names: Iterable[str]) -> Self:
        """The packing of just these plain columns."""
        kept = set(names)
        headers = {header for name in kept for header in self.origins(name)}
        nests = {header: notation for header, notation in self.nests.items() if header in headers}
        return type(self)(nests, tuple(cell for cell in self.cells if kept.issuperset(cell.genes)))

    def _nest(self, name: str) -> str:
        return next((header for header in self.nests if nesting.belongs(name, header)), name)

    def _without_dictionaries(self, table: pd.DataFrame, is_cell: Callable[[pd.Series], object]) -> Flat:
        """Dictionaries are spread first, since a cell may be one of their parts."""
        columns = {name: nesting.parsed(column) if name in self.nests else column for name, column in table.items()}
        return self._spread(columns, lambda column: _holds(column, dict) and not is_cell(column))

    def _plain(self, columns: Flat, index: pd.Index) -> pd.DataFrame:
        for cell in self.cells:
            if all(header in columns for header in cell.headers):
                columns = _replaced(columns, cell.headers, _genes(cell, columns))
        # A lone number where the lists were is a list of one.
        columns = self._spread(columns, lambda column: column.name in self.nests or _holds(column, list, tuple, dict))
        return pd.DataFrame({name: column.set_axis(index) for name, column in columns.items()}, index=index)

    def _spread(self, columns: Flat, wanted: Callable[[pd.Series], bool]) -> Flat:
        """Replace each wanted column by its parts, and those by theirs."""
        n_columns, unchecked = len(columns), [name for name in columns if self._nest(name) in self.nests]
        for _ in range(MAX_DEPTH):
            spreading, unchecked = [name for name in unchecked if wanted(columns[name])], []
            if not spreading:
                return columns
            for name in spreading:
                parts = nesting.spread(columns[name])
                columns = _replaced(columns, [name], parts)
                unchecked += parts
                if len(columns) > n_columns + MAX_PARTS:
                    raise InputError(f"the lists and dictionaries have more than {MAX_PARTS:,} parts, the limit.")
        raise InputError(f"column {self._nest(name)!r} is nested {MAX_DEPTH} deep, which is past the limit.")


def _nests(table: pd.DataFrame, headers: Iterable[str]) -> dict[str, Notation]:
    """A study's own table has its dictionaries parsed already, and notes which of them were JSON."""
    notations = {header: nesting.notation(table[header]) for header in headers if not _form(table[header])}
    return {it: "json" if it in table.attrs.get("json", ()) else how for it, how in notations.items() if how}


def _form(column: pd.Series) -> type[EdgeString] | type[GenotypeCell] | None:
    """The notation for cells that at least half of a column resembles."""
    entries = nesting.sample(column, 10)
    for form in (EdgeString, GenotypeCell):
        if entries and 2 * sum(map(form.resembles, entries)) >= len(entries):
            return form
    return None


def _holds(column: pd.Series, *types: type) -> bool:
    return any(isinstance(entry, types) for entry in column)


def _filled(column: pd.Series) -> pd.Series:
    return column[[not nesting.is_blank(entry) for entry in column]]


def _genes(cell: PackedCell, columns: Flat) -> Flat:
    """A row that has no cell has blank genes."""
    filled = np.array([not nesting.is_blank(entry) for entry in columns[cell.name]], dtype=bool)
    genes = cell.read(*(columns[header][filled] for header in cell.headers))
    return dict(pd.DataFrame(genes, np.flatnonzero(filled)).reindex(range(len(filled))).items())


def _replaced[T](columns: dict[str, T], old: Iterable[str], new: Mapping[str, T]) -> dict[str, T]:
    """With the new columns where the first of the old ones stood."""
    gone = list(old)
    if clash := [name for name in new if name in columns and name not in gone]:
        raise InputError(f"{clash[0]!r} is both a column and a part of the column {gone[0]!r}. Rename one.")
    replaced: dict[str, T] = {}
    for name, column in columns.items():
        replaced |= new if name in gone else {name: column}
    return replaced
