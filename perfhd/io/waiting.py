"""Which earlier row a new run belongs to."""

import numpy as np

from perfhd.core.runs import State
from perfhd.io import challenge
from perfhd.io.reading import Understanding
from perfhd.io.roles import Role
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model.columns import denoised


def filled_in(table: Understanding, added: Understanding) -> dict[int, int]:
    """For each added run that fills in a run of the table, that one's number.

    The two are one architecture, the earlier lacks what the later brings, and they differ in nothing that both have,
    such as a seed or a data set. A run that ended badly stays as it is, and none is filled in twice.
    """
    if not len(table.sheet):
        return {}
    states, running = table.runs.states, table.runs.states == State.RUNNING
    results = [header for header, role in added.roles.items() if role is Role.TARGET]
    had = np.column_stack([~table.sheet.blanks(header) & ~running for header in results])  # a running one's may change
    brings = np.column_stack([~added.sheet.blanks(header) for header in results])
    n_results = table.runs.y.notna().to_numpy().sum(axis=1)
    in_training = (n_results == 0) & (states != State.COMPLETE)
    shared = [it for it, role in table.roles.items() if role not in (Role.CHOICE, Role.STATE) and it in added.roles]

    def agree(row: int, run: int) -> bool:
        compared = (header for header in shared if not (running[row] and header in results))
        pairs = ((_meaning(table.sheet, header, row), _meaning(added.sheet, header, run)) for header in compared)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)

    space = added.space  # which has the choices of both
    keys = space.keys(space.values(challenge.as_choices(table.written.with_rows(table.counted), space)))
    is_open, found = ~np.isin(states, (State.STOPPED, State.FAILED)), {}
    for run, key in enumerate(space.keys(added.runs.values)):
        has_finished = added.runs.y.iloc[run].notna().any()
        lacks_it = (brings[run] & ~had).any(axis=1) if has_finished else in_training
        rows = sorted(np.flatnonzero(is_open & lacks_it & (keys == key)).tolist(), key=n_results.__getitem__)
        if (row := next((row for row in rows if agree(row, run)), None)) is not None:
            found[run], is_open[row] = row, False
    return found


def _meaning(sheet: Sheet, header: str, row: int) -> object:
    """An entry in a form that does not depend on how it was written, or None for a blank."""
    entries = sheet[header]
    number = np.fmin(*(numbers[entries.codes[row]] for numbers in entries.readings.values()))
    return entries.names[entries.codes[row]] if np.isnan(number) else denoised(np.array([number]))[0]
