"""A search space: what can be chosen, which layers exist when, what is valid, and when two architectures are one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError, listing
from perfhd.space import names
from perfhd.space.forms.cells import CUTS, MAX_OPERATIONS, Cell, Graphs
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.tables import Architectures, Encoded, as_frame, numbers, symbols, typed
from perfhd.space.model.columns import RANGE_LEVELS, UNSEEN, Choice, Column, Target, denoised
from perfhd.space.model.graphs import ABSENT, scrambled
from perfhd.space.spec.rules import Rule

MAX_COLUMNS = 1_000
MAX_SYMBOLS = 1_000  # distinct names in one field
KNOWN_LEVELS = 32
UNPACKED_ROWS = 25_000  # at a time, since parsed cells are large


@dataclass(frozen=True)
class Space:
    """Declare one with `Space.read` or `Space.declare`, or infer it with `Space.learn`.

    Rankers work on *values*: a float array (n_archs, n_columns) that holds a numeric column's number, a name's
    index among its field's `choices` (UNSEEN if it is new), and NaN for an absent layer.

    >>> space = Space.declare({"choices": {"width": [64, 128], "act": ["relu", "gelu"]}})
    >>> space.names, space.values({"width": [128], "act": ["relu"]}).tolist()
    (['act', 'width'], [[1.0, 128.0]])
    """

    columns: tuple[Column, ...]  # in an order that does not depend on the table's
    choices: Mapping[str, tuple[Choice, ...]]  # what a model tells apart in each field, sorted
    shown: tuple[str, ...]  # the columns' names in the user's order
    packing: Packing = field(default_factory=Packing)
    rules: tuple[str, ...] = ()
    targets: Mapping[Any, Target] = field(default_factory=dict)
    task: str | None = None  # a column that says which task a row's results are for
    declared: bool = False

    @classmethod
    def learn(cls, X: Architectures) -> "Space":
        """The space that the architectures in X show. Every column of X is a choice."""
        from perfhd.space.spec import inference

        return inference.learn(X)

    @classmethod
    def declare(cls, declaration: Mapping[str, Any]) -> "Space":
        """The space that a dictionary states, with the keys of a space file."""
        from perfhd.space.spec import declaring

        return declaring.declare(declaration)

    @classmethod
    def read(cls, source: "SpaceSource") -> "Space":
        """The space in a TOML file. A dictionary is declared, and a `Space` is itself."""
        from perfhd.space.spec import declaring

        if isinstance(source, Space):
            return source
        return declaring.declare(source) if isinstance(source, Mapping) else declaring.read(source)

    @classmethod
    def covering(cls, X: Architectures, source: "SpaceSource | None" = None) -> "Space":
        """The space that is given, made to include X, or else the one that X shows."""
        return cls.learn(X) if source is None else cls.read(source).including(X)

    @classmethod
    def of(cls, columns: Iterable[Column], **rest: Any) -> Self:
        """From columns in the user's order."""
        columns = list(columns)
        if len(columns) > MAX_COLUMNS:
            raise InputError(f"There are {len(columns):,} columns of choices; the limit is {MAX_COLUMNS:,}.")
        ordered = sorted(columns, key=lambda column: (column.position, names.key(column.field), column.name))
        found: dict[str, list[Choice]] = {column.field: [] for column in ordered}
        for column in ordered:
            grid = column.range.at(np.linspace(0, 1, RANGE_LEVELS)).tolist() if column.range else []
            found[column.field] += [*column.choices, *grid]
        space = cls(tuple(ordered), {}, tuple(column.name for column in columns), **rest)
        return space._with_choices(found)

    def including(self, X: Architectures) -> Self:
        """This space, able to tell apart whatever X shows too. What a search may pick stays as it was."""
        if isinstance(X, Encoded):
            return self
        table, columns = self._plain(as_frame(X)), list(self.columns)
        values = self.values(table)
        found = {name: list(choices) for name, choices in self.choices.items()}
        for j, column in enumerate(columns):
            present = self.exists(j, values)
            cells, levels = values[present & ~np.isnan(values[:, j]), j], self.levels(j)
            if column.known and column.numeric and cells.size:  # by quantile, as proxies often span many magnitudes
                found[column.field] = np.quantile(cells, np.linspace(0, 1, KNOWN_LEVELS), method="nearest").tolist()
            elif column.range and cells.size:
                found[column.field] += [end for end in (cells.min(), cells.max()) if not levels[0] <= end <= levels[-1]]
            elif column.numeric:
                found[column.field] += cells.tolist()
            elif (cells == UNSEEN).any():
                found[column.field] += symbols(table[column.name][values[:, j] == UNSEEN])[1]
            if column.blank == "never" and len(cells) < present.sum():
                columns[j] = replace(column, blank="gap")
        return replace(self, columns=tuple(columns))._with_choices(found)

    @cached_property
    def names(self) -> list[str]:
        """The plain columns' names."""
        return [column.name for column in self.columns]

    @cached_property
    def index(self) -> dict[str, int]:
        """Each plain column's number."""
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def headers(self) -> list[str]:
        """The columns as the user has them, some of which may hold lists or cells."""
        return list(dict.fromkeys(map(self.packing.header, self.shown)))

    @cached_property
    def fields(self) -> dict[str, list[int]]:
        """Each field's column numbers, in order of position."""
        members = defaultdict(list)
        for j, column in enumerate(self.columns):
            members[column.field].append(j)
        return dict(members)

    @cached_property
    def genes(self) -> dict[Cell, list[int]]:
        """Each cell's column numbers."""
        return {cell: [self.index[name] for name in cell.genes] for cell in self.packing.cells}

    @cached_property
    def ordinary(self) -> list[int]:
        """The numbers of the columns that are not part of a cell."""
        return sorted(set(range(len(self.columns))).difference(*self.genes.values()))

    @cached_property
    def blank_fields(self) -> set[str]:
        """The fields in which a blank tells something that no depth does."""
        return {column.field for column in self.columns if column.can_be_blank}

    @cached_property
    def parsed_rules(self) -> list[Rule]:
        """`rules`, ready to apply."""
        return list(map(Rule, self.rules))

    def levels(self, j: int) -> np.ndarray:
        """The choices of column j's field, as values."""
        choices = self.choices[self.columns[j].field]
        return np.array(choices, dtype=float) if self.columns[j].numeric else np.arange(len(choices), dtype=float)

    def options(self, j: int) -> np.ndarray:
        """The values that column j itself may take, or for a range some that span it."""
        column = self.columns[j]
        if column.range:
            return np.unique(column.range.at(np.linspace(0, 1, RANGE_LEVELS)))
        return self.levels(j) if column.known else np.sort(self.as_values(j, column.choices))

    def as_values(self, j: int, choices: Iterable[object]) -> np.ndarray:
        """Choices of column j as values. A name is matched exactly, or else whatever its case."""
        column = self.columns[j]
        if column.numeric:
            return np.array(list(choices), dtype=float)
        known = self._spellings[column.field]
        spelt = map(names.spelling, choices)
        return np.array([known.get(text, known.get(names.key(text), UNSEEN)) for text in spelt], dtype=float)

    def values(self, X: Architectures) -> np.ndarray:
        """X as values. Columns are matched by name, others are passed over, and layers beyond the depth are absent."""
        if isinstance(X, Encoded):
            return X.values
        X = as_frame(X)
        values = np.empty((len(X), len(self.columns)), order="F")
        size = UNPACKED_ROWS if self.packing.headers else max(len(X), 1)
        for start in range(0, max(len(X), 1), size):
            table, block = self._plain(X.iloc[start : start + size]), values[start : start + size]
            for j, column in enumerate(self.columns):
                if column.numeric:
                    block[:, j] = numbers(table[column.name])
                else:
                    codes, found = symbols(table[column.name])
                    block[:, j] = np.append(self.as_values(j, found), np.nan)[codes]
        for j in self.filling_order:
            if self.columns[j].depth or (self.declared and self.columns[j].when):
                values[~self.exists(j, values, conditions=self.declared), j] = np.nan
        return values

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Values back to a table of architectures, in the user's own form and types."""
        return self.packing.pack(self.plain_frame(values))

    def plain_frame(self, values: np.ndarray) -> pd.DataFrame:
        """As `frame`, with lists, dictionaries and cells still spread over plain columns."""
        table = {}
        for name in self.shown:
            j = self.index[name]
            column, cells, absent = self.columns[j], values[:, j], ~self.exists(j, values)
            if column.filler is not None:
                cells = np.where(absent, self.as_values(j, [column.filler]), cells)
            table[name] = typed(cells, column, self.choices[column.field], absent)
        return pd.DataFrame(table)

    def without_known(self, values: np.ndarray) -> np.ndarray:
        """The values with every known column blank, as they are for an architecture that a search makes up."""
        known = [column.known for column in self.columns]
        return np.where(known, np.nan, values) if any(known) else values

    def exists(self, j: int, values: np.ndarray, conditions: bool = True) -> np.ndarray:
        """Which architectures have column j, going by their depth and the choice that it depends on."""
        column, exists = self.columns[j], np.ones(len(values), dtype=bool)
        if column.depth is not None:
            exists &= ~(values[:, self.index[column.depth]] < column.layer)
        if column.when is not None and conditions:
            source = self.index[column.when.source]
            cells, wanted = denoised(values[:, source]), denoised(self.as_values(source, column.when.choices))
            exists &= np.isin(cells, wanted) if wanted.size else ~np.isnan(cells)
        return exists

    def allows(self, j: int, cells: np.ndarray) -> np.ndarray:
        """Which of these values a search may give column j, where it exists."""
        column = self.columns[j]
        chosen = column.range.holds(cells) if column.range else np.isin(denoised(cells), denoised(self.options(j)))
        return np.where(np.isnan(cells), self.may_omit(j), chosen)

    def may_omit(self, j: int) -> bool:
        """Whether a blank is one of column j's choices."""
        column = self.columns[j]
        return column.blank in ("choice", "none") or not (column.choices or column.range)

    def valid(self, values: np.ndarray) -> np.ndarray:
        """Which architectures belong to the space."""
        valid = self.lawful(values)
        for j, column in enumerate(self.columns):
            if not column.known:
                valid &= np.where(self.exists(j, values), self.allows(j, values[:, j]), np.isnan(values[:, j]))
        return valid

    def lawful(self, values: np.ndarray) -> np.ndarray:
        """Which architectures keep every rule, and have cells that are connected and within their limits."""
        lawful = np.ones(len(values), dtype=bool)
        for rule in self.parsed_rules:
            lawful &= rule(self.operands(rule, values))
        for cell in self.genes:
            lawful &= cell.valid(self.cut_genes(cell, values))
        return lawful

    def operands(self, rule: Rule, values: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that a rule speaks of, as it takes them."""
        operands = {}
        for name in rule.names:
            column, cells = self.columns[self.index[name]], values[:, self.index[name]]
            if not column.numeric:
                spelt = [names.key(names.spelling(choice)) for choice in self.choices[column.field]]
                cells = np.array([*spelt, "", "?"])[np.nan_to_num(cells, nan=-2, posinf=-2).astype(int)]
            operands[name] = cells
        return operands

    def canonical(self, values: np.ndarray) -> np.ndarray:
        """Rows that are equal for equal architectures, whatever is known of them or however they are drawn."""
        chosen = [j for j in self.ordinary if not self.columns[j].known]
        fingerprints = [(graphs.fingerprints >> np.uint64(11)).astype(float) for graphs, _ in self.graphs(values)]
        return np.column_stack([np.nan_to_num(denoised(values[:, chosen]), nan=-np.inf), *fingerprints])

    def identities(self, values: np.ndarray) -> np.ndarray:
        """A number from 0 for each different architecture, which does not depend on the order of the rows."""
        return np.unique(self.canonical(values), axis=0, return_inverse=True)[1].ravel()

    def keys(self, values: np.ndarray) -> np.ndarray:
        """A 64-bit hash of each architecture, to look one table's rows up in another."""
        keys = np.zeros(len(values), dtype=np.uint64)
        for start in range(0, len(values), UNPACKED_ROWS):
            rows = slice(start, start + UNPACKED_ROWS)
            for cells in self.canonical(values[rows]).T:
                keys[rows] = scrambled(keys[rows] ^ scrambled(cells.copy().view(np.uint64)))
        return keys

    def graphs(self, values: np.ndarray) -> list[tuple[Graphs, Cell]]:
        """The cells of these architectures as pruned, canonical graphs."""
        return [(graphs, cell) for cell in self.genes for graphs in cell.graphs(self.cut_genes(cell, values))]

    def operations(self, cell: Cell) -> tuple[Choice, ...]:
        """What a cell's graphs number from 0. One more number stands for an operation that is not among them."""
        return self.choices[self.columns[self.genes[cell][0]].field]

    def cut_genes(self, cell: Cell, values: np.ndarray) -> np.ndarray:
        """A cell's genes as whole numbers, with ABSENT for an operation that is blank or means "no edge"."""
        genes = np.nan_to_num(values[:, self.genes[cell]], nan=-2).astype(np.int16)
        numbers = [ABSENT if names.key(op) in CUTS else i for i, op in enumerate(self.operations(cell))]
        ops = [gene.part == "op" for gene in cell.genes.values()]
        genes[:, ops] = np.array([*numbers, ABSENT, len(numbers)])[genes[:, ops]]
        return genes

    @cached_property
    def filling_order(self) -> list[int]:
        """The column numbers, each after those that decide whether it exists and, if it can be, what it equals."""
        needs = [[column.depth, column.when and column.when.source] for column in self.columns]
        for rule in self.parsed_rules:
            if rule.defines:
                needs[self.index[rule.defines]] += rule.names
        order: dict[int, None] = {}
        entered: set[int] = set()
        waiting = list(reversed(range(len(self.columns))))
        while waiting:
            entered.add(j := waiting[-1])
            first = [self.index[name] for name in needs[j] if name and self.index[name] not in entered]
            if first:
                waiting.append(first[0])
            else:
                order[waiting.pop()] = None
        return list(order)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and scikit-learn copies every parameter

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}  # a cache key must not see cached parts

    def __repr__(self) -> str:
        return f"Space({listing(self.headers)})"

    @cached_property
    def _spellings(self) -> dict[str, dict[str, int]]:
        spelt = {name: list(map(names.spelling, choices)) for name, choices in self.choices.items()}
        loose = {name: {names.key(text): i for i, text in enumerate(texts)} for name, texts in spelt.items()}
        return {name: loose[name] | {text: i for i, text in enumerate(texts)} for name, texts in spelt.items()}

    def _plain(self, X: pd.DataFrame) -> pd.DataFrame:
        """X's plain columns under this space's names. A column that can hold just one thing may be left out."""
        if not all(name in X.columns for name in self.names):
            X = self.packing.unpack(_renamed(X, self.packing.headers))
            X = _renamed(X, self.names)
        if not (missing := [column for column in self.columns if column.name not in X.columns]):
            return X
        parts = {column.name: np.nan for column in missing if column.can_be_blank or column.depth}
        parts = {name: blank for name, blank in parts.items() if self.packing.header(name) != name}
        constants = {column.name: column.choices[0] for column in missing if self.is_constant(column)}
        if lacking := [column.name for column in missing if column.name not in parts | constants]:
            raise InputError(f"The architectures lack columns that the space has: {listing(lacking)}.")
        return pd.concat([X, pd.DataFrame(parts | constants, index=X.index)], axis=1)

    def is_constant(self, column: Column) -> bool:
        """Whether a column can hold just one thing, so that candidates need not have it."""
        return len(self.choices[column.field]) == len(column.choices) == 1 and not column.can_be_blank

    def _with_choices(self, found: Mapping[str, Iterable[Choice]]) -> Self:
        choices = {name: distinct(found[name], self.columns[j].numeric) for name, (j, *_) in self.fields.items()}
        genes = {j for members in self.genes.values() for j in members}
        for name, (j, *_) in self.fields.items():
            most = MAX_OPERATIONS if j in genes else MAX_SYMBOLS
            if not self.columns[j].numeric and len(choices[name]) > most:
                raise InputError(
                    f"Column {name!r} has {len(choices[name]):,} different names; the limit is {most:,}. "
                    "Leave it out if it only identifies the rows."
                )
        return replace(self, choices=choices)


SpaceSource = Space | Mapping[str, Any] | str | os.PathLike[str]


def distinct(choices: Iterable[Choice], numeric: bool) -> tuple[Choice, ...]:
    """Sorted, each once. Of numbers that differ only by rounding, the shortest stands for all."""
    if not numeric:
        spelt = {names.spelling(choice): choice for choice in reversed(list(choices))}
        return tuple(spelt[text] for text in sorted(spelt, key=lambda text: (text.casefold(), text)))
    longest_first = sorted(set(map(float, choices)), key=lambda number: (-len(repr(number)), number))
    return tuple(sorted(dict(zip(denoised(np.array(longest_first)), longest_first, strict=True)).values()))


def _renamed(X: pd.DataFrame, wanted: Iterable[str]) -> pd.DataFrame:
    loose = {names.key(name): name for name in wanted if name not in X.columns}
    return X.rename(columns=lambda header: loose.pop(names.key(header), header)) if loose else X
