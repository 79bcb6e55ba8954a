"""Which earlier row a new run belongs to."""

import numpy as np

from perfhd.core.runs import State
from perfhd.io import challenge, meanings, outcomes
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
    n_results = table.runs.y.notna().to_numpy().sum(axis=1)
    results = [header for header, role in added.roles.items() if role is Role.TARGET]
    costs = [header for header in table.runs.costs if header in added.roles]
    shared = [it for it, role in table.roles.items() if role not in (Role.CHOICE, Role.STATE) and it in added.roles]

    def fills_in(run: int, row: int) -> bool:
        before = {header: meaning(table.sheet, header, row) for header in [*shared, *results]}
        now = {header: meaning(added.sheet, header, run) for header in before}
        interim = [header for header in before if before[header] is not None and is_interim(table, header, row)]
        if any(None not in (before[it], now[it]) and before[it] != now[it] for it in before if it not in interim):
            return False
        news = {it for it in before if now[it] is not None and (before[it] is None or it in interim)}
        if added.runs.y.iloc[run].notna().any():  # no early result may be left, to pass for a final one
            return bool(news.intersection(results)) and news.issuperset(set(interim).intersection(results))
        in_training = not n_results[row] and table.runs.states[row] != State.COMPLETE
        return in_training or (bool(news.intersection(costs)) and added.runs.states[run] == State.UNKNOWN)

    space = added.space  # which has the choices of both
    keys = space.keys(space.values(challenge.as_choices(table.written.with_rows(table.counted), space)))
    is_open, found = ~np.isin(table.runs.states, outcomes.ENDED_BADLY), {}
    for run, key in enumerate(space.keys(added.runs.values)):
        rows = sorted(np.flatnonzero(is_open & (keys == key)).tolist(), key=n_results.__getitem__)
        if (row := next((row for row in rows if fills_in(run, row)), None)) is not None:
            found[run], is_open[row] = row, False
    return found


def is_interim(table: Understanding, header: str, run: int) -> bool:
    """Whether an entry was noted while its run went on, and so gives way to a later one."""
    role = table.roles.get(header)
    changes = role in (Role.TARGET, Role.STATE) or (role is not Role.CHOICE and meanings.tells_progress(header))
    return bool(changes and table.runs.states[run] == State.RUNNING)


def meaning(sheet: Sheet, header: str, row: int) -> object:
    """An entry in a form that does not depend on how it was written, or None for any kind of blank."""
    if header not in sheet.table:
        return None
    entries, entry = sheet[header], sheet[header].codes[row]
    number = np.fmin(*(numbers[entry] for numbers in entries.readings.values()))
    if not np.isnan(number):
        return denoised(np.array([number]))[0]
    return entries.names[entry] if entries.word[entry] or not entries.numeric else None
