"""A log with a row for each epoch, rung or report of a run, of which only each run's last counts."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.errors import listing, option
from perfhd.io import exports, meanings, outcomes
from perfhd.io.roles import Role
from perfhd.space import names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic


class Log(NamedTuple):
    """`run` and `reached` have an element for each row of the sheet."""

    sheet: Sheet
    header: str  # the column that counts epochs or steps
    run: np.ndarray
    reached: np.ndarray
    is_scheduled: bool  # whether a tool that stops poor runs wrote it

    @classmethod
    def of(cls, sheet: Sheet, given: Mapping[str, Role], chosen: Collection[str]) -> Self | None:
        """None for a table with a row per run. given: the roles that are settled. chosen: columns that are choices."""
        tasks = [header for header, role in given.items() if role is Role.TASK]
        if scheduled := exports.scheduled(sheet.headers):
            header, ids = scheduled
            return cls(sheet, header, _groups(sheet, ids + tasks), sheet.numbers(header), True)
        counters = (it for it in sheet.headers if meanings.counts_progress(it) and meanings.is_record(it))
        for header in sorted(counters, key=lambda header: "epoch" not in names.words(header)):
            if header in chosen or (reached := sheet.numbers_if_any(header)) is None or not sheet[header].numeric:
                continue
            steady = [it for it in sheet.headers if given.get(it) is not Role.TARGET and _may_be_steady(sheet, it)]
            run = _groups(sheet, [*filter(meanings.is_record, steady), *tasks])
            if not run.any() or pd.DataFrame({"run": run, "reached": reached}).dropna().duplicated().any():
                settings = [it for it in sheet.headers if it in chosen or meanings.is_setting(it)]
                run = _groups(sheet, steady + settings)  # no id tells the runs apart, so their choices must
            by_run = pd.Series(reached).groupby(run)
            is_followed = (by_run.transform("min") == np.nanmin(reached)) & (by_run.transform("nunique") > 1)
            if is_followed.mean() > 0.5 * np.isfinite(reached).mean() and len(set(run[is_followed])) > 1:
                return cls(sheet, header, run, reached, False)
        return None

    def last_reports(self, results: Collection[str]) -> np.ndarray:
        """The numbers of the rows that count. One without a result gives way to an earlier one that has it."""
        has_result = np.any([~self.sheet.blanks(header) for header in results] or [np.isfinite(self.reached)], axis=0)
        states = outcomes.states(self.sheet, outcomes.state_columns(self.sheet, ()))
        tells = has_result | np.isin(states, outcomes.ENDED_BADLY)
        reached = pd.Series(np.where(tells, self.reached, self.reached - np.nanmax(self.reached, initial=0) - 1))
        return np.flatnonzero(~(reached < reached.groupby(self.run).transform("max")))

    def doubts(self, roles: Mapping[str, Role], certain: Collection[str]) -> Iterator[Doubt]:
        """About choices that change while a run goes on, as a scheduled learning rate does."""
        if self.is_scheduled:
            return
        chosen = (it for it, role in roles.items() if role is Role.CHOICE and it in self.sheet.table)
        most = {it: pd.Series(self.sheet.names(it)).groupby(self.run).nunique().max() for it in chosen}
        if changing := [header for header, n_values in most.items() if n_values > 1 and header not in certain]:
            yield Doubt(
                Topic.ROLE,
                tuple(changing),
                f"Is what changes within a run, in {listing(changing)}, a choice? Only a run's last row counts.",
                f"If so, write its starting value in every row. If not, say {option('ignore', *changing)}.",
                "If so, write its starting value in every row of the table. If not, remove this line.",
            )


def _may_be_steady(sheet: Sheet, header: str) -> bool:
    """Whether a column may be the same all through a run."""
    changes = meanings.tells_progress(header) and sheet[header].numeric
    repeats = len(sheet[header].found) <= 0.75 * len(sheet)
    return repeats and not changes and not outcomes.tells_states(sheet, header)


def _groups(sheet: Sheet, headers: list[str]) -> np.ndarray:
    """A number for each row, which is the same where these columns are."""
    codes = np.column_stack([np.zeros(len(sheet)), *(pd.factorize(sheet.names(header))[0] for header in headers)])
    return np.unique(codes, axis=0, return_inverse=True)[1]
