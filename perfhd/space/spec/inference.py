"""The space that a table of architectures shows, and what the table leaves in doubt.

Each column's kind comes first. That is enough to read the table as values, from which all the rest is inferred.
"""

import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from perfhd.errors import DataWarning, InputError
from perfhd.space import names
from perfhd.space.forms import nesting, tables
from perfhd.space.forms.entries import NONES, Entries
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import Architectures, Blank, Choice, Column, Kind
from perfhd.space.spec import choices, dependence, fields, layers
from perfhd.space.spec.doubts import Doubt
from perfhd.space.spec.specification import Specification, check_width

STRAY_WORDS = 0.1  # in a DataFrame's text, words among numbers up to this share are taken for mistakes


@dataclass(frozen=True)
class Hints:
    """What is known of a table beside its entries."""

    named: Collection[str] = ()  # columns that hold names, whatever they look like
    known: Collection[str] = ()  # columns that are measured beforehand
    always_used: Collection[str] = ()  # layers that no depth counts
    exact: bool = False  # whether names that differ at all are different choices, as in a program's table
    lost_rows: bool = False  # whether blank rows were passed over, which make pandas write whole numbers as floats


def learn(X: Architectures, known: Collection[str] = ()) -> Specification:
    """The space of a program's table. Where it is in doubt, every value is kept and a warning says so."""
    table = tables.as_frame(X)
    if table.empty:
        shape = f"{len(table)} sample(s) and {table.shape[1]} feature(s) (shape={table.shape})"
        raise InputError(
            f"X is empty: it has {shape} while a minimum of 1 is required. "
            "It needs a row per architecture and a column per choice."
        )
    packing, plain = Packing.discover(table)
    sheet = tables.as_sheet(plain)
    named = [header for header in sheet.headers if _has_dtype_of_names(sheet[header])]
    specification, doubts = infer(sheet, packing, Hints(named, known, exact=True))
    for doubt in doubts:
        message = f"{doubt.question} They are all kept; declare the space to say otherwise."
        warnings.warn(message, DataWarning, stacklevel=4)
    return specification


def infer(sheet: Sheet, packing: Packing, hints: Hints) -> tuple[Specification, list[Doubt]]:
    """The space of a sheet whose columns are all plain choices."""
    check_width(len(sheet.headers))
    draft = _draft(sheet, packing, hints)
    values = draft.values(sheet)
    gated, doubts = layers.with_depths(draft, values, hints.always_used)
    draft = replace(draft, columns=gated)
    columns = {column.name: column for column in choices.of_columns(draft, values)}
    columns |= {column.name: column for column in layers.idle_depths(columns)}
    specification = Specification.of((columns[name] for name in draft.shown), draft.cells, draft.nests)
    if hints.known:
        specification = specification.including(sheet)
    return with_patterns(specification, specification.values(sheet)), doubts


def with_patterns(specification: Specification, values: np.ndarray) -> Specification:
    """With the conditions that explain these rows' blanks, and the rules that all of them keep."""
    specification = replace(specification, columns=layers.with_conditions(specification, values))
    return replace(specification, rules=dependence.rules_kept(specification, values))


def _has_dtype_of_names(entries: Entries) -> bool:
    """In a DataFrame, text is names even if it looks like numbers, unless a few stray words made it text."""
    if entries.has_number_dtype or not entries.is_text.all():
        return False
    filled = entries.codes[entries.codes >= 0]
    return bool(len(filled)) and not 0 < (~entries.number[filled]).mean() <= STRAY_WORDS


def _draft(sheet: Sheet, packing: Packing, hints: Hints) -> Specification:
    """Columns that have their kinds and fields and all the names that they show, and nothing else yet."""
    genes = {name for cell in packing.cells for name in cell.genes}
    by_pattern = defaultdict(list)
    for header in sheet.headers:
        if header not in genes and header not in hints.known:
            by_pattern[names.pattern(header)].append(header)
    kinds: dict[str, Kind | None] = {}
    for siblings in by_pattern.values():
        kinds |= _kinds(sheet, siblings, hints)
    columns, cells = fields.arrange(kinds, packing.cells, widen=True)
    columns |= {name: fields.known(name) for name in hints.known}

    of_cells = {name for cell in cells for name in cell.genes}
    spellings: dict[str, dict[str, Choice]] = defaultdict(dict)  # by field, the first way that each name is written
    for name in sheet.headers:
        column = columns[name]
        lone = name not in of_cells and not column.known and (not column.position or nesting.element(name))
        if lone and _chose_none(sheet[name], column.numeric, hints.exact):
            column = replace(column, blank=Blank.NONE)
        if not column.numeric:
            column = replace(column, choices=_names(sheet[name], column, spellings[column.field], hints.exact))
        columns[name] = column
    return Specification.of((columns[name] for name in sheet.headers), cells, packing.nests)


def _kinds(sheet: Sheet, siblings: list[str], hints: Hints) -> Mapping[str, Kind | None]:
    """What each of the columns that differ only in their numbers holds. None is for one that shows nothing."""
    among_numbers = any(sheet[header].numeric and header not in hints.named for header in siblings)
    kinds: dict[str, Kind | None] = {}
    for header in siblings:
        entries = sheet[header]
        if entries.empty:
            kinds[header] = None
        elif header in hints.named or isinstance(entries.column.dtype, pd.CategoricalDtype):
            kinds[header] = Kind.NAME
        elif entries.switch:
            kinds[header] = Kind.BOOL
        elif entries.numeric:
            kinds[header] = Kind.INT if _is_whole(tables.read_numbers(sheet, header)) else Kind.FLOAT
        else:
            kinds[header] = None if among_numbers and not entries.word.any() else Kind.NAME
    # 64.0 is a float, unless a blank in its column made pandas write it so, or another layer has plain 64.
    whole = [header for header in siblings if kinds[header] is Kind.INT]
    if not hints.lost_rows and all(sheet[it].written_as_floats and not sheet.blanks(it).any() for it in whole):
        kinds |= dict.fromkeys(whole, Kind.FLOAT)
    return kinds


def _is_whole(numbers: np.ndarray) -> bool:
    return not ((numbers % 1 > 0) | (np.abs(numbers) >= 2**53)).any()


def _chose_none(entries: Entries, numeric: bool, exact: bool) -> bool:
    """Whether Python's None is one of a column's choices."""
    if entries.holds_none or entries.has_number_dtype or exact:
        return entries.holds_none
    if numeric:
        return bool(entries.among(*NONES).any())
    # None among names in lower case, and not an operation beside Conv and Pool.
    return [name for name in entries.written if name[:1].isupper()] == ["None"]


def _names(entries: Entries, column: Column, spellings: dict[str, Choice], exact: bool) -> tuple[Choice, ...]:
    """The names that a column shows. Unless they are `exact`, those that differ only in case or spacing are one."""
    filled = np.unique(entries.codes[entries.codes >= 0])
    if exact:
        found = (entries.found[i] for i in filled)
        return tuple(entry if isinstance(entry, Choice) else str(entry) for entry in found)
    is_none = (entries.written == "None").to_numpy(dtype=bool) & (column.blank is Blank.NONE)
    named = (i for i in filled if not (entries.blank[i] or is_none[i]))
    return tuple(spellings.setdefault(entries.names[i], tables.as_choice(entries, i)) for i in named)
