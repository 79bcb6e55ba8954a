"""Where a user's table meets the models."""

from perfhd.study.study import Study

__all__ = ["Study"]
