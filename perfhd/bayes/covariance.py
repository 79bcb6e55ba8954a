"""BayesHD's covariance, in its plain form. With many dimensions, bundling adds kernels and binding multiplies them.

For one task, with features φ(x) and a weighted copy e(x) of them that also holds their position-free totals:

    k(x, x') = φᵀ S φ'                      main effects: a weighted bundle of the columns' items
             + σ²_quadratic ⟨e, e'⟩²        that bundle bound with itself: interactions of pairs
             + σ²_rq / (1 + ‖e − e'‖²)      all the items bound together: interactions of any order
             + σ²_intercept

Binding all the items gives a Gaussian kernel, and the third term, a rational quadratic, is a bundle of those at every
length scale. Several tasks' main effects are correlated. So is what they leave unexplained, and therefore each task
first has a multiple of the tasks before it taken away. What remains is its *own part*, whose kernel is independent.
"""

from typing import NamedTuple

import torch
from torch import Tensor

INTERCEPT_VARIANCE = 0.25


class Embedding(NamedTuple):
    """Architectures as one task's kernel sees them."""

    linear: Tensor  # (..., width): inner products of these are the main effects that no other task shares
    interacting: Tensor  # (..., width): e(x)


class Kernel(NamedTuple):
    """All of one task's covariance that it does not share with other tasks."""

    effect_scales: Tensor  # (n_axes,), or empty if the main effects are shared
    effect_factors: Tensor  # (n_axes, n_factors): effects that neighbouring layers, or a whole field, have in common
    inverse_length_scales: Tensor  # (n_axes,)
    bundles: Tensor  # (n_axes, n_bundles): from features to mixtures of them, such as their position-free totals
    quadratic_variance: Tensor
    rq_variance: Tensor
    noise_variance: Tensor

    def embed(self, features: Tensor) -> Embedding:
        """features: (..., n_axes)."""
        linear = _weighted(features, self.effect_scales, self.effect_factors)
        return Embedding(linear, _weighted(features, self.inverse_length_scales, self.bundles))

    def plain(self, a: Embedding, b: Embedding) -> Tensor:
        """The formula above, term by term: (..., len(a), len(b)). `between` is tested against it."""
        main_effects = a.linear @ b.linear.mT
        quadratic = self.quadratic_variance * (a.interacting @ b.interacting.mT) ** 2
        squared_distances = ((a.interacting[..., :, None, :] - b.interacting[..., None, :, :]) ** 2).sum(dim=-1)
        rational_quadratic = self.rq_variance / (1 + squared_distances)
        return main_effects + quadratic + rational_quadratic + INTERCEPT_VARIANCE

    def between(self, a: Embedding, b: Embedding) -> Tensor:
        """The same, from one matrix of inner products, and in place."""
        overlaps, closeness = overlap_and_closeness(a.interacting, b.interacting)
        return self.assemble(a, b, overlaps, closeness.mul_(self.rq_variance))

    def assemble(self, a: Embedding, b: Embedding, overlaps: Tensor, total: Tensor) -> Tensor:
        """Add the other terms to `total`, which holds the rational quadratic."""
        total.add_(INTERCEPT_VARIANCE).addcmul_(overlaps, overlaps, value=float(self.quadratic_variance))
        return total.addmm_(a.linear, b.linear.T) if a.linear.shape[-1] else total

    def diagonal(self, a: Embedding) -> Tensor:
        """k(x, x)."""
        squares = (a.interacting**2).sum(dim=-1)
        return (a.linear**2).sum(dim=-1) + self.quadratic_variance * squares**2 + self.rq_variance + INTERCEPT_VARIANCE

    def to(self, dtype: torch.dtype) -> "Kernel":
        """In another precision, and cut off from its gradients."""
        return Kernel(*(part.detach().to(dtype) for part in self))


class Covariance(NamedTuple):
    """The model for given hyperparameters."""

    unmix: Tensor  # (n_tasks, n_tasks), lower triangular with a unit diagonal: from latent scores to own parts
    shared_effects: Tensor  # S of all the own parts, (n_tasks · n_axes) squared; empty for one task
    kernels: list[Kernel]


def _weighted(features: Tensor, scales: Tensor, matrix: Tensor) -> Tensor:
    return torch.cat([features[..., : len(scales)] * scales, features @ matrix], dim=-1)


def overlap_and_closeness(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """⟨a, b⟩ and 1/(1 + ‖a − b‖²), by ‖a − b‖² = ‖a‖² + ‖b‖² − 2⟨a, b⟩."""
    overlaps = a @ b.T
    distances = torch.add(1 + (b**2).sum(dim=1), overlaps, alpha=-2).add_((a**2).sum(dim=1, keepdim=True))
    return overlaps, distances.reciprocal_()
