"""How each run ended, and which of its numbers count as results."""

import numpy as np
import pandas as pd

from perfhd.errors import InputError, listing, option
from perfhd.space import Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic

_STATES = {
    "complete": "complete completed finished terminated succeeded success successful done ok converged",
    "stopped": "pruned stopped early_stopped killed cancelled canceled aborted preempted",
    "failed": "fail failed failure crashed error errored oom timeout diverged",
    "running": "running waiting pending scheduled queued paused",
}
_STATE_OF = {word: state for state, words in _STATES.items() for word in words.split()}


def states(sheet: Sheet, taken: set[str]) -> np.ndarray:
    """Each row's state: complete, stopped, failed or running, or "" where no column says."""
    for header in sheet.table:
        if names.words(header)[-1:] in (["state"], ["status"]) and header not in taken:
            cells = sheet[header]
            words = [names.key(name or "").rpartition(".")[2] for name in cells.names]  # as in TrialState.PRUNED
            unknown = [word for word in words if word and word not in _STATE_OF]
            if unknown and any(word in _STATE_OF for word in words):
                raise InputError(
                    f"{sheet.source}: did the runs whose {header!r} is {listing(unknown)} finish? Write one of "
                    f"{listing(_STATES)}, or say {option('ignore', header)} to take every result as final."
                )
            if not unknown:
                return np.array([_STATE_OF.get(word, "") for word in words], dtype=object)[cells.codes]
    return np.full(len(sheet.table), "", dtype=object)


def superseded(sheet: Sheet) -> np.ndarray:
    """The rows of a Ray Tune log that a later report of the same trial follows."""
    if not {"trial_id", "training_iteration"} <= set(sheet.table.columns):
        return np.zeros(len(sheet.table), dtype=bool)
    iterations = pd.Series(sheet.numbers("training_iteration"))
    return (iterations < iterations.groupby(sheet.names("trial_id")).transform("max")).to_numpy()


def results(sheet: Sheet, header: str, target: Target) -> np.ndarray:
    """A target's results, turned so that higher is better. A run that diverged is −∞."""
    numbers = sheet.numbers(header, allow_infinite=True)
    low, high = (-np.inf if target.low is None else target.low), (np.inf if target.high is None else target.high)
    if (outside := np.isfinite(numbers) & ((numbers < low) | (numbers > high))).any():
        row = outside.argmax()
        raise InputError(
            f"{sheet.source}: row {sheet.table.index[row]} has {header} = {numbers[row]:g}, outside the bounds that "
            f"the space gives it ({low:g} to {high:g}). Mend the result or the bounds."
        )
    return np.where(np.isinf(numbers), -np.inf, target.sign * numbers)


def mixed_units(sheet: Sheet, header: str, target: Target) -> list[Doubt]:
    """A doubt if some results look like the others divided by 100."""
    numbers = sheet.numbers(header, allow_infinite=True)
    small, large = numbers[(numbers > 0) & (numbers < 1)], numbers[numbers > 1]
    is_share = not target.minimize or {"err", "error"} & set(names.words(header))
    if not (small.size and large.size and is_share) or target.high is not None or large.max() > 100:
        return []
    alike = (100 * small > 0.8 * large.min()) & (100 * small < 1.25 * large.max())
    if large.min() < 3 * small.max() or alike.mean() < 0.5:
        return []
    rows = [sheet.table.index[np.argmax(numbers == part[0])] for part in (small, large)]
    return [
        Doubt(
            Topic.UNITS,
            (header,),
            f"Does {header!r} mix fractions with percentages? "
            f"Row {rows[0]} has {small[0]:g}, and row {rows[1]} has {large[0]:g}.",
            "Write them all one way. If they are right, give the target its bounds in a space file.",
            "If they are right as they are, give it bounds, as in { goal = ..., low = 0, high = 100 }.",
        )
    ]
