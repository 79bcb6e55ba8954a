"""A sheet's space and roles: inferred from its columns, or matched to the space that its user declared."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.errors import InputError, hint, listing, option, within
from perfhd.io import choices, meanings, outcomes, roles
from perfhd.io.roles import Options, Roles
from perfhd.space import Space, Target, names
from perfhd.space.forms import nesting
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import Blank, Column
from perfhd.space.spec import inference


class Reading(NamedTuple):
    """The rows that count, their space, what each column is for, the architectures, and what to tell the user."""

    sheet: Sheet
    space: Space
    roles: Roles
    X: Sheet
    remarks: list[str]
    rows: np.ndarray  # which of the rows that were read count


def inferred(sheet: Sheet, said: Options) -> Reading:
    """The space that a table shows, with what the options say of its columns."""
    ignored = [header for name in said.names("ignore") if (header := sheet.get(name))]
    if "params" in sheet.table and any(header.startswith("param_") for header in sheet.table):
        ignored.append("params")  # scikit-learn's copy of the other columns
    written = sheet.table.assign(**{header: sheet.table[header].astype(str).radd("ignored ") for header in ignored})
    with within(sheet.source):
        packing, plain = Packing.discover(written)
    genes = {name: gene for cell in packing.cells for name, gene in cell.genes.items()}
    sheet, rows, remarks = _without_idle_rows(
        sheet.with_table(plain.assign(**{h: sheet.table[h] for h in ignored})), genes
    )
    found = roles.assign(sheet, said, genes)
    X = sheet.with_columns(found.features)
    for header in found.features:
        choices.refuse_dates(sheet, header)
        if not sheet[header].numeric and header not in genes:
            choices.refuse_labels(sheet, header, pd.Series(sheet.names(header)), not names.position(header))
    if not (vits := choices.decode_strings(sheet)).empty and (X.table.nunique() <= 1).all():
        X, found.known = sheet.with_table(vits), []
        found.left_out.pop(sheet.spelt("arch"), None)
    if X.table.columns.difference(found.known).empty:
        asked = "".join(f" {doubt.question} {doubt.remedy}" for doubt in found.doubts)
        raise InputError(
            f"{sheet.source} has no column of choices, only {listing(sheet.table.columns)}. Give each choice a column "
            f"of its own (depth, op_1, op_2), or name one with {option('feature')}.{asked}"
        )
    with within(sheet.source):
        hints = inference.Hints(found.categorical, found.known, found.forced, lost_rows=not rows.all())
        specification, doubts = inference.infer(X, packing.keeping(X.headers), hints)
        space = replace(Space.specified(specification), unused=tuple(h for h in sheet.headers if h not in X.headers))
    found.doubts += doubts
    space = _with_none(space, X.table, sheet, found)
    others = roles.plain_results(sheet, {*found.features, *ignored, *found.targets})
    space = replace(
        space, task=found.task, targets=dict.fromkeys([h for h in others if not sheet[h].word.any()], Target())
    )
    return Reading(sheet, space, found, X, remarks + list(_describe_reading(sheet, found)), rows)


def declared(sheet: Sheet, said: Options, space: Space) -> Reading:
    """The columns of a table that a space names. The table may have no rows."""
    chosen = {names.key(name) for name in [*space.names, *space.headers]}
    for name in said.names("feature", "categorical", "known", "task", "ignore"):
        if (names.key(name) in chosen) == (name in said.names("ignore")):
            raise InputError(f"The space settles the choices, so {name!r} cannot be changed here. Edit the space.")
    if not sheet.table.empty:
        sheet = _with_results_spread(sheet, space)
    sheet, rows, remarks = _without_idle_rows(sheet, {*space.names, *space.headers})
    found = _targets(sheet, said, space)
    if clash := [name for name in found.targets if names.key(name) in chosen]:
        raise InputError(f"{clash[0]!r} is a choice of the space, so it cannot be a target.")
    if sheet.table.empty:
        return Reading(
            sheet, space, found, sheet.with_table(space.plain_frame(np.empty((0, len(space.columns))))), remarks, rows
        )
    for name in found.targets:
        sheet.find(name)
    X = choices.for_space(sheet, space)
    used = {sheet.get(name) for name in [*space.headers, *space.targets, *found.targets, space.task or ""]}
    if others := [h for h in sheet.table if h not in used and not meanings.is_ours(h, found.targets)]:
        remarks.append(f"Left out (not in the space): {listing(others, 12)}.")
    with within(sheet.source):
        space = space.including(X)
        values = space.values(X)
    if (outside := ~space.valid(values)).any():
        first = sheet.table.index[outside.argmax()]
        remarks.append(
            f"Outside the space, and so learnt from but never offered: {outside.sum():,} row(s), from {first}."
        )
    return Reading(sheet, space, found, X, remarks, rows)


def choose_tasks(source: str, tasks: Mapping[Hashable, Target], said: Options) -> list[Hashable]:
    """The tasks that the options name, or none, where a file has already settled everything else."""
    if settled := said.names("ignore", "feature", "categorical", "known", "task"):
        raise InputError(f"{source} fixes the features, so {settled[0]!r} cannot be changed. Leave that option out.")
    known = {f"{names.key(task)}_rank": task for task in tasks} | {names.key(task): task for task in tasks}
    named = said.names("target", "minimize", "maximize")
    if unknown := [name for name in named if names.key(name) not in known]:
        raise InputError(f"{source} has no target {unknown[0]!r}. {hint(unknown[0], map(str, tasks))}")
    for direction, lower in (("minimize", True), ("maximize", False)):
        for name in said.names(direction):
            if tasks[known[names.key(name)]].minimize != lower:
                better = "higher" if lower else "lower"
                raise InputError(f"In {source}, {better} is better for {name!r}. Say {option('target', name)}.")
    return list(dict.fromkeys(known[names.key(name)] for name in named))


def _with_none(space: Space, X: pd.DataFrame, sheet: Sheet, found: Roles) -> Space:
    """Optuna and scikit-learn record every choice, so a finished trial's unexplained blank was the choice None."""
    exported = [
        header for header in meanings.marked_as_choices(sheet.table) if header.startswith(("params_", "param_"))
    ]
    if not exported:
        return space
    finished = np.any([~sheet[target].blank[sheet[target].codes] for target in found.targets] or [True], axis=0)

    def chose_none(column: Column) -> bool:
        if column.name not in exported or column.blank != "gap" or (column.range and column.name.startswith("params_")):
            return False
        blank = sheet.blanks(column.name)[finished].ravel()
        added_later = column.name.startswith("params_") and blank.sum() > 2 and blank[: blank.sum()].all()
        return bool(blank.any() and not added_later)

    return replace(
        space, columns=tuple(replace(it, blank=Blank.NONE) if chose_none(it) else it for it in space.columns)
    )


def _targets(sheet: Sheet, said: Options, space: Space) -> Roles:
    """Those that the options name, or else the space's. An option may not contradict the space."""
    declared = {names.key(name): name for name in space.targets}
    lower, higher = said.names("minimize"), said.names("maximize")
    repeated = ([name for name in given if names.key(name) in declared] for given in (lower, higher))
    choose_tasks("the space", space.targets, Options((), *repeated))

    def column(name: str) -> str:
        return declared.get(names.key(name)) or (name if sheet.table.columns.empty else sheet.find(name))

    wanted = list(map(column, said.names("target", "minimize", "maximize")))
    wanted = wanted or list(space.targets) or roles.plain_results(sheet, space.names)
    found = Roles({})
    roles.direct(found, wanted, list(map(column, lower)), [*map(column, higher), *space.targets], sheet)
    found.targets = {name: space.targets.get(name, target) for name, target in found.targets.items()}
    return found


def _with_results_spread(sheet: Sheet, space: Space) -> Sheet:
    """Results may be keys of a dictionary too, as in W&B's `summary`. The space unpacks its own columns."""
    own = [found for header in [*space.packing.headers] if (found := sheet.spelt(header))]
    others = [
        h
        for h in sheet.table
        if h not in own and any(str(c).lstrip().startswith("{") for c in nesting.sample(sheet.table[h], 1))
    ]
    shared = [header for header in own if any(nesting.belongs(str(task), header) for task in space.targets)]
    if not others + shared:
        return sheet
    with within(sheet.source):
        spread = Packing.discover(sheet.table[others + shared])[1]
    return sheet.with_table(pd.concat([sheet.table.drop(columns=others), spread], axis=1))


def _without_idle_rows(sheet: Sheet, chosen: Collection[str]) -> tuple[Sheet, np.ndarray, list[str]]:
    """Leave out earlier reports of a trial, and runs that recorded nothing but their name and state."""
    informative = [h for h in sheet.table if h in chosen or not meanings.is_record(h)]
    informative = meanings.marked_as_choices(sheet.table) or informative
    blank = sheet.table[informative].map(nesting.is_blank).to_numpy(dtype=bool)
    empty = blank.all(axis=1) & (len(informative) < len(sheet.table.columns))
    earlier = outcomes.superseded(sheet)
    counts = {"recorded no choices": empty.sum(), "are earlier reports of a trial": earlier.sum()}
    remarks = [f"Passed over: {count:,} row(s) that {what}." for what, count in counts.items() if count]
    rows = ~(empty | earlier)
    return sheet.with_table(sheet.table[rows]), rows, remarks


def _describe_reading(sheet: Sheet, found: Roles) -> Iterator[str]:
    by_reason = defaultdict(list)
    for header, reason in found.left_out.items():
        by_reason[reason].append(header)
    yield from (f"Left out ({reason}): {listing(headers, 12)}." for reason, headers in by_reason.items())
    if set(by_reason) - {"ignored"}:
        yield f"If one of those is a choice that you made, name it with {option('feature')}."
    named = (header for header in found.features if not sheet[header].numeric)
    if merged := [h for h in named if sheet[h].written[~sheet[h].blank].nunique() > len(set(sheet[h].names) - {None})]:
        yield f"Names that differ only in case or spacing count as one in {listing(merged)}."
