"""What can be chosen, which architectures are valid, and when two are the same."""

from perfhd.space.space import MAX_COLUMNS, UNSEEN, Column, Space, as_frame, identities, nearest

__all__ = ["MAX_COLUMNS", "UNSEEN", "Column", "Space", "as_frame", "identities", "nearest"]
