"""How large the shared experiments are under each profile."""

from typing import Any, NamedTuple

from perfhd.baselines import Stack
from perfhd.baselines.members import PAPER_ROUNDS
from perfhd.baselines.stack import FAST_ROUNDS
from perfhd.evaluation.splits import Split, folds
from perfhd.space import Architectures


class Scale(NamedTuple):
    """The settings that decide what an experiment costs."""

    n_splits: int  # the first so many of the 4 × 5 folds
    paper_rounds: int  # for the stack at the paper's settings
    fast_rounds: int
    inner_folds: int
    tuned: bool  # whether LightGBM and CatBoost are tuned, which takes a dozen fits each
    n_jobs: int  # for the stack's members: worker processes take longer to start than a few rounds take to fit
    dim: int  # PerfHD's
    n_draws: int  # random training sets of each size
    n_simulations: int

    def splits(self, X: Architectures) -> list[Split]:
        """The folds on which every method is scored."""
        return folds(X)[: self.n_splits]

    def stack(self, **settings: Any) -> Stack:
        """`--method stack`, at this scale."""
        return Stack(rounds=self.fast_rounds, n_folds=self.inner_folds, n_jobs=self.n_jobs).set_params(**settings)


QUICK = Scale(
    n_splits=3,
    paper_rounds=25,
    fast_rounds=25,
    inner_folds=2,
    tuned=False,
    n_jobs=1,
    dim=10_000,
    n_draws=2,
    n_simulations=1,
)
FULL = Scale(
    n_splits=20,
    paper_rounds=PAPER_ROUNDS,
    fast_rounds=FAST_ROUNDS,
    inner_folds=5,
    tuned=True,
    n_jobs=-1,
    dim=100_000,
    n_draws=10,
    n_simulations=4,
)
