"""A schema with what its user's tables look like, and with the rules that a search must keep."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.errors import DataWarning, InputError, listing
from perfhd.space import names
from perfhd.space.forms import nesting, tables
from perfhd.space.forms.edges import EdgeColumns
from perfhd.space.forms.packing import PackedCell, Packing
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import UNSEEN, Architectures, Blank, Choice, Column, Encoded, Schema
from perfhd.space.model.cells import MAX_OPERATIONS
from perfhd.space.model.columns import RANGE_LEVELS, denoised, distinct
from perfhd.space.spec.keys import Stopped
from perfhd.space.spec.rules import Rule

MAX_COLUMNS = 1_000
MAX_SYMBOLS = 1_000  # distinct names in one field
KNOWN_LEVELS = 32
UNPACKED_ROWS = 25_000  # at a time, since parsed lists are large

WrittenCell = EdgeColumns | PackedCell


class Reading(NamedTuple):
    """A table as values, and what it has that those cannot hold."""

    values: np.ndarray
    unseen: dict[int, list[Choice]]  # for some columns, the names that the space does not have
    surplus: list[str]  # parts of lists and dictionaries that it does not have
    partial: np.ndarray  # which rows have any of those parts

    @property
    def is_whole(self) -> bool:
        """Whether nothing was lost."""
        return not (self.surplus or any(self.unseen.values()))


@dataclass(frozen=True)
class Specification(Schema):
    """What `inference` and `declaring` make. Its fields are also what a saved model keeps of a space."""

    cells: tuple[WrittenCell, ...]
    shown: tuple[str, ...]  # the columns' names in the user's order
    nests: Mapping[str, nesting.Notation] = field(default_factory=dict)
    unused: tuple[str, ...] = ()  # parts of those lists and dictionaries that are known not to be choices
    rules: tuple[str, ...] = ()
    task: str | None = None  # a column that says which task a row's results are for
    declared: bool = False  # then whatever lies outside it is never offered, even among candidates
    costs: Mapping[str, str] = field(default_factory=dict)  # a formula for each
    stopped: Stopped | None = None

    @classmethod
    def of(cls, columns: Iterable[Column], cells: Iterable[WrittenCell], nests: Mapping[str, nesting.Notation]) -> Self:
        """From columns in the user's order."""
        columns = list(columns)
        check_width(len(columns))
        found: dict[str, list[Choice]] = defaultdict(list)
        for column in _in_model_order(columns):
            found[column.field] += column.choices
            if column.range:
                found[column.field] += column.range.at(np.linspace(0, 1, RANGE_LEVELS)).tolist()
        shown = tuple(column.name for column in columns)
        return cls(_in_model_order(columns), {}, tuple(cells), {}, shown, nests)._with_choices(found)

    @cached_property
    def packing(self) -> Packing:
        """How its user's tables are packed."""
        return Packing(self.nests, tuple(cell for cell in self.cells if isinstance(cell, PackedCell)))

    @cached_property
    def headers(self) -> list[str]:
        """The columns as the user has them, some of which may hold lists or cells."""
        return list(dict.fromkeys(header for name in self.shown for header in self.packing.origins(name)))

    @cached_property
    def parsed_rules(self) -> list[Rule]:
        """`rules`, ready to apply."""
        return [Rule(text, self) for text in self.rules]

    def values(self, X: Architectures | Sheet) -> np.ndarray:
        """X as values. Columns are matched by name, others are passed over, and layers beyond the depth are absent."""
        if isinstance(X, Encoded):
            return X.values
        reading = self.reading(X)
        if reading.surplus:
            message = f"X has parts that the space lacks, which count for nothing: {listing(reading.surplus)}."
            warnings.warn(message, DataWarning, stacklevel=2)
        return reading.values

    def reading(self, X: Architectures | Sheet) -> Reading:
        """As `values`, with what was lost on the way."""
        sheet = tables.as_sheet(X)
        values = np.empty((len(sheet), len(self.columns)), order="F")
        spelt: dict[int, np.ndarray] = defaultdict(lambda: np.full(len(sheet), None))
        surplus: dict[str, None] = {}
        partial = np.zeros(len(sheet), dtype=bool)
        for rows, plain in self._unpacked(sheet):
            for j, header in enumerate(self._matched(plain)):
                if header is None:
                    values[rows, j] = self.options(j)[0] if self.is_constant(self.columns[j]) else np.nan
                    continue
                values[rows, j], new_names = tables.read_column(self, j, plain, header)
                if new_names is not None:
                    spelt[j][rows] = new_names
            for part in self._surplus(plain):
                surplus[part] = None
                partial[rows] |= ~plain.blanks(part)
        for j in self.filling_order:
            stated = (when := self.columns[j].when) is not None and when.stated
            values[~(self.exists(j, values) if stated else self.within_depth(j, values)), j] = np.nan
        unseen = {j: list(dict.fromkeys(new_names[values[:, j] == UNSEEN])) for j, new_names in spelt.items()}
        return Reading(values, unseen, list(surplus), partial)

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Values back to a table of architectures, in the user's own form and types."""
        return self.packing.pack(self.plain_frame(values))

    def plain_frame(self, values: np.ndarray) -> pd.DataFrame:
        """As `frame`, with lists, dictionaries and cells still spread over plain columns."""
        return pd.DataFrame({name: tables.write_column(self, self.index[name], values) for name in self.shown})

    def including(self, X: Architectures | Sheet) -> Self:
        """This space, able to tell apart whatever X shows too. What a search may pick stays as it was."""
        if isinstance(X, Encoded):
            return self
        values, unseen, surplus, _ = self.reading(X)
        if surplus:
            return self._with_parts(surplus).including(X)
        found = {name: list(choices) for name, choices in self.choices.items()}
        spellings = {(self.columns[j].field, names.key(name)): name for j in unseen for name in unseen[j]}
        for (name, _), choice in spellings.items():
            found[name].append(choice)
        columns = list(self.columns)
        for j, column in enumerate(columns):
            own = values[self.exists(j, values), j]
            filled = own[~np.isnan(own)]
            if column.numeric and filled.size:
                found[column.field] = _levels_including(column, found[column.field], filled)
            if column.blank is Blank.NEVER and len(filled) < len(own):
                columns[j] = replace(column, blank=Blank.GAP)
        return replace(self, columns=tuple(columns))._with_choices(found)

    def is_constant(self, column: Column) -> bool:
        """Whether a column can hold just one thing, so that a table need not have it."""
        return len(self.choices[column.field]) == len(column.choices) == 1 and not column.can_be_blank

    def allows(self, j: int, own: np.ndarray) -> np.ndarray:
        """Which of these values a search may give column j, where it exists."""
        column = self.columns[j]
        chosen = column.range.holds(own) if column.range else np.isin(denoised(own), denoised(self.options(j)))
        return np.where(np.isnan(own), column.may_omit, chosen)

    def valid(self, values: np.ndarray) -> np.ndarray:
        """Which architectures belong to the space."""
        valid = self.lawful(values)
        for j, column in enumerate(self.columns):
            if not column.known:
                blank = np.isnan(values[:, j])
                allowed = self.allows(j, values[:, j]) | (blank & (column.name in self.prunable))
                valid &= np.where(self.exists(j, values), allowed, blank)
        return valid

    def lawful(self, values: np.ndarray) -> np.ndarray:
        """Which architectures keep every rule, and have cells that are connected and within their limits."""
        lawful = self.connected(values)
        for rule in self.parsed_rules:
            lawful &= rule.kept(values)
        for cell in self.cells:
            lawful &= cell.within_limits(self.cut_genes(cell, values))
        return lawful

    def connected(self, values: np.ndarray) -> np.ndarray:
        """Which architectures have a path through each of their cells."""
        connected = np.ones(len(values), dtype=bool)
        for start in range(0, len(values), UNPACKED_ROWS):
            rows = slice(start, start + UNPACKED_ROWS)
            for cell in self.cells:
                connected[rows] &= cell.connected(self.cut_genes(cell, values[rows]))
        return connected

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and scikit-learn copies every parameter

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # a cache key must not see cached parts

    def _unpacked(self, sheet: Sheet) -> Iterator[tuple[slice, Sheet]]:
        """Blocks of rows as plain columns."""
        packed = {found: header for header in self.packing.headers if (found := sheet.spelt(header)) is not None}
        if not packed:
            yield slice(None), sheet
            return
        table = sheet.table.rename(columns=packed)
        for start in range(0, len(table), UNPACKED_ROWS):
            rows = slice(start, start + UNPACKED_ROWS)
            plain = self.packing.unpack(table.iloc[rows])
            for cell in (cell for cell in self.packing.cells if cell.genes.keys() <= set(plain.columns)):
                if (missing := plain[list(cell.genes)].isna().all(axis=1)).any():
                    raise InputError(f"column {cell.name!r}, row {missing.idxmax()}: the cell is missing.")
            yield rows, sheet.with_table(plain)

    def _matched(self, plain: Sheet) -> list[str | None]:
        """Each column's header. One that can hold just one thing may be left out, as may the end of a list."""
        is_part = [self.packing.origins(name) != [name] for name in self.names]
        headers = [
            plain.spelt(name) if part else plain.get(name) for name, part in zip(self.names, is_part, strict=True)
        ]
        present = {origin for header in plain.headers for origin in self.packing.origins(header)}
        lacking = []
        for column, header, part in zip(self.columns, headers, is_part, strict=True):
            origins = self.packing.origins(column.name)
            may_end = part and present.issuperset(origins) and (column.can_be_blank or column.depth or column.position)
            if header is None and not (may_end or self.is_constant(column)):
                lacking += [column.name] if present.issuperset(origins) else origins
        if lacking:
            raise InputError(f"it lacks columns that the space has: {listing(dict.fromkeys(lacking))}. Add them.")
        return headers

    def _surplus(self, plain: Sheet) -> list[str]:
        """The filled parts of this space's lists and dictionaries that are news to it."""
        parts = [name for name in plain.headers if any(nesting.belongs(name, header) for header in self.nests)]
        if not parts:
            return []
        expected = set(map(names.key, [*self.names, *self.unused]))
        unused_lists = set(map(nesting.anywhere, self.unused)).difference(map(nesting.anywhere, self.names))
        new = (name for name in parts if names.key(name) not in expected and nesting.anywhere(name) not in unused_lists)
        return [name for name in new if not plain[name].empty]

    def _with_parts(self, parts: list[str]) -> Self:
        """A longer list gets columns that a search never fills. Any other new part is not a choice."""
        like = {nesting.anywhere(column.name): column for column in self.columns}
        added = [
            Column(name, sibling.field, names.position(name), sibling.kind, blank=Blank.CHOICE)
            for name in parts
            if (sibling := like.get(nesting.anywhere(name)))
        ]
        check_width(len(self.columns) + len(added))
        return replace(
            self,
            columns=_in_model_order([*self.columns, *added]),
            shown=(*self.shown, *(column.name for column in added)),
            unused=(*self.unused, *(name for name in parts if nesting.anywhere(name) not in like)),
        )

    def _with_choices(self, found: Mapping[str, Iterable[Choice]]) -> Self:
        choices, ordinary = {}, set(self.ordinary)
        for name, (first, *_) in self.fields.items():
            choices[name] = distinct(found[name], self.columns[first].numeric)
            most = MAX_SYMBOLS if first in ordinary else MAX_OPERATIONS
            if not self.columns[first].numeric and len(choices[name]) > most:
                raise InputError(
                    f"Column {name!r} has {len(choices[name]):,} different names; the limit is {most:,}. "
                    "Leave it out if it only identifies the rows."
                )
        return replace(self, choices=choices)


def check_width(n_columns: int) -> None:
    """Refuse too many columns of choices."""
    if n_columns > MAX_COLUMNS:
        raise InputError(f"There are {n_columns:,} columns of choices; the limit is {MAX_COLUMNS:,}.")


def _in_model_order(columns: Iterable[Column]) -> tuple[Column, ...]:
    return tuple(sorted(columns, key=lambda column: (column.position, names.key(column.field), column.name)))


def _levels_including(column: Column, levels: list[Choice], numbers: np.ndarray) -> list[Choice]:
    if column.known:  # by quantile, as proxies often span many magnitudes
        return np.quantile(numbers, np.linspace(0, 1, KNOWN_LEVELS), method="nearest").tolist()
    if column.range:
        outside = (end for end in (numbers.min(), numbers.max()) if not column.range.low <= end <= column.range.high)
        return [*levels, *map(float, outside)]
    return [*levels, *np.unique(numbers).tolist()]
