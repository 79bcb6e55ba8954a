"""Rules such as `embed_dim % heads == 0`, which every architecture of a space keeps."""

import ast
import keyword
import re
import warnings

import numpy as np

from perfhd.errors import InputError, hint
from perfhd.space.model import Schema
from perfhd.space.model.columns import nearest
from perfhd.space.spec.expressions import Compiler, Unreadable

MAX_LENGTH = 100_000

# Text in quotes is matched too, so that a backtick inside it stays as it is.
_BACKTICKS = re.compile(r"""`([^`]*)`|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_INVERSES: dict[type[ast.operator], ast.operator] = {ast.Add: ast.Sub(), ast.Mult: ast.Div()}


class Rule:
    """Arithmetic and comparisons on a space's columns, joined by and, or, not.

    `columns` are the numbers of those that it speaks of. If it is an equation that gives one of them from the others,
    `defines` is that one's.
    """

    def __init__(self, text: str, schema: Schema) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"a rule has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Split it.")
        self.text, self.schema = text, schema
        try:
            tree, identifiers = self._parse()
            self.columns = list(dict.fromkeys(identifiers.values()))
            self._compiler = Compiler(schema, identifiers)
            self._term = self._compiler.term(tree)
            self.defines: int | None = None
            if solved := _solved(tree, identifiers):
                self.defines, self._definition = solved[0], self._compiler.term(solved[1])
        except Unreadable as problem:
            raise self._mistake(str(problem)) from None
        except (RecursionError, OverflowError, MemoryError):
            raise self._mistake("is too large") from None

    @np.errstate(all="ignore")
    def kept(self, values: np.ndarray) -> np.ndarray:
        """Which architectures keep the rule. One that hangs on an absent column is not broken."""
        return self._term.value(values) != 0

    @np.errstate(all="ignore")
    def shortfall(self, values: np.ndarray) -> np.ndarray:
        """How far each architecture is from keeping the rule: 0 if it does."""
        return self._term.shortfall(values)

    @np.errstate(all="ignore")
    def definition(self, values: np.ndarray) -> np.ndarray:
        """The choice for the column that it `defines` which comes nearest to keeping it, or NaN if any would."""
        assert self.defines is not None
        wanted, span = self._definition.value(values), self.schema.columns[self.defines].range
        if span:
            return span.nearest(wanted)
        options = self.schema.options(self.defines)
        in_every_column = np.broadcast_to(options[:, None], (len(options), values.shape[1]))
        numbers = self._compiler.column(self.defines).value(in_every_column)
        order = np.argsort(numbers)
        return np.where(np.isnan(wanted), np.nan, options[order[nearest(numbers[order], wanted)]])

    def _parse(self) -> tuple[ast.expr, dict[str, int]]:
        """The syntax tree, and the column that each of its identifiers stands for."""
        odd_names: dict[str, str] = {}

        def stand_in(found: re.Match[str]) -> str:
            if found[1] is None:
                return found[0]
            odd_names[identifier := f"quoted_{len(odd_names)}_"] = found[1]
            return f" {identifier} "

        try:
            with warnings.catch_warnings(action="ignore"):  # about escapes in its text
                tree = ast.parse(_BACKTICKS.sub(stand_in, self.text).strip(), mode="eval").body
        except (SyntaxError, ValueError):
            raise Unreadable("cannot be read") from None
        if not isinstance(tree, ast.Compare | ast.BoolOp | ast.UnaryOp):
            raise Unreadable("compares nothing")
        identifiers = {}
        for identifier in _identifiers(tree):
            name = odd_names.get(identifier, identifier)
            if name not in self.schema.index:
                raise Unreadable(f"names {name!r}, which is not a choice. {hint(name, self.schema.names).rstrip('.')}")
            if self.schema[name].known:
                raise Unreadable(f"names the known column {name!r}. Give that a budget instead")
            identifiers[identifier] = self.schema.index[name]
        return tree, identifiers

    def _mistake(self, problem: str) -> InputError:
        return InputError(
            f"the rule {self.text!r:.200} {problem}{'.' * (not problem.endswith('?'))} Write it like "
            "'embed_dim % heads == 0', with backticks around a name such as `config/lr`."
        )


def quoted(name: str) -> str:
    """A column's name as a rule has to spell it."""
    return name if name.isidentifier() and name.isascii() and not keyword.iskeyword(name) else f"`{name}`"


def _identifiers(tree: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


def _solved(tree: ast.expr, columns: dict[str, int]) -> tuple[int, ast.expr] | None:
    """An equation solved for the last column on its left: `a + b == 1` gives b as `1 - a`."""
    if not (isinstance(tree, ast.Compare) and [type(operator) for operator in tree.ops] == [ast.Eq]):
        return None
    left, right = tree.left, tree.comparators[0]
    if not _identifiers(left):
        left, right = right, left
    while isinstance(left, ast.BinOp):
        first, operator, second = left.left, left.op, left.right
        if isinstance(operator, ast.Sub):
            left, right = first, ast.BinOp(right, ast.Add(), second)
        elif type(operator) in _INVERSES:
            left, other = (second, first) if _identifiers(second) else (first, second)
            right = ast.BinOp(right, _INVERSES[type(operator)], other)
        else:
            return None
    if isinstance(left, ast.Name) and columns[left.id] not in map(columns.get, _identifiers(right)):
        return columns[left.id], right
    return None
