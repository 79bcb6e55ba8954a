"""Entries that hold lists and dictionaries, spread over plain columns and gathered back.

`{"k": [7, 5]}` in the column `net` becomes the columns `net.k[0]` and `net.k[1]`, which are its *parts*.
"""

import ast
import contextlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from perfhd.errors import InputError

Notation = Literal["python", "json", "tuples"]
Flat = dict[str, pd.Series]

MAX_PARTS = 2_000  # columns that a table's lists and dictionaries may spread over
MAX_DEPTH = 20  # of lists and dictionaries within each other
_NOTHING = ("none", "null", "nan")
_BRACKETS = ("[", "{", "(")
_STEP = re.compile(r'\[(\d{1,9})\]|\[("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*")\]|\.([^.\[\]]+)')
_LITERAL = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?|True|False")
_NUMPY_GAP = re.compile(r"""(?<=[\d\]'".e])\s+(?=[\d\['"TF-])""")
_WORDS = {"true": True, "false": False, "null": None, "nan": np.nan, "NaN": np.nan, "inf": np.inf}
_WRAPPERS = re.compile(r"(np\.|numpy\.)?(array|u?int\d+|float\d+|str_|bool_?)|list|tuple")


class Place(NamedTuple):
    """A step into a list. Any other step is a dictionary's key."""

    number: int


def parse(entry: object) -> object:
    """An entry's list or dictionary, whether it is one or is written as Python, JSON or NumPy print it."""
    if isinstance(entry, np.ndarray):
        return entry.tolist()
    if not isinstance(entry, str) or not (text := entry.strip()).startswith(_BRACKETS):
        return entry
    with contextlib.suppress(ValueError, RecursionError):  # twenty times as fast, where it will do
        return json.loads(text if '"' in text else text.replace("'", '"'))
    try:
        return _literal(ast.parse(text if "," in text else _NUMPY_GAP.sub(", ", text), mode="eval").body)
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return entry


def parsed(column: pd.Series) -> pd.Series:
    """A column of lists or dictionaries, each parsed."""
    containers = _column(map(parse, column), column.index, column.name)
    for row, entry in containers.items():
        if isinstance(entry, str) and entry.lstrip().startswith(_BRACKETS):
            raise InputError(
                f"column {column.name!r} holds lists or dictionaries, but row {row} has {entry!r:.60}, which cannot be "
                "read as one. Check its brackets and quotes."
            )
    return containers


def is_container(entry: object) -> bool:
    """Whether a parsed entry is a list or a dictionary."""
    return isinstance(entry, list | tuple | dict)


def is_blank(entry: object) -> bool:
    """Whether an entry holds nothing."""
    if isinstance(entry, str):
        return not entry.strip()
    return entry is None or entry is pd.NA or (isinstance(entry, float) and entry != entry)


def objects(entries: Iterable[object]) -> np.ndarray:
    """One to a row. Given a list, pandas would turn None into NaN, and NumPy equal lists into a matrix."""
    return np.fromiter(entries, dtype=object)


def sample(column: pd.Series, most: int = 50) -> list[object]:
    """Filled entries from all along a column, enough to tell what it holds."""
    if column.dtype.kind != "O":
        return []
    filled = column.dropna()
    every = max(1, len(filled) // most)
    return [entry for entry in filled.iloc[::every] if not is_blank(entry)] or _first_filled(filled)


def notation(column: pd.Series) -> Notation | None:
    """How a column's lists or dictionaries are written, or None if it is not a column of those."""
    entries = sample(column)
    containers = [entry for entry in entries if is_container(parse(entry))]
    if not containers or (2 * len(containers) < len(entries) and isinstance(containers[0], str)):
        return None  # text with a bracket here and there
    written, first = containers[0], parse(containers[0])
    words = (entry for entry in entries if isinstance(entry, str) and entry.isidentifier())
    if isinstance(first, dict) and any(word.lower() not in _NOTHING for word in words):
        return None  # a dictionary is one option among names, as in scikit-learn's class_weight
    if isinstance(first, tuple):
        return "tuples"
    return "json" if (isinstance(written, str) and '"' in written) or _has_quoted_numbers(first) else "python"


def holds_dictionaries(column: pd.Series) -> bool:
    """Whether a column's first entry is a dictionary, or the text of one."""
    return any(isinstance(parse(entry), dict) for entry in sample(column, 1)[:1])


def spread(column: pd.Series) -> Flat:
    """The parts of a parsed column of dictionaries, or of lists."""
    items_of = _keyed_items if any(isinstance(entry, dict) for entry in column) else _listed_items
    rows = [items_of(column.name, row, entry) for row, entry in column.items()]
    steps = list(dict.fromkeys(step for items in rows for step in items)) or [Place(0)]
    if len(steps) > MAX_PARTS:
        raise InputError(f"column {column.name!r} has {len(steps):,} parts; the limit is {MAX_PARTS:,}. Leave it out.")
    parts = {}
    for step in steps:
        name = column.name + _written(step)
        parts[name] = _column((parse(items.get(step, np.nan)) for items in rows), column.index, name)
    return parts


def gather(header: str, parts: Mapping[str, Iterable[object]], how: Notation) -> np.ndarray:
    """The inverse of spreading: a list or dictionary per row. An absent part is left out."""
    paths = [path(name, header) for name in parts]
    trees = []
    for entries in zip(*parts.values(), strict=True):
        tree: dict = {}
        for (*above, last), entry in zip(paths, entries, strict=True):
            branch = tree
            for step in above:
                branch = branch.setdefault(step, {})
            branch[last] = entry
        trees.append(tree)
    return objects(_container(tree, how) for tree in trees)


def path(name: str, header: str) -> list[Place | str]:
    """The steps that lead from a column to one of its parts."""
    steps = _STEP.findall(name.removeprefix(header))
    return [Place(int(place)) if place else json.loads(odd) if odd else plain for place, odd, plain in steps]


def belongs(name: str, header: str) -> bool:
    """Whether a plain column is a part of the column `header`."""
    return name.startswith(header) and bool(_STEP.match(name, len(header)))


def element(name: str) -> str | None:
    """The item of a list that a plain column is a part of: `layers[2]` for `layers[2].op` and for `layers[2][0]`."""
    found = re.fullmatch(r"(.*\[\d+\])(?:\.[^.\[\]]+|\[\d+\])", name)
    return found[1] if found else None


def anywhere(name: str) -> str:
    """What a part shares with the same part of its list's other items: `layers[].op`."""
    return re.sub(r"\[\d+\]", "[]", name)


def _column(entries: Iterable[object], index: pd.Index, name: object) -> pd.Series:
    return pd.Series(objects(entries), index, object, name)


def _first_filled(column: pd.Series) -> list[object]:
    return next(([entry] for entry in column if not is_blank(entry)), [])


def _is_nothing(entry: object) -> bool:
    return is_blank(entry) or (isinstance(entry, str) and entry.lower() in _NOTHING)


def _has_quoted_numbers(entry: object, depth: int = MAX_DEPTH) -> bool:
    """Whether a key such as "0" is text, as it always is in JSON. Otherwise the key 0 comes back as a number."""
    if not isinstance(entry, list | tuple | dict) or not depth:
        return False
    if isinstance(entry, dict) and any(isinstance(key, str) and _LITERAL.fullmatch(key) for key in entry):
        return True
    return any(_has_quoted_numbers(part, depth - 1) for part in (entry.values() if isinstance(entry, dict) else entry))


def _keyed_items(name: str, row: object, entry: object) -> dict[Place | str, object]:
    if isinstance(entry, dict):
        return {str(key): part for key, part in entry.items()}
    if _is_nothing(entry):
        return {}
    raise InputError(f"column {name!r} holds dictionaries, but row {row} has {entry!r:.60}. Give it one too.")


def _listed_items(name: str, row: object, entry: object) -> dict[Place | str, object]:
    if _is_nothing(entry):
        return {}
    if isinstance(entry, str) and isinstance(single := parse(f"[{entry}]"), list) and len(single) == 1:
        entry = single  # "64" beside "(64, 32)"
    items = entry if isinstance(entry, list | tuple) else [entry]
    return {Place(number): item for number, item in enumerate(items)}


def _container(tree: object, how: Notation) -> object:
    if not isinstance(tree, dict):
        return tree.item() if isinstance(tree, np.generic) else tree
    present = {step: _container(part, how) for step, part in tree.items() if part is None or not is_blank(part)}
    if not isinstance(next(iter(tree)), Place):
        return {_key(step, how): part for step, part in present.items()}
    length = 1 + max((step.number for step, part in present.items() if part not in ([], (), {})), default=-1)
    items = [present.get(Place(number)) for number in range(length)]
    return tuple(items) if how == "tuples" else items


def _key(step: str, how: Notation) -> object:
    return ast.literal_eval(step) if how != "json" and _LITERAL.fullmatch(step) else step


def _written(step: Place | str) -> str:
    if isinstance(step, Place):
        return f"[{step.number}]"
    return f".{step}" if re.fullmatch(r"[^.\[\]]+", step) else f"[{json.dumps(step)}]"


def _literal(node: ast.expr) -> object:
    """As `ast.literal_eval`, with bare words for names, and without NumPy's wrappers. Nothing is called."""
    match node:
        case ast.List(items):
            return list(map(_literal, items))
        case ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.Dict(keys, parts):
            return {_literal(key): _literal(part) for key, part in zip(keys, parts, strict=True) if key}
        case ast.Name(word):
            return _WORDS.get(word, word)
        case ast.Call(function, [first, *_]) if _WRAPPERS.fullmatch(ast.unparse(function)):
            return _literal(first)
        case ast.Call() | ast.Attribute():
            return ast.unparse(node)  # an object's repr, such as ReLU(), is its name
    return ast.literal_eval(node)
