"""Rules such as `embed_dim % heads == 0`. They are parsed into array arithmetic, and never run as Python."""

import ast
import functools
import keyword
import re
from collections.abc import Callable, Mapping

import numpy as np

from perfhd.errors import InputError
from perfhd.space.names import key, spelling

MAX_LENGTH = 10_000

Columns = Mapping[str, np.ndarray]  # numbers as floats with NaN for absent; names as their `key`, with "" for absent


def _total(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """An absent layer adds nothing to a sum."""
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, a + b))


def _equal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if "U" in (a.dtype.kind, b.dtype.kind):
        return _as_names(a) == _as_names(b)
    whole = (a == np.round(a)) & (b == np.round(b))
    return np.where(whole, a == b, np.isclose(a, b, rtol=1e-6, atol=1e-12))


def _as_names(cells: np.ndarray) -> np.ndarray:
    return cells if cells.dtype.kind == "U" else np.vectorize(spelling, otypes=[str])(cells)


def _remainder(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """0.3 % 0.1 is 0, as it is on paper."""
    return np.where(np.abs(a / b - np.round(a / b)) < 1e-9, 0, a % b)


def _absent(cells: np.ndarray) -> np.ndarray:
    return cells == "" if cells.dtype.kind == "U" else np.isnan(cells)


_ARITHMETIC: dict[type, Callable[..., np.ndarray]] = {
    ast.Add: _total,
    ast.Sub: lambda a, b: _total(a, -b),
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: _remainder,
    ast.Pow: np.power,
}
_COMPARISONS: dict[type, Callable[..., np.ndarray]] = {
    ast.Eq: _equal,
    ast.NotEq: lambda a, b: ~_equal(a, b),
    ast.Lt: lambda a, b: (a < b) & ~_equal(a, b),
    ast.LtE: lambda a, b: (a < b) | _equal(a, b),
    ast.Gt: lambda a, b: (a > b) & ~_equal(a, b),
    ast.GtE: lambda a, b: (a > b) | _equal(a, b),
}


class Rule:
    """Arithmetic and comparisons on columns, joined by and, or, not. A name with odd characters goes in backticks.

    Truth is 1 or 0, or NaN for a comparison with an absent column, which breaks no rule.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._quoted = {f"quoted_{i}_": name for i, name in enumerate(re.findall(r"`([^`]*)`", text))}
        stand_ins = iter(self._quoted)
        if len(text) > MAX_LENGTH:
            raise InputError(f"a rule has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Split it.")
        try:
            self._tree = ast.parse(re.sub(r"`[^`]*`", lambda _: next(stand_ins), text).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._mistake("cannot be read") from None
        if not isinstance(self._tree, ast.Compare | ast.BoolOp | ast.UnaryOp):
            raise self._mistake("compares nothing")
        self.names = self._names(self._tree)
        constants = (node.value for node in ast.walk(self._tree) if isinstance(node, ast.Constant))
        self.words = [constant for constant in constants if isinstance(constant, str)]

    def __call__(self, columns: Columns) -> np.ndarray:
        """Which rows keep the rule."""
        return self._checked(self._tree, columns) != 0

    @functools.cached_property
    def defines(self) -> str | None:
        """`ffn_dim`, if the rule reads `ffn_dim == 4 * embed_dim`."""
        match self._tree:
            case ast.Compare(ast.Name() as left, [ast.Eq()], [right]) if self._names(left)[0] not in self._names(right):
                return self._names(left)[0]
        return None

    def definition(self, columns: Columns) -> np.ndarray:
        """The right-hand side of a rule that `defines` a column."""
        assert isinstance(self._tree, ast.Compare)
        return self._checked(self._tree.comparators[0], columns)

    def _names(self, tree: ast.expr) -> list[str]:
        found = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        return list(dict.fromkeys(self._quoted.get(name, name) for name in found))

    def _checked(self, tree: ast.expr, columns: Columns) -> np.ndarray:
        try:
            with np.errstate(all="ignore"):
                return self._value(tree, columns)
        except TypeError:
            raise self._mistake("does arithmetic on a name") from None
        except (RecursionError, OverflowError):
            raise self._mistake("is too large") from None

    def _value(self, node: ast.expr, columns: Columns) -> np.ndarray:
        value = functools.partial(self._value, columns=columns)
        match node:
            case ast.Name(name):
                return columns[self._quoted.get(name, name)]
            case ast.Constant(str(name)):
                return np.array(key(name))
            case ast.Constant(int(number) | float(number)):
                return np.array(float(number))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.UnaryOp(ast.Not(), operand):
                return 1 - np.sign(np.abs(value(operand)))
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                return _ARITHMETIC[type(operator)](value(left), value(right))
            case ast.BoolOp(operator, terms):
                return _connect(isinstance(operator, ast.And), [value(term) for term in terms])
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [ast.List(items) | ast.Tuple(items)]) if items:
                found = _connect(False, [_compare(ast.Eq(), value(left), value(item)) for item in items])
                return found if isinstance(operator, ast.In) else 1 - found
            case ast.Compare(left, operators, rest) if all(type(operator) in _COMPARISONS for operator in operators):
                sides = [value(side) for side in (left, *rest)]
                return _connect(True, list(map(_compare, operators, sides, sides[1:])))
        raise self._mistake(f"has {ast.unparse(node)!r:.60}, which is not arithmetic or a comparison")

    def _mistake(self, problem: str) -> InputError:
        return InputError(
            f"the rule {self.text!r:.200} {problem}. Write it like 'embed_dim % heads == 0', "
            "with backticks around a name such as `config/lr`."
        )


def quoted(name: str) -> str:
    """A column's name as a rule has to spell it."""
    return name if name.isidentifier() and name.isascii() and not keyword.iskeyword(name) else f"`{name}`"


def _compare(operator: ast.cmpop, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if "U" in (a.dtype.kind, b.dtype.kind) and not isinstance(operator, ast.Eq | ast.NotEq):
        raise TypeError("names have no order")
    return np.where(_absent(a) | _absent(b), np.nan, _COMPARISONS[type(operator)](a, b))


def _connect(conjunction: bool, terms: list[np.ndarray]) -> np.ndarray:
    """Three-valued and, or: one false term settles the first and one true term the second, whatever else is absent."""
    truths = np.sign(np.abs(np.broadcast_arrays(*terms)))
    settling = 0 if conjunction else 1
    return np.where((truths == settling).any(axis=0), settling, truths.mean(axis=0))
