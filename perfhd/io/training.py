"""A user's trained architectures as a space, X and y, with an account of how the file was understood."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from perfhd.core.results import MAX_TRAINING_ROWS
from perfhd.core.runs import Runs
from perfhd.errors import InputError, hint, listing, option, within
from perfhd.io import challenge, meanings, outcomes, spaces
from perfhd.io.candidates import check_depths
from perfhd.io.formats import Table, read_sheet, require_rows, suffix
from perfhd.io.roles import Names, Options
from perfhd.io.summary import summarise
from perfhd.space import Space, SpaceSource, Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec import describing
from perfhd.space.spec.doubts import Doubt

LEAST_RELATED = 3  # results that another task must have beyond the target's, to be worth learning beside it


@dataclass(frozen=True)
class Training:
    """X and y for any ranker: X holds only choices, and in y higher is better.

    `runs` has the same rows as values, with any other tasks that can help; `written` has them as they were written,
    and `sheet` with their lists and dictionaries spread over columns.
    """

    source: str
    space: Space
    runs: Runs
    targets: list[Hashable]
    written: Sheet
    sheet: Sheet
    remarks: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    results: Mapping[str, Target] = field(default_factory=dict)  # the columns that they are read from

    @property
    def X(self) -> pd.DataFrame:
        """The architectures, in their user's form and types."""
        X = self.space.frame(self.runs.values).set_axis(self.runs.y.index)
        named = [column.name for column in self.space.columns if not column.numeric and column.name in X]
        return X.astype(
            {name: "category" for name in named if X[name].dtype == object and X[name].map(type).ne(str).any()}
        )

    @property
    def y(self) -> pd.DataFrame:
        """The targets' final results. A run that diverged has the worst."""
        return self.runs.finite_y[self.targets]

    @property
    def summary(self) -> str:
        """How the table was understood."""
        return summarise(self.source, self.space, self.runs, self.targets, self.remarks)

    def plus(self, table: Table) -> "Training":
        """With more runs, read as these were. One takes the place of the same architecture's row that had no result."""
        space, tasks = replace(self.space, targets=self.results), [str(task) for task in self.targets]
        new = read_sheet(table, MAX_TRAINING_ROWS)
        if new.table.empty:
            return self
        new = self._completed(new)
        present = {name: target for name, target in self.results.items() if new.get(name)}
        added = _from_sheet(new, Options(), replace(space, targets=present or self.results))
        waiting = self.runs.y.isna().all(axis=1).to_numpy() & np.isin(self.runs.states, ("running", ""))
        told = self.space.keys(self.space.values(added.space.plain_frame(added.runs.values)))
        kept = self.written.table[~(waiting & np.isin(self.space.keys(self.runs.values), told))]
        # The two tables may spell a header differently.
        cells = added.written.table.rename(columns=lambda header: self.written.get(header) or header)
        cells = cells.drop(
            columns=[header for header in cells if meanings.is_ours(header, tasks) and header not in kept]
        )
        joined = pd.concat([part.astype(object) for part in (kept, cells)], ignore_index=True)
        if len(joined) > MAX_TRAINING_ROWS:
            raise InputError(f"That would make {len(joined):,} training rows; the limit is {MAX_TRAINING_ROWS:,}.")
        return _from_sheet(self.written.with_table(joined.set_axis(joined.index + 2)), Options(tasks), space)

    def _completed(self, batch: Sheet) -> Sheet:
        """A batch from `suggest` has no known columns, no column for the task, and at first no results."""
        space, cells, tasks = self.space, batch.table, [str(task) for task in self.targets]
        cells = cells.assign(**{it.name: np.nan for it in space.columns if it.known and not batch.get(it.name)})
        others = [header for header in batch.table if not (self.written.get(header) or meanings.is_ours(header, tasks))]
        others = [header for header in others if header not in space.headers]
        if len(tasks) == 1 and not any(map(batch.get, [*tasks, *self.results])):
            if others:
                raise InputError(
                    f"{batch.source} has no column {tasks[0]!r}, but has {listing(others)}. "
                    "Give it that column, blank for runs that have only begun."
                )
            cells = cells.assign(**{tasks[0]: np.nan})
        if space.task and len(tasks) == 1 and tasks[0] in cells:
            result = _origin(tasks[0], self.results)
            cells = cells.rename(columns={tasks[0]: result}).assign(**{space.task: tasks[0].removeprefix(f"{result}_")})
        return batch.with_table(cells)


def read_training(table: Table, target: Names = (), *, space: SpaceSource | None = None, **options: Names) -> Training:
    """Read a table, a DataFrame or the challenge's JSON. The keywords are the fields of `Options`."""
    training = _read(table, Options(target, **options), None if space is None else Space.read(space))
    if training.doubts:
        asked = " ".join(f"{doubt.question} {doubt.remedy}" for doubt in training.doubts)
        where = [] if isinstance(table, pd.DataFrame) else [str(table)]
        draft = "" if space else f" For a space file to edit, use {option('describe', *where)}."
        raise InputError(f"{training.source}: {asked}{draft}")
    return training


def describe(table: Table, target: Names = (), **options: Names) -> str:
    """What is understood of a table, as the text of a space file with a comment at each doubt."""
    training = _read(table, Options(target, **options), None)
    remarks = [f"The space of {training.source}. Check it, and give it wherever a space is taken.", *training.remarks]
    return describing.as_toml(replace(training.space, targets=training.results), training.doubts, remarks)


def read_runs(sheet: Sheet, space: Space, results: Mapping[str, Target], X: pd.DataFrame, ignored: Names = ()) -> Runs:
    """The runs of a sheet whose architectures are X. With a task column, each of its values gets tasks of its own."""
    with within(sheet.source):
        values = space.values(X)
    check_depths(sheet, space, values)
    states = outcomes.states(sheet, {*space.names, *ignored})
    y = {}
    for name, target in results.items():
        header = sheet.get(name)
        final = outcomes.results(sheet, header, target) if header else np.full(len(values), np.nan)
        y[name] = np.where(np.isin(states, ("stopped", "failed", "running")), np.nan, final)
    if space.task is None or sheet.table.empty:
        return Runs(values, pd.DataFrame(y, index=sheet.table.index), states)
    tasks = pd.Series(sheet.names(sheet.find(space.task)), sheet.table.index)
    if tasks.hasnans:
        raise InputError(
            f"{sheet.source}: row {tasks.isna().idxmax()} has no {space.task!r}. Say which task it is for."
        )
    y = {f"{name}_{task}": np.where(tasks == task, y[name], np.nan) for name in y for task in tasks.unique()}
    return Runs(values, pd.DataFrame(y, index=sheet.table.index), states, tasks.to_numpy())


def _read(table: Table, said: Options, space: Space | None) -> Training:
    if suffix(table) == ".json":
        return _from_challenge(table, said, space)
    sheet = read_sheet(table, MAX_TRAINING_ROWS)
    if space is None and sheet.table.empty:
        require_rows(sheet, f" To start a search from nothing, declare its choices with {option('space')}.")
    with within(sheet.source):
        return _from_sheet(sheet, said, space)


def _from_sheet(sheet: Sheet, said: Options, space: Space | None) -> Training:
    said, wanted_tasks = _split_task_names(sheet, said, space)
    reading = spaces.inferred(sheet, said) if space is None else spaces.declared(sheet, said, space)
    written = sheet.with_table(sheet.table[reading.rows])
    sheet, space, found, X, remarks, _ = reading
    others = {name: it for name, it in space.targets.items() if name not in found.targets and sheet.get(name)}
    results = found.targets | others
    runs = read_runs(sheet, space, results, X, [sheet.get(name) or name for name in said.names("ignore")])
    for name, target in found.targets.items():
        if space.task is None and (header := sheet.get(name)):
            found.doubts += outcomes.mixed_units(sheet, header, target)

    origins = {task: _origin(task, results) for task in runs.y}
    targets = [task for task in runs.y if origins[task] in found.targets]
    if wanted_tasks and not (targets := [task for task in targets if names.key(task) in wanted_tasks]):
        raise InputError(f"{sheet.source} has no task {wanted_tasks[0]!r}. {hint(wanted_tasks[0], runs.y.columns)}")
    unlabelled = runs.y[targets].isna().all(axis=1)
    related = [task for task in runs.y.columns.drop(targets) if runs.y[task][unlabelled].nunique() >= LEAST_RELATED]
    runs = runs._replace(y=runs.y[targets + related])
    space = replace(space, targets={task: results[origins[task]] for task in runs.y})
    used = {origins[task]: results[origins[task]] for task in runs.y}
    if sheet.header_row > 1:
        remarks.insert(0, f"The header is row {sheet.header_row}.")
    return Training(sheet.source, space, runs, targets, written, sheet, remarks, found.doubts, used)


def _origin(task: str, columns: Iterable[str]) -> str:
    """The column that holds a task's results: `accuracy` for `accuracy_cifar10`. Failing any, the name itself."""
    found = (name for name in columns if f"{names.key(task)}_".startswith(f"{names.key(name)}_"))
    return max(found, key=len, default=task)


def _from_challenge(path: Table, said: Options, declared: Space | None) -> Training:
    X, y = challenge.read_training(path)
    ranked = dict.fromkeys(y.columns, Target(minimize=True, ranks=True))
    targets = spaces.choose_tasks(str(path), ranked, said) or list(y.columns)
    space = Space.learn(X) if declared is None else declared.including(X)
    space = replace(space, targets={task: ranked[task] for task in targets})
    runs = Runs.of(space.values(X), y[targets])
    sheet = Sheet(str(path), X.join(-y[targets]))
    return Training(str(path), space, runs, targets, sheet, sheet, results=space.targets)


def _split_task_names(sheet: Sheet, said: Options, space: Space | None) -> tuple[Options, list[str]]:
    """With a task column, the target `accuracy_cifar10` is the column `accuracy` on the rows of one task."""
    if not (said.task or (space and space.task)):
        return said, []
    columns = [*map(str, space.targets if space else ()), *sheet.table.columns]

    def column(name: str) -> str:
        return name if sheet.get(name) else _origin(name, columns)

    given = {role: list(map(column, said.names(role))) for role in ("target", "minimize", "maximize")}
    wanted = [names.key(name) for name in said.names(*given) if column(name) != name]
    return replace(said, **given), wanted
