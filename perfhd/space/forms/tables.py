"""Columns of a DataFrame as numbers or names, and back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from perfhd.errors import InputError
from perfhd.space.model.columns import Choice, Column


class Encoded(NamedTuple):
    """Architectures that are a space's values already. A ranker with that space takes them in place of X."""

    values: np.ndarray
    descriptors: np.ndarray | None = None  # `features.of_cells`, if they have been worked out already

    @classmethod
    def joined(cls, parts: Sequence["Encoded"]) -> "Encoded":
        """One after the other."""
        described = [part.descriptors for part in parts if part.descriptors is not None]
        return cls(
            np.vstack([part.values for part in parts]), np.vstack(described) if len(described) == len(parts) else None
        )

    def take(self, rows: np.ndarray | slice) -> "Encoded":
        """Some of the architectures."""
        return Encoded(self.values[rows], None if self.descriptors is None else self.descriptors[rows])


Architectures: TypeAlias = pd.DataFrame | Mapping[str, Any] | Sequence[Any] | ArrayLike | Encoded


def as_frame(X: Architectures) -> pd.DataFrame:
    """X with a distinct string to name each column. An array's columns are unrelated, so they get no digits."""
    if hasattr(X, "toarray"):
        raise InputError("X is a sparse matrix, and sparse input is not supported. Give X.toarray().")
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if not isinstance(X, pd.DataFrame):
        if not isinstance(X, dict | list) and (X := np.asarray(X)).ndim != 2:
            raise InputError(
                "X must be a table, with a row per architecture and a column per choice. Reshape your data."
            )
        X = pd.DataFrame(X)
    if not all(isinstance(name, str) for name in X.columns):
        letters = str.maketrans("0123456789", "ABCDEFGHIJ")
        X = X.rename(columns=lambda name: name if isinstance(name, str) else f"column {name}".translate(letters))
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]!r}. Rename or drop one.")
    return X


def numbers(cells: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for a blank."""
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in the column {cells.name!r}.")
    parsed = cells if pd.api.types.is_numeric_dtype(cells) else pd.to_numeric(cells.astype(object), errors="coerce")
    found = parsed.to_numpy(dtype=float, na_value=np.nan)
    wrong = np.isinf(found) if parsed is cells else ~np.isfinite(found) & cells.notna().to_numpy()
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"Column {cells.name!r} holds numbers, but row {cells.index[row]} has {str(cells.iloc[row])!r:.60}. "
            "Give a finite number, or leave it blank for an absent layer. Names need the dtype 'category'."
        )
    return found


def symbols(cells: pd.Series) -> tuple[np.ndarray, list[Choice]]:
    """Each cell's index in a list of names, and −1 for a blank."""
    try:
        codes, found = pd.factorize(cells)
    except TypeError:
        raise InputError(f"Column {cells.name!r} holds lists or dictionaries, where the space has names.") from None
    plain = (name.item() if isinstance(name, np.generic) else name for name in found)
    return codes, [name if isinstance(name, int | float) else str(name) for name in plain]


def typed(cells: np.ndarray, column: Column, choices: Sequence[Choice], absent: np.ndarray) -> Any:
    """Values as what training code expects: whole numbers as int, switches as bool, and None where that was chosen."""
    blank = np.isnan(cells)
    if not column.numeric:
        array = np.array([*choices, np.nan], dtype=object)[np.where(blank, -1, cells).astype(int)]
    elif column.kind == "float" or (cells % 1 > 0).any():
        array = cells
    elif blank.any():
        array = pd.array(cells, dtype="Int64" if column.kind == "int" else "boolean")
    else:
        array = cells.astype(np.int64 if column.kind == "int" else bool)
    if column.blank != "none":
        return array
    objects = np.array(array.astype(object))
    objects[blank & ~absent] = None
    return pd.Series(objects, dtype=object)
