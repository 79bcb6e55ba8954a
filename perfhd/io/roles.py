"""Which columns are targets, which are choices, and which must be kept from the ranker."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd

from perfhd.errors import InputError, listing, option
from perfhd.io import meanings
from perfhd.space import Target, names
from perfhd.space.forms import nesting
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec.choices import hardly_repeat
from perfhd.space.spec.doubts import Doubt, Topic

Names = str | Sequence[str]

MOST_NAMES = 50  # more different names than this look like labels
APART = 0.95  # the share of a result's variance that makes the groups of one column look like tasks
RESULT, RECORD, UNCLEAR, PACKED = "a result or cost", "an id or note", "unclear", "text that hardly repeats"


@dataclass(frozen=True)
class Options:
    """What the user says about the columns. Each is a name or a list of names."""

    target: Names = ()
    minimize: Names = ()
    maximize: Names = ()
    ignore: Names = ()
    feature: Names = ()
    categorical: Names = ()
    known: Names = ()
    task: Names = ()

    def names(self, *options: str) -> list[str]:
        """The names given to any of these options."""
        given = (getattr(self, option) or () for option in options)
        return [name for names in given for name in ([names] if isinstance(names, str) else names)]


@dataclass
class Roles:
    """Every header of a table, by what it is for."""

    targets: dict[str, Target]
    features: list[str] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)  # those features that an option names, with their other layers
    categorical: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    task: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # and why
    doubts: list[Doubt] = field(default_factory=list)


def assign(sheet: Sheet, options: Options, genes: Collection[str]) -> Roles:
    """Give each column its role: as the options say, or a tool's convention, or else its cells and its name."""
    named = {it.name: [h for name in options.names(it.name) for h in _columns(sheet, name)] for it in fields(options)}
    targets = list(dict.fromkeys(named["target"] + named["minimize"] + named["maximize"]))
    forced = [*named["feature"], *named["categorical"], *named["known"]]
    given = {"a target": targets, "ignored": named["ignore"], "a feature": forced, "the task": named["task"]}
    _refuse_conflicts(sheet, given)
    _refuse_conflicts(sheet, {"minimised": named["minimize"], "maximised": named["maximize"]})
    marked = meanings.marked_as_choices(sheet.table.columns)
    taken = {*named["ignore"], *named["task"], *forced, *marked, *genes}
    roles = Roles({}, task=next(iter(named["task"]), None), left_out=dict.fromkeys(named["ignore"], "ignored"))
    direct(roles, targets or plain_results(sheet, taken), named["minimize"], named["maximize"], sheet)

    by_field = defaultdict(list)
    for header in sheet.table.columns.drop([*roles.targets, *named["ignore"], *named["task"]]):
        by_field[names.pattern(header)].append(header)
    reasons: dict[str, str] = {}
    for siblings in by_field.values():
        if set(siblings) & {*forced, *genes}:  # what is said of one layer holds for all
            roles.forced += siblings
        else:
            reasons |= dict.fromkeys(siblings, _reason(sheet, siblings, marked, list(roles.targets)))
    roles.left_out |= {header: reason for header, reason in reasons.items() if reason}
    roles.features = [h for h in sheet.table if h in roles.forced or not reasons.get(h, "taken")]
    symbolic = set(map(names.pattern, [*named["categorical"], *sheet.table.select_dtypes("category")]))
    mixed = [header for header in marked if header in roles.features and sheet[header].word.any()]
    roles.categorical = [
        h for h in roles.features if names.pattern(h) in symbolic or (h in mixed and not sheet[h].switch)
    ]
    roles.known = named["known"] + _measured_features(sheet, [h for h in named["feature"] if h not in genes])
    if unclear := [header for header, reason in reasons.items() if reason == UNCLEAR]:
        roles.doubts.append(_chosen_or_measured(unclear))
    roles.doubts += [_packed_in_text(header) for header, reason in reasons.items() if reason == PACKED]
    roles.doubts += [
        _choice_or_task(h) for h in roles.features if h not in roles.forced and _like_tasks(sheet, h, roles)
    ]
    return roles


def plain_results(sheet: Sheet, taken: Collection[str]) -> list[str]:
    """The columns whose names plainly say that higher is better, unless they are a few repeated settings."""
    named = [h for h in sheet.table if h not in taken and meanings.is_higher(h) and not meanings.is_record(h)]
    return [h for h in named if meanings.is_measure(h) or not _repeats(sheet, h)]


def direct(roles: Roles, targets: list[str], minimize: list[str], maximize: list[str], sheet: Sheet) -> None:
    """Set the targets, with a doubt for each whose direction nothing settles."""
    roles.targets = {target: Target(minimize=target in minimize) for target in targets}
    if not targets:
        remedy = f"Name it with {option('maximize')} or {option('minimize')}, among {listing(sheet.table.columns, 30)}."
        question = "Which column is the result? It has no column named like an accuracy."
        roles.doubts.append(
            Doubt(Topic.NO_TARGET, (), question, remedy, 'Add it below, as name = "maximize" or "minimize".')
        )
    for target in targets:
        if target not in minimize + maximize and not meanings.is_higher(target):
            remedy = f"Say {option('minimize', target)}, or {option('maximize', target)}."
            roles.doubts.append(
                Doubt(
                    Topic.DIRECTION,
                    (target,),
                    f"Is lower or higher better for {target!r}?",
                    remedy,
                    'Write "maximize" or "minimize".',
                )
            )


def _columns(sheet: Sheet, name: str) -> list[str]:
    """The column of that name, or the parts of one that holds lists, dictionaries or cells."""
    parts = [h for h in sheet.table if nesting.belongs(names.key(h), names.key(name)) or h.startswith(f"{name}:")]
    return parts if parts and not sheet.spelt(name) else [sheet.find(name)]


def _reason(sheet: Sheet, siblings: list[str], marked: list[str], targets: list[str]) -> str:
    """Why the columns of a field that no option names are not features; empty if they are."""
    header, layered = siblings[0], len(siblings) > 1
    columns = [sheet[sibling] for sibling in siblings]
    numeric = any(cells.numeric for cells in columns)
    varied = _hardly_repeats(sheet, siblings)
    if marked:
        is_label = meanings.is_seed(header) or (varied and not numeric)
        return "not marked as a choice" if header not in marked else RECORD if is_label else ""
    if any(names.key(header).startswith(f"{names.key(target)}_") for target in targets):
        return RESULT
    is_a_size = numeric and names.key(header) == "state"
    if meanings.is_record(header) and not is_a_size and (not layered or header.startswith("Unnamed")):
        return RECORD
    if meanings.is_measure(header) and not (layered and names.words(header) == ["f1"]):
        return RESULT
    if not numeric and varied and meanings.is_setting(header) and "model" not in names.words(header):
        return PACKED
    if not numeric:
        constant = not layered and len(set(columns[0].names)) == 1 and "." not in header and not columns[0].switch
        return RECORD if varied else "the same in every row" if constant and not meanings.is_setting(header) else ""
    if not varied:
        return UNCLEAR if meanings.may_be_measure(header) and not layered and len(set(columns[0].names)) > 1 else ""
    if meanings.is_setting(header):
        return ""
    if any(names.words(header)[-1:] == names.words(target)[1:][-1:] for target in targets if names.words(header)):
        return RESULT  # sop_rank beside msmt17_rank
    if meanings.mentions_measure(header) and not meanings.may_be_measure(header) and not meanings.is_higher(header):
        return UNCLEAR
    if meanings.mentions_measure(header) or names.pattern(header) in map(names.pattern, targets):
        return RESULT
    return RECORD if _counts_rows(sheet, header) or names.words(header)[-1:] == ["id"] else UNCLEAR


def _hardly_repeats(sheet: Sheet, siblings: list[str]) -> bool:
    """Choices repeat, from row to row and layer to layer. Results and labels hardly do."""
    columns = [sheet[header] for header in siblings]
    if any(cells.numeric for cells in columns):
        numbers = [np.fmin(*cells.readings.values())[cells.codes] for cells in columns]
        return any(map(hardly_repeat, numbers)) and hardly_repeat(np.concatenate(numbers))
    written = pd.Series(np.concatenate([cells.names[cells.codes] for cells in columns])).dropna()
    return written.nunique() > MOST_NAMES or 2 * written.nunique() > max(len(written), 12)


def _repeats(sheet: Sheet, header: str) -> bool:
    """Whether a column is a few values over and over, as results seldom are."""
    written = pd.Series(sheet.names(header)).dropna()
    return written.nunique() <= 6 and 3 * written.nunique() <= len(written) > 0


def _counts_rows(sheet: Sheet, header: str) -> bool:
    cells = sheet[header]
    numbers = np.sort(cells.readings["."][cells.codes])
    return header == sheet.table.columns[0] and bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _measured_features(sheet: Sheet, forced: list[str]) -> list[str]:
    """Proxies and costs that are named as features. They help to predict, but no search can choose them."""
    varied = [h for h in forced if sheet[h].numeric and not meanings.is_setting(h) and _hardly_repeats(sheet, [h])]
    return varied if any(map(meanings.is_measure, varied)) else []


def _like_tasks(sheet: Sheet, header: str, roles: Roles) -> bool:
    """Whether a column of names is called after data sets, or splits the results into worlds apart."""
    cells = sheet[header]
    if len(set(cells.names) - {None}) < 2 or (cells.numeric and not meanings.names_a_task(header)):
        return False
    if meanings.names_a_task(header):
        return True
    if names.position(header) or meanings.is_setting(header) or names.leaf(header) != header or len(roles.features) < 2:
        return False
    for target in roles.targets:
        results = pd.Series(sheet[target].readings["."][sheet[target].codes]).dropna()
        groups = results.groupby(sheet.names(header)[results.index])
        spans = groups.agg(["min", "max", "size"]).sort_values("min")
        apart = (spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all()
        if (
            len(spans) > 1
            and apart
            and spans["size"].min() >= 4
            and groups.transform("mean").var() > APART * results.var()
        ):
            return True
    return False


def _chosen_or_measured(headers: list[str]) -> Doubt:
    return Doubt(
        Topic.ROLE,
        tuple(headers),
        f"Were the numbers in {listing(headers)} chosen or measured? A result must not be a feature.",
        f"Say {option('ignore', *headers[:8])} for what was measured, or {option('feature')} for what you chose.",
        "They are left out. Add what you chose to [choices], and list under known what is measured before training.",
    )


def _packed_in_text(header: str) -> Doubt:
    return Doubt(
        Topic.ROLE,
        (header,),
        f"Does {header!r} hold several choices in one text? It is named like a choice, but hardly repeats.",
        f"If so, write it as a list such as [64, 128]. If not, say {option('ignore', header)}.",
        "It is left out. If it does, write it in the table as a list such as [64, 128].",
    )


def _choice_or_task(header: str) -> Doubt:
    return Doubt(
        Topic.ROLE,
        (header,),
        f"Is {header!r} a choice, or does it name different tasks, whose results cannot be compared?",
        f"If it is a choice, say {option('feature', header)}. If not, make it the task in a space file.",
        f'If it names tasks, remove this line and put task = "{header}" at the top of the file.',
    )


def _refuse_conflicts(sheet: Sheet, roles: dict[str, list[str]]) -> None:
    for header in dict.fromkeys(header for headers in roles.values() for header in headers):
        if len(given := [role for role, headers in roles.items() if header in headers]) > 1:
            raise InputError(f"{sheet.source}: {header!r} cannot be both {given[0]} and {given[1]}. Choose one.")
