"""A search space, learnt from a table of architectures."""

import re
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError

MAX_COLUMNS = 1_000
MAX_SYMBOLS = 1_000  # distinct names in one field
STRAY_WORDS = 0.1  # among numbers, words up to this share are taken for mistakes
UNSEEN = -1.0  # stands for a name that training never showed

_NUMBER = re.compile(r"\d+")
_DEPTH = re.compile(r"(stage#)?(depths?|(n|num|numberof)?(layers|blocks)|layer(num|count))(stage)?#?")

Choice = float | str


@dataclass(frozen=True)
class Column:
    """One decision. `heads_3` is the field `heads_#` at position (3,); a column alone in its field has none."""

    name: str
    field: str
    position: tuple[int, ...]
    numeric: bool
    choices: tuple[Choice, ...]  # sorted; those seen in this very column
    optional: bool = False  # seen blank where the depth does not explain it
    gate: str | None = None  # the depth column that says whether this layer exists,
    layer: int = 0  # which it does if that depth is at least this


@dataclass(frozen=True)
class Space:
    """The columns of a search space, in an order that does not depend on the table's.

    Rankers work on *values*: a float array (n_archs, n_columns) that holds a numeric column's number, a name's
    index among its field's choices (UNSEEN if it is new), and NaN for an absent layer.
    """

    columns: tuple[Column, ...]

    @classmethod
    def learn(cls, X: Any) -> Self:
        """The space that the architectures in X show."""
        X = as_frame(X)
        if X.empty:
            raise InputError("X is empty. It needs a row per architecture and a column per choice.")
        if X.shape[1] > MAX_COLUMNS:
            raise InputError(f"X has {X.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}.")
        columns = _find_gates(_name_columns(X), X)
        columns.sort(key=lambda column: (column.position, column.field, column.name))
        space = cls(tuple(_with_choices(column, X) for column in columns))
        for field, choices in space.choices.items():
            if len(choices) > MAX_SYMBOLS and isinstance(choices[0], str):
                raise InputError(
                    f"Column {field!r} has {len(choices):,} different names; the limit is {MAX_SYMBOLS:,}. "
                    "Leave it out if it only identifies the rows."
                )
        return space

    @cached_property
    def names(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self.columns]

    @cached_property
    def fields(self) -> dict[str, list[int]]:
        """Each field's column numbers, in order of position."""
        fields = defaultdict(list)
        for j, column in enumerate(self.columns):
            fields[column.field].append(j)
        return dict(fields)

    @cached_property
    def choices(self) -> dict[str, tuple[Choice, ...]]:
        """Each field's sorted choices, over all its positions."""
        return {
            field: tuple(sorted({choice for j in members for choice in self.columns[j].choices}))
            for field, members in self.fields.items()
        }

    def levels(self, j: int) -> np.ndarray:
        """The choices of column j's field, as values."""
        choices = self.choices[self.columns[j].field]
        return np.array(choices, dtype=float) if self.columns[j].numeric else np.arange(len(choices), dtype=float)

    def options(self, j: int) -> np.ndarray:
        """The values that column j itself was seen to take, NaN among them if it may be blank at any depth."""
        column = self.columns[j]
        seen = self.levels(j)[np.isin(self.choices[column.field], column.choices)]
        return np.append(seen, np.nan) if column.optional or not len(seen) else seen

    def values(self, X: Any) -> np.ndarray:
        """X as values. Columns are matched by name, others are passed over, and layers beyond the depth are absent."""
        X = as_frame(X)
        if missing := [name for name in self.names if name not in X.columns]:
            raise InputError(f"The architectures lack columns that training had: {', '.join(map(repr, missing))}.")
        values = np.empty((len(X), len(self.columns)), order="F")
        for j, column in enumerate(self.columns):
            if column.numeric:
                values[:, j] = _numbers(X[column.name])
            else:
                codes, names = _symbols(X[column.name])
                known = pd.Index(self.choices[column.field], dtype=object).get_indexer(names)
                values[:, j] = np.append(known, np.nan)[codes]
        return self.drop_unused_layers(values)

    def drop_unused_layers(self, values: np.ndarray) -> np.ndarray:
        """Blank, in place, the layers that lie beyond each architecture's depth."""
        for j, column in enumerate(self.columns):
            if column.gate is not None:
                values[values[:, self.names.index(column.gate)] < column.layer, j] = np.nan
        return values

    def frame(self, values: np.ndarray) -> pd.DataFrame:
        """Values back to a table of architectures."""
        table: dict[str, np.ndarray] = {}
        for column, cells in zip(self.columns, values.T, strict=True):
            if not column.numeric:
                names = np.array([*self.choices[column.field], None], dtype=object)
                cells = names[np.nan_to_num(cells, nan=UNSEEN).astype(int)]
            table[column.name] = cells
        return pd.DataFrame(table)

    def to_json(self) -> list[dict[str, Any]]:
        """The space as plain lists and dictionaries."""
        return [asdict(column) for column in self.columns]

    @classmethod
    def from_json(cls, columns: list[dict[str, Any]]) -> Self:
        """The inverse of `to_json`."""
        listed = (Column(**column) for column in columns)
        return cls(tuple(replace(it, position=tuple(it.position), choices=tuple(it.choices)) for it in listed))


def identities(values: np.ndarray) -> np.ndarray:
    """A number per row, equal for equal architectures, that does not depend on the order of the rows."""
    return np.unique(np.nan_to_num(values, nan=-np.inf), axis=0, return_inverse=True)[1].ravel()


def nearest(levels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The index of the sorted level nearest to each cell."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, cells)


def as_frame(X: Any) -> pd.DataFrame:
    """X with a distinct string to name each column. An array's columns are unrelated, so they get no digits."""
    if not isinstance(X, pd.DataFrame):
        if not isinstance(X, dict | list) and np.ndim(X) != 2:
            raise InputError("X must be a table, with a row per architecture and a column per choice.")
        X = pd.DataFrame(X)
    if not all(isinstance(name, str) for name in X.columns):
        letters = str.maketrans("0123456789", "ABCDEFGHIJ")
        X = X.rename(columns=lambda name: name if isinstance(name, str) else f"column {name}".translate(letters))
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}. Rename or drop one.")
    return X


def _numbers(cells: pd.Series) -> np.ndarray:
    parsed = cells if pd.api.types.is_numeric_dtype(cells) else pd.to_numeric(cells.astype(object), errors="coerce")
    numbers = parsed.to_numpy(dtype=float, na_value=np.nan)
    wrong = np.isinf(numbers) if parsed is cells else ~np.isfinite(numbers) & cells.notna().to_numpy()
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {cells.name!r} holds numbers, but row {cells.index[row]} has {str(cells.iloc[row])!r}. "
            "Give a finite number, or leave it blank for an absent layer. Names need the dtype 'category'."
        )
    return numbers


def _symbols(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's index in a list of names, −1 for a blank. 3 and 3.0 are the same name."""
    codes, found = pd.factorize(cells)
    return codes, [f"{name:.15g}" if isinstance(name, float) else str(name) for name in found]


def _is_numeric(cells: pd.Series) -> bool:
    """Names such as "3" and "skip" may mix, but a rare word among numbers is a mistake, for `_numbers` to report."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(cells) or not all(isinstance(cell, str) for cell in cells.dropna().unique()):
        return True
    return bool(0 < pd.to_numeric(cells.dropna(), errors="coerce").isna().mean() <= STRAY_WORDS)


def _name_columns(X: pd.DataFrame) -> list[Column]:
    """Group the columns into fields. Numbers and names never share one."""
    patterns = {name: _NUMBER.sub("#", name) for name in X.columns}
    kinds = {name: _is_numeric(X[name]) for name in X.columns if X[name].notna().any()}
    field_kinds: dict[str, bool] = {}
    for name in sorted(kinds):
        field_kinds.setdefault(patterns[name], kinds[name])
    kinds = {name: kinds.get(name, field_kinds.get(pattern, True)) for name, pattern in patterns.items()}
    fits = {name: kinds[name] == field_kinds.get(pattern, True) for name, pattern in patterns.items()}
    sizes = Counter(pattern for name, pattern in patterns.items() if fits[name])
    return [
        Column(name, pattern, tuple(map(int, _NUMBER.findall(name))), kinds[name], ())
        if fits[name] and sizes[pattern] > 1
        else Column(name, name, (), kinds[name], ())
        for name, pattern in patterns.items()
    ]


def _find_gates(columns: list[Column], X: pd.DataFrame) -> list[Column]:
    """Tie `heads_3` to `depth`, and `kernel_2_3` to `depth_2`, where that depth counts those layers."""
    depths = {
        column.position: column.name
        for column in sorted(columns, key=lambda column: column.name, reverse=True)
        if column.numeric and _DEPTH.fullmatch(re.sub(r"[^a-z#]", "", column.field.lower()))
    }
    runs = defaultdict(list)
    for column in columns:
        if column.position and column.position[:-1] in depths and column.name not in depths.values():
            runs[column.field, column.position[:-1]].append(column)
    gated: dict[Column, Column] = {}
    for (_, stage), run in runs.items():
        first = min(1, *(column.position[-1] for column in run))
        layers = {column: column.position[-1] - first + 1 for column in run}
        deepest = np.fmax.reduce(_numbers(X[depths[stage]]))
        # A depth that counts something else (stacked cells, say) overshoots the run, or leaves varied columns unused.
        unused = (X[column.name].nunique() for column in run if layers[column] > deepest)
        if deepest <= max(layers.values()) and all(count <= 1 for count in unused):
            gated |= {column: replace(column, gate=depths[stage], layer=layers[column]) for column in run}
    return [gated.get(column, column) for column in columns]


def _with_choices(column: Column, X: pd.DataFrame) -> Column:
    cells = X[column.name]
    if column.gate is not None:
        cells = cells[~(_numbers(X[column.gate]) < column.layer)]
    found = np.unique(_numbers(cells.dropna())).tolist() if column.numeric else sorted(set(_symbols(cells)[1]))
    return replace(column, choices=tuple(found), optional=bool(cells.isna().any()))
