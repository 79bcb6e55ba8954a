"""Rules that a table's rows seem to keep, for `dependence` to test: totals, equations, lookups, orders and divisors."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from perfhd.space.model.columns import SAME_DIGITS, denoised, significant
from perfhd.space.spec.choices import MOST_LEVELS
from perfhd.space.spec.rules import quoted
from perfhd.space.spec.specification import Specification

MOST_TERMS = 40  # an equation's other columns are among so many just before it
MOST_KEYS = 3  # columns that a lookup goes by,
NEIGHBOURS = 10  # and if it goes by several, among how many they are sought
FITTED_ROWS, PAIRED_ROWS = 400, 100  # a first look needs only so many
CLOSE = 0.05  # an equation must leave less than this share of a column's spread


class Proposal(NamedTuple):
    """A rule, and what must be allowed for in testing it."""

    text: str
    n_tried: float  # rules of its form that might have been proposed
    n_fitted: int = 0  # rows that it would have fitted whatever they were
    independent: Sequence[list[int]] = ()  # groups of columns to shuffle, if not each alone


class Total(NamedTuple):
    """Something that is added up over a field."""

    layers: list[int]
    term: str  # with {} for a layer's name
    totals: np.ndarray


class Proposer:
    """rows: different architectures, as values. `varied` are the columns that can depend on others, in table order.

    Each is `free` until a rule has been found that gives it. Only a free one can give others, so there is no circle.
    """

    def __init__(self, space: Specification, rows: np.ndarray, by_chance: float) -> None:
        self.space, self.by_chance = space, by_chance
        self.rows = np.random.default_rng(0).permutation(rows)
        self.counts = [np.unique(own[~np.isnan(own)], return_counts=True)[1] for own in denoised(rows).T]
        self.n_levels = np.array(list(map(len, self.counts)))
        self.numeric = np.array([column.numeric for column in space.columns])
        self.listed = np.array([column.range is None for column in space.columns])
        self.n_filled = (~np.isnan(rows)).sum(axis=0)
        self.full = self.n_filled == len(rows)
        self.free = np.isin(np.arange(len(space.columns)), space.ordinary) & (self.n_levels > 1)
        self.free &= [not column.known for column in space.columns]
        shown = np.array([space.index[name] for name in space.shown])
        self.places, self.varied = np.argsort(shown), shown[self.free[shown]]
        self.n_pairs = math.comb(len(self.varied), 2)

    def totals(self, j: int) -> Iterator[Proposal]:
        """Column j as the sum of a field's layers, or as how many of them have a name or lack it."""
        for layers, term, totals in self._totals if self.numeric[j] and self.full[j] else []:
            if j not in layers and np.allclose(totals, self.rows[:, j]):
                text = f"{self._name(j)} == {' + '.join(term.format(self._name(i)) for i in layers)}"
                yield Proposal(text, len(self.varied) * len(self._totals), independent=[layers, [j]])

    def equations(self, j: int) -> Iterator[Proposal]:
        """Column j as a sum of multiples of others: a tie, a ratio, shares that add up to 1, or a one-hot group."""
        others = self._others(j, self.numeric)
        if not (len(others) and self.numeric[j]):
            return
        yield from self._equation(j, [others[self._correlations[j, others].round(9).argmax()]], self.n_pairs)
        before = self._others(j, self.numeric & self.full & (self.places < self.places[j]))
        window = before[::-1][: min(MOST_TERMS, len(self.rows) // 2)].tolist()
        if self.full[j] and _explaining(self.rows[:FITTED_ROWS], j, window):
            terms = _explaining(self.rows, j, window)[::-1]
            if len(terms) > 1:
                yield from self._equation(j, terms, len(self.varied) * len(window))

    def lookups(self, j: int) -> Iterator[Proposal]:
        """Column j as a table by one or a few others: a label, a measured size, or a count of layers."""
        shares = self.counts[j] / self.counts[j].sum()
        if self.n_pairs * (shares**2).sum() ** self.counts[j].sum() > self.by_chance:
            return  # there are too few rows to show it
        # What several columns fix has more values than any of them. Otherwise the table is a designed experiment.
        coarser = self._others(j, self.listed & (self.n_levels < self.n_levels[j]))
        near = coarser[np.sort(np.argsort(np.abs(self.places[coarser] - self.places[j]))[:NEIGHBOURS])]
        agree, differ = self._pairs_of_rows
        for size in range(1, MOST_KEYS + 1):
            keys = self._others(j, self.listed) if size == 1 else np.array(list(combinations(near, size)), dtype=int)
            keys = keys.reshape(-1, size)
            n_tried = len(self.varied) * len(keys)
            for pairs in (slice(16), slice(None)):  # the first few pairs refute most keys
                same_keys = np.bitwise_and.reduce(agree[keys, pairs], axis=1)
                unrefuted = ~(same_keys & differ[j, pairs]).any(axis=1)
                keys, same_keys = keys[unrefuted], same_keys[unrefuted]
            for found in keys[(same_keys & agree[j]).any(axis=1)]:
                yield self._lookup(j, found.tolist(), n_tried)

    def related(self) -> list[tuple[int, int]]:
        """Pairs of free, numeric columns: a layer with the first and the one before it, and those of one position."""
        by_field: dict[str, list[int]] = defaultdict(list)
        by_position: dict[tuple[int, ...], list[int]] = defaultdict(list)
        pairs = []
        for j in np.flatnonzero(self.free & self.numeric).tolist():
            layers, beside = by_field[self.space.columns[j].field], by_position[self.space.columns[j].position]
            pairs += [(i, j) for i in dict.fromkeys([*layers[:1], *layers[-1:], *beside[-20:], *by_position[()][:5]])]
            layers.append(j)
            beside.append(j)
        return pairs

    def orders(self, i: int, j: int, n_tried: int) -> Iterator[Proposal]:
        """One of two columns as a multiple of the other, or as never less than it."""
        a, b, first, second = self.rows[:PAIRED_ROWS, i], self.rows[:PAIRED_ROWS, j], self._name(i), self._name(j)
        for (large, larger), (small, smaller) in (((a, first), (b, second)), ((b, second), (a, first))):
            if not (large < small).any():
                if np.nanmin(self.rows[:, [i, j]]) > 0 and not (self.rows[:, [i, j]] % 1 > 0).any():
                    yield Proposal(f"{larger} % {smaller} == 0", n_tried)
                order = (">" if large is a else "<") + "=" * bool((self.rows[:, i] == self.rows[:, j]).any())
                yield Proposal(f"{first} {order} {second}", n_tried)

    @cached_property
    def _totals(self) -> list[Total]:
        prunable = [self.space.index[name] for name in self.space.prunable]  # these change as a cell is written
        totals = []
        for layers in (it for it in self.space.fields.values() if len(it) > 1 and it[0] not in prunable):
            if len(self.space.levels(layers[0])) < 2:  # then a total only repeats the depth
                continue
            own = self.rows[:, layers]
            if self.numeric[layers[0]]:
                totals.append(Total(layers, "{}", np.nansum(own, axis=1)))
            for value in [] if self.numeric[layers[0]] else self.space.levels(layers[0])[:MOST_LEVELS]:
                name = repr(self.space.as_choice(layers[0], value)).replace("{", "{{").replace("}", "}}")
                totals.append(Total(layers, f"({{}} == {name})", (own == value).sum(axis=1)))
                totals.append(Total(layers, f"({{}} != {name})", (np.abs(own - value) > 0).sum(axis=1)))
        return totals

    @cached_property
    def _correlations(self) -> np.ndarray:
        """Between any two columns, without their sign. A blank counts as average."""
        rows = self.rows[:FITTED_ROWS]
        filled = ~np.isnan(rows)
        centred = np.where(filled, rows - np.nansum(rows, axis=0) / filled.sum(axis=0).clip(min=1), 0)
        directions = centred / np.linalg.norm(centred, axis=0).clip(min=1e-300)
        return np.abs(directions.T @ directions)

    @cached_property
    def _pairs_of_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """For each column, a bit for each pair of rows that agree in it, and one for each pair that differ."""
        columns = denoised(self.rows[:PAIRED_ROWS]).T.copy()
        first, second = np.triu_indices(columns.shape[1], 1)
        gaps = (np.abs(column[first] - column[second]) for column in columns)
        agree, differ = np.stack([np.packbits([gap == 0, gap > 0], axis=1) for gap in gaps], axis=1)
        return agree, differ

    def _others(self, j: int, wanted: np.ndarray) -> np.ndarray:
        """The wanted free columns but for j, in table order. One that many of j's rows lack cannot be its cause."""
        usable = self.free & wanted & (self.n_filled >= 0.9 * self.n_filled[j])
        return self.varied[usable[self.varied] & (self.varied != j)]

    def _name(self, j: int) -> str:
        return quoted(self.space.names[j])

    def _equation(self, j: int, terms: list[int], n_tried: float) -> Iterator[Proposal]:
        rows = self.rows[:, [j, *terms]]
        rows = rows[~np.isnan(rows).any(axis=1)]
        y, X = rows[:, 0], rows[:, 1:]
        if len(y) < 3 or not np.ptp(y):
            return
        fit = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
        if (y - X @ fit).std() > CLOSE * y.std():
            return
        used = np.abs(fit) * X.std(axis=0) > CLOSE**2 * y.std()
        n_tried *= math.comb(len(terms) - 1, max(used.sum() - 1, 0))
        terms, X, fit = [i for i, is_used in zip(terms, used, strict=True) if is_used], X[:, used], fit[used]
        for digits in range(1, 13):  # the plainest numbers that will do
            factors = significant(fit, digits)
            slack = self._last_digit(j) + sum(abs(f) * self._last_digit(i) for f, i in zip(factors, terms, strict=True))
            rest = y - X @ factors
            for constant in (0.0, float(significant(np.median(rest, keepdims=True), digits)[0])):
                error = np.abs(rest - constant)
                is_exact = (error <= 10.0**-SAME_DIGITS / 2 * np.abs(y)).all()
                if is_exact or (self.space.columns[j].range and error.max() <= slack):
                    by_term = dict(zip(terms, factors.tolist(), strict=True))
                    yield from self._written(j, by_term, constant, 0 if is_exact else error.max(), n_tried)
                    return

    def _last_digit(self, j: int) -> float:
        """How far rounding may have moved a number of a range. One from a list is exact."""
        if (span := self.space.columns[j].range) is None:
            return 0.0
        numbers = self.rows[~np.isnan(self.rows[:, j]), j]
        decimals = next((n for n in range(15) if (numbers.round(n) == numbers).all()), 15)
        return span.step or 10.0**-decimals

    def _written(
        self, j: int, factors: dict[int, float], constant: float, error: float, n_tried: float
    ) -> Iterator[Proposal]:
        """error: how far the rows' rounding has moved them from the equation."""
        parts = [f"{factor:.12g} * {self._name(i)}".removeprefix("1 * ") for i, factor in factors.items()]
        total = " + ".join([*parts, f"{constant:.12g}"] if constant else parts).replace("+ -", "- ")
        n_fitted = sum(abs(number) not in (0, 1) for number in (*factors.values(), constant))
        name, span = self._name(j), self.space.columns[j].range
        margin = error and math.ceil(error / self._last_digit(j) - 1e-6) * self._last_digit(j)
        if set(factors.values()) == {-1}:
            shares = " + ".join(map(self._name, [*factors, j]))
            is_one_hot = constant == 1 and np.isin(self.rows[:, [*factors, j]], (0, 1)).all()
            band = f"{constant - margin:.12g} <= {shares} <= {constant + margin:.12g}"
            text = band if error else f"{shares} == {constant:.12g}"
            yield Proposal(text, len(self.varied) if is_one_hot else n_tried, n_fitted)
            return
        if error and span and span.step:  # it may have been rounded to its step
            rounded = f"({total} + {span.step / 2:.12g}) // {span.step:.12g} * {span.step:.12g}"
            yield Proposal(f"{name} == {rounded}", n_tried, n_fitted)
        band = f"{-margin:.12g} <= {name} - ({total}) <= {margin:.12g}"
        yield Proposal(band if error else f"{name} == {total}", n_tried, n_fitted)

    def _lookup(self, j: int, keys: list[int], n_tried: float) -> Proposal:
        rows = self.rows[~np.isnan(self.rows[:, [j, *keys]]).any(axis=1)]
        _, first, sizes = np.unique(denoised(rows[:, keys]), axis=0, return_index=True, return_counts=True)
        is_a_sibling = len(keys) == 1 and self.space.columns[j].field == self.space.columns[keys[0]].field
        if is_a_sibling and (rows[:, j] == rows[:, keys[0]]).all():
            return Proposal(f"{self._name(j)} == {self._name(keys[0])}", self.n_pairs)
        table = {}
        for row in rows[first]:
            key = tuple(self.space.as_choice(i, row[i]) for i in keys)
            table[key if len(keys) > 1 else key[0]] = self.space.as_choice(j, row[j])
        text = f"{self._name(j)} == {table!r}[{', '.join(map(self._name, keys))}]"
        # A search that has settled repeats one pair for its own reasons, so the largest group counts as the next does.
        second, largest = np.sort(np.append(sizes, 1))[-2:]
        return Proposal(text, n_tried, len(table) + largest - second, [keys, [j]])


def _explaining(rows: np.ndarray, j: int, window: list[int]) -> list[int]:
    """The shortest start of the window of whose columns column j is nearly a sum, or none."""
    triangle = np.asarray(np.linalg.qr(np.column_stack([np.ones(len(rows)), rows[:, [*window, j]]]), mode="r"))
    # What is left of column j once its mean and each further column have been taken out.
    left = np.sqrt(np.cumsum(triangle[:0:-1, -1] ** 2))[::-1]
    if not len(left) or left[-1] > CLOSE * left[0]:
        return []
    return window[: np.argmax(left <= max(3 * left[-1], 1e-9 * left[0]))]
