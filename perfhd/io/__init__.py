"""Users' files in, rankings out."""

from perfhd.io.candidates import Candidates, read_candidates
from perfhd.io.training import Training, describe, read_training
from perfhd.io.writing import write_table

__all__ = ["Candidates", "Training", "describe", "read_candidates", "read_training", "write_table"]
