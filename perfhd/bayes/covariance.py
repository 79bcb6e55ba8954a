"""BayesHD's covariance. With many dimensions, bundling adds kernels and binding multiplies them.

Each task's latent score is

    a weighted bundle of the columns' items     main effects, correlated across positions and across tasks
  + that bundle bound with itself               interactions of pairs
  + the binding of all the items                interactions of any order
  + an intercept, and noise.

What the main effects leave unexplained may be correlated across tasks too. So each task first has a learnt
multiple of the tasks before it taken away. What remains is its *own part*, whose residual is independent.
"""

from typing import NamedTuple

import torch
from torch import Tensor

INTERCEPT_VARIANCE = 0.25


class Residual(NamedTuple):
    """The covariance of all but the main effects, for one task."""

    projection: Tensor  # (n_axes, width): from features to the weighted items and their position-free bundles
    pairs: Tensor
    whole: Tensor
    noise: Tensor

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """pairs·⟨a, b⟩² + whole/(1 + ‖a − b‖²) + a constant, for features (..., n, n_axes) and (..., m, n_axes).

        Binding all the items gives a Gaussian kernel, and the second term is a bundle of those at every width.
        """
        a, b = a @ self.projection, b @ self.projection
        overlap = a @ (self.pairs.sqrt() * b).mT
        closeness = (_lift_left(a) @ (_lift_right(b) / self.whole).mT).reciprocal()
        return (closeness + INTERCEPT_VARIANCE).addcmul_(overlap, overlap)

    def expansion(self, b: Tensor, weights: Tensor) -> "Expansion":
        """The function a ↦ `between(a, b) @ weights`, with all that does not depend on a done beforehand."""
        b = b @ self.projection
        quadratic = self.pairs * b.T @ (weights[:, None] * b)
        return Expansion(self.projection, quadratic, _lift_right(b).T, self.whole * weights, weights.sum())


class Expansion(NamedTuple):
    """See `Residual.expansion`."""

    projection: Tensor
    quadratic: Tensor
    lifted: Tensor
    weights: Tensor
    total: Tensor

    def __call__(self, a: Tensor) -> Tensor:
        a = a @ self.projection
        whole = (_lift_left(a) @ self.lifted).reciprocal_() @ self.weights
        return (a @ self.quadratic * a).sum(dim=1) + whole + INTERCEPT_VARIANCE * self.total


class Covariance(NamedTuple):
    """The model for given hyperparameters."""

    unmix: Tensor  # (n_tasks, n_tasks), lower triangular with a unit diagonal: from latent scores to own parts
    effects: Tensor  # (n_tasks · n_axes,) squared: the prior covariance of the own parts' main effects
    projections: Tensor  # this and the rest: the fields of `Residual`, for every task
    pairs: Tensor
    whole: Tensor
    noise: Tensor

    @property
    def residuals(self) -> list[Residual]:
        """One for each task."""
        return list(map(Residual, self.projections, self.pairs, self.whole, self.noise))


def _lift_left(a: Tensor) -> Tensor:
    """With `_lift_right`, makes 1 + ‖a − b‖² a single inner product."""
    squares = (a**2).sum(dim=-1, keepdim=True)
    return torch.cat([a, squares + 1, torch.ones_like(squares)], dim=-1)


def _lift_right(b: Tensor) -> Tensor:
    squares = (b**2).sum(dim=-1, keepdim=True)
    return torch.cat([-2 * b, torch.ones_like(squares), squares], dim=-1)
