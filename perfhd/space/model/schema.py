"""All that a ranker knows of a search space: its columns, which of them exist when, and when two rows are one."""

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from perfhd.space import names
from perfhd.space.model.cells import CUTS, Cell, Part, is_cut
from perfhd.space.model.columns import RANGE_LEVELS, UNSEEN, Choice, Column, Target, bounds, denoised
from perfhd.space.model.graphs import ABSENT, Graphs, scrambled

HASHED_ROWS = 25_000  # at a time, since graphs are large


class Encoded(NamedTuple):
    """Architectures that are a space's values already. A ranker with that space takes them in place of X."""

    values: np.ndarray
    descriptors: np.ndarray | None = None  # `features.of_cells`, if they have been worked out already

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One after the other."""
        described = [part.descriptors for part in parts if part.descriptors is not None]
        descriptors = np.vstack(described) if len(described) == len(parts) else None
        return cls(np.vstack([part.values for part in parts]), descriptors)

    def take(self, rows: np.ndarray | slice) -> Self:
        """Some of the architectures."""
        return type(self)(self.values[rows], None if self.descriptors is None else self.descriptors[rows])


# A DataFrame or an array, a dictionary of columns, or a list of rows.
type Architectures = ArrayLike | Mapping[str, object] | Sequence[object] | Encoded


@dataclass(frozen=True)
class Schema:
    """Rankers work on *values*: a float array (n_archs, n_columns).

    It holds a numeric column's number, a name's index among its field's `choices` (UNSEEN if it is new), and NaN for
    an absent layer.
    """

    columns: tuple[Column, ...]  # in an order that does not depend on the table's
    choices: Mapping[str, tuple[Choice, ...]]  # what a model tells apart in each field, sorted
    cells: tuple[Cell, ...]
    targets: Mapping[Hashable, Target]

    def values(self, X: Architectures) -> np.ndarray:
        """X as values. This is the way in from a user's table, which `Space` provides."""
        raise NotImplementedError

    @cached_property
    def names(self) -> list[str]:
        """The columns' names."""
        return [column.name for column in self.columns]

    @cached_property
    def index(self) -> dict[str, int]:
        """Each column's number."""
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def fields(self) -> dict[str, list[int]]:
        """Each field's column numbers, in order of position."""
        members = defaultdict(list)
        for j, column in enumerate(self.columns):
            members[column.field].append(j)
        return dict(members)

    @cached_property
    def genes(self) -> dict[Cell, list[int]]:
        """Each cell's column numbers."""
        return {cell: [self.index[name] for name in cell.genes] for cell in self.cells}

    @cached_property
    def prunable(self) -> set[str]:
        """The names of the genes that pruning may leave blank."""
        return {name for cell in self.cells for name, gene in cell.genes.items() if gene.prunable}

    @cached_property
    def ordinary(self) -> list[int]:
        """The numbers of the columns that are not part of a cell."""
        return sorted(set(range(len(self.columns))).difference(*self.genes.values()))

    @cached_property
    def blank_fields(self) -> set[str]:
        """The fields in which a blank tells something that no depth does."""
        return {column.field for column in self.columns if column.can_be_blank}

    @cached_property
    def filling_order(self) -> list[int]:
        """The column numbers, each after those that decide whether it exists."""
        return in_order({j: [self.index[name] for name in column.gates] for j, column in enumerate(self.columns)})

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.index[name]]

    def levels(self, j: int) -> np.ndarray:
        """The choices of column j's field, as values."""
        choices = self.choices[self.columns[j].field]
        return np.array(choices, dtype=float) if self.columns[j].numeric else np.arange(len(choices), dtype=float)

    def options(self, j: int) -> np.ndarray:
        """The values that column j itself may take, or for a range some that span it."""
        column = self.columns[j]
        if column.range:
            return np.unique(column.range.at(np.linspace(0, 1, RANGE_LEVELS)))
        return self.levels(j) if column.known else np.sort(self.as_values(j, column.choices))

    def as_values(self, j: int, choices: Iterable[object]) -> np.ndarray:
        """Choices of column j as values. A name is matched exactly, or else whatever its case."""
        column = self.columns[j]
        if column.numeric:
            return np.array(list(choices), dtype=float)
        known = self.spellings[column.field]
        spelt = map(names.spelling, choices)
        return np.array([known.get(text, known.get(names.key(text), UNSEEN)) for text in spelt], dtype=float)

    def as_choice(self, j: int, value: float) -> Choice:
        """The inverse of `as_values`, for one value that is not blank."""
        column = self.columns[j]
        return column.typed(value) if column.numeric else self.choices[column.field][int(value)]

    @cached_property
    def spellings(self) -> dict[str, dict[str, float]]:
        """For each field, the value of each name as it is spelt and as its `key`. Cuts and skips have synonyms."""
        spellings: dict[str, dict[str, float]] = {}
        for field, choices in self.choices.items():
            exact = {names.spelling(choice): float(value) for value, choice in enumerate(choices)}
            spellings[field] = {names.key(text): value for text, value in exact.items()} | exact
        for cell, (first, *_) in self.genes.items():
            known = spellings[self.columns[first].field]
            for synonyms in (CUTS, cell.skip_names):
                if spelt := [known[name] for name in synonyms if name in known]:
                    known |= {name: spelt[0] for name in synonyms if name not in known}
            known |= {name: np.nan for name in CUTS if name not in known}  # this table cuts an edge with a blank
        return spellings

    def exists(self, j: int, values: np.ndarray) -> np.ndarray:
        """Which architectures have column j, going by their depth and the choice that it depends on."""
        exists, when = self.within_depth(j, values), self.columns[j].when
        if when is None:
            return exists
        source, (low, high) = self.index[when.source], bounds(when)
        if when.choices:
            return exists & np.isin(denoised(values[:, source]), denoised(self.as_values(source, when.choices)))
        return exists & (values[:, source] >= low) & (values[:, source] <= high)

    def within_depth(self, j: int, values: np.ndarray) -> np.ndarray:
        """Which architectures are deep enough to have column j."""
        column = self.columns[j]
        if column.depth is None:
            return np.ones(len(values), dtype=bool)
        return ~(values[:, self.index[column.depth]] < column.layer)

    def without_known(self, values: np.ndarray) -> np.ndarray:
        """The values with every known column blank, as they are for an architecture that a search makes up."""
        known = [column.known for column in self.columns]
        return np.where(known, np.nan, values) if any(known) else values

    def identities(self, values: np.ndarray) -> np.ndarray:
        """A number from 0 for each different architecture, which does not depend on the order of the rows."""
        return np.unique(self._canonical(values), axis=0, return_inverse=True)[1].ravel()

    def keys(self, values: np.ndarray) -> np.ndarray:
        """A 64-bit hash of each architecture, to look one table's rows up in another."""
        keys = np.zeros(len(values), dtype=np.uint64)
        for start in range(0, len(values), HASHED_ROWS):
            rows = slice(start, start + HASHED_ROWS)
            for numbers in self._canonical(values[rows]).T:
                keys[rows] = scrambled(keys[rows] ^ scrambled(numbers.copy().view(np.uint64)))
        return keys

    def graphs(self, values: np.ndarray, keep_skips: bool = False) -> list[tuple[Graphs, Cell]]:
        """The cells of these architectures as pruned, canonical graphs, in which a skip connection is a plain link."""
        return [
            (graphs, cell)
            for cell in self.cells
            for graphs in cell.graphs(self.cut_genes(cell, values), [] if keep_skips else self.skips(cell))
        ]

    def skips(self, cell: Cell) -> list[int]:
        """The numbers of a cell's operations that change nothing."""
        return [number for number, operation in enumerate(self.operations(cell)) if cell.is_skip(operation)]

    def operations(self, cell: Cell) -> tuple[Choice, ...]:
        """What a cell's graphs number from 0. One more number stands for an operation that is not among them."""
        return self.choices[self.columns[self.genes[cell][0]].field]

    def cut_genes(self, cell: Cell, values: np.ndarray) -> np.ndarray:
        """A cell's genes as whole numbers, with ABSENT for one that is blank or whose operation means "no edge"."""
        genes, operations = values[:, self.genes[cell]], self.operations(cell)
        is_operation = np.array([gene.part is Part.OPERATION for gene in cell.genes.values()])
        cut = is_operation & np.isin(genes, np.flatnonzero(list(map(is_cut, operations))))
        unknown = is_operation & (genes == UNSEEN)
        return np.select([np.isnan(genes) | cut, unknown], [ABSENT, len(operations)], genes).astype(np.int16)

    def _canonical(self, values: np.ndarray) -> np.ndarray:
        """Rows that are equal for equal architectures, whatever is known of them or however they are drawn."""
        chosen = [j for j in self.ordinary if not self.columns[j].known]
        # A float holds 53 of a fingerprint's 64 bits.
        fingerprints = [(graphs.fingerprints >> np.uint64(11)).astype(float) for graphs, _ in self.graphs(values)]
        return np.column_stack([np.nan_to_num(denoised(values[:, chosen]), nan=-np.inf), *fingerprints])


def in_order(needs: Mapping[int, Collection[int]]) -> list[int]:
    """The numbers, each after those that it needs, and otherwise rising. A circle is a `graphlib.CycleError`."""
    sorter = graphlib.TopologicalSorter(needs)
    sorter.prepare()
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, number)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order
