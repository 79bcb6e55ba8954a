"""The architectures that an answer is chosen from: distinct, valid and within the budget."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from perfhd.io.candidates import Candidates
from perfhd.search.domain import Domain
from perfhd.search.evolution import explore
from perfhd.space import Space
from perfhd.study.budget import Budget

MAX_ENUMERATED = 200_000


@dataclass(frozen=True)
class Pool:
    """The same rows three ways: for the ranker, as costs, and as the user should see them."""

    X: pd.DataFrame
    costs: pd.DataFrame
    table: pd.DataFrame
    origin: str  # a sentence on where they came from


def from_candidates(candidates: Candidates, space: Space, budget: Budget) -> Pool:
    """The user's candidates. Of rows that are one architecture, the first that fits stands for all."""
    X = candidates.X
    costs = budget.costs(X, candidates.sheet)
    rows = budget.fitting(costs)
    rows = rows[~X[space.names].mask(np.isnan(space.values(X))).iloc[rows].duplicated().to_numpy()]
    origin = f"{candidates.sheet.source}: {len(X):,} rows, of which {len(rows):,} are distinct and fit."
    return _pool(X, costs, candidates.table(), rows, budget, origin)


def from_space(
    domain: Domain, budget: Budget, gains: Callable[[pd.DataFrame], np.ndarray], keep: int, random_state: int
) -> Pool:
    """The whole space if it is small, and otherwise what evolution finds on its way to the `keep` highest gains."""
    frame = domain.space.frame
    if (values := domain.enumerate(MAX_ENUMERATED)) is not None:
        origin = f"The space has {len(values):,} architectures, of which {{:,}} fit."
    else:
        origin = "The space is too large to list; evolution scored {:,} architectures that fit."
        values = explore(
            domain,
            lambda values: gains(frame(values)),
            lambda values: budget.excess(budget.costs(frame(values))),
            keep=keep,
            random_state=random_state,
        )
    costs = budget.costs(X := frame(values))
    rows = budget.fitting(costs)
    return _pool(X, costs, budget.legend.as_written(X), rows, budget, origin.format(len(rows)))


def _pool(
    X: pd.DataFrame, costs: pd.DataFrame, table: pd.DataFrame, rows: np.ndarray, budget: Budget, origin: str
) -> Pool:
    shown = budget.beside(table, costs)
    return Pool(X.iloc[rows], costs.iloc[rows], shown.iloc[rows], origin + budget.assumptions(costs, table))
