"""The operators of rules, on arrays of floats with one element for each architecture.

NaN is an absent column, and spreads to whatever is worked out from it. Infinity is what has no value, such as 1/0.
Truth is 1 or 0, or NaN if it hangs on an absent column.
"""

import ast
import functools
from collections.abc import Callable

import numpy as np

Operator = Callable[[np.ndarray, np.ndarray], np.ndarray]

SAME = 5e-6  # numbers that differ by less than this share are equal, as 0.1 + 0.2 and 0.3 are on paper
NOISE = 1e-12  # a sum that is so small a share of its terms is 0


def calculate(operator: Operator, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One of `OPERATORS`."""
    result = operator(a, b)
    has_value = np.isfinite(a) & np.isfinite(b) & np.isfinite(result)
    return np.where(np.isnan(a) | np.isnan(b), np.nan, np.where(has_value, result, np.inf))


def total(layers: list[np.ndarray], others: list[np.ndarray]) -> np.ndarray:
    """A sum over several layers, to which an absent one adds nothing."""
    terms = [*(np.where(np.isnan(layer), 0, layer) for layer in layers), *others]
    is_absent = np.isnan([*layers, *others]).all(axis=0)
    return np.where(is_absent, np.nan, functools.reduce(functools.partial(calculate, _add), terms))


def compare(operator: Operator, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One of `COMPARISONS`. What has no value keeps none."""
    return np.where(np.isnan(a) | np.isnan(b), np.nan, operator(a, b) & np.isfinite(a) & np.isfinite(b))


def both(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a and b`. A false side settles it, even if the other is absent."""
    return np.where((a == 0) | (b == 0), 0, np.where(np.isnan(a), a, b))


def either(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a or b`. A true side settles it, even if the other is absent."""
    return np.where((a == 0) | (np.isnan(a) & (b != 0)), b, a)


def negation(a: np.ndarray) -> np.ndarray:
    """`not a`."""
    return np.where(np.isnan(a), a, a == 0)


def equal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Whole numbers must agree exactly, and others but for rounding."""
    whole = (a == np.round(a)) & (b == np.round(b))
    return np.abs(a - b) <= np.where(whole, 0, SAME * np.abs(b))


def _add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(np.abs(a + b) < NOISE * np.abs(a), 0, a + b)


def _remainder(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """0.3 % 0.1 is 0, as it is on paper."""
    return np.where(np.abs(a / b - np.round(a / b)) < NOISE * np.abs(a / b), 0, a % b)


OPERATORS: dict[type[ast.operator], Operator] = {
    ast.Add: _add,
    ast.Sub: lambda a, b: _add(a, -b),
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: _remainder,
    ast.Pow: np.power,
}
COMPARISONS: dict[type[ast.cmpop], Operator] = {
    ast.Eq: equal,
    ast.NotEq: lambda a, b: ~equal(a, b),
    ast.Lt: lambda a, b: (a < b) & ~equal(a, b),
    ast.LtE: lambda a, b: (a < b) | equal(a, b),
    ast.Gt: lambda a, b: (a > b) & ~equal(a, b),
    ast.GtE: lambda a, b: (a > b) | equal(a, b),
}
