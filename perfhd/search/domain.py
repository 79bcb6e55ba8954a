"""The valid architectures of a space, as far as the trained ones show them."""

from dataclasses import dataclass

import numpy as np

from perfhd.errors import InputError
from perfhd.space import Space

TIE_EVIDENCE = 20  # rows in which two columns must agree before they count as one choice


@dataclass(frozen=True)
class Absence:
    """A column is blank when an earlier one, `source`, holds one of the values in `when`."""

    source: int
    when: np.ndarray
    only_then: bool


class Domain:
    """Each column takes a value that it showed in training, and is blank only where training's rows would be.

    Architectures are a space's values, filled in column by column: what a column allows depends only on earlier ones.
    """

    def __init__(self, space: Space, seen: np.ndarray | None = None) -> None:
        self.space = space
        columns = space.columns
        gates = {column.gate for column in columns}
        self.order = sorted(
            range(len(columns)), key=lambda j: (columns[j].name not in gates, columns[j].position, columns[j].optional)
        )
        self.options = [np.unique([*space.options(j), np.nan]) for j in range(len(columns))]
        self.absences: dict[int, Absence] = {}
        self.ties: dict[int, int] = {}
        self.free: set[int] = set()  # columns in which a blank is a choice like any other
        if seen is not None:
            for step, j in enumerate(self.order):
                self._learn(j, self.order[:step], seen)
        elif any(column.optional for column in columns):
            raise InputError(
                "This model does not record which layers may be absent together, so its space cannot be searched. "
                "Give candidates, or save the model with `perfhd fit`."
            )

    def allowed(self, j: int, values: np.ndarray) -> np.ndarray:
        """Which of column j's options each architecture may take, (n_archs, n_options). The last option is a blank."""
        column, options = self.space.columns[j], self.options[j]
        absent = np.full(len(values), len(options) == 1)
        if column.gate is not None:
            absent |= values[:, self.space.names.index(column.gate)] < column.layer
        if j in self.absences:
            absent |= _among(values[:, self.absences[j].source], self.absences[j].when)
        allowed = np.repeat(~absent[:, None], len(options), axis=1)
        if j in self.ties:
            same = values[:, [self.ties[j]]] == options
            allowed &= same | ~same.any(axis=1, keepdims=True)
        allowed[:, -1] = absent | (j in self.free)
        return allowed

    def enumerate(self, limit: int) -> np.ndarray | None:
        """Every valid architecture once, or None if there are more than `limit`."""
        values = np.full((1, len(self.options)), np.nan)
        for j in self.order:
            rows, picks = np.nonzero(self.allowed(j, values))
            if len(rows) > limit:
                return None
            values = values[rows]
            values[:, j] = self.options[j][picks]
        return values

    def repair(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Redraw, in place, every cell that the cells before it do not allow."""
        for j in self.order:
            allowed, options, cells = self.allowed(j, values), self.options[j], values[:, [j]]
            wrong = ~(allowed & ((cells == options) | (np.isnan(cells) & np.isnan(options)))).any(axis=1)
            values[wrong, j] = options[(allowed[wrong] * (1 + rng.random((wrong.sum(), len(options))))).argmax(axis=1)]
        return values

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """n valid architectures, each choice uniform. Some may be equal."""
        return self.repair(np.full((n, len(self.options)), np.inf), rng)

    def offspring(self, parents: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """n valid architectures near the parents. Changing several choices at once can trade one cost for another."""
        first, second = parents[rng.integers(len(parents), size=(2, n))]
        children = np.where(rng.random(first.shape) < rng.choice([0, 0.5], (n, 1)), second, first)
        changed = rng.random(first.shape) < rng.choice([1, 2, 4], (n, 1)) / first.shape[1]
        return self.repair(np.where(changed, np.inf, children), rng)

    def _learn(self, j: int, earlier: list[int], seen: np.ndarray) -> None:
        columns = self.space.columns
        column, blank = columns[j], np.isnan(seen[:, j])
        siblings = [i for i in earlier if columns[i].field == column.field]
        for i in siblings[:1]:
            both = ~blank & ~np.isnan(seen[:, i])
            if both.sum() >= TIE_EVIDENCE and len(column.choices) > 1 and (seen[both, i] == seen[both, j]).all():
                self.ties[j] = i
        if not column.optional:
            return
        if column.gate is not None:
            seen = seen[seen[:, self.space.names.index(column.gate)] >= column.layer]
            blank = np.isnan(seen[:, j])
        # One blank alone is a gap in the records, unless it is how this table ends its shorter networks.
        if blank.sum() < 2 and (column.gate is not None or not column.position):
            return
        related = [i for i in earlier if columns[i].position in ((), column.position, column.position[:-1])]
        if absence := _find_absence(seen, blank, related[::-1], siblings[-1:]):
            self.absences[j] = absence
        if not (absence and absence.only_then):
            self.free.add(j)


def _find_absence(seen: np.ndarray, blank: np.ndarray, related: list[int], previous: list[int]) -> Absence | None:
    """A column that decides the blanks (a skipped layer has no kernel), or else a layer that this one needs."""
    for i in related:
        when = np.unique(seen[blank, i])
        few_values = np.isnan(when).all() or 4 * len(np.unique(seen[:, i])) <= len(seen)
        if few_values and not _among(seen[~blank, i], when).any():
            return Absence(i, when, only_then=True)
    for i in previous:
        if (gone := np.isnan(seen[:, i])).any() and blank[gone].all():
            return Absence(i, np.array([np.nan]), only_then=False)
    return None


def _among(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.isin(cells, values) | (np.isnan(cells) & np.isnan(values).any())
