"""Splits, cross-validation and paired intervals."""

from perfhd.evaluation.cross_validation import cross_validate, held_out_scores, learning_curve, measure, sweep
from perfhd.evaluation.intervals import paired, summarise
from perfhd.evaluation.splits import Split, draws, folds

__all__ = [
    "Split",
    "cross_validate",
    "draws",
    "folds",
    "held_out_scores",
    "learning_curve",
    "measure",
    "paired",
    "summarise",
    "sweep",
]
