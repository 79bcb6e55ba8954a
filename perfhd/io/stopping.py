"""Which runs were stopped early, whether that was for being poor, and how far they had got."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.core.runs import State
from perfhd.errors import option
from perfhd.io import exports, meanings, outcomes
from perfhd.io.logs import Log
from perfhd.io.roles import Role
from perfhd.space import Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic
from perfhd.space.spec.keys import Stopped

# If stopped runs lose so many of their pairings with finished ones, they rank last whatever they were stopped for.
EVIDENTLY_POOR = 0.9
_STATES = {Stopped.POOR: State.PRUNED, Stopped.CONVERGED: State.COMPLETE, Stopped.INTERRUPTED: State.STOPPED}


class Endings(NamedTuple):
    """The arrays have an element for each run."""

    states: np.ndarray
    reached: np.ndarray  # NaN where nothing says
    counters: list[str]  # the columns that say how far a run got, and so are no choices
    doubts: list[Doubt]


def endings(
    sheet: Sheet,
    given: Mapping[str, Role],
    chosen: Collection[str],
    results: Mapping[str, Target],
    log: Log | None,
    stopped: Stopped | None,
) -> Endings:
    """sheet: a row per run. stopped: what the user says of those that ended early."""
    headers = [header for header, role in given.items() if role is Role.STATE]
    states, is_unclear = outcomes.states(sheet, headers), outcomes.say_only_stopped(sheet, headers)
    if not len(sheet):
        return Endings(states, np.empty(0), [], [])
    for result in results:
        states[exports.marked_as_failed(sheet, sheet.find(result))] = State.FAILED
    is_scheduled = exports.is_from_ax(sheet.headers) or bool(log and log.is_scheduled)
    if log:
        may_be_short = (states == State.UNKNOWN) | ((states == State.COMPLETE) & is_scheduled)
        is_unclear |= may_be_short & (_is_short(sheet, log.header) | exports.left_undone(sheet))
    is_early = is_unclear | np.isin(states, (State.PRUNED, State.STOPPED))
    is_whole = ~is_early & np.isin(states, (State.COMPLETE, State.UNKNOWN))

    numbers = [outcomes.results(sheet, sheet.find(name), target) for name, target in results.items()]
    is_settled = stopped or is_scheduled or not numbers or _are_evidently_poor(numbers[0], is_unclear, is_whole)
    states[is_unclear] = _STATES[stopped or Stopped.POOR]
    counters = [log.header] if log else _counters(sheet, chosen, is_early, is_whole)
    reached = sheet.numbers(counters[0]) if counters else np.full(len(sheet), np.nan)
    return Endings(states, reached, counters, [] if is_settled else [_why(sheet, is_unclear)])


def last_shown(sheet: Sheet, result: str, target: Target, reached: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each run got and its last result, from the result's own column or else from such as `acc_epoch_3`."""
    values = outcomes.results(sheet, sheet.find(result), target)
    steps = {it: step for it in sheet.headers if (step := meanings.early_step(it, result)) is not None}
    reached, is_found = reached.copy(), ~np.isnan(values)
    for header in sorted(steps, key=steps.__getitem__, reverse=True):
        if (early := sheet.numbers_if_any(header)) is not None:
            rows = ~is_found & ~np.isnan(early)
            values[rows], reached[rows] = np.where(np.isinf(early), -np.inf, target.sign * early)[rows], steps[header]
            is_found |= rows
    return reached, values


def _is_short(sheet: Sheet, header: str) -> np.ndarray:
    """Which runs ended before the longest, and not because their length was a choice."""
    reached = pd.Series(sheet.numbers(header))
    numeric = [it for it in sheet.headers if sheet[it].numeric and sheet.numbers_if_any(it) is not None]
    for planned in filter(meanings.may_plan_a_length, numeric):
        left = sheet.numbers(planned) - reached
        if left.min() in (0, 1):  # epochs are counted from 1 or from 0
            return (left > left.min()).to_numpy()
    batches = [sheet.numbers(it) for it in numeric if "batch" in names.words(it) and "step" in names.words(header)]
    return (reached < reached.groupby([np.zeros(len(sheet)), *batches]).transform("max")).to_numpy()


def _are_evidently_poor(results: np.ndarray, is_stopped: np.ndarray, is_whole: np.ndarray) -> bool:
    """A run that converged would have a result."""
    stopped, whole = (np.sort(results[rows & ~np.isnan(results)]) for rows in (is_stopped, is_whole))
    n_beaten_by = len(whole) - np.searchsorted(whole, stopped, "right")
    return not len(stopped) or bool(len(whole) and n_beaten_by.mean() >= EVIDENTLY_POOR * len(whole))


def _counters(sheet: Sheet, chosen: Collection[str], is_early: np.ndarray, is_whole: np.ndarray) -> list[str]:
    """A column such as `epochs` may be a choice, unless it falls short in the runs that were stopped."""
    found = []
    for header in (it for it in sheet.headers if meanings.counts_progress(it) and it not in chosen and is_early.any()):
        if (numbers := sheet.numbers_if_any(header)) is not None:
            reached = pd.Series(numbers)
            if meanings.is_record(header) or reached[is_early].median() < reached[is_whole].min():
                found.append(header)
    return found


def _why(sheet: Sheet, is_unclear: np.ndarray) -> Doubt:
    poor, converged, interrupted = (option("stopped", answer.value) for answer in Stopped)
    return Doubt(
        Topic.STOPPED,
        (),
        f"Why did {is_unclear.sum():,} run(s) stop early, as the one in row {sheet.table.index[is_unclear][0]} did?",
        f"Say {poor} to rank them last, {converged} to take their results as final, or {interrupted} to use neither.",
        'Put stopped = "poor", "converged" or "interrupted" at the top of the file.',
    )
