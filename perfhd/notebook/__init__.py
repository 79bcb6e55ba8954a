"""What a notebook calls: its parameters, its data, stamped figures and tables, and exercises."""

from perfhd.notebook.run import Run, start

__all__ = ["Run", "start"]
