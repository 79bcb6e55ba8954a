"""What the cells of one column say: numbers, names or nothing. Each distinct cell is parsed once."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

FORMULA_STARTS = "=+-@\t\r"
BLANKS = ("", "nan", "n/a", "#n/a", "<na>")
# Among numbers these stand for a blank. Among names they are operations like any other.
PLACEHOLDERS = ("na", "none", "null", "-", "--", "–", "—")

_NUMBER = r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{1} ][0-9]{{3}})+)(?:[{0}][0-9]*)?|[{0}][0-9]+)(?:e[+-]?[0-9]+)?"
_OTHER_MARK = {".": ",", ",": "."}
_ESCAPE = f"^'([{re.escape(FORMULA_STARTS[:4])}])"


class Cells:
    """One column. Every array here has an entry per distinct cell; index it with `codes` for an entry per row."""

    def __init__(self, column: pd.Series) -> None:
        self.rows = column.index
        self.codes, found = pd.factorize(column.to_numpy())
        self.holds_none = column.dtype == object and any(cell is None for cell in column[self.codes < 0])
        found = [*found, ""] if self.codes.min(initial=0) < 0 else found  # a missing cell has the code −1
        self.typed = np.array([not isinstance(cell, str) for cell in found], dtype=bool)
        written = pd.Series([str(cell) for cell in found], dtype="string[pyarrow]")
        # The apostrophe is what `write_table` puts before text that looks like a formula.
        self.written = written.str.strip().str.replace(_ESCAPE, r"\1", regex=True)
        self.text = self.written.str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True)
        self.blank = self.text.isin(BLANKS).to_numpy(dtype=bool)
        self.placeholder = self.text.isin(PLACEHOLDERS).to_numpy(dtype=bool)
        self.percent = self.text.str.endswith("%").to_numpy(dtype=bool)

    @cached_property
    def readings(self) -> dict[str, np.ndarray]:
        """The numbers under each decimal mark, NaN where a cell is not one: 1,024 has two readings and 3,5 has one."""
        text = self.text.str.removesuffix("%").str.rstrip().str.replace("−", "-")
        readings = {}
        for mark, other in _OTHER_MARK.items():
            plain = text.where(text.str.fullmatch(_NUMBER.format(mark, other)))
            plain = plain.str.replace(f"[{other} ]", "", regex=True).str.replace(",", ".").str.lstrip("+")
            numbers = plain.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)
            readings[mark] = np.where(np.isfinite(numbers), numbers, np.nan)
        readings[","][self.typed] = readings["."][self.typed]
        return readings

    @cached_property
    def number(self) -> np.ndarray:
        """Which cells are numbers."""
        return ~np.isnan(self.readings["."]) | ~np.isnan(self.readings[","])

    @cached_property
    def word(self) -> np.ndarray:
        """Which cells cannot stand in a column of numbers."""
        return ~(self.number | self.blank | self.placeholder)

    @cached_property
    def switch(self) -> bool:
        """Whether the column holds true and false, and nothing else."""
        truths = self.text.isin(("true", "false")).to_numpy(dtype=bool)
        return bool(truths.any() and (truths | self.blank | self.placeholder).all())

    @cached_property
    def infinite(self) -> np.ndarray:
        """+1 or −1 where a cell is an infinity, and otherwise 0."""
        infinite = self.text.str.fullmatch(r"[+-]?(inf|infinity|∞)").to_numpy(dtype=bool)
        return infinite * np.where(self.text.str.startswith("-").to_numpy(dtype=bool), -1, 1)

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        return {_OTHER_MARK[mark] for mark, numbers in self.readings.items() if np.isnan(numbers[self.number]).any()}

    @cached_property
    def numeric(self) -> bool:
        """Whether numbers are at least as common as words, which are then mistakes."""
        return bool(self.number[self.codes].sum() >= max(1, self.word[self.codes].sum()))

    @cached_property
    def names(self) -> np.ndarray:
        """The cells as names, None for a blank. `Conv` is `conv`, and 3.0 is 3."""
        names = self.text.to_numpy(dtype=object, copy=True)
        numbers = np.where(self.percent, np.nan, self.readings["."])
        names[~np.isnan(numbers)] = [f"{number:.15g}" for number in numbers[~np.isnan(numbers)]]
        names[self.blank] = None
        return names

    def first(self, chosen: np.ndarray) -> str:
        """Where the first of the chosen cells is and what it says, for a message."""
        row = int(chosen[self.codes].argmax())
        return f"row {self.rows[row]} has {self.written.iloc[self.codes[row]]!r:.60}"
