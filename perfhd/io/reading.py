"""The one path from a table to its runs. The space is declared or inferred, and the table is then read against it."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from perfhd.core.runs import Runs, State, Task, stand_ins
from perfhd.errors import InputError, listing
from perfhd.io import challenge, exports, inferring, meanings, outcomes, roles, rows, stopping, targets
from perfhd.io.logs import Log
from perfhd.io.options import Options
from perfhd.io.roles import Role
from perfhd.space import Space, Target
from perfhd.space.forms import nesting
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt

LEAST_RELATED = 3  # results that another task must have beyond the target's, to be worth learning beside it

# From the doubts about a table to options that settle some of them, or to the same options if none can be.
Answer = Callable[[Options, list[Doubt]], Options]


@dataclass(frozen=True)
class Understanding:
    """A table, and what was made of it."""

    written: Sheet  # every row, as it was given
    counted: np.ndarray  # the numbers of those that are runs
    sheet: Sheet  # those rows, with their lists, dictionaries and cells spread over plain columns
    space: Space
    runs: Runs
    said: Options = Options()  # with any answers that were given on the way
    roles: dict[str, Role] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def results(self) -> dict[Hashable, Target]:
        """The columns that the targets are read from."""
        return {self.runs.tasks[name].result: self.space.targets[name] for name in self.runs.targets}


def understand(written: Sheet, said: Options, declared: Space | None, answer: Answer | None = None) -> Understanding:
    """Read a table. Whatever it leaves in doubt, and `answer` does not settle, is among the doubts."""
    packing, plain = _unpacked(written, said, declared)
    counted, remarks = rows.that_count(plain, declared.names if declared else [])
    sheet = plain.with_rows(counted)
    datasets = _datasets(sheet, task_column := declared.task if declared else next(iter(said.task), None))
    given, wanted = _settled_roles(sheet, said, declared, packing, task_column, datasets)
    chosen = {header for header, role in given.items() if role is Role.CHOICE}
    chosen |= {*inferring.columns_named(sheet, said.features), *exports.marked_as_choices(sheet.headers)}
    log, ends = Log.of(sheet, given, chosen), None
    if log:
        ends = log.ends(wanted.results)
        if n_earlier := len(sheet) - len(ends.rows):
            remarks.append(f"Passed over: {n_earlier:,} row(s) that are earlier reports of a run, by {log.header!r}.")
        counted, sheet, datasets = counted[ends.rows], ends.sheet, datasets[ends.rows]
    stopped = said.stopped or (declared.stopped if declared else None)
    endings = stopping.endings(sheet, given, chosen, wanted.results, datasets, ends, stopped)
    given = dict.fromkeys(endings.counters, Role.PROGRESS) | given

    if declared is None:
        inferred = inferring.infer(sheet, packing, given, said, lost_rows=len(sheet) < len(plain))
        inferred.doubts.extend(log.doubts(inferred.roles, chosen) if log else [])
        if answer and (answered := answer(said, inferred.doubts)) != said:
            return understand(written, answered, declared, answer)
        if inferred.space is None:
            raise inferring.no_choices(sheet, inferred._replace(doubts=wanted.doubts + inferred.doubts))
        space, found, doubts = replace(inferred.space, task=task_column), inferred.roles, inferred.doubts
    else:
        space, found, doubts = declared, dict.fromkeys(sheet.headers, Role.OUTSIDE) | given, []

    values = np.empty((0, len(space.columns)))
    if len(sheet):
        architectures = challenge.as_choices(sheet, space)
        space = space.including(architectures)
        values = space.values(architectures)
    rows.check(sheet, space, values)
    results = _with_helpers(sheet, wanted.results, declared, found)
    runs = _runs(sheet, values, results, wanted.tasks, found, datasets, endings)
    goals = {name: results[str(task.result)] for name, task in runs.tasks.items()}
    space = replace(space, targets=goals, stopped=stopped)
    found |= {header: Role.TARGET for task in runs.tasks.values() if (header := sheet.get(str(task.result)))}
    for name in runs.targets:
        doubts += outcomes.mixed_units(runs.tasks[name].result, runs.y[name], space.targets[name])
    return Understanding(
        written, counted, sheet, space, runs, said, found, remarks, wanted.doubts + endings.doubts + doubts
    )


def _unpacked(written: Sheet, said: Options, declared: Space | None) -> tuple[Packing, Sheet]:
    """The plain columns. Beside a declared space's own, only dictionaries are opened, as they may hold results."""
    closed = {*filter(None, map(written.get, said.ignore)), *exports.bookkeeping(written.headers)}
    table = written.table
    if declared is not None and len(written):
        own = {found: header for header in declared.packing.headers if (found := written.spelt(header))}
        table = declared.packing.unpack(table.rename(columns=own))
        closed |= {header for header in table if not nesting.holds_dictionaries(table[header])}
    packing, plain = Packing.discover(table, [header for header in table if header not in closed])
    return packing, written.with_table(plain)


def _datasets(sheet: Sheet, column: str | None) -> np.ndarray:
    """The data set that each row is for, or None in each if no column says."""
    if column is None or not len(sheet):
        return np.full(len(sheet), None)
    if (header := sheet.get(column)) is None:
        raise InputError(f"there is no column {column!r}. Add it, to say which task each row is for.")
    if (blank := sheet.blanks(header)).any():
        raise InputError(f"row {sheet.table.index[blank.argmax()]} has no {header!r}. Say which task it is for.")
    return sheet.names(header)


def _settled_roles(
    sheet: Sheet, said: Options, declared: Space | None, packing: Packing, task: str | None, datasets: np.ndarray
) -> tuple[dict[str, Role], targets.Wanted]:
    """The roles that need no inference: those that the options and a declared space give, and the runs' states."""
    given: dict[str, Role] = {}

    def give(role: Role, headers: list[str | None]) -> None:
        for header in filter(None, headers):
            if given.setdefault(header, role) is not role:
                raise InputError(f"{header!r} cannot be both {role.value} and {given[header].value}. Choose one.")

    if declared is not None:
        give(Role.CHOICE, list(map(sheet.get, declared.names)))
    ignored = said.ignore if declared is None else [name for name in said.ignore if sheet.get(name)]
    give(Role.IGNORED, [*inferring.columns_named(sheet, ignored)])
    give(Role.TASK, [sheet.get(task)] if task else [])
    genes = (name for cell in packing.cells for name in cell.genes)
    taken = {*given, *genes, *inferring.columns_named(sheet, said.features), *exports.marked_as_choices(sheet.headers)}
    declared_targets = {str(name): target for name, target in declared.targets.items()} if declared else {}
    wanted = targets.wanted(sheet, said, declared_targets, list(filter(None, pd.unique(datasets))), taken)
    give(Role.TARGET, list(map(sheet.find if len(sheet) else sheet.get, wanted.results)))
    give(Role.STATE, [*outcomes.state_columns(sheet, {*taken, *given})])
    return given, wanted


def _with_helpers(
    sheet: Sheet, results: dict[str, Target], declared: Space | None, found: dict[str, Role]
) -> dict[str, Target]:
    """The targets' columns, and then the others that could be learnt beside them."""
    stated = {str(name): it for name, it in declared.targets.items() if sheet.get(str(name))} if declared else {}
    taken = {
        *(it for it, role in found.items() if not role.is_left_out or role is Role.IGNORED),
        *map(sheet.find, stated),
    }
    accuracies = (header for header in roles.plain_results(sheet, taken) if _has_results(sheet, header))
    return results | dict.fromkeys(accuracies, Target()) | stated


def _has_results(sheet: Sheet, header: str) -> bool:
    return not sheet[header].word.any() and sheet.numbers_if_any(header) is not None


def _runs(
    sheet: Sheet,
    values: np.ndarray,
    results: dict[str, Target],
    wanted: list[Task],
    found: dict[str, Role],
    datasets: np.ndarray,
    endings: stopping.Endings,
) -> Runs:
    """The runs, with the wanted tasks and any others that have results where those have none."""
    states, final = endings.states, {}
    for result, target in results.items():
        # A result at a set epoch is complete in a run that was pruned later.
        is_early = meanings.early_step(result, result) is not None
        counts = np.isin(states, (State.COMPLETE, State.UNKNOWN)) | ((states == State.PRUNED) & is_early)
        numbers = outcomes.results(sheet, sheet.find(result), target) if len(sheet) else np.empty(0)
        final[result] = np.where(counts, numbers, np.nan)

    tasks = [Task(result, dataset) for result in results for dataset in dict.fromkeys(datasets) or [None]]
    if len(by_name := {task.name: task for task in tasks}) < len(tasks):
        raise InputError(f"two of the tasks {listing(by_name)} would have one name. Rename a result or a data set.")
    columns = {it.name: np.where(datasets == it.dataset, final[str(it.result)], np.nan) for it in tasks}
    y = pd.DataFrame(columns, sheet.table.index)
    asked = [task.name for task in tasks if task in wanted or Task(task.result) in wanted]
    unlabelled = y[asked].isna().all(axis=1).to_numpy()
    related = [name for name in y.columns.drop(asked) if y[name][unlabelled].nunique() >= LEAST_RELATED]
    kept = {name: by_name[name] for name in asked + related}
    runs = Runs(values, y[list(kept)], states, datasets, kept, asked, _costs(sheet, found, kept.values()))
    return _with_stand_ins(runs, sheet, results, endings.reached) if State.PRUNED in states else runs


def _with_stand_ins(runs: Runs, sheet: Sheet, results: dict[str, Target], reached: np.ndarray) -> Runs:
    """A pruned run counts for the tasks in which it showed something, or failing those for the targets."""
    names = [str(task.result) for task in runs.tasks.values()]
    shown = [stopping.last_shown(sheet, name, results[name], reached) for name in names]
    showed_nothing = np.isnan([early for _, early in shown]).all(axis=0)
    first = min(names[: len(runs.targets)], key=meanings.mentions_cost, default=None)  # a cost only if all are
    numbers = np.full(runs.y.shape, np.nan)
    for t, (task, (steps, early)) in enumerate(zip(runs.tasks.values(), shown, strict=True)):
        final, is_own = runs.y[task.name].to_numpy(), ~np.isnan(early) | (showed_nothing & (task.name in runs.targets))
        rows = is_own & np.isnan(final) & (runs.states == State.PRUNED) & (runs.datasets == task.dataset)
        if rows.any() and (names[t] == first or not meanings.mentions_cost(names[t])):
            numbers[rows, t] = stand_ins(final, steps[rows], early[rows])
    return replace(runs, stand_ins=numbers)


def _costs(sheet: Sheet, found: dict[str, Role], tasks: Iterable[Task]) -> pd.DataFrame:
    """The measurements that a budget may name. What the user said to ignore is not among them."""
    learnt, costs = {sheet.get(str(task.result)) for task in tasks}, {}
    for header, role in found.items():
        is_measured = role.is_left_out and role is not Role.IGNORED and meanings.mentions_measure(header)
        is_cost = meanings.mentions_cost(header) if header in learnt else is_measured or role is Role.KNOWN
        if is_cost and (numbers := sheet.numbers_if_any(header)) is not None:
            costs[header] = numbers
    return pd.DataFrame(costs, range(len(sheet)))
