"""What can be chosen, which architectures are valid, and when two are the same.

`model` is all that a ranker needs, `forms` reads and writes people's notations, and `spec` declares, infers and
describes a space.
"""

from perfhd.space.forms.tables import as_frame
from perfhd.space.model import Architectures, Encoded, Target, features
from perfhd.space.space import Space, SpaceSource

__all__ = ["Architectures", "Encoded", "Space", "SpaceSource", "Target", "as_frame", "features"]
