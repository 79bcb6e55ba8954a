"""PerfHD's three heavy sums, computed in two ways. `encodings.encode` is the plain reference for both."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from torch import Tensor

from perfhd.hdc.backends import tiled
from perfhd.hdc.encodings import Codebook, Squash


class Backend(Protocol):
    """What `fused` and `tiled` both offer. Architectures are given as tokens (n_archs, n_slots)."""

    def inner_products(self, tokens: Tensor, book: Codebook, squash: Squash) -> Tensor:
        """VVᵀ (n_archs, n_archs)."""

    def weighted_sum(self, tokens: Tensor, book: Codebook, weights: Tensor, squash: Squash) -> Tensor:
        """Eq. 1 for weights (n_archs, n_tasks): (n_tasks, dim)."""

    @property
    def Scorer(self) -> Callable[[Codebook, Tensor, Squash], Callable[[Tensor], np.ndarray]]:
        """Given probes (n_probes, dim), a function from tokens to cosines (n_archs, n_probes)."""


def choose(book: Codebook, squash: Squash) -> Backend:
    """Fused on a CPU, unless the vectors are uncapped, which would overflow its integers."""
    if not book.integers.is_cpu or squash == "none":
        return tiled
    from perfhd.hdc.backends import fused  # numba is slow to import

    return fused
