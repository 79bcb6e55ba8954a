"""A fitted BayesHD as an HDC model. Each term of its kernel is a hypervector, and an architecture is their bundle.

    main effects      a bundle of random ±1 items, weighted by the linear embedding
    pairs             two independent bundles of e(x), bound together
    any order         fractional-power codes of e(x)'s axes, all bound together
    the constant      one random item

Different terms are nearly orthogonal, so inner products tend to the kernel, with an error that falls as 1/√dim.
The kernel's weights are those that the exact process learnt. Only the task's vector is learnt from hypervectors.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from perfhd.bayes.covariance import INTERCEPT_VARIANCE, Embedding, Kernel
from perfhd.bayes.posterior import Posterior
from perfhd.core import devices
from perfhd.errors import InputError
from perfhd.hdc.operations import bind, bipolarise, bundle, fractional_power, random_angles, random_vectors
from perfhd.space.model import Architectures

MAX_ELEMENTS = 500_000_000  # of the items and the training rows' vectors together
MAX_ROWS = 10_000  # the solves take a few matrices of rows² numbers
BATCH_ELEMENTS = 1 << 20  # encoded at a time, since each needs several temporaries


class Items(NamedTuple):
    """The random vectors that stand for one kernel. Each has the last axis `dim`."""

    effects: Tensor
    left: Tensor
    right: Tensor
    angles: Tensor
    phase: Tensor
    constant: Tensor

    @classmethod
    def drawn(cls, like: Embedding, dim: int, generator: torch.Generator) -> Self:
        """An item for each axis of the embedding, on its device."""
        n_linear, n_interacting = (part.shape[-1] for part in like)
        effects, left, right, constant = (
            bipolarise(random_vectors(n, dim, generator)) for n in (n_linear, n_interacting, n_interacting, 1)
        )
        # 1/(1 + d²) is the mean of exp(−s d²) over s ~ Exp(1), so each element gets a Gaussian kernel of its own.
        sharpness = torch.empty(dim, dtype=torch.float32, device="cpu").exponential_(generator=generator)
        angles = random_angles(n_interacting, dim, generator) * (2 * sharpness).sqrt()
        phase = torch.exp(1j * math.pi * random_vectors(1, dim, generator))
        return cls(*(item.to(like.linear.device) for item in (effects, left, right, angles, phase, constant)))

    def encode(self, kernel: Kernel, features: Tensor) -> Tensor:
        """(n_archs, dim). The mean of two rows' product tends to their kernel."""
        linear, e = kernel.embed(features)
        return bundle(
            linear @ self.effects,
            kernel.quadratic_variance.sqrt() * bind(e @ self.left, e @ self.right),
            (2 * kernel.rq_variance).sqrt() * bind(fractional_power(self.angles, e), self.phase).real,
            math.sqrt(INTERCEPT_VARIANCE) * self.constant,
        )


class Term(NamedTuple):
    """One of the kernels whose weighted sum is a task's. A task that was learnt alone has one, of weight 1."""

    weight: float
    kernel: Kernel


class Hypervectors:
    """An encoder and one task's vector, from `BayesHD.hypervectors`. The scores are `encode(X) @ memory_`.

    Attributes
    ----------
    memory_
        The task's vector (dim,): a weighted bundle of the training rows' vectors.
    terms
        The learnt kernels that the vectors stand for.
    features
        The function from architectures to the numbers (n_archs, n_axes) that those kernels take.
    """

    def __init__(
        self,
        features: Callable[[Architectures], Tensor],
        training: Tensor,
        posterior: Posterior,
        task: int,
        dim: int,
        seed: int,
    ) -> None:
        if len(training) > MAX_ROWS:
            raise InputError(f"Hypervectors take at most {MAX_ROWS:,} training rows. Fit the model on a sample.")
        self.features, self.dim, self.terms = features, dim, _terms(posterior, task)
        embeddings = [kernel.embed(training[:0]) for _, kernel in self.terms]
        n_vectors = len(training) + sum(linear.shape[1] + 3 * e.shape[1] for linear, e in embeddings)
        if n_vectors * dim > MAX_ELEMENTS:
            most = MAX_ELEMENTS // n_vectors
            raise InputError(f"This model needs {n_vectors:,} hypervectors, so dim can be at most {most:,}. Lower it.")
        generator = torch.Generator().manual_seed(int(seed))
        self._items = [Items.drawn(embedding, dim, generator) for embedding in embeddings]

        noise = posterior.noise_variance[task] * torch.eye(len(training), device=training.device)
        vectors = self._encode(training).double()
        weights = torch.linalg.solve(vectors @ vectors.T + noise, self._labels(posterior, task, training))
        self.memory_ = (weights @ vectors).float()

    def encode(self, X: Architectures) -> Tensor:
        """The architectures' hypervectors (n_archs, dim), on the model's device."""
        with devices.plain_torch():
            return self._encode(self.features(X))

    def predict(self, X: Architectures) -> np.ndarray:
        """`encode(X) @ memory_`, with only a few vectors in memory at a time."""
        with devices.plain_torch():
            scores = [self._bundle(rows) @ self.memory_ for rows in self._batches(self.features(X))]
        return torch.cat(scores).cpu().numpy()

    def kernel(self, X: Architectures, other: Architectures) -> Tensor:
        """The exact kernel, to which `encode(X) @ encode(other).T` tends: (len(X), len(other))."""
        with devices.plain_torch():
            return self._kernel(self.features(X), self.features(other))

    def _encode(self, features: Tensor) -> Tensor:
        return torch.cat(list(map(self._bundle, self._batches(features))))

    def _batches(self, features: Tensor) -> tuple[Tensor, ...]:
        return features.split(max(1, BATCH_ELEMENTS // self.dim))

    def _bundle(self, features: Tensor) -> Tensor:
        parts = (
            math.sqrt(weight / self.dim) * items.encode(kernel.to(torch.float32), features.float())
            for (weight, kernel), items in zip(self.terms, self._items, strict=True)
        )
        return bundle(*parts)

    def _kernel(self, a: Tensor, b: Tensor) -> Tensor:
        return bundle(*(weight * kernel.between(kernel.embed(a), kernel.embed(b)) for weight, kernel in self.terms))

    def _labels(self, posterior: Posterior, task: int, training: Tensor) -> Tensor:
        """The scores from which this task alone would reach the same means at the training rows: μ + σ²K⁻¹μ.

        For a task that was learnt alone, they are its own. For one of several, they hold what the others taught it.
        """
        means, exact = posterior.means(training)[:, task], self._kernel(training, training)
        exact.diagonal().mul_(1 + 1e-9)  # a row that was trained twice makes it singular
        return means + posterior.noise_variance[task] * torch.linalg.solve(exact, means)


def _terms(posterior: Posterior, task: int) -> list[Term]:
    """A task mixes the own parts of those before it with its own, which here also takes the shared main effects."""
    mix = posterior.mix[task]
    terms = [Term(float(mix[t] ** 2), posterior.tasks[t].kernel) for t in range(task + 1)]
    if posterior.n_shared:
        shared = posterior.prior_effects.view(len(mix), posterior.n_shared, len(mix), posterior.n_shared)
        variances, directions = torch.linalg.eigh(torch.einsum("s,sitj,t->ij", mix, shared, mix))
        terms[-1] = Term(1.0, terms[-1].kernel._replace(effect_factors=directions * variances.clamp(min=0).sqrt()))
    return terms
