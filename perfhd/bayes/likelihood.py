"""The gradient of the negative log marginal likelihood, ½ zᵀC⁻¹z + ½ log|C|.

With α = C⁻¹z and G = ½(C⁻¹ − ααᵀ), a change in the hyperparameters changes it by tr(G dC) + αᵀdz. The n × n part of
that is worked out here by hand, so that autograd has to differentiate only the small map from θ to the kernels.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from perfhd.bayes.covariance import Covariance, overlap_and_closeness
from perfhd.bayes.posterior import Posterior


class LeftOut(NamedTuple):
    """The error of predicting each of a task's results without it, and that error's standard deviation."""

    error: Tensor
    std: Tensor


def gradient(
    theta: Tensor, covariance: Covariance, posterior: Posterior, features: list[Tensor], latent: list[Tensor]
) -> tuple[Tensor, list[LeftOut]]:
    """By θ, of which `covariance` is a function. features and latent: each task's rows of those arrays."""
    by_task = posterior.each_task(lambda t: _by_kernel(posterior, t, features[t]))
    outputs = [part for kernel in covariance.kernels for part in kernel]
    gradients = [part for by_kernel, _ in by_task for part in by_kernel]
    if posterior.n_shared:
        shape = posterior.effect_means.shape
        by_effects = torch.einsum("itf,tfg->itg", posterior.shrinkage.reshape(-1, *shape), posterior.information)
        outputs += [covariance.shared_effects, covariance.unmix]
        gradients.append(by_effects.flatten(1).addr(posterior.effect_alpha, posterior.effect_alpha, alpha=-1) / 2)
        gradients.append(torch.stack([alpha @ rows for alpha, rows in zip(posterior.alphas, latent, strict=True)]))
    used = [
        (output, by) for output, by in zip(outputs, gradients, strict=True) if output.requires_grad and output.numel()
    ]
    [by_theta] = torch.autograd.grad([output for output, _ in used], theta, [by for _, by in used])
    return by_theta, [left_out for _, left_out in by_task]


def _by_kernel(posterior: Posterior, t: int, features: Tensor) -> tuple[list[Tensor], LeftOut]:
    """The gradient by each field of task t's `Kernel`."""
    (kernel, (linear, interacting), *_), alpha = posterior.tasks[t], posterior.alphas[t]
    precision = posterior.precision(t)
    left_out = LeftOut(alpha / precision.diagonal(), precision.diagonal().rsqrt())
    G = precision.addr_(alpha, alpha, beta=0.5, alpha=-0.5)
    overlaps, closeness = overlap_and_closeness(interacting, interacting)

    by_overlap, by_closeness = G * overlaps, G * closeness
    by_variances = [by_overlap.flatten() @ overlaps.flatten(), by_closeness.sum(), G.trace()]
    by_distance = by_closeness.mul_(closeness).mul_(kernel.rq_variance)  # negated, since closeness falls with it
    weights = by_overlap.mul_(kernel.quadratic_variance).add_(by_distance)
    by_interacting = 4 * (weights @ interacting - by_distance.sum(dim=1, keepdim=True) * interacting)
    by_linear = 2 * G @ linear
    by_effects = _by_weights(features, by_linear, len(kernel.effect_scales))
    by_ard = _by_weights(features, by_interacting, len(kernel.inverse_length_scales))
    return [*by_effects, *by_ard, *by_variances], left_out


def _by_weights(features: Tensor, by_embedding: Tensor, n_scales: int) -> tuple[Tensor, Tensor]:
    """An embedding is [features × scales, features @ matrix]: the gradient by those two."""
    by_scales = (features[:, :n_scales] * by_embedding[:, :n_scales]).sum(dim=0)
    return by_scales, features.T @ by_embedding[:, n_scales:]
