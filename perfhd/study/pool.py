"""The architectures that an answer is chosen from: distinct, valid and within the budget."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.io.candidates import Candidates
from perfhd.search.advisor import chance_of_finishing
from perfhd.search.domain import Domain
from perfhd.search.evolution import Measure
from perfhd.space import Encoded
from perfhd.study import answers
from perfhd.study.budget import Budget

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD
    from perfhd.core.ranker import Ranker


@dataclass(frozen=True)
class Pool:
    """The same rows for the ranker and as costs, with a way to show some as the user should see them."""

    X: Encoded
    costs: pd.DataFrame
    budget: Budget
    written: Callable[[np.ndarray], pd.DataFrame]
    origin: str  # a sentence on where they came from

    def answer(
        self, rows: np.ndarray, model: "Ranker | None", targets: list[Hashable], finisher: "BayesHD | None" = None
    ) -> pd.DataFrame:
        """These rows in their user's form, with their costs and what is predicted of them."""
        X = self.X.take(rows)
        answer = self.budget.beside(self.written(rows).reset_index(drop=True), X, self.costs.iloc[rows])
        if model is not None:
            answer = answer.assign(**answers.predictions(model, X, targets))
        if finisher is not None:
            answer["chance_of_finishing"] = chance_of_finishing(finisher, X)
        answer.attrs["origin"] = self.origin
        return answers.noting_forms(answer, self.budget.space)


def from_candidates(candidates: Candidates, budget: Budget) -> Pool:
    """The user's candidates. Of rows that are one architecture, the first that fits stands for all."""
    space, values, source = candidates.space, candidates.values, candidates.sheet.source
    costs = budget.costs(Encoded(values), candidates.sheet)
    rows, n_invalid = budget.fitting(costs), 0
    if space.declared:
        valid = space.valid(values[rows])
        rows, n_invalid = rows[valid], int((~valid).sum())
        if not len(rows):
            raise InputError(f"No architecture of {source} both fits and belongs to the space. Check one or the other.")
    rows = rows[np.sort(np.unique(space.keys(values[rows]), return_index=True)[1])]
    origin = f"{source}: {len(values):,} rows, of which {len(rows):,} are distinct and fit."
    origin += f" Another {n_invalid:,} lie outside the space." * bool(n_invalid)

    def written(chosen: np.ndarray) -> pd.DataFrame:
        return candidates.table(rows[chosen], parsed=True)

    return Pool(Encoded(values[rows]), costs.iloc[rows], budget, written, origin + budget.remarks)


def from_space(domain: Domain, budget: Budget, explore: Callable[[Measure | None], Encoded]) -> Pool:
    """The whole space if it is small, and otherwise what `explore` finds within the budget."""
    space = domain.space
    X = explore((lambda X: budget.violation(budget.costs(X))) if budget.names else None)
    costs = budget.costs(X)
    rows = budget.fitting(costs)
    if X is domain.listed:
        origin = f"The space has {len(X.values):,} architectures, of which {len(rows):,} fit."
    else:
        origin = f"The space is too large to list; evolution scored {len(rows):,} architectures that fit."
    X = X.take(rows) if len(rows) < len(X.values) else X
    known = [column.name for column in space.columns if column.known]

    def written(chosen: np.ndarray) -> pd.DataFrame:
        return space.frame(X.values[chosen]).drop(columns=known, errors="ignore")

    return Pool(X, costs.iloc[rows], budget, written, origin + budget.remarks)
