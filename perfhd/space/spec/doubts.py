"""What a table does not settle, and how its user can."""

from enum import Enum, auto
from typing import NamedTuple


class Topic(Enum):
    """What is in doubt."""

    NO_TARGET = auto()
    DIRECTION = auto()  # whether lower or higher is better
    UNITS = auto()  # whether fractions are mixed with percentages
    STOPPED = auto()  # whether runs were stopped for being poor
    ROLE = auto()  # whether a column is a choice
    PACKED = auto()  # whether text holds several choices
    DEPTH = auto()  # whether a column counts these layers


class Doubt(NamedTuple):
    """`remedy` is the options that would settle it, and `edit` the change to a space file."""

    kind: Topic
    columns: tuple[str, ...]
    question: str
    remedy: str
    edit: str


def asked(doubts: list[Doubt]) -> str:
    """Every question and how to answer it, as one message."""
    return " ".join(dict.fromkeys(f"{doubt.question} {doubt.remedy}" for doubt in doubts))
