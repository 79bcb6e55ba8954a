"""The Gaussian process given its training rows. This linear solve is what retraining becomes in the limit.

Task t's own part is Φw_t + r_t. The residuals r_t are independent, with covariances K_t, and the main effects w
of all tasks have the joint prior N(0, S). So the work is one factorisation per task, and one for the effects.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfhd.bayes.covariance import Covariance, Expansion, Residual

_KERNEL_ROWS = 1_024  # built at a time, so that a large kernel needs no large temporaries


class _Task(NamedTuple):
    residual: Residual
    features: Tensor  # Φ
    target: Tensor  # z, the own part of the latent scores
    kernel: Tensor | None  # K, kept only for its gradient
    root: Tensor  # its Cholesky factor
    solved: Tensor  # K⁻¹Φ


class Posterior:
    """features: (n_archs, n_axes). latent: (n_archs, n_tasks). rows: for each task, those to learn from."""

    def __init__(self, covariance: Covariance, features: Tensor, latent: Tensor, rows: list[np.ndarray]) -> None:
        self.covariance = covariance
        parts = zip(covariance.residuals, (latent @ covariance.unmix.T).T, rows, strict=True)
        self.tasks = [_factorise(residual, features[known], own[known]) for residual, own, known in parts]
        with torch.no_grad():
            self.mix = torch.linalg.inv(covariance.unmix)
            self.information = torch.stack([task.features.T @ task.solved for task in self.tasks])  # H = ΦᵀK⁻¹Φ
            n_tasks, n_axes, _ = self.information.shape
            system = (self.information @ covariance.effects.view(n_tasks, n_axes, -1)).view_as(covariance.effects)
            system.diagonal().add_(1)
            self.shrinkage = torch.linalg.inv(system)  # (I + HS)⁻¹
            self.effect_duals = self.shrinkage @ torch.cat([task.solved.T @ task.target for task in self.tasks])
            self.effects = (covariance.effects @ self.effect_duals).view(n_tasks, n_axes)
            self.duals = [
                _solve(task.root, (task.target - task.features @ effects)[:, None])[:, 0]
                for task, effects in zip(self.tasks, self.effects, strict=True)
            ]

    @property
    def noise(self) -> Tensor:
        """The variance of a result about its architecture's quality: (n_tasks,)."""
        return self.mix**2 @ torch.stack([task.residual.noise for task in self.tasks])

    def own_mean(self, features: Tensor) -> Tensor:
        """The mean of the tasks' own parts (n, n_tasks). Times `mix.T`, it is the mean of their quality."""
        return features @ self.effects.T + torch.stack([residual(features) for residual in self._expansions], dim=1)

    def variance(self, groups: Tensor, weights: Tensor) -> Tensor:
        """The variance of weighted sums of quality, such as one architecture's or a pair's difference.

        groups: features (n_groups, n_members, n_axes). weights: (n_sums, n_members).
        Returns (n_groups, n_sums, n_tasks).
        """
        residual, left = [], []
        for task in self.tasks:
            cross = task.residual.between(groups.flatten(0, 1), task.features).unflatten(0, groups.shape[:2])
            explained, unexplained = _explain(task, (weights @ groups).flatten(0, 1), (weights @ cross).flatten(0, 1))
            prior = (weights @ task.residual.between(groups, groups) * weights).sum(dim=2).flatten()
            residual.append(prior - (explained**2).sum(dim=1))
            left.append(unexplained)
        lefts = torch.stack(left, dim=1)  # (n, n_tasks, n_axes)
        rows = [(part @ self._effect_covariance[t].flatten(1)).view_as(lefts) for t, part in enumerate(left)]
        own = torch.stack([(row * lefts).sum(dim=2) for row in rows], dim=1) + torch.stack(residual, dim=1).diag_embed()
        return (self.mix @ own * self.mix).sum(dim=2).clamp(min=0).unflatten(0, (len(groups), len(weights)))

    def between(self, a: Tensor, b: Tensor, t: int) -> Tensor:
        """The covariance of task t's quality at features a and b: (len(a), len(b))."""
        total, left_a, left_b = a.new_zeros(len(a), len(b)), [], []
        for task, share in zip(self.tasks[: t + 1], self.mix[t], strict=False):
            explained_a, unexplained_a = _explain(task, a, task.residual.between(a, task.features))
            explained_b, unexplained_b = _explain(task, b, task.residual.between(b, task.features))
            total += share**2 * (task.residual.between(a, b) - explained_a @ explained_b.T)
            left_a.append(share * unexplained_a)
            left_b.append(share * unexplained_b)
        effects = self._effect_covariance[: t + 1, :, : t + 1].flatten(0, 1).flatten(1)
        return total + torch.linalg.multi_dot([torch.cat(left_a, dim=1), effects, torch.cat(left_b, dim=1).T])

    def left_out(self, t: int) -> tuple[Tensor, Tensor]:
        """The error of predicting each of task t's results without it, and that error's standard deviation."""
        precision = self._precisions[t].diagonal()
        return self.duals[t] / precision, precision.rsqrt()

    def loss_proxy(self) -> Tensor:
        """A number whose gradient is that of the negative log marginal likelihood: ½ tr((C⁻¹ − ααᵀ) dC) + αᵀdz.

        Autograd then has to differentiate only the covariance C, not its factorisations.
        """
        by_effects = torch.einsum("itf,tfg->itg", self.shrinkage.reshape(-1, *self.effects.shape), self.information)
        by_effects = by_effects.flatten(1).addr(self.effect_duals, self.effect_duals, alpha=-1)
        total = (by_effects * self.covariance.effects).sum() / 2
        for task, precision, dual in zip(self.tasks, self._precisions, self.duals, strict=True):
            by_kernel = precision.addr(dual, dual / 2, beta=0.5, alpha=-1)
            total = (
                total
                + torch.tensordot(by_kernel, task.kernel)
                + by_kernel.trace() * task.residual.noise
                + dual @ task.target
            )
        return total

    @cached_property
    def _expansions(self) -> list[Expansion]:
        return [task.residual.expansion(task.features, dual) for task, dual in zip(self.tasks, self.duals, strict=True)]

    @cached_property
    def _effect_covariance(self) -> Tensor:
        return (self.covariance.effects.detach() @ self.shrinkage).view(*self.effects.shape, *self.effects.shape)

    @cached_property
    def _precisions(self) -> list[Tensor]:
        """Each task's block of C⁻¹."""
        return [
            # Transposed, which changes only its layout in memory, to that of the kernel.
            torch.cholesky_inverse(task.root).mT.addmm_(
                task.solved @ self._effect_covariance[t, :, t], task.solved.T, alpha=-1
            )
            for t, task in enumerate(self.tasks)
        ]


def _factorise(residual: Residual, features: Tensor, target: Tensor) -> _Task:
    parts = [residual.between(part, features) for part in features.split(_KERNEL_ROWS)]
    kernel = parts.pop() if len(parts) == 1 else torch.cat(parts)
    del parts
    noisy = kernel.detach()  # shares the kernel's memory; `loss_proxy` sees to the gradient of the noise
    noisy.diagonal().add_(residual.noise.detach())
    root = torch.linalg.cholesky(noisy.mT)  # symmetric, and in this layout LAPACK needs no transposed copy
    return _Task(residual, features, target, kernel if kernel.requires_grad else None, root, _solve(root, features))


def _solve(root: Tensor, right: Tensor) -> Tensor:
    """`torch.cholesky_solve` without its copy of the factor."""
    half = torch.linalg.solve_triangular(root, right, upper=False)
    return torch.linalg.solve_triangular(root.mT, half, upper=True)


def _explain(task: _Task, features: Tensor, cross: Tensor) -> tuple[Tensor, Tensor]:
    """What the training rows explain of the residual, and the features through which doubt about w remains."""
    explained = torch.linalg.solve_triangular(task.root.T, cross, upper=True, left=False)
    return explained, features - cross @ task.solved
