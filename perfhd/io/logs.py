"""A log with a row for each epoch, rung or report of a run, of which only each run's last counts."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from perfhd.errors import InputError, option
from perfhd.io import exports, meanings, outcomes
from perfhd.io.roles import Role
from perfhd.space import Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.doubts import Doubt, Topic

LEADING = 0.75  # a run leads if it beats this share of those that went further, at its own epoch


class Ends(NamedTuple):
    """A log's runs. The sheet has each one's last row, with the last results that it had."""

    rows: np.ndarray
    sheet: Sheet
    reached: np.ndarray  # the epoch of its last result
    lost_results: np.ndarray  # whether it went on to the end without any, as when a loss turns NaN
    leads: np.ndarray
    header: str
    is_scheduled: bool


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
        if not len(sheet):
            return None
        repeats = [it for it in sheet.headers if given.get(it) is Role.TASK or meanings.tells_repeats(it)]
        if scheduled := exports.scheduled(sheet):
            header, ids = scheduled
            reached, choices = sheet.numbers(header), exports.marked_as_choices(sheet.headers)
            return cls(sheet, header, _runs(sheet, reached, ids, choices, repeats), reached, True)
        ids = [it for it in sheet.headers if meanings.names_a_run(it) and _repeats(sheet, it)]
        choices = [it for it in sheet.headers if it in chosen or (it not in given and _may_be_chosen(sheet, it))]
        for header in _counters(sheet, chosen, has_ids=bool(ids)):
            reached, others = sheet.numbers(header, allow_infinite=True), [it for it in choices if it != header]
            run = _runs(sheet, reached, ids, others, repeats)
            if pd.DataFrame({"run": run, "reached": reached}).dropna().duplicated().any():  # runs may share an id
                run = _runs(sheet, reached, [], [*ids, *others], repeats)
            if (log := cls(sheet, header, run, reached, False))._follows_runs(has_ids=bool(ids)):
                return log
        return None

    def ends(self, results: Mapping[str, Target]) -> Ends:
        """The first of the results says how far a run got."""
        sheet, steps = self.sheet, pd.Series(self.reached)
        values = pd.Series(np.zeros(len(sheet)))
        for name, target in list(results.items())[:1]:
            values = pd.Series(outcomes.results(sheet, sheet.find(name), target))
        last_step = steps.groupby(self.run).transform("max")
        reached = steps.where(values.notna()).groupby(self.run).transform("max").fillna(last_step)

        # Two results at one last step are two runs of one architecture.
        rank = np.where(steps < last_step, 0, 1 + values.notna())
        rows = np.flatnonzero(rank == pd.Series(rank).groupby(self.run).transform("max"))
        rows = rows[values.notna()[rows] | ~pd.Series(self.run[rows]).duplicated(keep="last").to_numpy()]
        filled = {it: sheet.table[it].array[self._latest_entries(it)[rows]] for it in map(sheet.find, results)}

        to_beat = values[reached == reached.max()].groupby(steps).quantile(LEADING)
        leads = (values > steps.map(to_beat)).to_numpy()
        lost = ((last_step >= reached.max()) & (reached < reached.max())).to_numpy()
        merged = sheet.with_table(sheet.table.iloc[rows].assign(**filled))
        return Ends(rows, merged, reached.to_numpy()[rows], lost[rows], leads[rows], self.header, self.is_scheduled)

    def doubts(self, roles: Mapping[str, Role], certain: Collection[str]) -> Iterator[Doubt]:
        """About choices that change while a run goes on, as a scheduled learning rate does."""
        chosen = (it for it, role in roles.items() if role is Role.CHOICE and it in self.sheet.table)
        for header in (it for it in chosen if it not in certain):
            written = pd.Series(self.sheet.names(header))
            if (changes := written.notna() & (written != written.groupby(self.run).transform("first"))).any():
                yield Doubt(
                    Topic.ROLE,
                    (header,),
                    f"Is {header!r} a choice? It changes within a run, in row {self.sheet.table.index[changes][0]}.",
                    f"If so, write its starting value in every row of the run. If not, say {option('ignore', header)}.",
                    "If so, write its starting value in every row of the run. If not, remove this line.",
                )

    def _latest_entries(self, header: str) -> np.ndarray:
        """Each row's own number, or if it is blank in this column, that of its run's last row that is not."""
        own = pd.Series(np.arange(len(self.sheet)))
        filled, in_order = own.mask(self.sheet.blanks(header)), np.argsort(self.reached, kind="stable")
        latest = filled[in_order].groupby(self.run[in_order]).transform("last")
        return filled.fillna(latest).fillna(own).to_numpy(int)

    def _follows_runs(self, has_ids: bool) -> bool:
        """Whether most rows are one of several reports, and not, say, seeds that each ended at their own epoch."""
        steps = pd.DataFrame({"run": self.run, "step": self.reached}).dropna().drop_duplicates().sort_values("step")
        gaps = steps.groupby("run").step.diff().groupby(steps.run)
        runs = steps.groupby("run").step.agg(["min", "size"]).assign(gap=gaps.median(), first_gap=gaps.first())
        is_even = (runs["size"] > 2) & (runs.gap == runs.first_gap)
        followed = runs[is_even | ((runs["size"] > 1) & (runs["min"] == runs["min"].min()))]
        if len(followed) < 2 or followed["size"].sum() <= len(steps) / 2:
            return False
        late = followed[followed["min"] > np.maximum(followed.gap, runs["min"].min())]
        if len(late) and not has_ids:
            row = self.sheet.table.index[(self.run == late.index[0]).argmax()]
            raise InputError(
                f"the run in row {row} seems to begin at {self.header} {late['min'].iloc[0]:g}. Add a column 'run' "
                f"that tells the runs apart, or name with {option('ignore')} any that changes on the way."
            )
        return True


def _counters(sheet: Sheet, chosen: Collection[str], has_ids: bool) -> list[str]:
    """The columns that may count epochs or steps, epochs first. Without ids, `iterations` could be a choice."""
    named = (it for it in sheet.headers if meanings.counts_progress(it) and (has_ids or meanings.is_record(it)))
    found = (it for it in named if it not in chosen and sheet[it].numeric and sheet.numbers_if_any(it) is not None)
    return sorted(found, key=lambda header: "epoch" not in names.words(header))


def _repeats(sheet: Sheet, header: str) -> bool:
    return 1 < len(sheet[header].found) <= 0.75 * len(sheet)


def _may_be_chosen(sheet: Sheet, header: str) -> bool:
    is_noted = meanings.is_record(header) or (meanings.tells_progress(header) and sheet[header].numeric)
    return meanings.is_setting(header) or (_repeats(sheet, header) and not is_noted)


def _runs(sheet: Sheet, reached: np.ndarray, ids: list[str], choices: list[str], repeats: list[str]) -> np.ndarray:
    """A number for each run. Rows with no id go by their choices, and one with no epoch is a run of its own."""

    def codes(headers: list[str]) -> list[np.ndarray]:
        return [pd.factorize(sheet.names(header))[0] for header in headers]

    has_no_id = np.all([np.ones(len(sheet)), *map(sheet.blanks, ids)], axis=0)
    alone = np.where(np.isnan(reached), np.arange(len(sheet)), -1)
    keys = np.column_stack([alone, *codes(ids + repeats), *(has_no_id * own for own in codes(choices))])
    return np.unique(keys, axis=0, return_inverse=True)[1]
