"""New runs join a table: each fills in a row that was waiting for it, or is appended. The whole is then read again."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from perfhd import vit
from perfhd.core.results import MAX_TRAINING_ROWS
from perfhd.core.runs import State
from perfhd.errors import InputError, listing, within
from perfhd.io import challenge, exports, meanings, outcomes, rows, waiting
from perfhd.io.formats import Table, read_sheet
from perfhd.io.options import Options
from perfhd.io.reading import Understanding, understand
from perfhd.io.roles import Role
from perfhd.io.training import Training
from perfhd.io.typed import noting_forms, typed
from perfhd.space import Space, names
from perfhd.space.forms import nesting
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic, asked


def told(training: Training, results: Table, carried: Collection[str]) -> Training:
    """The training table with more runs. carried: columns that came with our answers, and so are no choices."""
    batch = read_sheet(results, MAX_TRAINING_ROWS)
    if batch.table.empty:
        return training
    dictionaries, old = _opened(training, training.written)
    with within(batch.source):
        rows.check_ends(batch, training.space)
        new_dictionaries, new = _opened(training, batch)
        new = _with_tasks(training, old, _under_the_same_headers(training, old, new))
        new = _with_blanks(training, old, new, carried)
        space = replace(_space_for_both(training, dictionaries, old, new), targets=training.results)
        added = understand(new, Options(ignore=training.said.ignore, stopped=training.said.stopped), space)
    flat = _joined(training, old, added)
    if len(flat) > MAX_TRAINING_ROWS:
        raise InputError(f"That would make {len(flat):,} training rows; the limit is {MAX_TRAINING_ROWS:,}.")
    table = noting_forms(_packing_of_both(dictionaries, new_dictionaries, old).pack(flat), training.space)

    not_choices = (it for it in carried if it not in old.headers and added.roles.get(it) is Role.OUTSIDE)
    said = training.said.plus(ignore=sorted(not_choices))
    said = said if said.results else replace(said, target=tuple(map(str, training.results)))
    with within("The table with the new runs"):
        joined = replace(training, said=said).again(
            Sheet(old.source, table, old.separator), partial(_as_before, training)
        )
        if joined.doubts:
            raise InputError(asked(joined.doubts))
    return joined


def _space_for_both(training: Training, dictionaries: Packing, old: Sheet, new: Sheet) -> Space:
    """An inferred cell is only as large as the largest so far. Anything else widens as the batch is read."""
    if training.space.declared or not training.space.packing.cells:
        return training.space
    both = dictionaries.pack(pd.concat([old.table, new.table])[old.headers])
    return training.again(old.with_table(both), partial(_as_before, training)).space


def _packing_of_both(dictionaries: Packing, new_dictionaries: Packing, old: Sheet) -> Packing:
    """A batch's dictionary is packed again, unless the table has its keys as plain columns."""
    is_plain = {it for it in new_dictionaries.nests for header in old.headers if nesting.belongs(header, it)}
    new_nests = {it: how for it, how in new_dictionaries.nests.items() if it not in {*is_plain, *old.headers}}
    return Packing(new_nests | dict(dictionaries.nests))


def _as_before(training: Training, said: Options, doubts: list[Doubt]) -> Options:
    """There is no way to answer `tell`, so a choice stays one, and no other column becomes one by a guess."""
    columns = [column for doubt in doubts if doubt.kind in (Topic.ROLE, Topic.PACKED) for column in doubt.columns]
    were_choices = [column for column in columns if column in training.space.index]
    return said.plus(feature=were_choices, ignore=[column for column in columns if column not in were_choices])


def _opened(training: Training, sheet: Sheet) -> tuple[Packing, Sheet]:
    """With a column for each key of its dictionaries, since a result may be one."""
    closed = {*filter(None, map(sheet.spelt, training.said.ignore)), *exports.bookkeeping(sheet.headers)}
    table = typed(sheet, training.space)
    packing, opened = Packing.open_dictionaries(table, [header for header in table if header not in closed])
    return packing, sheet.with_table(opened)


def _under_the_same_headers(training: Training, old: Sheet, new: Sheet) -> Sheet:
    """The batch without our predictions, and with its columns called as the table calls them."""
    ours = [header for header in new.headers if meanings.is_ours(header, training.runs.tasks) and not old.spelt(header)]
    is_an_answer = any(f"{task}_score" in ours for task in training.runs.tasks)  # or else acc_low is the user's own
    table, space = new.table.drop(columns=[it for it in ours if is_an_answer or meanings.is_record(it)]), training.space
    if challenge.spells_choices(old, space) and not challenge.spells_choices(new, space):
        strings = vit.encode(space.plain_frame(space.values(new)))
        table = table.drop(columns=list(map(new.find, vit.COLUMNS))).assign(arch=strings)
    headers = {header: found for header in table if (found := old.spelt(header))}
    for header in table.columns.drop(list(headers)):
        found = old.get(header)
        # `config/lr` may be the choice `lr`, but `train/acc` is not the result `acc`.
        if found and found not in headers.values() and (found in space.index or names.leaf(header) == header):
            headers[header] = found
    return new.with_table(table.rename(columns=headers))


def _with_tasks(training: Training, old: Sheet, new: Sheet) -> Sheet:
    """A column `acc_cifar10` becomes `acc`, in rows for cifar10. So do runs that say nothing, if that is the target."""
    runs, column = training.runs, training.space.task
    if column is None or not len(runs.values):
        return new
    named = {header: task for name, task in runs.tasks.items() if (header := new.spelt(str(name)))}
    datasets = dict.fromkeys(task.dataset for task in named.values() or map(runs.tasks.get, runs.targets) if task)
    if not named and (new.get(column) or len(datasets) > 1):
        return new
    parts = []
    for dataset in datasets:
        own = {header: old.find(str(task.result)) for header, task in named.items() if task.dataset == dataset}
        spelt = training.sheet.table[old.find(column)].iloc[(runs.datasets == dataset).argmax()]
        part = new.table.drop(columns=[header for header in named if header not in own]).rename(columns=own)
        parts.append(part.assign(**{old.find(column): spelt}))
    return new.with_table(pd.concat(parts))


def _with_blanks(training: Training, old: Sheet, new: Sheet, carried: Collection[str]) -> Sheet:
    """With the columns that a batch from `suggest` lacks: any that are known or ignored, and at first its results."""
    space, results = training.space, list(map(str, training.results))

    def is_told(name: str) -> bool:
        return bool(new.spelt(header) if (header := old.get(name)) else new.get(name))

    if not any(map(is_told, results)):
        expected = {*old.headers, *carried, space.task, *outcomes.state_columns(new, ())}
        choices = {*map(new.get, space.names), *map(new.spelt, space.headers)}
        parts = {header for header in new.headers if any(nesting.belongs(header, nest) for nest in space.nests)}
        if others := [header for header in new.headers if header not in expected | choices | parts]:
            raise InputError(
                f"it has no column {training.runs.targets[0]!r}, but has {listing(others)}. "
                "Give it that column, blank for runs that have only begun."
            )
    lacking: dict[str, object] = dict.fromkeys(
        [*results, *(column.name for column in space.columns if column.known)], np.nan
    )
    constants = (column for column in space.columns if space.is_constant(column) and column.name in old.headers)
    lacking |= {column.name: column.typed(column.choices[0]) for column in constants}
    lacking = {old.get(name) or name: entry for name, entry in lacking.items() if not is_told(name)}
    ignored = [it for it in old.headers if training.roles.get(it) is Role.IGNORED and it not in new.headers]
    return new.with_table(new.table.assign(**lacking, **dict.fromkeys(ignored, np.nan)))


def _joined(training: Training, old: Sheet, added: Understanding) -> pd.DataFrame:
    new = added.written
    headers = list(dict.fromkeys([*old.headers, *new.headers]))
    columns = {header: np.concatenate([_entries(old, header), _entries(new, header)]) for header in headers}
    merged = []
    for run, earlier in waiting.filled_in(training, added).items():
        row, source = training.counted[earlier], len(old) + added.counted[run]
        for header in new.headers:
            has_room = waiting.meaning(old, header, row) is None or waiting.is_interim(training, header, earlier)
            if has_room and waiting.meaning(new, header, added.counted[run]) is not None:
                columns[header][row] = columns[header][source]
        if (training.runs.states[earlier], added.runs.states[run]) == (State.RUNNING, State.UNKNOWN):
            _mark_if_complete(training, columns, row, added, run)
        merged.append(source)
    categories = {header for sheet in (old, new) for header in sheet.table.select_dtypes("category")}
    return pd.DataFrame({it: _column(np.delete(entries, merged), it in categories) for it, entries in columns.items()})


def _mark_if_complete(
    training: Training, columns: dict[str, np.ndarray], row: int, added: Understanding, run: int
) -> None:
    """A run that has its result is no longer running. The table's own word for that is used, if it has one."""
    if added.runs.y.iloc[run].notna().any():
        for header in (header for header, role in training.roles.items() if role is Role.STATE):
            words = training.sheet.table[header][training.runs.states == State.COMPLETE].dropna()
            columns[header][row] = next(iter(words), outcomes.USUAL_WORDS[State.COMPLETE])


def _entries(sheet: Sheet, header: str) -> np.ndarray:
    entries = sheet.table.get(header, [np.nan] * len(sheet))
    return nesting.objects(np.nan if entry is pd.NA else entry for entry in entries)


def _column(entries: np.ndarray, is_category: bool) -> pd.Series:
    """With the type of its entries, unless that would turn None into NaN. Whole numbers stay whole."""
    column = pd.Series(entries, dtype=object)
    if is_category:
        return column.astype("category")
    if any(entry is None for entry in entries):
        return column
    if column.hasnans and pd.api.types.infer_dtype(column) == "integer":
        return column.astype("Int64") if column.dropna().abs().max() < 2**63 else column
    return column.infer_objects()
