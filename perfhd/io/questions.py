"""The questions about a column's role, where a wrong guess would give a wrong answer that looks right."""

from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from perfhd.errors import listing, option
from perfhd.io import meanings
from perfhd.io.options import UNCLEAR
from perfhd.io.roles import FEW, Role, changes_midway
from perfhd.space import Space, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.model import Blank
from perfhd.space.spec.doubts import Doubt, Topic

APART = 0.95  # the share of a result's variance that makes the groups of one column look like tasks
LEAST_IN_A_TASK = 4


def about_left_out(roles: Mapping[str, Role]) -> Iterator[Doubt]:
    """Columns that are left out, and may be choices."""
    if unclear := [header for header, role in roles.items() if role is Role.UNCLEAR]:
        ignore, feature = (option(name, *unclear[: 1 if len(unclear) == 1 else 0]) for name in ("ignore", "feature"))
        for_all = f" {option('ignore', UNCLEAR)} or {option('feature', UNCLEAR)} answers for all that you do not name."
        yield Doubt(
            Topic.ROLE,
            tuple(unclear),
            f"Were the numbers in {listing(unclear, 100)} chosen or measured? A result must not be a feature.",
            f"Say {ignore} for what was measured, or {feature} for what you chose.{for_all * (len(unclear) > 1)}",
            "They are left out. Add what you chose to [choices], and list under known what is measured beforehand.",
        )
    for header in (header for header, role in roles.items() if role is Role.PACKED):
        yield Doubt(
            Topic.PACKED,
            (header,),
            f"Does {header!r} hold several choices in one text? It looks like a choice, but hardly repeats.",
            f"If so, write it as a list such as [64, 128]. If not, say {option('ignore', header)}.",
            "It is left out. If it does, write it in the table as a list such as [64, 128].",
        )


def about_choices(sheet: Sheet, space: Space, results: Collection[str], certain: Collection[str]) -> Iterator[Doubt]:
    """Columns that are taken for choices, and may be something else. The `certain` ones are not asked about."""
    for column in map(space.__getitem__, space.shown):
        header = column.name
        if header in certain:
            continue
        either = f"If it is a choice, say {option('feature', header)}. If not,"
        ignore, remove = f"{either} say {option('ignore', header)}.", "If it is not a choice, remove this line."
        if _names_tasks(sheet, header, results, len(space.columns)):
            yield Doubt(
                Topic.ROLE,
                (header,),
                f"Is {header!r} a choice, or does it name different tasks, whose results cannot be compared?",
                f"{either} make it the task in a space file.",
                f'If it names tasks, remove this line and put task = "{header}" at the top of the file.',
            )
        elif not column.numeric and _labels_the_others(sheet, header, space.names):
            question = f"Is {header!r} a choice, or a label for the others? No two architectures share a value of it."
            yield Doubt(Topic.ROLE, (header,), question, ignore, remove)
        elif column.blank is Blank.GAP and _is_a_late_note(sheet, header):
            question = f"Is {header!r} a choice, or a note? Only the last rows have it."
            yield Doubt(Topic.ROLE, (header,), question, ignore, remove)


def _names_tasks(sheet: Sheet, header: str, results: Collection[str], n_choices: int) -> bool:
    """Whether a column is called after data sets, or holds names that split the results into worlds apart."""
    if meanings.names_a_task(header):
        return len(set(sheet[header].names) - {None}) > 1
    has_a_telling_name = meanings.is_setting(header) or meanings.mentions_measure(header)  # a kind of `loss`
    is_plainly_a_choice = has_a_telling_name or names.position(header) or names.leaf(header) != header
    if is_plainly_a_choice or sheet[header].numeric or n_choices < 2:
        return False
    for result in results:
        numbers = pd.Series(sheet[result].readings["."][sheet[result].codes]).dropna()
        groups = numbers.groupby(sheet.names(header)[numbers.index])
        spans = groups.agg(["min", "max", "size"]).sort_values("min")
        overlap = (spans["min"].to_numpy()[1:] <= spans["max"].to_numpy()[:-1]).any()
        are_large = len(spans) > 1 and spans["size"].min() >= LEAST_IN_A_TASK
        if are_large and not overlap and groups.transform("mean").var() > APART * numbers.var():
            return True
    return False


def _labels_the_others(sheet: Sheet, header: str, choices: Collection[str]) -> bool:
    """Whether it has a name for each architecture, as `gru_max` is for an encoder and a pooling, over their seeds."""
    n_names = len(set(sheet[header].names))
    has_seeds = len(sheet) >= 2 * n_names  # without them, a few rows may all differ by chance
    if n_names <= (3 if has_seeds else FEW) or names.position(header):
        return False
    architectures = pd.DataFrame({name: sheet.names(name) for name in choices}).drop_duplicates()
    others = architectures.drop(columns=header)
    return len(architectures) == n_names == len(others.drop_duplicates()) and others.nunique().max() < n_names


def _is_a_late_note(sheet: Sheet, header: str) -> bool:
    """Whether a column begins late, and neither a tool's prefix nor its name says that it is a choice."""
    blank = sheet.blanks(header)
    return blank[0] and changes_midway(blank) and names.leaf(header) == header and not meanings.is_setting(header)
