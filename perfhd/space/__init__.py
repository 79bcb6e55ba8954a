"""What can be chosen, which architectures are valid, and when two are the same."""

from perfhd.space.forms.tables import Architectures, Encoded, as_frame
from perfhd.space.model import features
from perfhd.space.model.columns import UNSEEN, Column, Range, Target
from perfhd.space.space import Space, SpaceSource

__all__ = [
    "UNSEEN",
    "Architectures",
    "Column",
    "Encoded",
    "Range",
    "Space",
    "SpaceSource",
    "Target",
    "as_frame",
    "features",
]
