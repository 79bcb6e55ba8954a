"""Listing, drawing and mutating the valid architectures of a space."""

from functools import cached_property

import numpy as np

from perfhd.errors import InputError, listing
from perfhd.space import Encoded, Space
from perfhd.space.model import features
from perfhd.space.model.cells import is_cut
from perfhd.space.spec.rules import Rule

MOST_LISTED = 200_000  # a space of up to so many is searched exhaustively
MOST_STEPS = 1_000  # a range of more numbers than this is never listed
ROUNDS = 30  # of redrawing the columns of broken rules
REDRAW = np.inf  # marks a cell that is to be drawn anew
NEAR = 0.05  # numbers within this share of a range are the same to a reader
MOST_APART = 1_000
NUDGES = (0.02, 0.07, 0.2)  # how far a mutation moves along a range, as shares of it


class Domain:
    """Architectures are the space's values, filled in column by column. Known columns stay blank."""

    def __init__(self, space: Space, most_listed: int = MOST_LISTED) -> None:
        self.space, self.most_listed = space, most_listed
        self.order = sorted(
            (j for j in space.filling_order if not space.columns[j].known),
            key=lambda j: any(
                rule.defines == j
                and not space.columns[j].gates
                and all(space.names[j] not in it.gates for it in space.columns)
                for rule in space.parsed_rules
            ),
        )
        self.options = {j: self._options(j) for j in self.order}
        self.definitions = {rule.defines: rule for rule in space.parsed_rules if rule.defines is not None}

    @cached_property
    def listed(self) -> Encoded | None:
        """Every different valid architecture once, or None if there are too many."""
        values = np.full((1, len(self.space.columns)), np.nan)
        filled: set[str] = set()
        for j in self.order:
            name, options = self.space.names[j], self.options[j]
            if self._is_defined(j, filled):
                values[:, j] = np.where(self.space.exists(j, values), self._defined(j, values), np.nan)
                values = values[self.space.allows(j, values[:, j]) | ~self.space.exists(j, values)]
            elif options is None or self._copies(values, j, options).sum() > self.most_listed:
                return None
            else:
                values = self._branch(values, j, options)
            filled.add(name)
            for rule in self.space.parsed_rules:
                if j in rule.columns and filled.issuperset(self.space.names[i] for i in rule.columns):
                    values = values[self._keeps(rule, values)]
        values = self._without_idle(values[self.space.lawful(values)])
        values = values[np.sort(np.unique(self.space.keys(values), return_index=True)[1])]
        return self.describe(self._some(values))

    @cached_property
    def listed_keys(self) -> np.ndarray:
        """The keys of `listed`."""
        assert self.listed is not None
        return self.space.keys(self.listed.values)

    def describe(self, values: np.ndarray) -> Encoded:
        """The architectures with their cells' descriptors, so that those are worked out once."""
        return Encoded(values, features.of_cells(self.space, values))

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Up to n valid architectures, at least one, each choice uniform. Some may be equal."""
        found: list[np.ndarray] = []
        while sum(map(len, found)) < n and len(found) < 10:
            found.append(self.repair(np.full((max(n, 100), len(self.space.columns)), REDRAW), rng))
        return self._some(np.vstack(found)[:n])

    def offspring(self, parents: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Up to n valid architectures near the parents. Changing several choices can trade one cost for another."""
        first, second = (parents[rng.integers(len(parents), size=n)] for _ in range(2))
        children = np.where(rng.random(first.shape) < rng.choice([0, 0.5], (n, 1)), second, first)
        changed = rng.random(first.shape) < rng.choice([1, 2, 4], (n, 1)) / len(self.order)
        mutated = np.full(first.shape, REDRAW)
        for j in self.order:
            if span := self.space.columns[j].range:
                nudged = span.share(children[:, j]) + rng.normal(size=n) * rng.choice(NUDGES, n)
                mutated[:, j] = np.where(rng.random(n) < 0.8, span.at(nudged.clip(0, 1)), REDRAW)
        return self.repair(np.where(changed, mutated, children), rng)

    def repair(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Redraw whatever is not allowed, and give the architectures that end up valid."""
        values[:, [j for j in range(values.shape[1]) if j not in self.options]] = np.nan
        rows = np.arange(len(values))
        for _ in range(ROUNDS):
            part = self._fill(values[rows], rng)
            values[rows] = part
            broken = np.zeros(part.shape, dtype=bool)
            for rule in self.space.parsed_rules:
                columns = np.array(rule.columns, dtype=int)
                broken[np.ix_(~self._keeps(rule, part), columns)] = True
            values[rows] = np.where(broken, REDRAW, part)
            if not len(rows := rows[broken.any(axis=1)]):
                break
        values = np.delete(values, rows, axis=0)
        return self._without_idle(values[self.space.lawful(values)])

    def apart(self, values: np.ndarray, count: int) -> np.ndarray:
        """The numbers of the first `count` rows, passing over any that is an earlier one with its ranges nudged."""
        spans = {j: span for j in self.order if (span := self.space.columns[j].range)}
        if not spans or count > MOST_APART:
            return np.arange(min(count, len(values)))
        places = np.nan_to_num(np.column_stack([span.share(values[:, j]) for j, span in spans.items()]), nan=-1)
        rest = self.space.keys(np.where(np.isin(np.arange(values.shape[1]), list(spans)), np.nan, values))
        left, picks = np.ones(len(values), dtype=bool), list[int]()
        while left.any() and len(picks) < count:
            picks.append(pick := int(left.argmax()))
            left &= (rest != rest[pick]) | (np.abs(places - places[pick]).max(axis=1) > NEAR)
        spare = np.delete(np.arange(len(values)), picks)[: count - len(picks)]
        return np.sort([*picks, *spare])

    def _options(self, j: int) -> np.ndarray | None:
        """All that column j may hold where it exists, or None for a range that is too fine to list."""
        span, options = self.space.columns[j].range, self.space.options(j)
        if span:
            if not span.step or span.high - span.low > MOST_STEPS * span.step:
                return None
            options = np.unique(span.listed())
        return np.append(options, np.nan) if self.space.columns[j].may_omit else options

    def _copies(self, values: np.ndarray, j: int, options: np.ndarray) -> np.ndarray:
        return np.where(self.space.exists(j, values), len(options), 1)

    def _branch(self, values: np.ndarray, j: int, options: np.ndarray) -> np.ndarray:
        """A copy of each architecture for each option of column j."""
        exists, copies = self.space.exists(j, values), self._copies(values, j, options)
        values = values.repeat(copies, axis=0)
        values[exists.repeat(copies), j] = np.tile(options, exists.sum())
        return values

    def _fill(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        filled: set[str] = set()
        for j in self.order:
            if self._is_defined(j, filled):
                values[:, j] = self._defined(j, values)
            wrong = ~self.space.allows(j, values[:, j])
            values[wrong, j] = self._draw(j, int(wrong.sum()), rng)
            values[~self.space.exists(j, values), j] = np.nan
            filled.add(self.space.names[j])
        for cell, genes in self.space.genes.items():
            free = np.array([len(self.space.options(j)) > 1 for j in genes])
            values[:, genes] = cell.repair(values[:, genes], free, rng)
        return values

    def _draw(self, j: int, n: int, rng: np.random.Generator) -> np.ndarray:
        span, options = self.space.columns[j].range, self.options[j]
        if span is None or (options is not None and not span.log):
            assert options is not None
            return rng.choice(options, n)
        return np.where(self.space.columns[j].may_omit & (rng.random(n) < 0.2), np.nan, span.at(rng.random(n)))

    def _is_defined(self, j: int, filled: set[str]) -> bool:
        """Whether a rule such as `ffn == 4 * width` gives column j from columns that are always there."""
        if j not in self.definitions or not self.space.columns[j].numeric:
            return False
        others = [self.space.columns[i] for i in self.definitions[j].columns if i != j]
        return all(it.name in filled and it.numeric and not (it.depth or it.can_be_blank) for it in others)

    def _defined(self, j: int, values: np.ndarray) -> np.ndarray:
        rule = self.definitions[j]
        return rule.definition(values)

    def _keeps(self, rule: Rule, values: np.ndarray) -> np.ndarray:
        return rule.kept(values)

    def _without_idle(self, values: np.ndarray) -> np.ndarray:
        """Cut the operations that lead nowhere, where the space has a way to say so."""
        tidy = values.copy()
        for cell, genes in self.space.genes.items():
            cuts = [i for i, operation in enumerate(self.space.operations(cell)) if is_cut(operation)]
            cut = np.array([cuts[0] if cuts else np.nan])
            idle = cell.idle(self.space.cut_genes(cell, values)) & [self.space.allows(j, cut)[0] for j in genes]
            tidy[:, genes] = np.where(idle, cut, values[:, genes])
        return np.where(self.space.lawful(tidy)[:, None], tidy, values) if self.space.rules else tidy

    def _some(self, values: np.ndarray) -> np.ndarray:
        if not len(values):
            demands = f"keeps the rules {listing(self.space.rules)}" if self.space.rules else "has a connected cell"
            raise InputError(f"No architecture of the space could be found that {demands}. Loosen the space.")
        return values
