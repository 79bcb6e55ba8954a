"""Which columns of a table are choices, and why each of the others must be kept from the ranker."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import pandas as pd

from perfhd.io import exports, meanings, outcomes
from perfhd.space import names
from perfhd.space.forms.entries import Entries
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.choices import hardly_repeat

MOST_NAMES = 50  # more different names than this look like labels
FEW = 6  # values, which may be a list of choices even if none repeats


class Role(Enum):
    """What a column is for. The summary gives the text as the reason for leaving one out."""

    CHOICE = "a choice"
    KNOWN = "measured beforehand"
    TARGET = "a target"
    TASK = "the task"
    STATE = "how each run ended"
    PROGRESS = "how far each run got"
    IGNORED = "ignored"
    OUTSIDE = "not in the space"
    UNMARKED = "not marked as a choice"
    RESULT = "a result or cost"
    RECORD = "an id or note"
    CONSTANT = "the same in every row"
    PACKED = "text that hardly repeats"
    UNCLEAR = "unclear"

    @property
    def is_feature(self) -> bool:
        """Whether the ranker sees it."""
        return self in (Role.CHOICE, Role.KNOWN)

    @property
    def is_left_out(self) -> bool:
        """Whether nothing is learnt from it."""
        return not self.is_feature and self not in (Role.TARGET, Role.TASK, Role.STATE, Role.PROGRESS)


@dataclass
class Field:
    """Columns that differ only in their numbers, and so share a role."""

    sheet: Sheet
    headers: list[str]
    targets: Collection[str]
    marked: Collection[str]  # the table's columns that a tool's prefix marks as choices

    @property
    def header(self) -> str:
        """The name that speaks for all."""
        return self.headers[0]

    @property
    def first(self) -> Entries:
        """That column's entries."""
        return self.sheet[self.header]

    @property
    def layered(self) -> bool:
        """Whether there are several."""
        return len(self.headers) > 1

    @cached_property
    def numeric(self) -> bool:
        """Whether any holds numbers."""
        return any(self.sheet[header].numeric for header in self.headers)

    @cached_property
    def varied(self) -> bool:
        """Choices repeat, from row to row and from layer to layer. Results and labels hardly do."""
        if self.numeric:
            columns = (self.sheet[header] for header in self.headers)
            numbers = [np.fmin(*entries.readings.values())[entries.codes] for entries in columns]
            return any(map(hardly_repeat, numbers)) and hardly_repeat(np.concatenate(numbers))
        written = pd.Series(np.concatenate(list(map(self.sheet.names, self.headers)))).dropna()
        return written.nunique() > MOST_NAMES or 2 * written.nunique() > max(len(written), 2 * FEW)

    @cached_property
    def names_options(self) -> bool:
        """Whether nearly every row has one of a few words, as under `loss` it may have ce or focal."""
        words = self.first.word & ~self.first.matching(r"[^a-z]*\d.*")  # 12 ms is a number with a unit
        if self.numeric or self.varied or self.first.switch or outcomes.holds_states(self.first):
            return False
        return len(set(self.first.names[words])) > 1 and words[self.first.codes].mean() > 0.75


def of_columns(sheet: Sheet, given: Mapping[str, Role], chosen: Collection[str]) -> dict[str, Role]:
    """Each column's role: the one that it is `given`, or else that of the first test that its field passes.

    chosen: columns that are choices whatever they look like. What is said of one layer holds for all.
    """
    by_pattern = defaultdict(list)
    for header in sheet.headers:
        if header not in given:
            by_pattern[names.pattern(header)].append(header)
    targets = [header for header, role in given.items() if role is Role.TARGET]
    marked, roles = exports.marked_as_choices(sheet.headers), dict(given)
    for headers in by_pattern.values():
        field = Field(sheet, headers, targets, marked)
        passed = (role for test, role in (_OF_EXPORTS if marked else _TESTS) if test(field))
        roles |= dict.fromkeys(headers, Role.CHOICE if set(headers).intersection(chosen) else next(passed))
    return {header: roles[header] for header in sheet.headers}


def plain_results(sheet: Sheet, taken: Collection[str]) -> list[str]:
    """The columns whose names plainly say that higher is better, unless they are a few repeated settings."""
    named = [it for it in sheet.headers if it not in taken and meanings.is_higher(it) and not meanings.is_record(it)]
    named = [header for header in named if not meanings.scores_another(header, sheet.headers)]
    return [header for header in named if meanings.is_measure(header) or not _repeats(sheet, header)]


def measured(sheet: Sheet, features: Collection[str]) -> list[str]:
    """Of the columns that were named as features, the proxies and costs. They help, but no search can choose them."""
    fields = (Field(sheet, [header], (), ()) for header in features if not meanings.is_setting(header))
    varied = [field.header for field in fields if field.numeric and field.varied]
    return varied if any(map(meanings.is_measure, varied)) else []


def changes_midway(blank: np.ndarray) -> bool:
    """Whether a column's blanks go by the order of the rows, as when its log gained it or dropped it on the way."""
    like_the_first = blank == blank[0]
    n_leading = int(like_the_first.argmin())
    return n_leading > 2 and (n_leading == like_the_first.sum() or bool(like_the_first.mean() ** n_leading < 0.05))


def _repeats(sheet: Sheet, header: str) -> bool:
    """Whether a column is a few values over and over, as results seldom are."""
    written = pd.Series(sheet.names(header)).dropna()
    return written.nunique() <= FEW and 3 * written.nunique() <= len(written) > 0


def _is_unmarked(field: Field) -> bool:
    return field.header not in field.marked


def _tells_runs_apart(field: Field) -> bool:
    return meanings.is_seed(field.header) or _is_varied_text(field)


def _is_bookkeeping(field: Field) -> bool:
    if field.header in exports.bookkeeping(field.sheet.headers) or outcomes.tells_states(field.sheet, field.header):
        return True
    is_a_size = field.numeric and names.key(field.header) == "state"
    is_lone = not field.layered or field.header.startswith("Unnamed")
    return meanings.is_record(field.header) and is_lone and not is_a_size


def _extends_a_targets_name(field: Field) -> bool:
    """As `loss_std` does. Beside it, `loss_fn` holds names and `loss_scale` a few numbers over and over."""
    if not any(names.key(field.header).startswith(f"{names.key(target)}_") for target in field.targets):
        return False
    may_be_set = field.names_options or (field.numeric and _repeats(field.sheet, field.header))
    return meanings.is_statistic(field.header) or not may_be_set


def _is_named_as_a_result(field: Field) -> bool:
    is_filters = field.layered and names.words(field.header) == ["f1"]
    return meanings.is_measure(field.header) and not is_filters and not field.names_options


def _packs_choices(field: Field) -> bool:
    """Text that hardly repeats, under the name of a setting, or made of a few numbers as 64-128-64 is."""
    if not _is_varied_text(field):
        return False
    if meanings.is_setting(field.header):
        return "model" not in names.words(field.header)
    texts = field.first.text[~field.first.blank]
    if not texts.str.fullmatch(r"[1-9][0-9]*([-:_x|;, ][1-9][0-9]*)*").all():  # a date or a time has a leading zero
        return False
    return not hardly_repeat(np.array(re.findall("[0-9]+", " ".join(texts)), dtype=float))


def _is_varied_text(field: Field) -> bool:
    return not field.numeric and field.varied


def _is_constant_text(field: Field) -> bool:
    """Training code needs its constant settings back, but not a note such as the machine's name."""
    is_needed = field.layered or "." in field.header or field.first.switch or meanings.is_setting(field.header)
    if field.numeric or is_needed:
        return False
    blank = field.sheet.blanks(field.header)
    ends_early = blank.argmax() > FEW or (not blank[0] and changes_midway(blank))  # the rows that a search adds lack it
    return len(set(field.first.names) - ({None} if ends_early else set())) == 1


def _is_few_numbers_named_like_a_result(field: Field) -> bool:
    is_few = field.numeric and not field.varied and len(set(field.first.names)) > 1
    return is_few and not field.layered and meanings.may_be_measure(field.header)


def _repeats_or_is_a_setting(field: Field) -> bool:
    return not field.varied or meanings.is_setting(field.header)


def _is_named_like_a_target(field: Field) -> bool:
    """As `sop_rank` is beside `msmt17_rank`, and `cifar100` beside `cifar10`."""
    words = names.words(field.header)
    ends_alike = bool(words) and any(words[-1:] == names.words(target)[1:][-1:] for target in field.targets)
    return ends_alike or names.pattern(field.header) in map(names.pattern, field.targets)


def _begins_or_ends_as_a_result(field: Field) -> bool:
    is_prominent = meanings.may_be_measure(field.header) or meanings.is_higher(field.header)
    return meanings.mentions_measure(field.header) and is_prominent


def _numbers_the_rows(field: Field) -> bool:
    numbers = np.sort(field.first.readings["."][field.first.codes])
    counts = field.header == field.sheet.headers[0] and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    return bool(counts) or names.words(field.header)[-1:] == ["id"]


def _otherwise(field: Field) -> bool:
    return True


Tests = tuple[tuple[Callable[[Field], bool], Role], ...]

_OF_EXPORTS: Tests = ((_is_unmarked, Role.UNMARKED), (_tells_runs_apart, Role.RECORD), (_otherwise, Role.CHOICE))
_TESTS: Tests = (
    (_extends_a_targets_name, Role.RESULT),
    (_is_bookkeeping, Role.RECORD),
    (_is_named_as_a_result, Role.RESULT),
    (_packs_choices, Role.PACKED),
    (_is_varied_text, Role.RECORD),
    (_is_constant_text, Role.CONSTANT),
    (_is_few_numbers_named_like_a_result, Role.UNCLEAR),
    (_repeats_or_is_a_setting, Role.CHOICE),
    # What is left is numbers that hardly repeat.
    (_is_named_like_a_target, Role.RESULT),
    (_begins_or_ends_as_a_result, Role.RESULT),
    (_numbers_the_rows, Role.RECORD),
    (_otherwise, Role.UNCLEAR),
)
