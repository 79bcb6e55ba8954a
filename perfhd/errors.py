"""How perfhd tells its user that something is wrong with the input."""


class InputError(ValueError):
    """A mistake the user can fix. The message names the place and the remedy."""


class DataWarning(UserWarning):
    """Part of the input could not be used, and the rest was."""


def check_choice(name: str, value: object, allowed: tuple[object, ...]) -> None:
    """Refuse a setting that is not one of those allowed."""
    if value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
