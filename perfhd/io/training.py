"""A user's trained architectures as X and y, with an account of how the file was understood."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from perfhd.core.ranker import MAX_TRAINING_ROWS
from perfhd.errors import InputError
from perfhd.io import challenge, roles
from perfhd.io.candidates import check_rows, decode_strings
from perfhd.io.cells import key
from perfhd.io.formats import Table, read_sheet, suffix
from perfhd.io.roles import Names, Options
from perfhd.io.sheet import Sheet, listing
from perfhd.space import Space, identities


@dataclass(frozen=True)
class Legend:
    """What reading changed, so that answers can be given in the user's own terms."""

    minimized: list[str] = field(default_factory=list)  # targets that y holds negated
    unitless: bool = False  # the results were only ranks
    headers: dict[str, str] = field(default_factory=dict)  # X's column names as they were written,
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)  # and the names in each column

    def as_written(self, X: pd.DataFrame) -> pd.DataFrame:
        """Architectures with the user's headers, order of columns and spellings."""
        return X[list(self.headers or X.columns)].replace(self.spellings).rename(columns=self.headers)


@dataclass(frozen=True)
class Training:
    """X and y for any ranker: X holds only choices, and in y higher is better."""

    source: str
    X: pd.DataFrame
    y: pd.DataFrame
    space: Space
    legend: Legend
    summary: str


def read_training(table: Table, target: Names = (), **options: Names) -> Training:
    """Read a table, a DataFrame or the challenge's JSON. The keywords are the fields of `Options`."""
    said = Options(target, **options)
    if suffix(table) == ".json":
        X, y = challenge.read_training(table)
        y = y[choose_tasks(str(table), list(y.columns), list(y.columns), said)]
        return _training(str(table), X, y, Legend(unitless=True), [])

    sheet = read_sheet(table, MAX_TRAINING_ROWS)
    found = roles.assign(sheet, said)
    y = pd.DataFrame({header: sheet.numbers(header) for header in found.targets}, index=sheet.cells.index)
    y[found.minimized] *= -1
    X, legend = _features(sheet, found)
    left_out = dict(found.left_out)
    if X.columns.empty:
        X = decode_strings(sheet)
        left_out.pop(sheet.headers.get("arch", ""), None)
    if X.columns.empty:
        raise InputError(
            f"{sheet.source} has no column of choices, only {listing(sheet.cells.columns)}. Give each choice a column "
            "of its own (depth, op_1, op_2), or name one with --feature."
        )
    return _training(sheet.source, X, y, legend, _remarks(sheet, X, legend, left_out))


def choose_tasks(source: str, tasks: Sequence[Any], minimized: Sequence[Any], said: Options) -> list[Any]:
    """The tasks that the options name (or all), where a JSON or model file has already settled everything else."""
    if settled := said.names("ignore", "feature", "categorical"):
        raise InputError(f"{source} fixes the features, so {settled[0]!r} cannot be changed. Leave that option out.")
    known = {f"{key(task)}_rank": task for task in tasks} | {key(task): task for task in tasks}
    named = said.names("target", "minimize", "maximize")
    if unknown := [name for name in named if key(name) not in known]:
        raise InputError(f"{source} has no target {unknown[0]!r}. Choose among {listing(tasks, 30)}.")
    for option, lower in (("minimize", True), ("maximize", False)):
        for name in said.names(option):
            if (known[key(name)] in minimized) != lower:
                better = "higher" if lower else "lower"
                raise InputError(f"In {source}, {better} is better for {name!r}. Use --target, not --{option}.")
    return list(dict.fromkeys(known[key(name)] for name in named)) or list(tasks)


def _features(sheet: Sheet, found: roles.Roles) -> tuple[pd.DataFrame, Legend]:
    numeric_fields = {roles.field(header) for header in found.features if sheet[header].numeric}
    columns, spellings = {}, {}
    for header in found.features:
        cells = sheet[header]
        numeric = cells.numeric or (roles.field(header) in numeric_fields and not cells.word.any())
        if numeric and header not in found.categorical:
            columns[key(header)] = sheet.numbers(header, f" If these are names, say --categorical {header!r}.")
        else:
            columns[key(header)] = pd.Categorical(sheet.names(header))  # so that "3" stays a name
            first = dict(zip(cells.names[::-1], cells.written[::-1], strict=True))
            spellings[key(header)] = {name: written for name, written in first.items() if name and name != written}
    headers = {key(header): header for header in found.features}
    legend = Legend(found.minimized, False, headers, {name: some for name, some in spellings.items() if some})
    return pd.DataFrame(columns, index=sheet.cells.index), legend


def _remarks(sheet: Sheet, X: pd.DataFrame, legend: Legend, left_out: dict[str, str]) -> list[str]:
    remarks = [f"The header is row {sheet.header_row}."] if sheet.header_row > 1 else []
    by_reason = defaultdict(list)
    for header, reason in left_out.items():
        by_reason[reason].append(header)
    remarks += [f"Left out ({reason}): {listing(headers, 12)}." for reason, headers in by_reason.items()]
    if set(by_reason) - {"ignored"}:
        remarks.append("If one of those is a choice that you made, say --feature COLUMN.")
    named = [header for name, header in legend.headers.items() if X[name].dtype != float]
    if merged := [header for header in named if sheet[header].written.nunique() > len(set(sheet[header].names))]:
        remarks.append(f"Names that differ only in case or spacing count as one in {listing(merged)}.")
    return remarks


def _training(source: str, X: pd.DataFrame, y: pd.DataFrame, legend: Legend, remarks: list[str]) -> Training:
    try:
        space = Space.learn(X)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    check_rows(source, X, space)
    n_archs = identities(space.values(X)).max() + 1
    repeats = f", {n_archs:,} different architectures (every repeat is used)" if n_archs < len(X) else ""
    lines = [
        f"{source}: {len(X):,} rows{repeats}.",
        f"Targets: {', '.join(_describe_target(y[task], legend) for task in y)}.",
        f"Features: {', '.join(_describe_field(space, name, legend) for name in space.fields)}.",
    ]
    if optional := [legend.headers.get(column.name, column.name) for column in space.columns if column.optional]:
        lines.append(f"Blanks that no depth explains are read as absent in {listing(optional)}.")
    summary = "\n  ".join(textwrap.shorten(line, 600) for line in lines + remarks)
    return Training(source, X, y, space, legend, summary)


def _describe_target(results: pd.Series, legend: Legend) -> str:
    direction = "ranks" if legend.unitless else f"{'lower' if results.name in legend.minimized else 'higher'} is better"
    blanks = int(np.isnan(results).sum())
    return f"{results.name} ({direction}{f'; {blanks:,} blank, not used' if blanks else ''})"


def _describe_field(space: Space, name: str, legend: Legend) -> str:
    columns = [space.columns[j] for j in space.fields[name]]
    first, last = (legend.headers.get(column.name, column.name) for column in (columns[0], columns[-1]))
    count, kind = len(space.choices[name]), "number" if columns[0].numeric else "name"
    gated = ", up to the depth" if columns[0].gate else ""
    return f"{first if first == last else f'{first} to {last}'} ({count} {kind}{'s' * (count != 1)}{gated})"
