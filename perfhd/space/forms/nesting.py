"""Cells that hold lists and dictionaries, spread over plain columns and gathered back.

`{"k": [7, 5]}` in the column `net` becomes the columns `net.k[0]` and `net.k[1]`.
"""

import ast
import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from perfhd.errors import InputError

Notation = Literal["python", "json", "tuples"]
Flat = dict[str, pd.Series]

MAX_PARTS = 2_000  # columns that one column may spread over
_NOTHING = ("none", "null", "nan")
_BRACKETS = ("[", "{", "(")
_STEP = re.compile(r'\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|\.([^.\[\]]+)')
_NUMPY_GAP = re.compile(r"""(?<=[\d\]'".e])\s+(?=[\d\['"TF-])""")
_WORDS = {"true": True, "false": False, "null": None, "nan": np.nan, "NaN": np.nan, "inf": np.inf}
_WRAPPERS = re.compile(r"(np\.|numpy\.)?(array|u?int\d+|float\d+|str_|bool_?)|list|tuple")


def parse(cell: object) -> Any:
    """A cell's list or dictionary, whether it is one or is written as Python, JSON or NumPy print it."""
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(_BRACKETS):
        return cell
    with contextlib.suppress(ValueError, RecursionError):  # twenty times as fast, where it will do
        return json.loads(text if '"' in text else text.replace("'", '"'))
    try:
        return _literal(ast.parse(text if "," in text else _NUMPY_GAP.sub(", ", text), mode="eval").body)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return cell


def is_container(cell: object) -> bool:
    """Whether a parsed cell is a list or a dictionary."""
    return isinstance(cell, list | tuple | dict)


def is_blank(cell: object) -> bool:
    """Whether a cell holds nothing."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell is pd.NA or (isinstance(cell, float) and cell != cell)


def sample(cells: pd.Series, most: int = 50) -> list[object]:
    """Filled cells from all along a column, enough to tell what it holds."""
    if cells.dtype.kind != "O":
        return []
    filled = cells.dropna()
    return [cell for cell in filled.iloc[:: max(1, len(filled) // most)] if not is_blank(cell)]


def notation(cells: pd.Series) -> Notation | None:
    """How a column's containers are written, or None if it is not a column of containers."""
    written = sample(cells)
    containers = [cell for cell in written if is_container(parse(cell))]
    if not containers or (2 * len(containers) < len(written) and isinstance(containers[0], str)):
        return None
    first = containers[0]
    words = [cell for cell in written if isinstance(cell, str) and cell.isidentifier() and cell.lower() not in _NOTHING]
    if words and isinstance(first, str) and first.lstrip().startswith("{"):
        return None  # a dictionary is one option among names, as in scikit-learn's class_weight
    if isinstance(parse(first), tuple):
        return "tuples"
    return "json" if isinstance(first, str) and '"' in first else "python"


def parsed(cells: pd.Series) -> pd.Series:
    """A column of containers, each parsed."""
    containers = _objects(map(parse, cells), cells)
    for row, cell in containers.items():
        if isinstance(cell, str) and cell.lstrip().startswith(_BRACKETS):
            raise InputError(
                f"column {cells.name!r} holds lists or dictionaries, but row {row} has {cell!r:.60}, which cannot be "
                "read as one. Check its brackets and quotes."
            )
    return containers


def spread(columns: Flat, kind: type | tuple[type, ...], name: str) -> Flat:
    """The parts of the column `name`, if it holds containers of this kind; none if it does not."""
    cells = columns[name]
    holders = [isinstance(cell, kind) for cell in cells] if cells.dtype == object else []
    if not any(holders):
        return {}
    rows = [
        _entries(name, row, cell, kind, holds) for row, cell, holds in zip(cells.index, cells, holders, strict=True)
    ]
    steps = list(dict.fromkeys(step for entries in rows for step in entries)) or [0]
    if len(steps) > MAX_PARTS:
        raise InputError(f"column {name!r} has {len(steps):,} parts; the limit is {MAX_PARTS:,}. Leave it out.")
    parts = (_objects((parse(entries.get(step, np.nan)) for entries in rows), cells) for step in steps)
    return {name + _written(step): part.rename(name + _written(step)) for step, part in zip(steps, parts, strict=True)}


def gather(header: str, parts: Mapping[str, Iterable[Any]], how: Notation) -> list[Any]:
    """The inverse of spreading: a container per row. An absent part is left out."""
    paths = [_path(name.removeprefix(header)) for name in parts]
    containers = []
    for cells in zip(*parts.values(), strict=True):
        tree: dict[Any, Any] = {}
        for (*above, last), cell in zip(paths, cells, strict=True):
            branch = tree
            for step in above:
                branch = branch.setdefault(step, {})
            branch[last] = cell
        containers.append(_container(tree, tuple if how == "tuples" else list))
    return containers


def belongs(name: str, header: str) -> bool:
    """Whether a plain column is a part of the column `header`."""
    return name.startswith(header) and name[len(header) : len(header) + 1] in (".", "[")


def element(name: str) -> str | None:
    """The item of a list that a plain column is a part of: `layers[2]` for `layers[2].op` and for `layers[2][0]`."""
    found = re.fullmatch(r"(.*\[\d+\])(?:\.[^.\[\]]+|\[\d+\])", name)
    return found[1] if found else None


def _entries(name: str, row: object, cell: Any, kind: type | tuple[type, ...], holds: bool) -> dict[str | int, Any]:
    if holds:
        return {str(step): part for step, part in cell.items()} if kind is dict else dict(enumerate(cell))
    if is_blank(cell) or str(cell).lower() in _NOTHING:
        return {}
    if kind is dict or isinstance(cell, dict):
        raise InputError(f"column {name!r} holds dictionaries, but row {row} has {cell!r:.60}. Give it one too.")
    return {0: _number_or_name(cell)}  # 64 beside (64, 32)


def _number_or_name(cell: object) -> object:
    single = parse(f"[{cell}]") if isinstance(cell, str) else None
    return single[0] if isinstance(single, list) and len(single) == 1 else cell


def _container(tree: Any, sequence: type) -> Any:
    if not isinstance(tree, dict):
        return tree.item() if isinstance(tree, np.generic) else tree
    present = {step: _container(part, sequence) for step, part in tree.items() if part is None or not is_blank(part)}
    if not isinstance(next(iter(tree)), int):
        return present
    length = 1 + max((step for step, part in present.items() if part not in ([], (), {})), default=-1)
    return sequence(present.get(step) for step in range(length))


def _written(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if re.fullmatch(r"[^.\[\]]+", step) else f"[{json.dumps(step)}]"


def _path(steps: str) -> list[str | int]:
    return [int(index) if index else json.loads(odd) if odd else plain for index, odd, plain in _STEP.findall(steps)]


def _objects(cells: Iterator[object] | Iterable[object], like: pd.Series) -> pd.Series:
    """Through NumPy, since pandas would turn None into NaN and equal lists into a matrix."""
    return pd.Series(np.fromiter(cells, dtype=object, count=len(like)), like.index, object, like.name)


def _literal(node: ast.expr) -> Any:
    """As `ast.literal_eval`, with bare words for names, and without NumPy's wrappers. Nothing is called."""
    match node:
        case ast.List(items):
            return list(map(_literal, items))
        case ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.Dict(steps, parts):
            return {_literal(step): _literal(part) for step, part in zip(steps, parts, strict=True) if step}
        case ast.Name(word):
            return _WORDS.get(word, word)
        case ast.Call(function, [first, *_]) if _WRAPPERS.fullmatch(ast.unparse(function)):
            return _literal(first)
        case ast.Call() | ast.Attribute():
            return ast.unparse(node)  # an object's repr, such as ReLU(), is its name
    return ast.literal_eval(node)
