"""Rules such as `embed_dim % heads == 0`, which every architecture of a space keeps, and formulas for costs."""

import ast
import keyword
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from perfhd.errors import InputError, hint
from perfhd.space.model import Schema
from perfhd.space.model.columns import EXACT_DIGITS, denoised, nearest
from perfhd.space.spec.expressions import AbsentAsZero, Compiler, Unreadable

MAX_LENGTH = 100_000
NARROW = 0.05  # a band of less than this share of a range with no step only allows for rounding

# Text in quotes is matched too, so that a backtick inside it stays as it is.
_BACKTICKS = re.compile(r"""`([^`]*)`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")


class Rule:
    """Arithmetic and comparisons on a space's columns, joined by and, or, not.

    `columns` are the numbers of those that it speaks of. If it is an equation that gives one of them from the others,
    `defines` is that one's.
    """

    def __init__(self, text: str, schema: Schema) -> None:
        self.text, self.schema = text, schema
        with _reading("rule", text, "embed_dim % heads == 0"):
            tree, identifiers = _parsed(text, schema)
            if not isinstance(tree, ast.Compare | ast.BoolOp | ast.UnaryOp):
                raise Unreadable("compares nothing")
            self.columns = list(dict.fromkeys(identifiers.values()))
            self._compiler = Compiler(schema, identifiers)
            self._term = self._compiler.term(tree)
            self.defines: int | None = None
            if solved := _solved(tree, identifiers):
                self.defines, self._ends = solved[0], list(map(self._compiler.term, solved[1]))

    @np.errstate(all="ignore")
    def kept(self, values: np.ndarray) -> np.ndarray:
        """Which architectures keep the rule. One that hangs on an absent column is not broken."""
        return self._term.value(values) != 0

    @np.errstate(all="ignore")
    def applies(self, values: np.ndarray) -> np.ndarray:
        """For which architectures it does not hang on an absent column."""
        return ~np.isnan(self._term.value(values))

    @np.errstate(all="ignore")
    def shortfall(self, values: np.ndarray) -> np.ndarray:
        """How far each architecture is from keeping the rule: 0 if it does."""
        return self._term.shortfall(values)

    @np.errstate(all="ignore")
    def definition(self, values: np.ndarray) -> np.ndarray:
        """The choice for the column that it `defines` which comes nearest to keeping it, or NaN if several would."""
        assert self.defines is not None
        ends, span = [end.value(values) for end in self._ends], self.schema.columns[self.defines].range
        low, high = ends[0], ends[-1]
        is_narrow = np.abs(span.share(high) - span.share(low)) < NARROW if span and not span.step else False
        wanted = np.where((low == high) | is_narrow, (low + high) / 2, np.nan)
        if span:
            return span.nearest(wanted)
        options = self.schema.options(self.defines)
        in_every_column = np.broadcast_to(options[:, None], (len(options), values.shape[1]))
        numbers = self._compiler.column(self.defines).value(in_every_column)
        order = np.argsort(numbers)
        return np.where(np.isnan(wanted), np.nan, options[order[nearest(numbers[order], wanted)]])


class Formula:
    """A cost in the language of rules, in which an absent layer counts as 0."""

    def __init__(self, text: str, schema: Schema) -> None:
        with _reading("formula", text, "64 * width_1 + width_1 * width_2"):
            tree, identifiers = _parsed(text, schema)
            self._term = AbsentAsZero(schema, identifiers).term(tree)
            if self._term.is_name:
                raise Unreadable("gives a name, and not a number")

    @np.errstate(all="ignore")
    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Infinite where it has no value."""
        return denoised(self._term.value(values), EXACT_DIGITS)


@contextmanager
def _reading(kind: str, text: str, example: str) -> Iterator[None]:
    """Say what is wrong with a rule or a formula, if anything is."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a {kind} has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Split it.")
    try:
        yield
    except (Unreadable, RecursionError, OverflowError, MemoryError) as error:
        problem = str(error) if isinstance(error, Unreadable) else "is too large"
        raise InputError(
            f"the {kind} {text!r:.200} {problem}{'.' * (not problem.endswith('?'))} Write it like "
            f"{example!r}, with backticks around a name such as `config/lr`."
        ) from None


def _parsed(text: str, schema: Schema) -> tuple[ast.expr, dict[str, int]]:
    """The syntax tree, and the column that each of its identifiers stands for."""
    odd_names: dict[str, str] = {}

    def stand_in(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        odd_names[identifier := f"quoted_{len(odd_names)}_"] = found[1]
        return f" {identifier} "

    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in its text
            tree = ast.parse(f"({_BACKTICKS.sub(stand_in, text)}\n)", mode="eval").body  # it may have several lines
    except SyntaxError, ValueError:
        raise Unreadable("cannot be read") from None
    if any(isinstance(node, ast.Call) for node in ast.walk(tree)):
        raise Unreadable("calls a function, and there are none. A comparison counts as 1 or 0, and ** is a power")
    identifiers = {}
    for identifier in _identifiers(tree):
        name = odd_names.get(identifier, identifier)
        if name not in schema.index:
            raise Unreadable(f"names {name!r}, which is not a choice. {hint(name, schema.names).rstrip('.')}")
        if schema[name].known:
            raise Unreadable(f"names the known column {name!r}. Give that a budget instead")
        identifiers[identifier] = schema.index[name]
    return tree, identifiers


def quoted(name: str) -> str:
    """A column's name as a rule has to spell it."""
    return name if name.isidentifier() and name.isascii() and not keyword.iskeyword(name) else f"`{name}`"


def _identifiers(tree: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


def _solved(tree: ast.expr, columns: dict[str, int]) -> tuple[int, list[ast.expr]] | None:
    """An equation solved for the last column on its left: `a + b == 1` gives b as `1 - a`.

    A band such as `0.99 <= a + b <= 1.01` is solved at both its ends.
    """
    match tree:
        case ast.Compare(left, [ast.Eq()], [right]):
            left, ends = (left, [right]) if _identifiers(left) else (right, [left])
        case ast.Compare(low, [ast.LtE(), ast.LtE()], [left, high]):
            ends = [low, high]
        case _:
            return None
    while step := _undone(left):
        left, inverse, operand = step
        ends = [ast.BinOp(end, inverse, operand) for end in ends]
    others = {columns[identifier] for end in ends for identifier in _identifiers(end)}
    return (columns[left.id], ends) if isinstance(left, ast.Name) and columns[left.id] not in others else None


def _undone(tree: ast.expr) -> tuple[ast.expr, ast.operator, ast.expr] | None:
    """The part that holds the unknown, and what to do to the other side. A column may be 0, so it never divides."""
    match tree:
        case ast.BinOp(first, ast.Sub(), second):  # not as a sum, in which an absent layer would count as 0
            return first, ast.Sub(), ast.UnaryOp(ast.USub(), second)
        case ast.BinOp(first, ast.Add(), second):
            return (second, ast.Sub(), first) if _identifiers(second) else (first, ast.Sub(), second)
        case ast.BinOp(ast.Constant(factor), ast.Mult(), rest) | ast.BinOp(rest, ast.Mult(), ast.Constant(factor)):
            return (rest, ast.Div(), ast.Constant(factor)) if factor else None
    return None
