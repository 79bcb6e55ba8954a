"""Rules that every row of a table keeps, and that independent choices would almost surely have broken."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from perfhd.space.model import Schema
from perfhd.space.model.columns import denoised, significant
from perfhd.space.spec.rules import quoted

BY_CHANCE = 0.01  # for all the pairs of columns together
USUAL = 5  # one size dividing another is common enough to need less proof
ROWS = 200  # the chances are worked out on so many


def kept_by(space: Schema, values: np.ndarray) -> list[str]:
    """Ties, ratios, multiples, orders and one-hot groups, as the text of rules."""
    every_row, values = values, denoised(values[np.unique(space.identities(values), return_index=True)[1]])
    varied = [j for j in space.ordinary if not space.columns[j].known and len(np.unique(_filled(values[:, j]))) > 1]
    rules, switches = _one_hot(space, every_row, varied)
    pairs = list(_related(space, [j for j in varied if j not in switches]))
    defined: set[int] = set()
    for i, j in pairs:
        a, b = values[:, [i, j]][~np.isnan(values[:, [i, j]]).any(axis=1)].T
        if len(a) > 2 and not {i, j} & defined:
            found = _pattern(space, i, j, a, b, BY_CHANCE / len(pairs))
            rules += found[:1]
            defined |= {j} if found[1:] else set()
    return rules


def _filled(cells: np.ndarray) -> np.ndarray:
    return cells[~np.isnan(cells)]


def _related(space: Schema, varied: list[int]) -> Iterator[tuple[int, int]]:
    """A layer with the first and the one before it, and the columns of one position with each other."""
    by_field: dict[str, list[int]] = defaultdict(list)
    by_position: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for j in varied:
        column = space.columns[j]
        layers, beside = by_field[column.field], by_position[column.position]
        others = [*layers[:1], *layers[-1:], *beside[-20:], *by_position[()][:5]]
        yield from ((i, j) for i in dict.fromkeys(others))
        layers.append(j)
        beside.append(j)


def _pattern(space: Schema, i: int, j: int, a: np.ndarray, b: np.ndarray, threshold: float) -> list[str]:
    """The first rule that two columns keep beyond chance; twice, if it makes the second a function of the first."""
    first, second = quoted(space.names[i]), quoted(space.names[j])
    one_field = space.columns[i].field == space.columns[j].field
    numeric = space.columns[i].numeric and space.columns[j].numeric
    tests: list[tuple[str, Callable[..., np.ndarray], int]] = (
        [(f"{second} == {first}", np.equal, 2)] if one_field or numeric else []
    )
    if numeric and a[0] and b[0]:
        ratio, inverse = significant(np.array([b[0] / a[0], a[0] / b[0]]), 7)
        text = f"{ratio:.7g} * {first}" if abs(ratio) >= 1 else f"{first} / {inverse:.7g}"
        tests.append((f"{second} == {text}", lambda a, b: np.abs(b - ratio * a) <= 1e-6 * np.abs(b), 2))
    if numeric and min(a.min(), b.min()) > 0 and not (a % 1).any() and not (b % 1).any():
        tests += [(f"{first} % {second} == 0", lambda a, b: a % b == 0, 1)]
        tests += [(f"{second} % {first} == 0", lambda a, b: b % a == 0, 1)]
    if numeric:
        tests += [(f"{first} <= {second}", np.less_equal, 1), (f"{first} >= {second}", np.greater_equal, 1)]
    for rule, holds, copies in tests:
        if holds(a[:8], b[:8]).all() and holds(a, b).all():
            step = math.ceil(len(a) / ROWS)
            if holds(a[::step, None], b[::step]).mean() ** len(a) < threshold * (USUAL if "%" in rule else 1):
                return [rule] * copies
    return []


def _one_hot(space: Schema, values: np.ndarray, varied: list[int]) -> tuple[list[str], set[int]]:
    """Neighbouring switches of which every row has exactly one on."""
    shown = [space.index[name] for name in space.shown]
    switches = [j for j in shown if j in varied and space.columns[j].numeric and np.isin(values[:, j], (0, 1)).all()]
    rules, used = [], set[int]()
    for start, first in enumerate(switches):
        total, group = np.zeros(len(values)), []
        for j in [] if first in used else switches[start:]:
            if j not in used and (total + values[:, j]).max() <= 1:
                total += values[:, j]
                group.append(j)
        shares = values[:, group].mean(axis=0)
        exactly_one = np.prod(1 - shares) * (shares / (1 - shares)).sum()
        if len(group) > 1 and total.all() and exactly_one ** len(values) < BY_CHANCE / len(switches):
            rules.append(f"{' + '.join(quoted(space.names[j]) for j in group)} == 1")
            used.update(group)
    return rules, used
