"""Which runs were stopped early, whether that was for being poor, and how far they had got."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.core.runs import State
from perfhd.errors import option
from perfhd.io import exports, meanings, outcomes
from perfhd.io.logs import Ends
from perfhd.io.roles import Role
from perfhd.space import Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic
from perfhd.space.spec.keys import Stopped

# If stopped runs lose so many of their pairings with finished ones, they rank last whatever they were stopped for.
EVIDENTLY_POOR = 0.9
PLAUSIBLY_POOR = 0.5  # enough, if a tool that stops poor runs wrote the table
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
    datasets: np.ndarray,
    log: Ends | None,
    stopped: Stopped | None,
) -> Endings:
    """sheet: a row per run. stopped: what the user says of those that ended early."""
    headers = [header for header, role in given.items() if role is Role.STATE]
    states, is_unclear = outcomes.states(sheet, headers), outcomes.say_only_stopped(sheet, headers)
    if not (len(sheet) and results):
        return Endings(states, np.full(len(sheet), np.nan), [], [])
    for result in results:
        states[exports.marked_as_failed(sheet, sheet.find(result))] = State.FAILED
    result, target = next(iter(results.items()))
    values, groups = outcomes.results(sheet, sheet.find(result), target), pd.factorize(datasets)[0]
    is_scheduled, is_unsaid = exports.is_from_ax(sheet.headers), states == State.UNKNOWN
    if log:
        is_scheduled |= log.is_scheduled
        may_be_short = is_unsaid | ((states == State.COMPLETE) & is_scheduled)
        is_short = may_be_short & (_is_short(log, groups) | exports.left_undone(sheet))
        states[is_short & log.lost_results] = State.PRUNED
        is_unclear |= is_short & ~log.lost_results
    elif stopped:  # then an early result without a final one is not still to come
        _, shown = last_shown(sheet, result, target, np.zeros(len(sheet)))
        is_unclear |= is_unsaid & np.isnan(values) & ~np.isnan(shown)
    is_early = is_unclear | np.isin(states, (State.PRUNED, State.STOPPED))
    is_whole = ~is_early & np.isin(states, (State.COMPLETE, State.UNKNOWN))

    states[is_unclear] = _STATES[stopped or Stopped.POOR]
    if log and not (stopped or is_scheduled):
        states[is_unclear & is_unsaid & log.leads] = State.RUNNING  # nobody stops a leader for being poor
    shares = _shares_beating(values, groups, is_unclear, is_whole)
    least = PLAUSIBLY_POOR if is_scheduled else EVIDENTLY_POOR
    is_evident = shares.empty or shares.fillna(PLAUSIBLY_POOR).mean() >= least
    doubts = [] if stopped or is_evident else [_why(sheet, is_unclear)]
    if log:
        return Endings(states, log.reached, [log.header, *exports.resources(log.sheet)], doubts)
    counters = _counters(sheet, chosen, is_early, is_whole)
    return Endings(states, sheet.numbers(counters[0]) if counters else np.full(len(sheet), np.nan), counters, doubts)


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


def _is_short(log: Ends, groups: np.ndarray) -> np.ndarray:
    """Which runs ended before the longest of their group, and not because their length was a choice."""
    sheet, reached = log.sheet, pd.Series(log.reached)
    numeric = {it: sheet.numbers_if_any(it) for it in sheet.headers if it != log.header and sheet[it].numeric}
    for header, planned in numeric.items():
        is_plan = planned is not None and meanings.may_plan_a_length(header)
        if is_plan and (left := planned - reached).min() in (0, 1):  # epochs are counted from 1 or from 0
            return (left > left.min()).to_numpy()
    in_steps = "step" in names.words(log.header)
    batches = [sheet.names(header) for header in numeric if in_steps and "batch" in names.words(header)]
    return (reached < reached.groupby([groups, *batches]).transform("max")).to_numpy()


def _shares_beating(values: np.ndarray, groups: np.ndarray, is_stopped: np.ndarray, is_whole: np.ndarray) -> pd.Series:
    """For each stopped run that has a result, as one that converged would, the share of its group that did better."""
    shares = pd.Series(np.nan, np.flatnonzero(is_stopped & ~np.isnan(values)))
    for group in set(groups[shares.index]):
        if len(whole := np.sort(values[is_whole & (groups == group) & ~np.isnan(values)])):
            rows = shares.index[groups[shares.index] == group]
            shares[rows] = 1 - np.searchsorted(whole, values[rows], "right") / len(whole)
    return shares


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
        f"Say {poor} to rank them last, {converged} to take their results as final, or {interrupted} to use neither. "
        "Or give each run its state: pruned, finished, killed or running.",
        'Put stopped = "poor", "converged" or "interrupted" at the top of the file.',
    )
