"""Between a table as its user stores it, with lists, dictionaries and cells, and one of plain columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.space.forms import nesting
from perfhd.space.forms.cells import Cell, EdgeString, GenotypeCell, MatrixCell
from perfhd.space.forms.nesting import Flat, Notation


@dataclass(frozen=True)
class Packing:
    """Which of the user's columns hold containers, and which hold cells."""

    nests: Mapping[str, Notation] = field(default_factory=dict)
    cells: tuple[Cell, ...] = ()

    @classmethod
    def discover(cls, table: pd.DataFrame) -> tuple[Self, pd.DataFrame]:
        """How a table is packed, and its plain columns."""
        columns = dict(table.items())
        plain = (name for name, cells in columns.items() if not _form(cells))
        nests = {name: notation for name in plain if (notation := nesting.notation(columns[name]))}
        columns = _spread(_parsed(columns, nests), dict, lambda cells: bool(_form(cells)))
        cells: list[Cell] = [form.of(_filled(cells)) for cells in columns.values() if (form := _form(cells))]
        cells += MatrixCell.among({name: _filled(part) for name, part in columns.items() if _form(part) is None})
        packing = cls(nests, tuple(cells))
        return packing, packing._finish(columns, table.index, allow_blank=True)

    def unpack(self, table: pd.DataFrame) -> pd.DataFrame:
        """The plain columns of a table that is packed this way. One that is plain already passes through."""
        if not any(header in table for header in self.headers):
            return table
        held = {header for cell in self.cells for header in cell.headers}
        columns = _spread(_parsed(dict(table.items()), self.nests), dict, lambda cells: cells.name in held)
        return self._finish(columns, table.index)

    def pack(self, plain: pd.DataFrame) -> pd.DataFrame:
        """The inverse of `unpack`. Each packed column stands where its first part did."""
        columns: dict[str, Any] = dict(plain.items())
        for cell in self.packed_cells:
            columns = _replace(columns, cell.genes, cell.write(plain[list(cell.genes)]))
        for header, notation in self.nests.items():
            if parts := {name: cells for name, cells in columns.items() if nesting.belongs(name, header)}:
                columns = _replace(columns, parts, {header: nesting.gather(header, parts, notation)})
        listed = {name: np.fromiter(cells, object) for name, cells in columns.items() if isinstance(cells, list)}
        return pd.DataFrame(columns | listed, index=plain.index)

    @property
    def packed_cells(self) -> list[Cell]:
        """Those that are not written a gene to a column."""
        return [cell for cell in self.cells if cell.name not in cell.genes]

    @property
    def headers(self) -> list[str]:
        """The user's columns that need unpacking."""
        return list(dict.fromkeys([*self.nests, *(self.header(cell.name) for cell in self.packed_cells)]))

    @property
    def partners(self) -> list[str]:
        """The user's columns that hold a matrix's operations."""
        return [self.header(header) for cell in self.packed_cells for header in cell.headers[1:]]

    def header(self, name: str) -> str:
        """The user's column that a plain column is, or is a part of."""
        name = next((cell.name for cell in self.packed_cells if name in cell.genes), name)
        return next((header for header in self.nests if nesting.belongs(name, header)), name)

    def keeping(self, columns: Iterable[str]) -> Self:
        """The packing of just these plain columns."""
        kept = set(columns)
        cells = tuple(cell for cell in self.cells if kept.issuperset(cell.genes))
        headers = {self.header(name) for name in [*kept, *(header for cell in cells for header in cell.headers)]}
        return type(self)({header: how for header, how in self.nests.items() if header in headers}, cells)

    def _finish(self, columns: Flat, index: pd.Index, allow_blank: bool = False) -> pd.DataFrame:
        for cell in self.packed_cells:
            if all(header in columns for header in cell.headers):
                rows = np.array([not nesting.is_blank(written) for written in columns[cell.name]], dtype=bool)
                if not rows.all() and not allow_blank:
                    raise InputError(f"column {cell.name!r}, row {index[rows.argmin()]}: the cell is missing.")
                genes = cell.read({header: columns[header][rows] for header in cell.headers})
                table = pd.DataFrame({name: np.asarray(gene) for name, gene in genes.items()}, np.flatnonzero(rows))
                columns = _replace(columns, cell.headers, dict(table.reindex(range(len(rows))).set_axis(index).items()))
        columns = _spread(columns, (list, tuple), lambda cells: False)
        if any(isinstance(cell, dict) for cells in columns.values() for cell in nesting.sample(cells)):
            return self._finish(_spread(columns, dict, lambda cells: False), index)  # a list of dictionaries
        return pd.DataFrame(columns, index=index)


def _form(cells: pd.Series) -> type[EdgeString] | type[GenotypeCell] | None:
    found = nesting.sample(cells, 10)
    forms: tuple[Any, ...] = (EdgeString, GenotypeCell)
    written = [cell for cell in found if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "(")))]
    for form in forms:
        wanted = (cell for cell in written if form is GenotypeCell or not str(cell).lstrip().startswith("{"))
        if 2 * sum(map(form.resembles, wanted)) >= max(len(found), 1):
            return form
    return None


def _filled(cells: pd.Series) -> pd.Series:
    return cells[[not nesting.is_blank(cell) for cell in cells]] if cells.dtype.kind == "O" else cells


def _parsed(columns: Flat, nests: Iterable[str]) -> Flat:
    return columns | {header: nesting.parsed(columns[header]) for header in nests if header in columns}


def _spread(columns: Flat, kind: type | tuple[type, ...], is_cell: Any) -> Flat:
    """Spread every container of this kind, at any depth, but for those that are cells."""
    spread: Flat = {}
    for name, cells in columns.items():
        parts = {} if cells.dtype != object or is_cell(cells) else nesting.spread(columns, kind, name)
        if clash := [part for part in parts if part in columns]:
            raise InputError(f"{clash[0]!r} is both a column and a part of the column {name!r}. Rename one.")
        spread |= _spread(parts, kind, is_cell) if parts else {name: cells}
    return spread


def _replace(columns: dict[str, Any], old: Iterable[str], new: Mapping[str, Any]) -> dict[str, Any]:
    gone = set(old)
    replaced: dict[str, Any] = {}
    for name, cells in columns.items():
        replaced |= new if name in gone else {name: cells}
    return replaced
