"""What the user says about a table's columns."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from perfhd.errors import InputError, check_choice, hint, option
from perfhd.space import Target, names
from perfhd.space.spec.keys import Stopped

Names = str | Sequence[str]

UNCLEAR = "unclear"  # given to `feature` or `ignore`, it stands for every column whose role is in doubt


@dataclass(frozen=True)
class Options:
    """The names given to each option."""

    target: tuple[str, ...] = ()
    minimize: tuple[str, ...] = ()
    maximize: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    feature: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    task: tuple[str, ...] = ()
    stopped: Stopped | None = None

    @classmethod
    def of(cls, **options: Names | None) -> Self:
        """From keywords, each a name or a list of names."""
        if (stopped := options.pop("stopped", None)) is not None:
            check_choice("stopped", stopped, tuple(answer.value for answer in Stopped))
        named = {keyword: as_names(given) for keyword, given in options.items()}
        return cls(**named, stopped=Stopped(str(stopped)) if stopped else None)

    @property
    def results(self) -> tuple[str, ...]:
        """The targets, whichever option named them."""
        return self.target + self.minimize + self.maximize

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that the ranker must see, whichever option named them."""
        return self.feature + self.categorical + self.known

    def plus(self, feature: Iterable[str] = (), ignore: Iterable[str] = ()) -> Self:
        """With more columns named."""
        return replace(self, feature=(*self.feature, *feature), ignore=(*self.ignore, *ignore))

    def among(self, source: object, tasks: Mapping[Hashable, Target]) -> list[Hashable]:
        """The tasks that are named, if any, where a file has already settled everything else."""
        if settled := self.features + self.ignore + self.task:
            raise InputError(
                f"{source} fixes the features, so {settled[0]!r} cannot be changed. Leave that option out."
            )
        if self.stopped:
            raise InputError(f"{source} has settled why its runs stopped. Leave {option('stopped')} out.")
        known = {f"{names.key(task)}_rank": task for task in tasks} | {names.key(task): task for task in tasks}
        for name in self.results:
            if names.key(name) not in known:
                raise InputError(f"{source} has no target {name!r}. {hint(name, map(str, tasks))}")
            self.check_direction(source, name, tasks[known[names.key(name)]])
        return list(dict.fromkeys(known[names.key(name)] for name in self.results))

    def check_direction(self, source: object, name: str, target: Target) -> None:
        """Refuse an option that contradicts what a file says of a target."""
        if name in (self.maximize if target.minimize else self.minimize):
            better = "lower" if target.minimize else "higher"
            raise InputError(f"In {source}, {better} is better for {name!r}. Say {option('target', name)}.")


def as_names(given: Names | None) -> tuple[str, ...]:
    """One name, several or none."""
    return (given,) if given and isinstance(given, str) else tuple(given or ())
