"""One decision of a search space, and one result."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np

from perfhd.space import names

Choice = bool | int | float | str

UNSEEN = -1.0  # the value of a name that the space does not have
SAME_DIGITS = 6  # numbers that agree so far are one choice, whatever float32 or a spreadsheet did to the rest
DRAWN_DIGITS = 4
EXACT_DIGITS = 12  # what arithmetic leaves beyond these is noise
RANGE_LEVELS = 16


class Kind(StrEnum):
    """What a column holds. All but names have an order."""

    NAME = auto()
    FLOAT = auto()
    INT = auto()
    BOOL = auto()


class Blank(StrEnum):
    """What a blank means, where no depth or condition explains it."""

    NEVER = auto()
    GAP = auto()  # the value was not recorded
    CHOICE = auto()  # the layer was left out
    NONE = auto()  # the value was Python's None


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`, or with a `step` only low, low + step, and so on."""

    low: float
    high: float
    log: bool = False
    step: float | None = None

    @property
    def size(self) -> float:
        """How many numbers it has."""
        return math.inf if self.step is None else np.floor((self.high - self.low) / self.step + 1e-9) + 1

    def listed(self) -> np.ndarray:
        """Every number of a range that has a step."""
        return self.nearest(self.low + np.arange(self.size) * (self.step or 0))

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The numbers that lie these shares of the way along the scale, with few enough digits to read."""
        if self.log:
            numbers = self.low * (self.high / self.low) ** shares
        else:
            numbers = self.low + (self.high - self.low) * shares
        if self.step is not None:
            return self.nearest(numbers)
        narrowness = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        return significant(numbers, DRAWN_DIGITS + int(np.log10(max(narrowness, 1)))).clip(self.low, self.high)

    def share(self, numbers: np.ndarray) -> np.ndarray:
        """The inverse of `at`."""
        if self.log:
            return np.log(np.maximum(numbers, 1e-300) / self.low) / np.log(self.high / self.low)
        return (numbers - self.low) / (self.high - self.low)

    def nearest(self, numbers: np.ndarray) -> np.ndarray:
        """For each number, the nearest that may be chosen."""
        if self.step is not None:
            steps = ((numbers - self.low) / self.step).round().clip(0, self.size - 1)
            numbers = self.low + self.step * steps
            numbers = np.where(np.abs(numbers) < 1e-9 * self.step, 0, numbers)  # −0.3 + 3 × 0.1 is not quite 0
        return denoised(numbers, EXACT_DIGITS).clip(self.low, self.high)

    def holds(self, numbers: np.ndarray) -> np.ndarray:
        """Which numbers may be chosen."""
        inside = (numbers >= self.low) & (numbers <= self.high)
        if self.step is None:
            return inside
        return inside & (np.abs(numbers - self.nearest(numbers)) < 1e-6 * self.step)


@dataclass(frozen=True)
class Condition:
    """A column exists only where `source` does, and there takes one of these choices or lies within these bounds."""

    source: str
    choices: tuple[Choice, ...] = ()
    low: float | None = None
    high: float | None = None
    stated: bool = False  # by the user. One that was only inferred guides a search, and erases nobody's value.


@dataclass(frozen=True)
class Column:
    """`heads_3` is the field `heads_#` at position (3,). A column alone in its field has no position."""

    name: str
    field: str
    position: tuple[int, ...]
    kind: Kind
    choices: tuple[Choice, ...] = ()  # what a search may pick,
    range: Range | None = None  # unless it picks from a range
    blank: Blank = Blank.NEVER
    depth: str | None = None  # the column that says whether this layer exists,
    layer: int = 0  # which it does if that depth is at least this
    filler: Choice | None = None  # what the user writes in a layer beyond the depth
    when: Condition | None = None
    known: bool = False  # measured cheaply for every candidate: used to predict, and never searched over
    early: bool = False  # and is a result of the first epochs, not a proxy

    @property
    def numeric(self) -> bool:
        """Whether its choices have an order."""
        return self.kind is not Kind.NAME

    @property
    def can_be_blank(self) -> bool:
        """Whether it may be blank for another reason than the depth."""
        return self.blank is not Blank.NEVER or self.when is not None

    @property
    def may_omit(self) -> bool:
        """Whether a blank is one of its choices."""
        return self.blank in (Blank.CHOICE, Blank.NONE) or not (self.choices or self.range)

    @property
    def gates(self) -> list[str]:
        """The columns that decide whether it exists."""
        return [name for name in (self.depth, self.when.source if self.when else None) if name is not None]

    def typed(self, choice: Choice) -> Choice:
        """One of its choices as training code expects it: a whole number as an int, and a switch as a bool."""
        if not self.numeric:
            return choice
        if self.kind is Kind.FLOAT or not float(choice).is_integer():
            return float(choice)
        return bool(choice) if self.kind is Kind.BOOL else int(choice)


@dataclass(frozen=True)
class Target:
    """A result, in the user's own units. Rankers see a minimised one negated."""

    minimize: bool = False
    low: float | None = None
    high: float | None = None
    ranks: bool = False  # the results are only ranks, which have no units

    @property
    def sign(self) -> int:
        """The factor that makes higher better."""
        return -1 if self.minimize else 1


def bounds(limited: Target | Condition) -> tuple[float, float]:
    """Its `low` and `high`, infinite where it has none."""
    return -math.inf if limited.low is None else limited.low, math.inf if limited.high is None else limited.high


def significant(numbers: np.ndarray, digits: int) -> np.ndarray:
    """Rounded to so many significant digits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        places = np.nan_to_num(digits - 1 - np.floor(np.log10(np.abs(numbers))), posinf=0, neginf=0).clip(-290, 290)
    # Dividing by an exact power of ten gives the nearest float, which prints without a tail of digits.
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    return (numbers * up / down).round() * down / up


def denoised(numbers: np.ndarray, digits: int = SAME_DIGITS) -> np.ndarray:
    """The form in which numbers are compared: 0.30000000000000004 is 0.3. Whole numbers keep every digit."""
    numbers = np.array(numbers, dtype=float)
    numbers += 0.0  # −0 is 0
    fractional = (numbers != numbers.round()) & np.isfinite(numbers)
    numbers[fractional] = significant(numbers[fractional], digits)
    return numbers


def distinct(choices: Iterable[Choice], numeric: bool) -> tuple[Choice, ...]:
    """Sorted, each once. Of numbers that differ only by rounding, the shortest stands for all."""
    if not numeric:
        spelt = {names.spelling(choice): choice for choice in reversed(list(choices))}
        return tuple(spelt[text] for text in sorted(spelt, key=lambda text: (text.casefold(), text)))
    longest_first = sorted(set(map(float, choices)), key=lambda number: (-len(repr(number)), number))
    shortest = dict(zip(denoised(np.array(longest_first)), longest_first, strict=True))
    return tuple(sorted(shortest.values()))


def nearest(levels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The index of the sorted level nearest to each number."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, numbers)
