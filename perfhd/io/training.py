"""A user's trained architectures as a space, X and y, with an account of how the table was understood."""

from dataclasses import dataclass, replace

import pandas as pd

from perfhd import vit
from perfhd.core.results import MAX_TRAINING_ROWS
from perfhd.errors import InputError, option, within
from perfhd.io import challenge, rows, summary
from perfhd.io.formats import Table, is_challenge, read_sheet
from perfhd.io.options import UNCLEAR, Names, Options
from perfhd.io.reading import Answer, Understanding, understand
from perfhd.space import Space, SpaceSource, Target, names
from perfhd.space.forms.sheet import Sheet
from perfhd.space.spec import describing
from perfhd.space.spec.doubts import Doubt, Topic, asked


@dataclass(frozen=True, kw_only=True)
class Training(Understanding):
    """X and y for any ranker: X holds only choices, and in y higher is better."""

    declared: Space | None
    are_ranks: bool = False  # whether the results are the challenge's ranks

    @property
    def X(self) -> pd.DataFrame:
        """The architectures, in their user's form and types. Numbers that are only names are categories."""
        X = self.space.frame(self.runs.values).set_axis(self.runs.y.index)
        named = (column for column in self.space.columns if not column.numeric and column.name in X)
        return X.astype({it.name: "category" for it in named if not all(isinstance(name, str) for name in it.choices)})

    @property
    def y(self) -> pd.DataFrame:
        """The targets' final results. A run that diverged has the worst."""
        return self.runs.finite_y[self.runs.targets]

    @property
    def summary(self) -> str:
        """How the table was understood."""
        return summary.summarise(self)

    def again(self, written: Sheet, answer: Answer) -> "Training":
        """Another table, read as this one was."""
        return _training(written, self.said, self.declared, answer, self.are_ranks)


def read_training(table: Table, target: Names = (), *, space: SpaceSource | None = None, **options: Names) -> Training:
    """Read a table, a DataFrame or the challenge's JSON, or ask all that it leaves in doubt.

    The keywords are `minimize`, `maximize`, `ignore`, `feature`, `categorical`, `known`, `task` and `stopped`.
    """
    training = _read(table, Options.of(target=target, **options), space)
    if training.doubts:
        where = [] if isinstance(table, pd.DataFrame) else [str(table)]
        draft = "" if space else f" For a space file to edit, use {option('describe', *where)}."
        raise InputError(f"{training.written.source}: {asked(training.doubts)}{draft}")
    return training


def describe(table: Table, target: Names = (), *, space: SpaceSource | None = None, **options: Names) -> str:
    """What is understood of a table, as the text of a space file with a comment at each doubt."""
    training = _read(table, Options.of(target=target, **options), space)
    stated = training.declared or training.space
    targets = {**(stated.targets if training.declared else {}), **training.results}
    title = f"The space of {training.written.source}. Check it, and give it wherever a space is taken."
    return describing.as_toml(
        replace(stated, targets=targets, stopped=training.space.stopped),
        training.doubts,
        [title, *summary.remarks(training)],
    )


def _read(table: Table, said: Options, space: SpaceSource | None) -> Training:
    declared = None if space is None else Space.read(space)
    if is_challenge(table):
        return _from_challenge(table, said, declared)
    written = read_sheet(table, MAX_TRAINING_ROWS)
    if declared is None:
        rows.require_some(written, f" To start a search from nothing, declare its choices with {option('space')}.")
    else:
        _refuse_changes(said, declared)
    with within(written.source):
        rows.check_ends(written, declared)
        said, answer = _without_unclear(said, written)
        return _training(written, said, declared, answer)


def _training(
    written: Sheet, said: Options, declared: Space | None, answer: Answer | None, are_ranks: bool = False
) -> Training:
    understood = understand(written, said, declared, answer)
    if are_ranks:
        ranked = dict.fromkeys(understood.space.targets, Target(minimize=True, ranks=True))
        understood = replace(understood, space=replace(understood.space, targets=ranked), doubts=[])
    return Training(**vars(understood), declared=declared, are_ranks=are_ranks)


def _from_challenge(path: Table, said: Options, declared: Space | None) -> Training:
    X, y = challenge.read_training(path)
    tasks = said.among(path, dict.fromkeys(y.columns, Target(minimize=True))) or list(y.columns)
    said = Options(minimize=tuple(map(str, tasks)), feature=() if declared else vit.COLUMNS)
    with within(path):
        written = Sheet(str(path), X.join(-y[tasks] + 0.0))
        return _training(written, said, declared and replace(declared, targets={}), None, are_ranks=True)


def _refuse_changes(said: Options, declared: Space) -> None:
    chosen = set(map(names.key, [*declared.names, *declared.headers]))
    added = [name for name in said.features + said.task if names.key(name) not in chosen]
    if changed := added + [name for name in said.ignore if names.key(name) in chosen]:
        raise InputError(f"The space settles the choices, so {changed[0]!r} cannot be changed here. Edit the space.")


def _without_unclear(said: Options, written: Sheet) -> tuple[Options, Answer | None]:
    """The word `unclear` is no column's name, but an answer to every doubt about a role."""
    as_features, ignored = UNCLEAR in said.feature, UNCLEAR in said.ignore
    if not (as_features or ignored) or written.spelt(UNCLEAR):
        return said, None
    if as_features and ignored:
        raise InputError(f"Give {UNCLEAR} to {option('feature')} or to {option('ignore')}, and not to both.")

    def answer(said: Options, doubts: list[Doubt]) -> Options:
        topics = [Topic.ROLE] if as_features else [Topic.ROLE, Topic.PACKED]
        columns = [column for doubt in doubts if doubt.kind in topics for column in doubt.columns]
        return said.plus(feature=columns) if as_features else said.plus(ignore=columns)

    feature, ignore = (tuple(name for name in given if name != UNCLEAR) for given in (said.feature, said.ignore))
    return replace(said, feature=feature, ignore=ignore), answer
