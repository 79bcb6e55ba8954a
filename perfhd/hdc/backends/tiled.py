"""PerfHD's three heavy sums as tiled matrix products, on any PyTorch device and in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from perfhd.hdc.encodings import SQUASHES, Codebook, Squash
from perfhd.hdc.training import train

TILE_ELEMENTS = 1 << 25
TILE_ROWS = 4_096


@dataclass(frozen=True)
class Scorer:
    """Cosines with fixed probes (n_probes, dim)."""

    book: Codebook
    probes: Tensor
    squash: Squash = "cap"

    def __call__(self, tokens: Tensor) -> np.ndarray:
        """(n_archs, n_probes)."""
        return cosine(tokens, self.book, self.probes, self.squash).cpu().numpy()


def cosine(tokens: Tensor, book: Codebook, probes: Tensor, squash: Squash = "cap") -> Tensor:
    """Each architecture's cosine with each of the probes (n_probes, dim): (n_archs, n_probes)."""
    probes, parts = F.normalize(probes, dim=1), []
    for batch in tokens.split(TILE_ROWS):
        dots = probes.new_zeros(len(batch), len(probes), dtype=torch.float64)
        squares = dots.new_zeros(len(batch), 1)
        for dims, vectors in _tiles(batch, book, squash):
            dots += vectors @ probes[:, dims].T
            squares += torch.linalg.vector_norm(vectors, dim=1, keepdim=True).double() ** 2
        parts.append(dots / squares.sqrt().clamp(min=1e-12))
    return torch.cat(parts)


def inner_products(tokens: Tensor, book: Codebook, squash: Squash = "cap") -> Tensor:
    """VVᵀ (n_archs, n_archs). In double precision it is exact, because the vectors lie on the table's grid."""
    total = book.integers.new_zeros(len(tokens), len(tokens), dtype=torch.float64)
    for _, vectors in _tiles(tokens, book, squash):
        vectors = vectors.double()
        total.addmm_(vectors, vectors.T)
    return total


def weighted_sum(tokens: Tensor, book: Codebook, weights: Tensor, squash: Squash = "cap") -> Tensor:
    """Eq. 1 for weights (n_archs, n_tasks): (n_tasks, dim)."""
    return torch.cat([train(vectors, weights) for _, vectors in _tiles(tokens, book, squash)], dim=1)


def _tiles(tokens: Tensor, book: Codebook, squash: Squash) -> Iterator[tuple[slice, Tensor]]:
    """The architectures' vectors, some dimensions at a time: how often each item occurs, times the table."""
    n_items, dim = book.integers.shape
    tokens = tokens.to(book.integers.device, torch.int64)
    counts = tokens.new_zeros(len(tokens), n_items, dtype=torch.float32).scatter_(1, tokens, 1 / book.steps)
    # A CPU wants tiles that stay in its cache, and a GPU wants few launches.
    elements = TILE_ELEMENTS >> 6 if tokens.device.type == "cpu" else TILE_ELEMENTS
    width = max(256, elements // max(len(tokens), n_items))
    for start in range(0, dim, width):
        dims = slice(start, start + width)
        yield dims, SQUASHES[squash](counts @ book.integers[:, dims].float())
