"""Listing, drawing and mutating the valid architectures of a space."""

import graphlib
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfhd.errors import NothingFits, listing
from perfhd.space import Encoded, Space, features
from perfhd.space.model.cells import is_cut
from perfhd.space.model.schema import in_order
from perfhd.space.spec.rules import Rule

MOST_LISTED = 200_000  # a space of up to so many is searched exhaustively
MOST_TRIED = 2_000_000  # rows that a listing may hold for a moment, before a rule thins them out
REDRAW = np.inf  # marks a value that is to be drawn anew
REDRAWS = 30  # rounds of redrawing the columns of broken rules
NUDGES = (0.02, 0.07, 0.2)  # how far a mutation moves along a range, as shares of it
N_WALKERS = 200  # where chance seldom keeps the rules, so many architectures walk towards them,
MOST_STEPS = 1_200  # for at most so long,
STEPS_APART = 30  # the furthest behind joining those ahead only so often, or all would end up alike,
MIXING_STEPS = 60  # and then for so long among the valid ones, to forget where they came in


class Offer(NamedTuple):
    """Architectures to choose from."""

    X: Encoded
    keys: np.ndarray
    eligible: np.ndarray


class Domain:
    """Architectures are the space's values, filled in column by column. Known columns stay blank."""

    def __init__(self, space: Space, most_listed: int = MOST_LISTED) -> None:
        self.space, self.most_listed = space, most_listed
        self.definitions, order = _definitions_and_order(space)
        self.order = [j for j in order if not space.columns[j].known]

    @cached_property
    def listed(self) -> Offer | None:
        """Every different valid architecture once, or None if there are too many."""
        values = np.full((1, len(self.space.columns)), np.nan)
        for place, j in enumerate(self.order):
            rules = [rule for rule in self.space.parsed_rules if j in rule.columns]
            rules = [rule for rule in rules if set(rule.columns).issubset(self.order[: place + 1])]
            most = min(MOST_TRIED, 10 * self.most_listed) if rules else self.most_listed
            if (branched := self._branched(values, j, most)) is None:
                return None
            values = branched[np.all([rule.kept(branched) for rule in rules], axis=0)] if rules else branched
            if len(values) > self.most_listed:
                return None
        values = self._some(self._without_idle(values[self.space.lawful(values)]))
        first = np.unique(self.space.keys(values), return_index=True)[1]
        return self.offer(self.describe(values[np.sort(first)]))

    def describe(self, values: np.ndarray) -> Encoded:
        """The architectures with their cells' descriptors, so that those are worked out once."""
        return Encoded(values, features.of_cells(self.space, values))

    def offer(self, X: Encoded) -> Offer:
        """Valid architectures, to be chosen from."""
        return Offer(X, self.space.keys(X.values), np.ones(len(X.values), dtype=bool))

    def including(self, offer: Offer, values: np.ndarray) -> Offer:
        """With those of these architectures that are valid."""
        values = self.space.without_known(values)
        added = self.offer(self.describe(values[self.space.valid(values)]))
        X = Encoded.joined([offer.X, added.X])
        return Offer(X, np.append(offer.keys, added.keys), np.append(offer.eligible, added.eligible))

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Up to n valid architectures, at least one, as uniform as the rules allow. Some may be equal."""
        found: list[np.ndarray] = []
        while sum(map(len, found)) < n and len(found) < 10:
            found.append(self.repair(np.full((max(n, 100), len(self.space.columns)), REDRAW), rng))
            if self.space.rules and 10 * len(found[-1]) < max(n, 100):
                found += self._walked(n, rng)
                break
        return self._some(np.vstack(found)[:n])

    def offspring(self, parents: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Up to n valid architectures near the parents. Changing several choices can trade one cost for another."""
        first, second = (parents[rng.integers(len(parents), size=n)] for _ in range(2))
        children = np.where(rng.random(first.shape) < rng.choice([0, 0.5], (n, 1)), second, first)
        return self.repair(self._mutated(children, rng), rng)

    def repair(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Redraw whatever is not allowed, and give the architectures that end up valid."""
        rows = np.arange(len(values))
        for _ in range(REDRAWS):
            filled = self._filled(values[rows], rng)
            broken = np.zeros(filled.shape, dtype=bool)
            for rule in self.space.parsed_rules:
                broken[np.ix_(~rule.kept(filled), np.array(rule.columns, dtype=int))] = True
            values[rows] = np.where(broken, REDRAW, filled)
            if not len(rows := rows[broken.any(axis=1)]):
                break
        values = np.delete(values, rows, axis=0)
        return self._without_idle(values[self.space.lawful(values)])

    @cached_property
    def _options(self) -> dict[int, np.ndarray]:
        """All that each column may hold where it exists, but for the ranges that are too fine to list."""
        options = {}
        for j in self.order:
            column = self.space.columns[j]
            if column.range is None or column.range.size <= self.most_listed:
                own = column.range.listed() if column.range else self.space.options(j)
                options[j] = np.append(own, np.nan) if column.may_omit else own
        return options

    def _branched(self, values: np.ndarray, j: int, most: int) -> np.ndarray | None:
        """A copy of each architecture for each option of column j, or None if those would be more than `most`."""
        free = self.space.exists(j, values)
        if j in self.definitions:
            values[free, j] = self.definitions[j].definition(values[free])
            free &= np.isnan(values[:, j])
        if not free.any():
            return values
        if j not in self._options:
            return None
        copies = np.where(free, len(self._options[j]), 1)
        if copies.sum() > most:
            return None
        values = values.repeat(copies, axis=0)
        values[free.repeat(copies), j] = np.tile(self._options[j], free.sum())
        return values

    def _mutated(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With about one, two or four choices nudged along their range, or marked to be drawn anew."""
        n = len(values)
        changed = rng.random(values.shape) < rng.choice([1, 2, 4], (n, 1)) / len(self.order)
        mutated = np.full(values.shape, REDRAW)
        for j in self.order:
            if span := self.space.columns[j].range:
                nudged = span.share(values[:, j]) + rng.normal(size=n) * rng.choice(NUDGES, n)
                mutated[:, j] = np.where(rng.random(n) < 0.8, span.at(nudged.clip(0, 1)), REDRAW)
        return np.where(changed, mutated, values)

    def _filled(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With something allowed in each column that exists, whether or not the rules are kept."""
        values = self.space.without_known(values)
        for j in self.order:
            if j in self.definitions:
                defined = self.definitions[j].definition(values)
                values[:, j] = np.where(np.isnan(defined), values[:, j], defined)
            wrong = ~self.space.allows(j, values[:, j])
            values[wrong, j] = self._drawn(j, int(wrong.sum()), rng)
            values[~self.space.exists(j, values), j] = np.nan
        for cell, genes in self.space.genes.items():
            free = np.array([len(self.space.options(j)) > 1 for j in genes])
            values[:, genes] = cell.repair(values[:, genes], free, rng)
        return values

    def _drawn(self, j: int, n: int, rng: np.random.Generator) -> np.ndarray:
        column = self.space.columns[j]
        if column.range is None or (j in self._options and not column.range.log):
            return rng.choice(self._options[j], n)
        return np.where(column.may_omit & (rng.random(n) < 0.2), np.nan, column.range.at(rng.random(n)))

    def _walked(self, n: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Valid architectures, for rules that few random ones keep. A step is taken if it breaks them no further."""
        walkers = self._filled(np.full((N_WALKERS, len(self.space.columns)), REDRAW), rng)
        for layers in self.space.fields.values():  # an order of many layers is too far to walk to
            walkers[::4, layers] = np.sort(walkers[::4, layers])
            walkers[1::4, layers] = -np.sort(-walkers[1::4, layers])
        walkers = self._filled(walkers, rng)
        shortfalls = self._shortfall(walkers)

        def step() -> None:
            trials = self._filled(self._mutated(walkers, rng), rng)
            trial_shortfalls = self._shortfall(trials)
            taken = trial_shortfalls <= shortfalls
            walkers[taken], shortfalls[taken] = trials[taken], trial_shortfalls[taken]

        for _ in range(MOST_STEPS // STEPS_APART):
            if np.median(shortfalls) == 0:
                break
            nearest, *_, furthest = np.split(np.argsort(shortfalls), 4)
            walkers[furthest], shortfalls[furthest] = walkers[nearest], shortfalls[nearest]
            for _ in range(STEPS_APART):
                step()
        for n_steps in [MIXING_STEPS, *[3] * (n // N_WALKERS)] if not shortfalls.min() else []:
            for _ in range(n_steps):
                step()
            yield self._without_idle(walkers[self.space.lawful(walkers)])

    def _shortfall(self, values: np.ndarray) -> np.ndarray:
        return np.sum([rule.shortfall(values) for rule in self.space.parsed_rules], axis=0)

    def _without_idle(self, values: np.ndarray) -> np.ndarray:
        """Cut the operations that lead nowhere, where the space has a way to say so."""
        tidy = values.copy()
        for cell, genes in self.space.genes.items():
            cuts = [number for number, operation in enumerate(self.space.operations(cell)) if is_cut(operation)]
            cut = np.array([cuts[0] if cuts else np.nan])
            idle = cell.idle(self.space.cut_genes(cell, values)) & [self.space.allows(j, cut)[0] for j in genes]
            tidy[:, genes] = np.where(idle, cut, values[:, genes])
        return np.where(self.space.lawful(tidy)[:, None], tidy, values) if self.space.rules else tidy

    def _some(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            demands = f"keeps the rules {listing(self.space.rules)}" if self.space.rules else "has a connected cell"
            raise NothingFits(f"No architecture of the space could be found that {demands}. Loosen the space.")
        return values


def _definitions_and_order(space: Space) -> tuple[dict[int, Rule], list[int]]:
    """The rules that give a column from others, as `ffn == 4 * width` does, and an order in which to fill them all."""
    defining = (rule for rule in space.parsed_rules if rule.defines is not None)
    definitions = {j: rule for rule in defining if (j := rule.defines) is not None and not space.columns[j].may_omit}
    while True:
        needs = {j: [space.index[name] for name in column.gates] for j, column in enumerate(space.columns)}
        for j, rule in definitions.items():
            needs[j] += (i for i in rule.columns if i != j)
        try:
            return definitions, in_order(needs)
        except graphlib.CycleError as error:  # then one of those rules is only checked
            del definitions[next(j for j in error.args[1] if j in definitions)]
