"""One decision of a search space, and one result."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from perfhd.space import names

Choice = float | str
Kind = Literal["name", "float", "int", "bool"]
# What a blank means where nothing explains it: a gap in the records, a choice to leave a layer out, or the value None.
Blank = Literal["never", "gap", "choice", "none"]

UNSEEN = -1.0  # stands for a name that the space does not have
SAME_DIGITS = 6  # numbers that agree so far are one choice, whatever float32 or a spreadsheet did to the rest
DRAWN_DIGITS = 4
RANGE_LEVELS = 16

_UNBOUNDED = frozenset({"fps", "throughput", "speed", "speedup", "second", "reward", "return", "fitness", "psnr"})


class Range(NamedTuple):
    """Any number from `low` to `high`, or with a `step` only low, low + step, and so on."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The numbers that lie these shares of the way along the scale."""
        if self.log:
            numbers = self.low * (self.high / self.low) ** shares
        else:
            numbers = self.low + (self.high - self.low) * shares
        if self.step is None:
            narrowness = max(abs(self.low), abs(self.high)) / (self.high - self.low)
            return significant(numbers, DRAWN_DIGITS + int(np.log10(max(narrowness, 1)))).clip(self.low, self.high)
        steps = ((numbers - self.low) / self.step).round().clip(0, np.floor((self.high - self.low) / self.step + 1e-9))
        return significant(self.low + self.step * steps, 12)

    def share(self, numbers: np.ndarray) -> np.ndarray:
        """The inverse of `at`."""
        if self.log:
            return np.log(np.maximum(numbers, 1e-300) / self.low) / np.log(self.high / self.low)
        return (numbers - self.low) / (self.high - self.low)

    def holds(self, numbers: np.ndarray) -> np.ndarray:
        """Which numbers may be chosen."""
        inside = (numbers >= self.low) & (numbers <= self.high)
        if self.step is None:
            return inside
        with np.errstate(invalid="ignore"):
            steps = (numbers - self.low) / self.step
            return inside & (np.abs(steps - steps.round()) < 1e-6)


class Condition(NamedTuple):
    """A column exists only where `source` takes one of these choices, or with none listed, where it exists."""

    source: str
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Column:
    """`heads_3` is the field `heads_#` at position (3,). A column alone in its field has no position."""

    name: str
    field: str
    position: tuple[int, ...]
    kind: Kind
    choices: tuple[Choice, ...] = ()  # what a search may pick,
    range: Range | None = None  # unless it picks from a range
    blank: Blank = "never"
    depth: str | None = None  # the column that says whether this layer exists,
    layer: int = 0  # which it does if that depth is at least this
    filler: Choice | None = None  # what the user writes in a layer beyond the depth
    when: Condition | None = None
    known: bool = False  # measured cheaply for every candidate: used to predict, and never searched over

    @property
    def numeric(self) -> bool:
        """Whether its choices have an order."""
        return self.kind != "name"

    @property
    def can_be_blank(self) -> bool:
        """Whether it may be blank for another reason than the depth."""
        return self.blank != "never" or self.when is not None


class Target(NamedTuple):
    """A result, in the user's own units. Rankers see a minimised one negated."""

    minimize: bool = False
    low: float | None = None
    high: float | None = None
    ranks: bool = False  # the results are only ranks, which have no units

    @property
    def sign(self) -> int:
        """The factor that makes higher better."""
        return -1 if self.minimize else 1

    def with_evident_bounds(self, name: object, results: np.ndarray) -> Self:
        """Where no bound is declared: results of one sign keep it, and what looks like a share stays one."""
        results = results[np.isfinite(results)]
        if not results.size or self.ranks:
            return self
        low = 0.0 if results.min() >= 0 else None
        high = 0.0 if results.max() <= 0 else None
        if low == 0 and not self.minimize and not _UNBOUNDED.intersection(names.words(str(name))):
            high = next((whole for whole in (1.0, 100.0) if results.max() <= whole), None)
        return self._replace(low=low if self.low is None else self.low, high=high if self.high is None else self.high)


def significant(numbers: np.ndarray, digits: int) -> np.ndarray:
    """Rounded to so many significant digits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        places = np.nan_to_num(digits - 1 - np.floor(np.log10(np.abs(numbers))), posinf=0, neginf=0).clip(-290, 290)
    # Dividing by an exact power of ten gives the nearest float, which prints without a tail of digits.
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return (numbers * up / down).round() * down / up


def denoised(numbers: np.ndarray) -> np.ndarray:
    """The form in which numbers are compared: 0.30000000000000004 is 0.3. Whole numbers keep every digit."""
    numbers = np.asarray(numbers, dtype=float) + 0.0  # a copy, in which −0 is 0
    fractional = (numbers != numbers.round()) & np.isfinite(numbers)
    numbers[fractional] = significant(numbers[fractional], SAME_DIGITS)
    return numbers


def nearest(levels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The index of the sorted level nearest to each cell."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, cells)
