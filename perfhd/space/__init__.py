"""What can be chosen, which architectures are valid, and when two are the same."""

from perfhd.space.columns import UNSEEN, Column, Range, Target
from perfhd.space.space import Space, SpaceSource
from perfhd.space.tables import Architectures, Encoded, as_frame

__all__ = ["UNSEEN", "Architectures", "Column", "Encoded", "Range", "Space", "SpaceSource", "Target", "as_frame"]
