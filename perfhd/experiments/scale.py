"""How large the shared experiments are under each profile."""

from typing import Any, NamedTuple

from perfhd.baselines import Stack
from perfhd.baselines.members import PAPER_ROUNDS
from perfhd.baselines.stack import FAST_ROUNDS
from perfhd.evaluation.splits import Split, folds


class Scale(NamedTuple):
    """The settings that decide what an experiment costs."""

    n_splits: int  # the first so many of the 4 × 5 folds
    paper_rounds: int  # for the stack at the paper's settings
    fast_rounds: int
    inner_folds: int
    tuned: bool  # whether LightGBM and CatBoost are tuned, which takes a dozen fits each
    n_jobs: int  # for the stack's members: worker processes take longer to start than a few rounds take to fit

    def splits(self, X: Any) -> list[Split]:
        """The folds on which every method is scored."""
        return folds(X)[: self.n_splits]

    def stack(self, **settings: Any) -> Stack:
        """`--method stack`, at this scale."""
        return Stack(rounds=self.fast_rounds, n_folds=self.inner_folds, n_jobs=self.n_jobs).set_params(**settings)


QUICK = Scale(n_splits=3, paper_rounds=25, fast_rounds=25, inner_folds=2, tuned=False, n_jobs=1)
FULL = Scale(n_splits=20, paper_rounds=PAPER_ROUNDS, fast_rounds=FAST_ROUNDS, inner_folds=5, tuned=True, n_jobs=-1)
