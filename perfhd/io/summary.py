"""How a table was understood, in words."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Iterator

import numpy as np

from perfhd.core.runs import Runs, State
from perfhd.errors import listing, option
from perfhd.io import meanings
from perfhd.io.reading import Understanding
from perfhd.io.roles import Role
from perfhd.space import Space
from perfhd.space.model import Blank, Column, Kind
from perfhd.space.spec.keys import Stopped

LONGEST_LINE = 600

_UNFINISHED = {
    State.PRUNED: "pruned, which rank last",
    State.STOPPED: "interrupted",
    State.FAILED: "failed",
    State.RUNNING: "still running",
}


def summarise(table: Understanding) -> str:
    """A line for each thing that the user should check."""
    space, runs = table.space, table.runs
    n_rows, n_archs = len(runs.values), len(np.unique(space.keys(runs.values)))
    repeats = f", {n_archs:,} different architectures (every repeat is used)" if n_archs < n_rows else ""
    lines = [f"{table.written.source}: {n_rows:,} rows{repeats}.", *_of_results(space, runs), *_of_space(space)]
    counts = {words: (runs.states == state).sum() for state, words in _UNFINISHED.items()}
    if unfinished := ", ".join(f"{count:,} {words}" for words, count in counts.items() if count):
        lines.append(f"Runs with no final result: {unfinished}.")
    if space.stopped in (Stopped.POOR, Stopped.INTERRUPTED) and n_rows and not unfinished:
        lines.append("No run is marked as stopped, so every result is taken as final.")
    return "\n  ".join(textwrap.shorten(line, LONGEST_LINE) for line in [*lines, *remarks(table)])


def remarks(table: Understanding) -> Iterator[str]:
    """What was left out or passed over."""
    if table.written.header_row > 1:
        yield f"The header is row {table.written.header_row}."
    yield from table.remarks
    left_out = defaultdict(list)
    for header, role in table.roles.items():
        if role.is_left_out and not (role is Role.OUTSIDE and meanings.is_ours(header, table.runs.tasks)):
            left_out[role].append(header)
    yield from (f"Left out ({role.value}): {listing(headers, 12)}." for role, headers in left_out.items())
    if left_out.keys() - {Role.IGNORED, Role.OUTSIDE}:
        yield f"If one of those is a choice that you made, name it with {option('feature')}."
    if table.space.declared and (outside := ~table.space.valid(table.runs.values)).any():
        first = table.sheet.table.index[outside.argmax()]
        yield f"Outside the space, and so learnt from but never offered: {outside.sum():,} row(s), from {first}."
    choices = {header: table.sheet[header] for header, role in table.roles.items() if role is Role.CHOICE}
    named = {header: entries for header, entries in choices.items() if not entries.numeric}
    merged = [header for header, it in named.items() if it.written[~it.blank].nunique() > len(set(it.names) - {None})]
    if merged and not table.space.declared:
        yield f"Names that differ only in case or spacing count as one in {listing(merged)}."


def _of_results(space: Space, runs: Runs) -> Iterator[str]:
    def of_target(task: Hashable) -> str:
        target, results = space.targets[task], runs.y[task]
        if runs.tasks[task].dataset is not None:
            results = results[runs.tried(task)]
        direction = "ranks" if target.ranks else f"{'lower' if target.minimize else 'higher'} is better"
        counts = {
            "blank, not used": results.isna().sum() - runs.pruned(task).sum(),
            "diverged, taken as the worst": np.isinf(results).sum(),
        }
        return f"{task} ({'; '.join([direction, *(f'{count:,} {what}' for what, count in counts.items() if count)])})"

    yield f"Targets: {', '.join(map(of_target, runs.targets))}."
    if related := runs.y.columns.drop(runs.targets).tolist():
        yield f"Related results, learnt alongside: {listing(related)}."


def _of_space(space: Space) -> Iterator[str]:
    yield f"Features: {', '.join([*_cells(space), *_fields(space)])}."
    ordinary = [space.columns[j] for j in space.ordinary]
    layers = (column for column in ordinary if len(space.choices[column.field]) > 1 and not column.may_omit)
    if fixed := [f"{it.name} = {it.typed(it.choices[0])}" for it in layers if len(it.choices) == 1]:
        yield f"Fixed in every search{'' if space.declared else ', as in every row'}: {', '.join(fixed)}."
    if known := [column.name for column in ordinary if column.known]:
        yield f"Known beforehand, and never searched over: {listing(known)}."
    if space.costs:
        yield f"Costs with a formula: {listing(space.costs)}."
    if space.rules:
        origin = "Rules" if space.declared else "Every row keeps these rules, and so will a search"
        shortened = (re.sub(r"^(.*?) == \{.*\}\[(.*)\]$", r"\1 follows from \2", rule) for rule in space.rules)
        yield f"{origin}: {'; '.join(shortened)}."
    if gaps := [column.name for column in ordinary if column.blank is Blank.GAP]:
        yield f"Blanks that nothing explains are read as unrecorded in {listing(gaps)}."


def _cells(space: Space) -> Iterator[str]:
    for cell in space.cells:
        where = cell.name if cell in space.packing.cells else f"{cell.headers[0]} to {cell.headers[-1]}"
        yield f"{where} (a cell of {cell.n_nodes} nodes and {len(space.operations(cell))} operations)"


def _fields(space: Space) -> Iterator[str]:
    ordinary = set(space.ordinary)
    for members in space.fields.values():
        first, last = space.columns[members[0]], space.columns[members[-1]]
        if members[0] in ordinary and not first.known:
            where = first.name if first is last else f"{first.name} to {last.name}"
            depth = first.depth if first.depth == last.depth else "each stage's depth"
            yield f"{where} ({_extent(space, first)}{f', up to {depth}' if first.depth else ''})"


def _extent(space: Space, column: Column) -> str:
    choices = space.choices[column.field]
    if column.range:
        return f"{choices[0]:.4g} to {choices[-1]:.4g}{' on a log scale' * column.range.log}"
    counted = (
        f"{len(choices)} {'number' if column.kind in (Kind.INT, Kind.FLOAT) else 'name'}{'s' * (len(choices) != 1)}"
    )
    if column.blank is not Blank.NONE:
        return counted
    return f"{counted} or None" if choices else "None"
