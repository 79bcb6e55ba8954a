"""Checking a notebook's parameters against its `parameters` cell.

Papermill itself only warns of a misspelt name, and passes `false` as a string and `1e5` as a float.
"""

import ast
import difflib
import math
from collections.abc import Mapping
from typing import Any

from perfhd.errors import InputError

_INJECTED = "# Parameters\n"  # how papermill begins the cell that it adds
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def read(namespace: Mapping[str, Any], standard: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each parameter's standard value, and its checked value now, whether papermill or a reader has changed it.

    standard: the values that the notebook's text describes. For any other, the `parameters` cell is believed.
    """
    injected: set[str] = set()
    for cell in reversed(namespace.get("In", [])):
        if cell.startswith(_INJECTED):
            injected |= _assigned(cell)
        elif {"profile", "figures_dir"} <= _assigned(cell):
            defaults = _values(cell) | dict(standard)
            return defaults, {name: _check(name, namespace.get(name), defaults) for name in [*defaults, *injected]}
    raise InputError("Run the notebook's `parameters` cell first. It sets profile, data and figures_dir.")


def coerce(name: str, value: Any, default: Any) -> Any:
    """The value, as the type of the default. None, and the items of an empty list, stand for any number."""
    if isinstance(default, list | tuple):
        items = value if isinstance(value, list | tuple) else str(value).strip("[]() ").split(",")
        items = [
            item.strip("'\" ") if isinstance(item, str) else item for item in items if item != "" or value == default
        ]
        return type(default)(coerce(name, item, default[0] if default else None) for item in items)
    if isinstance(default, bool):
        if str(value).lower() not in _FLAGS:
            raise InputError(f"Parameter {name} must be true or false, not {value!r}.")
        return _FLAGS[str(value).lower()]
    if isinstance(default, int | float) or (default is None and value is not None):
        return _number(name, value, default)
    if not isinstance(value, type(default)):  # a number cannot be turned back: papermill read 007 as 7
        kind = "text (papermill's -r passes any value as text)" if isinstance(default, str) else type(default).__name__
        raise InputError(f"Parameter {name} must be {kind}, not {value!r}.")
    return value


def _check(name: str, value: Any, defaults: dict[str, Any]) -> Any:
    if name not in defaults:
        guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, defaults, 1))
        raise InputError(f"This notebook has no parameter {name!r}, only {', '.join(defaults)}.{guess}")
    return coerce(name, value, defaults[name])


def _number(name: str, value: Any, default: float | None) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (isinstance(default, int) and not number.is_integer()):
        kind = "a whole number" if isinstance(default, int) else "a number"
        raise InputError(f"Parameter {name} must be {kind}, not {value!r}.")
    if isinstance(default, float) or not number.is_integer():
        return number
    return value if isinstance(value, int) else int(number)


def _assigned(cell: str) -> set[str]:
    try:
        nodes = ast.walk(ast.parse(cell))
    except SyntaxError:  # a slip typed earlier in the same kernel
        return set()
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _values(cell: str) -> dict[str, Any]:
    """The cell has run before and only assigns, so running it again does no harm."""
    values: dict[str, Any] = {}
    exec(cell, {}, values)
    return values
