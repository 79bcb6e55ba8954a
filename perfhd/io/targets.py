"""Which columns are the results to learn, which way is better for each, and for which data sets they are wanted."""

from collections.abc import Collection, Hashable, Mapping
from typing import NamedTuple

from perfhd.core.runs import Task
from perfhd.errors import InputError, hint, listing, option
from perfhd.io import meanings, roles
from perfhd.io.options import Options
from perfhd.space import Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic


class Wanted(NamedTuple):
    """`tasks` that have no data set stand for all of them. Results are called as a space calls them, if one does."""

    tasks: list[Task]
    results: dict[str, Target]
    doubts: list[Doubt]


def wanted(
    sheet: Sheet, said: Options, declared: Mapping[str, Target], datasets: Collection[str], taken: Collection[str]
) -> Wanted:
    """Those that the options name, or else the `declared` ones, or else every column named like an accuracy.

    taken: columns that have another role.
    """
    named = {name: _task(sheet, name, declared, datasets) for name in said.results}
    tasks = list(named.values()) or list(map(Task, declared or roles.plain_results(sheet, taken)))
    for task in tasks if not named else []:
        _refuse_a_list(sheet, str(task.result).partition("[")[0])
    lower, higher = ({named[name].result for name in given} for given in (said.minimize, said.maximize))
    if both := lower & higher:
        raise InputError(f"{both.pop()!r} cannot be both minimised and maximised. Choose one.")
    for name, task in named.items():
        if (result := str(task.result)) in declared:
            said.check_direction("the space", name, declared[result])
    results = {str(task.result): declared.get(str(task.result), Target(task.result in lower)) for task in tasks}
    settled: set[Hashable] = {*declared, *lower, *higher}
    doubts = [_which_way(result) for result in results if result not in settled and not meanings.is_higher(result)]
    return Wanted(tasks, results, doubts if results else [_which_column(sheet)])


def _task(sheet: Sheet, name: str, declared: Collection[str], datasets: Collection[str]) -> Task:
    """With a column of data sets, `accuracy_cifar10` is the column `accuracy` in the rows of one of them."""

    def column(name: str) -> str | None:
        header = sheet.get(name)
        meant = (it for it in declared if names.key(it) == names.key(name) or (header and sheet.get(it) == header))
        return next(meant, header)

    if result := column(name):
        return Task(result)
    for dataset in datasets:
        stem = names.key(name).removesuffix(f"_{names.key(dataset)}")
        if result := column(stem):
            return Task(result, dataset)
    _refuse_a_list(sheet, name)
    if not sheet.headers:  # a search that starts from nothing
        return Task(name)
    if datasets:
        raise InputError(f"there is no column or task {name!r}. A task is a result, _ and one of {listing(datasets)}.")
    raise InputError(f"there is no column {name!r}. {hint(name, sheet.headers)}")


def _refuse_a_list(sheet: Sheet, name: str) -> None:
    if first := sheet.spelt(f"{name}[0]"):
        raise InputError(
            f"{name!r} holds lists, which may be of epochs, seeds or data sets. Give each result a row of its own, "
            f"with its epoch or seed, or name one part, as in {option('target', first)}."
        )


def _which_way(result: str) -> Doubt:
    remedy = f"Say {option('minimize', result)}, or {option('maximize', result)}."
    question = f"Is lower or higher better for {result!r}?"
    return Doubt(Topic.DIRECTION, (result,), question, remedy, 'Write "maximize" or "minimize".')


def _which_column(sheet: Sheet) -> Doubt:
    question = "Which column is the result? It has no column named like an accuracy."
    remedy = f"Name it with {option('maximize')} or {option('minimize')}, among {listing(sheet.headers, 30)}."
    return Doubt(Topic.NO_TARGET, (), question, remedy, 'Add it under [targets], as name = "maximize" or "minimize".')
