"""BayesHD as the textbook has a Gaussian process: one dense matrix over every task and row.

It is far too slow to use. The tests hold `posterior.py` and `likelihood.py` to it.
"""

import torch
from torch import Tensor

from perfhd.bayes.covariance import Covariance


def joint_covariance(covariance: Covariance, a: Tensor, b: Tensor, noise: bool = False) -> Tensor:
    """Between every task's scores at features a and at b, task by task: (n_tasks · len(a), n_tasks · len(b))."""
    blocks = [kernel.plain(kernel.embed(a), kernel.embed(b)) for kernel in covariance.kernels]
    if noise:
        identity = torch.eye(len(a)).to(a)
        blocks = [
            block + kernel.noise_variance * identity for block, kernel in zip(blocks, covariance.kernels, strict=True)
        ]
    own_parts = torch.block_diag(*blocks)
    if len(covariance.shared_effects):
        all_a, all_b = (torch.block_diag(*[features] * len(blocks)) for features in (a, b))
        own_parts = own_parts + all_a @ covariance.shared_effects @ all_b.T
    mix = torch.linalg.inv(covariance.unmix).contiguous()
    mix_a, mix_b = (torch.kron(mix, torch.eye(len(features)).to(a)) for features in (a, b))
    return mix_a @ own_parts @ mix_b.T


def posterior(covariance: Covariance, features: Tensor, latent: Tensor, candidates: Tensor) -> tuple[Tensor, Tensor]:
    """The mean kᵀK⁻¹z and the covariance k(x, x') − kᵀK⁻¹k of the candidates' quality, task by task."""
    K = joint_covariance(covariance, features, features, noise=True)
    k = joint_covariance(covariance, features, candidates)
    weights = torch.linalg.solve(K, k)
    return weights.T @ latent.T.flatten(), joint_covariance(covariance, candidates, candidates) - k.T @ weights


def negative_log_likelihood(covariance: Covariance, features: Tensor, latent: Tensor) -> Tensor:
    """½ zᵀK⁻¹z + ½ log|K|."""
    K, z = joint_covariance(covariance, features, features, noise=True), latent.T.flatten()
    return z @ torch.linalg.solve(K, z) / 2 + torch.logdet(K) / 2
