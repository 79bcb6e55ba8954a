"""Architectures to be scored, read against a space."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from perfhd import vit
from perfhd.errors import DataWarning, listing, within
from perfhd.io import challenge, meanings, rows
from perfhd.io.formats import Table, is_challenge, read_sheet
from perfhd.io.typed import typed
from perfhd.space import Space
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import UNSEEN, Blank
from perfhd.space.spec.specification import Reading


@dataclass(frozen=True)
class Candidates:
    """`sheet` holds the rows as the user wrote them."""

    sheet: Sheet
    space: Space
    reading: Reading

    @classmethod
    def of(cls, sheet: Sheet, space: Space) -> Self:
        """A sheet's rows."""
        return cls(sheet, space, space.reading(challenge.as_choices(sheet, space)))

    @property
    def values(self) -> np.ndarray:
        """The rows, for the ranker."""
        return self.reading.values

    def table(self, chosen: np.ndarray | slice = slice(None), parsed: bool = False) -> pd.DataFrame:
        """Some of the user's rows. With `parsed`, text that holds a list or dictionary becomes one."""
        return typed(self.sheet, self.space, chosen, parsed)

    def keys(self) -> np.ndarray:
        """As `Space.keys`, but rows that differ only in what is new to the space are different architectures."""
        keys, (wider, values) = self.space.keys(self.values), self.whole
        novel = self.reading.partial | (self.values[:, list(self.reading.unseen)] == UNSEEN).any(axis=1)
        keys[novel] = ~wider.keys(values[novel])
        return keys

    def architectures(self) -> pd.DataFrame:
        """The space's columns alone, under its names, with any name or part that is new to it."""
        space, values = self.whole
        own = self.table(parsed=True).reset_index(drop=True)
        nests = {header: own[found] for header in space.nests if (found := self.sheet.spelt(header))}
        return space.frame(values).assign(**nests)

    def entries(self) -> pd.Index:
        """What to call the rows in a submission: the first column of distinct names, if there is one."""
        labels = (self.sheet.table[header].astype(str) for header in self.sheet.headers if meanings.is_record(header))
        return pd.Index(next((names for names in labels if names.is_unique), self.sheet.table.index))

    @cached_property
    def whole(self) -> tuple[Space, np.ndarray]:
        """A space that can hold all that the rows have, and their values in it."""
        if self.reading.is_whole:
            return self.space, self.values
        wider = self.space.including(self.sheet)
        return wider, wider.values(self.sheet)


def read_candidates(table: Table, space: Space) -> Candidates:
    """Read a table, a DataFrame or the challenge's JSON. Columns that the space lacks are carried along."""
    if is_challenge(table):
        X = challenge.read_candidates(table)
        written = pd.DataFrame({"name": X.index, "arch": vit.encode(X)}, index=X.index, dtype="string")
        with within(table):
            return Candidates(Sheet(str(table), written), space, space.reading(X))
    sheet = read_sheet(table)
    rows.require_some(sheet)
    with within(sheet.source):
        rows.check_ends(sheet, space)
        candidates = Candidates.of(sheet, space)
        rows.check(sheet, space, candidates.values)
    for novelty in _novelties(sheet, space, candidates.reading):
        warnings.warn(f"{sheet.source} has {novelty}.", DataWarning, stacklevel=2)
    return candidates


def _novelties(sheet: Sheet, space: Space, reading: Reading) -> Iterator[str]:
    """Each gets a sensible score, but is as likely to be a slip of the hand."""
    if new_names := dict.fromkeys(name for found in reading.unseen.values() for name in found):
        yield f"names that training never showed: {listing(new_names)}"
    if reading.surplus:
        yield (
            f"parts that training never showed: {listing(reading.surplus, 4)}. They do not count towards the scores "
            f"of those {reading.partial.sum():,} row(s), which are marked beyond_training"
        )
    always_filled = (j for j in space.ordinary if space.columns[j].blank is Blank.NEVER)
    gaps = {j: np.isnan(reading.values[:, j]) & space.exists(j, reading.values) for j in always_filled}
    if places := [f"{space.names[j]} in row {sheet.table.index[it.argmax()]}" for j, it in gaps.items() if it.any()]:
        yield f"blanks where training had none, read as absent: {listing(places, 3)}"
