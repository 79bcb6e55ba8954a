"""Training and retraining (PerfHD §4.5 and §4.7).

A task vector is always a weighted sum of the training vectors, A = cᵀV. Its cosines with them therefore need only
their inner products VVᵀ, and retraining updates the n weights c in place of the D elements of A.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfhd import ranks
from perfhd.errors import InputError, check_count

Decay = float | Literal["linear"]


class Epoch(NamedTuple):
    """The state after an epoch; the first is plain training."""

    rate: float
    coefficients: Tensor  # (n_archs, n_tasks): `train(vectors, coefficients)` is the associative memory
    similarity: np.ndarray  # (n_archs, n_tasks): each training vector's cosine, times its task vector's length
    difference: np.ndarray  # (n_tasks,): the mean of `|w − ŵ|`


def train(vectors: Tensor, weights: Tensor) -> Tensor:
    """Eq. 1: the associative memory (n_tasks, dim), from vectors (n_archs, dim) and weights (n_archs, n_tasks)."""
    return weights.T.to(vectors) @ vectors


def schedule(epochs: int, learning_rate: float = 1.0, decay: Decay = 0.8) -> list[float]:
    """Each epoch's rate: multiplied by `decay` (the paper), or falling towards 0 if that is "linear" (its code)."""
    check_count("epochs", epochs, least=0)
    if decay == "linear":
        return [learning_rate * (1 - epoch / epochs) for epoch in range(epochs)]
    if isinstance(decay, str) or not 0 < decay <= 1:
        raise InputError(f"decay must be 'linear' or a number above 0 and at most 1, not {decay!r}.")
    return [learning_rate * decay**epoch for epoch in range(epochs)]


def retrain(
    inner_products: Tensor,
    y: np.ndarray,
    rates: Sequence[float],
    tol: float = 0.0,
    to_weights: Callable[[np.ndarray], np.ndarray] = ranks.rank_weights,
) -> list[Epoch]:
    """Train, then add rate × (w − ŵ) × V for each epoch, where ŵ are the weights of the predicted ranks.

    inner_products: VVᵀ (n_archs, n_archs). y: (n_archs, n_tasks); an unknown result has no weight.
    A task stops once its mean `|w − ŵ|` falls below `tol`.
    """
    lengths = inner_products.diagonal().sqrt().clamp(min=1e-12)[:, None]
    weights = to_weights(y)
    coefficients, step, history = torch.zeros(y.shape).to(inner_products), weights, []
    active = np.ones(y.shape[1], dtype=bool)
    for rate in [1.0, *rates]:
        coefficients = coefficients + torch.as_tensor(rate * active * np.nan_to_num(step)).to(coefficients)
        # Rounded, so that equal architectures tie however the sum was ordered.
        similarity = (inner_products @ coefficients / lengths).float().cpu().numpy()
        step = weights - to_weights(np.where(np.isnan(y), np.nan, similarity))
        history.append(Epoch(rate, coefficients, similarity, np.nanmean(np.abs(step), axis=0)))
        active &= history[-1].difference >= tol
        if not active.any():
            break
    return history
