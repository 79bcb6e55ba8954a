"""The Gaussian process given its training rows. This linear solve is what retraining becomes in the limit.

For one task with kernel K (noise included), latent scores z and a candidate's covariances k with the training rows:

    mean = kᵀα, where α = K⁻¹z            variance = k(x, x) − kᵀK⁻¹k

With several tasks, own part t is Φw_t + r_t. The r_t are independent, with kernels K_t, and the shared main effects w
have the joint prior N(0, S). So there is one factorisation per task, and with H = diag(ΦᵀK_t⁻¹Φ), one for the effects:

    Cov[w] = S(I + HS)⁻¹        E[w] = Cov[w] ΦᵀK⁻¹z        α_t = K_t⁻¹(z_t − Φ E[w_t])

`reference.py` has the same model as one dense matrix, and the tests hold this file to it.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfhd.bayes.covariance import Covariance, Embedding, Kernel
from perfhd.core import threads

KERNEL_ROWS = 1_024  # built at a time, so that a large kernel needs no large temporaries
MOST_INVERTED = 2_048  # rows, up to which error bars use the inverse of the Cholesky factor
MOST_COPIED = 1 << 27  # elements, up to which the factors are copied in single precision
THREADED_ROWS = 150  # with fewer, handing a task to a thread costs more than it saves


class Task(NamedTuple):
    """One task's own part on its training rows."""

    kernel: Kernel
    embedding: Embedding
    target: Tensor  # z
    cholesky: Tensor  # L, where LLᵀ = K
    whitened: Tensor  # L⁻¹Φ, for the features whose effects it shares with other tasks


class Side(NamedTuple):
    """One of the two sets of architectures in a posterior covariance, whose terms are products of two sides' parts."""

    embedding: Embedding
    effects: Tensor
    training: Tensor


class Posterior:
    """features: (n_archs, n_axes). latent: (n_archs, n_tasks). rows: for each task, those to learn from."""

    def __init__(self, covariance: Covariance, features: Tensor, latent: Tensor, rows: list[np.ndarray]) -> None:
        self.unmix, self.prior_effects = (part.detach().to(features) for part in covariance[:2])
        self.mix = torch.linalg.inv(self.unmix)
        self.n_shared = len(self.prior_effects) // len(rows)
        self.threaded = max(map(len, rows)) >= THREADED_ROWS
        own_parts = (latent @ self.unmix.T).T

        def factorise(t: int) -> Task:
            return _factorise(
                covariance.kernels[t].to(features.dtype), features[rows[t]], own_parts[t, rows[t]], self.n_shared
            )

        self.tasks = threads.each(factorise, range(len(rows)), self.threaded)
        whitened_targets = [_solve_lower(task.cholesky, task.target[:, None]) for task in self.tasks]
        self.information = torch.stack([task.whitened.T @ task.whitened for task in self.tasks])  # H
        by_task = self.prior_effects.view(len(rows), self.n_shared, len(self.prior_effects))
        system = (self.information @ by_task).view_as(self.prior_effects)
        system.diagonal().add_(1)
        self.shrinkage = torch.linalg.inv(system)  # (I + HS)⁻¹
        evidence = torch.cat([task.whitened.T @ z for task, z in zip(self.tasks, whitened_targets, strict=True)])
        self.effect_alpha = (self.shrinkage @ evidence)[:, 0]
        self.effect_means = (self.prior_effects @ self.effect_alpha).view(len(rows), self.n_shared)
        self.alphas = [
            torch.linalg.solve_triangular(task.cholesky.mT, z - task.whitened @ w[:, None], upper=True)[:, 0]
            for task, z, w in zip(self.tasks, whitened_targets, self.effect_means, strict=True)
        ]

    @property
    def noise_variance(self) -> Tensor:
        """The variance of a result about its architecture's quality: (n_tasks,)."""
        return self.mix**2 @ torch.stack([task.kernel.noise_variance for task in self.tasks])

    @cached_property
    def effect_covariance(self) -> Tensor:
        """Cov[w], as (n_tasks, n_shared, n_tasks, n_shared)."""
        return (self.prior_effects @ self.shrinkage).view(*self.effect_means.shape, *self.effect_means.shape)

    def own_means(self, features: Tensor) -> Tensor:
        """The mean of the tasks' own parts (n, n_tasks)."""
        crosses = (task.kernel.between(task.kernel.embed(features), task.embedding) for task in self.tasks)
        residuals = [cross @ alpha for cross, alpha in zip(crosses, self.alphas, strict=True)]
        return features[:, : self.n_shared] @ self.effect_means.T + torch.stack(residuals, dim=1)

    def means(self, features: Tensor) -> Tensor:
        """The mean of each architecture's quality: (n, n_tasks)."""
        return self.own_means(features) @ self.mix.T

    def moments(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the variance of each architecture's quality, (n, n_tasks) each.

        The variance, which costs most and is needed to fewer digits, is worked out in single precision.
        """
        means, variances, unexplained = [], [], []
        for task, alpha, (whiten, whitened) in zip(self.tasks, self.alphas, self._whitening, strict=True):
            embedding = task.kernel.embed(features)
            cross = task.kernel.between(embedding, task.embedding)
            means.append(cross @ alpha)
            explained = whiten(cross.to(whitened))
            variances.append(task.kernel.diagonal(embedding) - torch.linalg.vector_norm(explained, dim=1) ** 2)
            unexplained.append(torch.addmm(features[:, : self.n_shared].to(whitened), explained, whitened, alpha=-1))
        mean = (features[:, : self.n_shared] @ self.effect_means.T + torch.stack(means, dim=1)) @ self.mix.T
        variance = torch.stack(variances, dim=1).clamp(min=0) @ (self.mix**2).T
        return mean, variance + self._effects_variance(unexplained).to(variance) if self.n_shared else variance

    def covariance_with(self, b: Tensor, t: int) -> Callable[[Tensor], Tensor]:
        """The function from features a to the covariance of task t's quality at a and at b: (len(a), len(b))."""
        right = self._right_side(b, t)
        return lambda a: self._covariance(self._left_side(a, t), right)

    def covariance_among(self, a: Tensor, t: int) -> Callable[[int], Tensor]:
        """The function from a row of a to its covariances with all of them."""
        left = self._left_side(a, t)
        return lambda row: self._covariance(left, self._right_side(a[row : row + 1], t))[:, 0]

    def _left_side(self, a: Tensor, t: int) -> list[Side]:
        """For each own part that task t mixes in: a's embedding, and what multiplies the other side's weights."""
        sides = []
        for task in self.tasks[: t + 1]:
            embedding = task.kernel.embed(a)
            with_training = task.kernel.between(embedding, task.embedding)
            sides.append(Side(embedding, a[:, : self.n_shared], with_training))
        return sides

    def _right_side(self, b: Tensor, t: int) -> list[tuple[Tensor, Side]]:
        """Each own part's share of task t, and b's side of it. All the solving is done here, once."""
        tasks, shares = self.tasks[: t + 1], self.mix[t, : t + 1]
        embeddings, explained, unexplained = [], [], []
        for task, share in zip(tasks, shares, strict=True):
            embeddings.append(task.kernel.embed(b))
            explained.append(share * _solve_lower(task.cholesky, task.kernel.between(task.embedding, embeddings[-1])))
            unexplained.append(share * b[:, : self.n_shared].T - task.whitened.T @ explained[-1])
        effect_covariance = self.effect_covariance[: t + 1, :, : t + 1].flatten(0, 1).flatten(1)
        effects = (effect_covariance @ torch.cat(unexplained)).view(t + 1, self.n_shared, len(b))
        sides = []
        for own, task in enumerate(tasks):
            whitened = explained[own] + task.whitened @ effects[own]
            weights = torch.linalg.solve_triangular(task.cholesky.mT, whitened, upper=True)
            sides.append((shares[own], Side(embeddings[own], effects[own], weights)))
        return sides

    def _covariance(self, left: list[Side], right: list[tuple[Tensor, Side]]) -> Tensor:
        terms = []
        for task, a, (share, b) in zip(self.tasks, left, right, strict=False):
            prior = share * task.kernel.between(a.embedding, b.embedding) + a.effects @ b.effects
            terms.append(share * (prior - a.training @ b.training))
        return torch.stack(terms).sum(dim=0)

    def precision(self, t: int) -> Tensor:
        """Task t's block of the inverse of the whole covariance."""
        task = self.tasks[t]
        inverse = torch.cholesky_inverse(task.cholesky).mT  # transposed only in memory, to the kernel's layout
        if not self.n_shared:
            return inverse
        solved = torch.linalg.solve_triangular(task.cholesky.mT, task.whitened, upper=True)
        return inverse.addmm_(solved @ self.effect_covariance[t, :, t], solved.T, alpha=-1)

    def each_task[T](self, function: Callable[[int], T]) -> list[T]:
        """`function` of each task's number, in threads if they are large."""
        self.effect_covariance  # noqa: B018 (worked out once, before the threads need it)
        return threads.each(function, range(len(self.tasks)), self.threaded)

    @cached_property
    def _whitening(self) -> list[tuple[Callable[[Tensor], Tensor], Tensor]]:
        """For each task, the map from k to L⁻¹k, and L⁻¹Φ in the precision of that map."""
        n_rows = max(len(task.target) for task in self.tasks)
        if len(self.tasks) * n_rows**2 > MOST_COPIED:  # a second copy would cost more than the time that it saves
            return [(partial(_solve_rows, task.cholesky), task.whitened) for task in self.tasks]
        if n_rows > MOST_INVERTED:
            return [(partial(_solve_rows, task.cholesky.float()), task.whitened.float()) for task in self.tasks]
        inverses = (_solve_lower(task.cholesky, torch.ones_like(task.target).diag()) for task in self.tasks)
        return [
            (partial(_times_upper, inverse.T.float()), task.whitened.float())
            for task, inverse in zip(self.tasks, inverses, strict=True)
        ]

    def _effects_variance(self, unexplained: list[Tensor]) -> Tensor:
        """What remains unknown of the shared effects, through each task's features that the rows do not explain."""
        stacked, covariance = torch.stack(unexplained, dim=1), self.effect_covariance.to(unexplained[0])
        mix, variance = self.mix.to(stacked), stacked.new_zeros(stacked.shape[:2])
        for t, own in enumerate(unexplained):  # with the tasks up to t, counted twice but for t itself
            with_others = (
                (own @ covariance[t, :, : t + 1].flatten(1)).view(len(own), t + 1, -1) * stacked[:, : t + 1]
            ).sum(dim=2)
            with_others[:, :t] *= 2
            variance += mix[:, t] * (with_others @ mix[:, : t + 1].T)
        return variance.clamp(min=0)


def _factorise(kernel: Kernel, features: Tensor, target: Tensor, n_shared: int) -> Task:
    embedding = kernel.embed(features)
    matrix = features.new_empty(len(features), len(features))
    for start in range(0, len(features), KERNEL_ROWS):
        rows = slice(start, start + KERNEL_ROWS)
        matrix[rows] = kernel.between(Embedding(*(part[rows] for part in embedding)), embedding)
    # Rounding in single precision could otherwise make a nearly noiseless kernel indefinite.
    jitter = 8 * torch.finfo(matrix.dtype).eps * matrix.diagonal().mean() * len(matrix) ** 0.5
    matrix.diagonal().add_(kernel.noise_variance + jitter)
    cholesky = torch.linalg.cholesky(matrix.mT, out=matrix.mT)  # symmetric, and in this layout LAPACK works in place
    return Task(kernel, embedding, target, cholesky, _solve_lower(cholesky, features[:, :n_shared]))


def _solve_lower(cholesky: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(cholesky, right, upper=False)


def _solve_rows(cholesky: Tensor, rows: Tensor) -> Tensor:
    return _solve_lower(cholesky, rows.T).T


def _times_upper(upper: Tensor, rows: Tensor) -> Tensor:
    """rows @ upper, passing over most of the zeros. A product runs at twice the rate of a triangular solve."""
    blocks = [rows[:, : start + 128] @ upper[: start + 128, start : start + 128] for start in range(0, len(upper), 128)]
    return torch.cat(blocks, dim=1)
