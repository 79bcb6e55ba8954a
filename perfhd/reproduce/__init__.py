"""Running the notebooks with papermill, and keeping what they make."""

from perfhd.reproduce.driver import NOTEBOOKS, find, reproduce
from perfhd.reproduce.executed import NotebookFailed

__all__ = ["NOTEBOOKS", "NotebookFailed", "find", "reproduce"]
