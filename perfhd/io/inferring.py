"""The space of a user's table: which of its columns are choices, and what those show."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from perfhd import vit
from perfhd.errors import InputError, listing, option
from perfhd.io import challenge, exports, questions, roles
from perfhd.io.options import Options
from perfhd.io.roles import FEW, Role
from perfhd.space import Space, names
from perfhd.space.forms import nesting
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec import inference
from perfhd.space.spec.doubts import Doubt, asked


class Inferred(NamedTuple):
    """There is no `space` if no column is taken for a choice."""

    space: Space | None
    roles: dict[str, Role]
    doubts: list[Doubt]


def infer(sheet: Sheet, packing: Packing, given: dict[str, Role], said: Options, lost_rows: bool) -> Inferred:
    """sheet: the plain columns. given: the roles that are settled already."""
    forced = columns_named(sheet, said.features)
    for header in (header for header in forced if header in given):
        raise InputError(f"{header!r} cannot be both a feature and {given[header].value}. Choose one.")
    genes = {name for cell in packing.cells for name in cell.genes}
    found = roles.of_columns(sheet, given, {*forced, *genes})
    measured = roles.measured(sheet, [header for header in columns_named(sheet, said.feature) if header not in genes])
    known = [*columns_named(sheet, said.known), *measured]
    found |= dict.fromkeys(known, Role.KNOWN)
    features = sheet.with_columns([header for header, role in found.items() if role.is_feature])
    if all(len(set(features[header].names)) < 2 for header in features.headers) and challenge.has_strings(sheet):
        found |= dict.fromkeys(features.headers, Role.CONSTANT) | {sheet.find("arch"): Role.CHOICE}
        features, known = challenge.with_vits(sheet).with_columns(list(vit.COLUMNS)), []
    doubts = list(questions.about_left_out(found))
    if Role.CHOICE not in found.values():
        return Inferred(None, found, doubts)

    for header in set(features.headers) - genes:
        _check_choices(features, header)
    certain = _with_their_layers(features, forced)
    hints = inference.Hints(_of_names(sheet, features, said), known, certain, lost_rows=lost_rows)
    packing = packing.keeping(features.headers)
    specification, about_depths = inference.infer(features, packing, hints)
    parts = (name for name in sheet.headers if any(nesting.belongs(name, header) for header in packing.nests))
    space = replace(Space.specified(specification), unused=tuple(it for it in parts if not found[it].is_feature))
    results = [header for header, role in found.items() if role is Role.TARGET]
    if set(space.names) <= set(sheet.headers):
        doubts += questions.about_choices(sheet, space, results, {*certain, *genes})
    return Inferred(exports.with_none(space, sheet, results), found, doubts + about_depths)


def no_choices(sheet: Sheet, inferred: Inferred) -> InputError:
    """What to raise for a table that has no space."""
    if inferred.doubts:
        return InputError(asked(inferred.doubts))
    usable = (it for it, role in inferred.roles.items() if role.is_left_out and not _never_repeats(sheet, it))
    naming = f" If one of them is a choice, name it with {option('feature')}." if any(usable) else ""
    return InputError(
        f"it has no column of choices, only {listing(sheet.headers)}. Give each choice a column of its own "
        f"(depth, op_1, op_2), or write the layers as a list such as [64, 128].{naming}"
    )


def columns_named(sheet: Sheet, given: Iterable[str]) -> list[str]:
    """The column of each name, or the parts of one that held lists, dictionaries or cells."""
    headers = []
    for name in given:
        if sheet.spelt(name) is None and (parts := [it for it in sheet.headers if _is_part(it, name)]):
            headers += parts
        else:
            headers.append(sheet.find(name))
    return headers


def _is_part(header: str, name: str) -> bool:
    return nesting.belongs(names.key(header), names.key(name)) or header.startswith(f"{name}:")


def _with_their_layers(sheet: Sheet, headers: Collection[str]) -> set[str]:
    patterns = set(map(names.pattern, headers))
    return {header for header in sheet.headers if names.pattern(header) in patterns}


def _of_names(sheet: Sheet, features: Sheet, said: Options) -> set[str]:
    """The columns that hold names, whatever they look like. In an export, a word among numbers is no slip."""
    stated = [*columns_named(sheet, said.categorical), *features.table.select_dtypes("category")]
    marked = set(exports.marked_as_choices(sheet.headers)).intersection(features.headers)
    mixed = {header for header in marked if sheet[header].word.any() and not sheet[header].switch}
    return _with_their_layers(features, stated) | mixed


def _never_repeats(sheet: Sheet, header: str) -> bool:
    written = pd.Series(sheet.names(header)).dropna()
    return not sheet[header].numeric and len(written) > FEW and written.is_unique


def _check_choices(sheet: Sheet, header: str) -> None:
    entries = sheet[header]
    if entries.has_number_dtype:
        return
    if (dates := pd.Series([hasattr(entry, "isoformat") for entry in entries.found]).to_numpy()).any():
        raise InputError(
            f"column {header!r} has the date: {entries.first(dates)}. If Excel made it of something like 3-5, format "
            f"the column as text and retype it. Otherwise say {option('ignore', header)}."
        )
    if not names.position(header) and _never_repeats(sheet, header):
        raise InputError(
            f"no two rows share a value of {header!r}, so nothing can be learnt from it. Give each choice that it "
            "holds a column of its own, or write it as a list such as [64, 128]."
        )
