"""How each run ended, and which of its numbers count as results."""

from collections.abc import Collection, Hashable, Iterator

import numpy as np
import pandas as pd

from perfhd.core.runs import State
from perfhd.errors import InputError, listing, option
from perfhd.io import exports, meanings
from perfhd.space import Target, names
from perfhd.space.forms.entries import Entries
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model.columns import bounds
from perfhd.space.spec.doubts import Doubt, Topic

_WORDS = {
    State.COMPLETE: "complete completed finished terminated succeeded success successful done ok converged",
    State.STOPPED: "stopped early_stopped earlystopped stopped_early "
    "killed cancelled canceled aborted abandoned preempted interrupted",
    State.PRUNED: "pruned",
    State.FAILED: "failed fail failure crashed error errored oom timeout diverged",
    State.RUNNING: "running waiting pending scheduled queued paused candidate staged",
}
_STATE_OF = {word: state for state, words in _WORDS.items() for word in words.split()}
_ONLY_STOPPED = ("stopped", "early_stopped", "earlystopped", "stopped_early")  # for being poor, or on converging
_FLAGS = ("pruned", "failed", "crashed", "diverged", "completed", "finished", *_ONLY_STOPPED)
ENDED_BADLY = (State.STOPPED, State.PRUNED, State.FAILED)
USUAL_WORDS = {state: words.split()[0] for state, words in _WORDS.items()}


def holds_states(entries: Entries) -> bool:
    """Whether a column has words for how a run ended, and nothing else."""
    words = set(_words(entries)) - {""}
    return bool(words) and words <= _STATE_OF.keys()


def tells_states(sheet: Sheet, header: str) -> bool:
    """Whether a column says how something ended. Under a plain `state`, one word that we know is enough."""
    if not _is_called_a_state(header):
        return _is_flag(sheet, header) or _mentions_stopping(sheet, header)
    knows_a_word = any(word in _STATE_OF for word in _words(sheet[header]))
    return knows_a_word if meanings.is_record(header) else holds_states(sheet[header])


def state_columns(sheet: Sheet, taken: Collection[str]) -> list[str]:
    """Those that say how each run ended. A `state` or `trial_status` comes before an `upload_status`."""
    found = [header for header in sheet.headers if header not in taken and tells_states(sheet, header)]
    return [it for it in found if meanings.is_record(it) or not _is_called_a_state(it)] or found


def states(sheet: Sheet, headers: list[str]) -> np.ndarray:
    """Each row's `State`, on which these columns must agree."""
    agreed = np.full(len(sheet), State.UNKNOWN)
    for header in headers:
        words = _said(sheet, header)
        if unknown := [word for word in words if word and word not in _STATE_OF]:
            raise InputError(
                f"did the runs whose {header!r} is {listing(unknown)} finish? Write one of "
                f"{listing(USUAL_WORDS.values())}, or say {option('ignore', header)} to take every result as final."
            )
        own = np.array([_STATE_OF.get(word, State.UNKNOWN) for word in words])[sheet[header].codes]
        both_say = (own != State.UNKNOWN) & (agreed != State.UNKNOWN)
        if (differ := both_say & ((own == State.COMPLETE) != (agreed == State.COMPLETE))).any():
            raise InputError(
                f"{listing(headers)} disagree on whether row {sheet.table.index[differ.argmax()]} finished. "
                f"Name with {option('ignore')} the one that is about something else."
            )
        agreed = np.where(agreed == State.UNKNOWN, own, agreed)
    return agreed


def say_only_stopped(sheet: Sheet, headers: list[str]) -> np.ndarray:
    """The rows for which these columns say that the run was stopped, and not why."""
    stopped = np.zeros(len(sheet), dtype=bool)
    for header in headers:
        words = _said(sheet, header)
        # For Ray Tune every trial is terminated. Beside a word such as completed, it means something less.
        has_another = any(_STATE_OF.get(word) is State.COMPLETE for word in set(words) - {"terminated"})
        stopped |= np.isin(words, _ONLY_STOPPED + ("terminated",) * has_another)[sheet[header].codes]
    return stopped


def results(sheet: Sheet, header: str, target: Target) -> np.ndarray:
    """A target's results, turned so that higher is better. A run that diverged is −∞."""
    if (failed := exports.marked_as_failed(sheet, header)).any():
        sheet = sheet.with_table(sheet.table.assign(**{header: sheet.table[header].mask(failed)}))
    numbers, (low, high) = sheet.numbers(header, allow_infinite=True), bounds(target)
    if (outside := np.isfinite(numbers) & ((numbers < low) | (numbers > high))).any():
        row = outside.argmax()
        raise InputError(
            f"row {sheet.table.index[row]} has {header} = {numbers[row]:g}, outside the bounds that the space gives it "
            f"({low:g} to {high:g}). Mend the result or the bounds."
        )
    return np.where(np.isinf(numbers), -np.inf, target.sign * numbers)


def mixed_units(result: Hashable, turned: pd.Series, target: Target) -> Iterator[Doubt]:
    """A doubt if some of a task's results look like the others divided by 100."""
    numbers = target.sign * turned[np.isfinite(turned)]
    small, large = numbers[(numbers > 0) & (numbers < 1)], numbers[numbers > 1]
    is_share = not target.minimize or {"err", "error"} & set(names.words(str(result)))
    if small.empty or large.empty or not is_share or target.high is not None or large.max() > 100:
        return
    alike = (100 * small).between(0.8 * large.min(), 1.25 * large.max())
    if large.min() >= 3 * small.max() and alike.mean() >= 0.5:
        yield Doubt(
            Topic.UNITS,
            (str(result),),
            f"Does {result!r} mix fractions with percentages? "
            f"Row {small.index[0]} has {small.iloc[0]:g}, and row {large.index[0]} has {large.iloc[0]:g}.",
            "Write them all one way. If they are right, give the target its bounds in a space file.",
            "If they are right as they are, give it bounds, as in { goal = ..., low = 0, high = 100 }.",
        )


def _is_called_a_state(header: str) -> bool:
    return names.words(header)[-1:] in (["state"], ["status"])


def _flag(header: str) -> str:
    return "_".join(names.words(names.leaf(header))).removeprefix("is_").removeprefix("was_")


def _is_flag(sheet: Sheet, header: str) -> bool:
    """Whether it is such as `pruned`, and says yes or no."""
    return _flag(header) in _FLAGS and set(sheet[header].names) <= {"true", "false", "yes", "no", "1", "0", None}


def _mentions_stopping(sheet: Sheet, header: str) -> bool:
    """Under another name than a state's, `pruned` beside `done` is no choice."""
    if sheet[header].has_number_dtype or not holds_states(sheet[header]):
        return False
    found = {_STATE_OF[word] for word in _words(sheet[header]) if word}
    return not found.isdisjoint((State.PRUNED, State.STOPPED)) and (len(found) > 1 or "stop" in names.words(header))


def _said(sheet: Sheet, header: str) -> list[str]:
    """A word for each of a column's entries."""
    if not _is_flag(sheet, header):
        return _words(sheet[header])
    no = "stopped" if _STATE_OF[_flag(header)] is State.COMPLETE else ""
    return [_flag(header) if name in ("true", "yes", "1") else no if name else "" for name in sheet[header].names]


def _words(entries: Entries) -> list[str]:
    return [names.key(name or "").rpartition(".")[2] for name in entries.names]  # as in TrialState.PRUNED
