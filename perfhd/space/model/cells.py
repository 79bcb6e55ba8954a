"""What the forms of cell share. A cell is stored as *genes*: plain columns, which a search can draw and mutate."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.space.model.graphs import Graphs

T = TypeVar("T")

MAX_NODES = 32  # where operations sit on nodes
MAX_EDGES = 128  # where they sit on edges, counting those that are cut
MAX_OPERATIONS = 32
CUTS = ("none", "zeroize", "zero")  # operations that mean "no edge"


class Gene(NamedTuple):
    """An operation, whether a link exists, or which of `n_sources` nodes an edge starts from."""

    part: Literal["op", "link", "source"]
    n_sources: int = 0


@dataclass(frozen=True)
class Cell:
    """One graph-shaped choice. `headers` are the columns that the user writes it in.

    The methods take genes as an array (n_archs, n_genes). In `graphs`, an operation is its number, or ABSENT if cut.
    """

    form: ClassVar[str]
    headers: tuple[str, ...]
    n_nodes: int

    @property
    def name(self) -> str:
        """What its genes and fields are named after."""
        return self.headers[0]

    @property
    def longest_path(self) -> int:
        """The most operations that one path can pass through."""
        return self.n_nodes - 1

    @property
    def genes(self) -> dict[str, Gene]:
        """By the name of their columns."""
        raise NotImplementedError

    def read(self, columns: Mapping[str, pd.Series]) -> dict[str, Any]:
        """The user's columns to a column per gene."""
        raise NotImplementedError

    def write(self, genes: pd.DataFrame) -> dict[str, list[Any]]:
        """The inverse of `read`."""
        raise NotImplementedError

    def graphs(self, genes: np.ndarray) -> list[Graphs]:
        """One batch of graphs, or for a genotype two."""
        raise NotImplementedError

    def valid(self, genes: np.ndarray) -> np.ndarray:
        """Whether a search may offer each cell."""
        return np.all([graphs.connected for graphs in self.graphs(genes)], axis=0)

    def idle(self, genes: np.ndarray) -> np.ndarray:
        """Which genes hold an operation that does nothing, and would be better cut."""
        return np.zeros(genes.shape, dtype=bool)

    def repair(self, genes: np.ndarray, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Genes drawn one by one, moved towards a valid cell. `free` marks those that have more than one option."""
        return genes


def each_distinct(cells: pd.Series, read: Callable[[str], T]) -> tuple[np.ndarray, list[T]]:
    """Read each different cell once, as text. Returns each row's index into the readings."""
    codes, texts = pd.factorize(np.fromiter(map(str, cells), dtype=object, count=len(cells)))

    def readings() -> Iterator[T]:
        for code, text in enumerate(texts):
            try:
                yield read(text)
            except ValueError as problem:
                raise mistake(cells, int((codes == code).argmax()), str(problem)) from None

    return codes, list(readings())


def mistake(cells: pd.Series, row: int, problem: str) -> InputError:
    """What to raise for one row of a column of cells."""
    return InputError(f"column {cells.name!r}, row {cells.index[row]}: {problem}. It has {cells.iloc[row]!r:.100}.")


def check_size(what: str, size: int, most: int) -> None:
    """Refuse a cell that is past a limit."""
    if size > most:
        raise ValueError(f"the cell has {size} {what}, and the limit is {most}")


def check_room(n_nodes: int, most: int) -> None:
    """Refuse a cell that is larger than its space."""
    if n_nodes > most:
        raise ValueError(f"the cell has {n_nodes} nodes, and those of the space have at most {most}; declare more")
