"""Python's syntax tree for a rule, turned into functions of a space's values. Nothing in it is ever run as Python."""

import ast
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from perfhd.errors import hint
from perfhd.space import names
from perfhd.space.model import UNSEEN, Choice, Schema
from perfhd.space.model.columns import denoised
from perfhd.space.spec import arithmetic

Function = Callable[[np.ndarray], np.ndarray]  # from values (n_archs, n_columns) to (n_archs,)

FIRST_NAME = -(2.0**52)  # names are numbered from here, far from any number that is chosen


class Unreadable(ValueError):
    """What is wrong with a rule, to follow its text in a message."""


class Term(NamedTuple):
    """One part of a rule."""

    value: Function
    gap: Function | None = None  # for a comparison, how far it is from being true
    is_name: bool = False
    is_layered: bool = False  # whether it speaks of a numbered column

    def shortfall(self, values: np.ndarray) -> np.ndarray:
        """0 unless it is false, and then more the further it is from true."""
        gap = 1.0 if self.gap is None else np.nan_to_num(self.gap(values), nan=1, posinf=1e30)
        return np.where(self.value(values) == 0, np.maximum(gap, 1e-30), 0)


class Compiler:
    """columns: the number of the column that each identifier of the rule stands for."""

    def __init__(self, schema: Schema, columns: Mapping[str, int]) -> None:
        self.schema, self.columns = schema, columns
        named = (schema.columns[j] for j in columns.values() if not schema.columns[j].numeric)
        words = (names.key(names.spelling(choice)) for column in named for choice in schema.choices[column.field])
        self.words = {word: FIRST_NAME + number for number, word in enumerate(dict.fromkeys(words))}

    def term(self, node: ast.expr) -> Term:
        """A node of the tree, and all below it."""
        match node:
            case ast.Name(identifier):
                return self.column(self.columns[identifier])
            case ast.Constant(str() | int() | float() as constant):
                number = self._number(constant)
                return Term(lambda values: np.full(len(values), number), is_name=isinstance(constant, str))
            case ast.UnaryOp(ast.Not(), operand):
                truth = self._numeric(operand).value
                return Term(lambda values: arithmetic.negation(truth(values)))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return self._calculation(ast.Constant(-1 if isinstance(sign, ast.USub) else 1), ast.Mult(), operand)
            case ast.BinOp(_, ast.Add(), _):
                return _sum(list(map(self._numeric, _addends(node))))
            case ast.BinOp(left, operator, right) if type(operator) in arithmetic.OPERATORS:
                return self._calculation(left, operator, right)
            case ast.BoolOp(operator, operands):
                return (_all if isinstance(operator, ast.And) else _any)(list(map(self._numeric, operands)))
            case ast.Compare(left, [ast.In()], [ast.List(items) | ast.Tuple(items) | ast.Set(items)]) if items:
                member = self.term(left)
                return _any([_comparison(member, ast.Eq(), self.term(item)) for item in items])
            case ast.Compare(left, [ast.NotIn()], items):
                return self.term(ast.UnaryOp(ast.Not(), ast.Compare(left, [ast.In()], items)))
            case ast.Compare(left, operators, rest) if all(type(it) in arithmetic.COMPARISONS for it in operators):
                sides = list(map(self.term, [left, *rest]))
                return _all(list(map(_comparison, sides, operators, sides[1:], strict=False)))
            case ast.Subscript(ast.Dict() as table, index):
                return self._lookup(table, index.elts if isinstance(index, ast.Tuple) else [index])
        raise Unreadable(f"has {ast.unparse(node)!r:.60}, which is not arithmetic or a comparison")

    def column(self, j: int) -> Term:
        """A column as numbers. Each name has a number of its own, whatever its case."""
        column = self.schema.columns[j]
        is_layered = bool(names.position(column.name))
        if column.numeric:
            return Term(lambda values: values[:, j], is_layered=is_layered)
        known = [UNSEEN, *self.schema.levels(j)]
        numbers = [FIRST_NAME - 1, *map(self._number, self.schema.choices[column.field])]
        return Term(lambda values: _mapped(values[:, j], known, numbers), is_name=True, is_layered=is_layered)

    def _number(self, constant: Choice) -> float:
        if not isinstance(constant, str):
            return float(constant)
        if (word := names.key(constant)) not in self.words:
            known = hint(constant, self.words) if self.words else "They hold numbers, which take no quotes."
            raise Unreadable(f"has {constant!r:.60}, which is no value of its columns. {known.rstrip('.')}")
        try:
            return number if math.isfinite(number := float(constant)) else self.words[word]
        except ValueError:
            return self.words[word]

    def _numeric(self, node: ast.expr) -> Term:
        if (term := self.term(node)).is_name:
            raise Unreadable("does arithmetic on a name")
        return term

    def _calculation(self, left: ast.expr, operator: ast.operator, right: ast.expr) -> Term:
        a, b = self._numeric(left), self._numeric(right)
        calculate = functools.partial(arithmetic.calculate, arithmetic.OPERATORS[type(operator)])
        return Term(lambda values: calculate(a.value(values), b.value(values)), is_layered=a.is_layered or b.is_layered)

    def _lookup(self, written: ast.Dict, index: Sequence[ast.expr]) -> Term:
        """`{64: 1, 128: 2}[width]`, or with tuples for keys. A key that is not there has no value."""
        try:
            entries = ast.literal_eval(written)
            keys = [key if isinstance(key, tuple) else (key,) for key in entries]
            numbered = denoised(np.array([list(map(self._number, key)) for key in keys])).reshape(len(keys), len(index))
            table = dict(zip(map(tuple, numbered.tolist()), map(self._number, entries.values()), strict=True))
        except Unreadable:
            raise
        except TypeError, ValueError:
            raise Unreadable("has a table whose keys or values are not plain numbers and names") from None
        terms = list(map(self.term, index))
        if not terms:
            raise Unreadable("looks nothing up")

        def value(values: np.ndarray) -> np.ndarray:
            asked = denoised(np.column_stack([term.value(values) for term in terms]))
            different, rows = np.unique(np.nan_to_num(asked), axis=0, return_inverse=True)
            found = np.array([table.get(tuple(key), np.inf) for key in different.tolist()], dtype=float)
            return np.where(np.isnan(asked).any(axis=1), np.nan, found[rows.ravel()])

        return Term(value, is_name=any(isinstance(entry, str) for entry in entries.values()))


class AbsentAsZero(Compiler):
    """An absent column is 0, and so is what is looked up for one."""

    def term(self, node: ast.expr) -> Term:
        is_lookup = isinstance(node, ast.Subscript)
        term = Compiler(self.schema, self.columns).term(node) if is_lookup else super().term(node)
        return term._replace(value=lambda values: np.nan_to_num(term.value(values), posinf=np.inf))


def _mapped(values: np.ndarray, known: Sequence[float], numbers: Sequence[float]) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, np.take(numbers, np.searchsorted(known, values), mode="clip"))


def _addends(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _addends(node.left) + _addends(node.right)
    return [node]


def _sum(terms: list[Term]) -> Term:
    n_layers = sum(term.is_layered for term in terms)
    layers = [term.value for term in terms if term.is_layered and n_layers > 1]
    others = [term.value for term in terms if term.value not in layers]
    return Term(
        lambda values: arithmetic.total([it(values) for it in layers], [it(values) for it in others]),
        is_layered=n_layers > 0,
    )


def _comparison(a: Term, operator: ast.cmpop, b: Term) -> Term:
    of_names = a.is_name or b.is_name
    if of_names and not isinstance(operator, ast.Eq | ast.NotEq):
        raise Unreadable("asks for the order of names, which have none")
    holds = arithmetic.COMPARISONS[type(operator)]

    def gap(values: np.ndarray) -> np.ndarray:
        return np.abs(a.value(values) - b.value(values))

    def value(values: np.ndarray) -> np.ndarray:
        return arithmetic.compare(holds, a.value(values), b.value(values))

    return Term(value, None if of_names else gap, is_layered=a.is_layered or b.is_layered)


def _all(terms: list[Term]) -> Term:
    return _joined(terms, arithmetic.both, np.add)


def _any(terms: list[Term]) -> Term:
    return _joined(terms, arithmetic.either, np.minimum)


def _joined(terms: list[Term], connect: arithmetic.Operator, merge_gaps: arithmetic.Operator) -> Term:
    return Term(
        lambda values: functools.reduce(connect, (term.value(values) for term in terms)),
        lambda values: functools.reduce(merge_gaps, (term.shortfall(values) for term in terms)),
        is_layered=any(term.is_layered for term in terms),
    )
