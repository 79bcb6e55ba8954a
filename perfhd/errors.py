"""How perfhd tells its user that something is wrong with the input."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake the user can fix. The message names the place and the remedy."""


class NothingFits(InputError):
    """No architecture keeps the rules, or the budget."""


class DataWarning(UserWarning):
    """Part of the input could not be used, and the rest was."""


def _keyword(name: str, *values: object) -> str:
    if name == "describe":
        return "print(perfhd.describe(table))"
    name = {"method": "ranker"}.get(name, name)
    if name == "pareto":
        return "pareto()"
    if not values:
        return f"{name}="
    return f"{name}={values[0]!r}" if len(values) == 1 else f"{name}={list(values)!r}"


SPELLING: ContextVar[Callable[..., str]] = ContextVar("spelling", default=_keyword)


def option(name: str, *values: object) -> str:
    """An option as its user would type it: a keyword in Python, unless the command line has set `SPELLING`."""
    return SPELLING.get()(name, *values)


@contextmanager
def within(source: object) -> Iterator[None]:
    """Begin the message of any mistake with the file or key that it was found in."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, cut short if there are many."""
    shown = [repr(name)[:60] for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def hint(name: str, known: Iterable[str]) -> str:
    """What to say after a name that is not known."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose among {listing(known, 30)}."


def check_choice(name: str, value: object, allowed: tuple[object, ...]) -> None:
    """Refuse a setting that is not one of those allowed."""
    if value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse a setting that is not a whole number from `least` to `most`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and value.__index__() > most:
        raise InputError(f"{name} is {value:,}; the limit is {most:,}. Ask for fewer.")
