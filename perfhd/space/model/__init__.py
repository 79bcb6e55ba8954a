"""A space as the rankers see it: columns, their levels and fields, and cells as graphs. It knows only arrays."""

from perfhd.space.model.columns import UNSEEN, Blank, Choice, Column, Condition, Kind, Range, Target
from perfhd.space.model.schema import Architectures, Encoded, Schema

__all__ = [
    "UNSEEN",
    "Architectures",
    "Blank",
    "Choice",
    "Column",
    "Condition",
    "Encoded",
    "Kind",
    "Range",
    "Schema",
    "Target",
]
