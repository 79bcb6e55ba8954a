"""What the notations for cells share: reading each different one once, and saying which row is wrong."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from perfhd.errors import InputError

Columns = dict[str, np.ndarray]


def each_distinct[T](column: pd.Series, read: Callable[[str], T]) -> tuple[np.ndarray, list[T]]:
    """Read each different cell once, as text. Returns each row's index into the readings, and the readings."""
    codes, texts = pd.factorize(np.fromiter(map(str, column), dtype=object, count=len(column)))
    readings = []
    for code, text in enumerate(texts):
        try:
            readings.append(read(text))
        except ValueError as problem:
            raise mistake(column, int((codes == code).argmax()), str(problem)) from None
    return codes, readings


def mistake(column: pd.Series, row: int, problem: str) -> InputError:
    """What to raise for one row of a column of cells."""
    return InputError(f"column {column.name!r}, row {column.index[row]}: {problem}. It has {column.iloc[row]!r:.100}.")


def check_size(what: str, size: int, most: int) -> None:
    """Refuse a cell that is past a limit."""
    if size > most:
        raise ValueError(f"the cell has {size} {what}, and the limit is {most}")


def check_room(n_nodes: int, most: int) -> None:
    """Refuse a cell that is larger than its space."""
    if n_nodes > most:
        raise ValueError(f"the cell has {n_nodes} nodes, and those of the space have at most {most}; declare more")
