"""What the entries of one column say: numbers, names or nothing. Each distinct entry is parsed once."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from perfhd.space.forms.nesting import is_container, objects

FORMULA_STARTS = "=+-@\t\r"
BLANKS = ("", "nan", "n/a", "#n/a", "<na>")
NONES = ("none", "null")
# Among numbers these stand for a blank. Among names they are operations like any other.
PLACEHOLDERS = (*NONES, "na", "-", "--", "–", "—")

_NUMBER = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{1} ][0-9]{{3}})+)(?:[{0}][0-9]*)?|[{0}][0-9]+)(?:e[+-]?[0-9]+)?"
_OTHER_MARK = {".": ",", ",": "."}
_ESCAPE = f"^'([{re.escape(FORMULA_STARTS[:4])}])"


class Entries:
    """One column. Each array here has an element per distinct entry; index it with `codes` for one per row.

    Everything is worked out when it is first asked for, so a column that holds numbers already is never made text.
    """

    def __init__(self, column: pd.Series) -> None:
        self.column = column

    @property
    def codes(self) -> np.ndarray:
        """Each row's index into the distinct entries."""
        return self._distinct[0]

    @cached_property
    def found(self) -> list[object]:
        """The entries as they were given. A missing one is "", and comes last."""
        found = [entry.item() if isinstance(entry, np.generic) else entry for entry in self._distinct[1]]
        return [*found, ""] if (self.codes < 0).any() else found

    @cached_property
    def is_text(self) -> np.ndarray:
        """Which entries were given as text."""
        return np.array([isinstance(entry, str) for entry in self.found], dtype=bool)

    @cached_property
    def written(self) -> pd.Series:
        """As text, without the apostrophe that `write_table` puts before what looks like a formula."""
        text = pd.Series([str(entry) for entry in self.found], dtype="string[pyarrow]")
        return text.str.strip().str.replace(_ESCAPE, r"\1", regex=True)

    @cached_property
    def text(self) -> pd.Series:
        """The same in lower case, with plain letters and single spaces."""
        return self.written.str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True)

    def among(self, *texts: str) -> np.ndarray:
        """Which entries are one of these, whatever their case."""
        return self.text.isin(texts).to_numpy(dtype=bool)

    def matching(self, pattern: str) -> np.ndarray:
        """Which entries match a regular expression, whole and in lower case."""
        return self.text.str.fullmatch(pattern).to_numpy(dtype=bool)

    @cached_property
    def blank(self) -> np.ndarray:
        """Which entries say nothing."""
        return self.among(*BLANKS)

    @cached_property
    def percent(self) -> np.ndarray:
        """Which entries end in %."""
        return self.matching(".*%")

    @cached_property
    def readings(self) -> dict[str, np.ndarray]:
        """The numbers under each decimal mark, NaN for an entry that is none: 1,024 has two readings and 3,5 one."""
        text = self.text.str.removesuffix("%").str.rstrip().str.replace("−", "-")
        readings = {}
        for mark, other in _OTHER_MARK.items():
            plain = text.where(text.str.fullmatch(_NUMBER.format(mark, other)))
            plain = plain.str.replace(f"[{other} ]", "", regex=True).str.replace(",", ".").str.lstrip("+")
            numbers = plain.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
            readings[mark] = np.where(np.isfinite(numbers), numbers, np.nan)
        readings[","][~self.is_text] = readings["."][~self.is_text]
        return readings

    @cached_property
    def number(self) -> np.ndarray:
        """Which entries are numbers."""
        return ~np.isnan(self.readings["."]) | ~np.isnan(self.readings[","])

    @cached_property
    def word(self) -> np.ndarray:
        """Which entries cannot stand in a column of numbers."""
        return ~(self.number | self.blank | self.among(*PLACEHOLDERS))

    @cached_property
    def infinite(self) -> np.ndarray:
        """+1 or −1 where an entry is an infinity, and otherwise 0."""
        return self.matching(r"\+?(inf|infinity|∞)").astype(int) - self.matching("-(inf|infinity|∞)")

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some entry proves."""
        return {_OTHER_MARK[mark] for mark, numbers in self.readings.items() if np.isnan(numbers[self.number]).any()}

    @cached_property
    def names(self) -> np.ndarray:
        """The entries as names, None for a blank. `Conv` is `conv`, and 3.0 is 3."""
        names = self.text.to_numpy(dtype=object, copy=True)
        numbers = np.where(self.percent, np.nan, self.readings["."])
        names[~np.isnan(numbers)] = [f"{number:.15g}" for number in numbers[~np.isnan(numbers)]]
        names[self.blank] = None
        return names

    @property
    def has_number_dtype(self) -> bool:
        """Whether there is nothing to parse."""
        return self.column.dtype.kind in "fiub"

    @cached_property
    def empty(self) -> bool:
        """Whether every row is blank."""
        return bool(self.column.isna().all() if self.has_number_dtype else self.blank.all())

    @cached_property
    def switch(self) -> bool:
        """Whether the column holds true and false, and nothing else."""
        if self.has_number_dtype:
            return self.column.dtype.kind == "b"
        truths = self.among("true", "false")
        return bool(truths.any() and (truths | ~(self.word | self.number)).all())

    @cached_property
    def numeric(self) -> bool:
        """Whether numbers are at least as common as words, which are then mistakes."""
        if self.has_number_dtype:
            return not (self.switch or self.empty)
        return bool(self.number[self.codes].sum() >= max(1, self.word[self.codes].sum()))

    @property
    def written_as_floats(self) -> bool:
        """Whether even whole numbers have a decimal mark, as 64.0 has."""
        if self.has_number_dtype:
            return self.column.dtype.kind == "f"
        return bool(self.matching(".*[.,]0").all())

    @property
    def holds_none(self) -> bool:
        """Whether some row is Python's None, and not merely missing."""
        return self.column.dtype == object and any(entry is None for entry in self.column[self.codes < 0])

    def first(self, chosen: np.ndarray) -> str:
        """Where the first of the chosen entries is and what it says, for a message."""
        row = int(chosen[self.codes].argmax())
        return f"row {self.column.index[row]} has {self.written.iloc[self.codes[row]]!r:.60}"

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        try:
            return pd.factorize(self.column)
        except TypeError:  # a list or a dictionary among names is known by its text
            unhashable = (is_container(entry) or isinstance(entry, set | np.ndarray) for entry in self.column)
            texts = objects(str(it) if odd else it for it, odd in zip(self.column, unhashable, strict=True))
            return pd.factorize(texts)
