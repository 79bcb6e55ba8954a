"""The vocabulary of hyperdimensional computing (PerfHD §3). A hypervector is a tensor whose last axis is `dim`."""

import functools
from collections.abc import Hashable, Iterable, Mapping

import torch
import torch.nn.functional as F
from numpy.typing import ArrayLike
from torch import Tensor

from perfhd.errors import InputError


def random_vectors(n: int, dim: int, seed: int | torch.Generator = 0) -> Tensor:
    """n hypervectors (n, dim), uniform on [−1, 1). They are drawn on the CPU, so a seed means the same everywhere."""
    return torch.rand(n, dim, generator=_generator(seed), dtype=torch.float32, device="cpu").mul_(2).sub_(1)


def random_angles(n: int, dim: int, seed: int | torch.Generator = 0) -> Tensor:
    """Standard normal angles (n, dim), for `fractional_power`. They too are drawn on the CPU."""
    return torch.randn(n, dim, generator=_generator(seed), dtype=torch.float32, device="cpu")


def item_memory[Name: Hashable](names: Iterable[Name], dim: int, seed: int | torch.Generator = 0) -> dict[Name, Tensor]:
    """A random hypervector for each name."""
    names = list(names)
    return dict(zip(names, random_vectors(len(names), dim, seed), strict=True))


def bind(*vectors: Tensor) -> Tensor:
    """The element-wise product: a vector that resembles none of its factors."""
    return functools.reduce(torch.mul, vectors)


def bundle(*vectors: Tensor) -> Tensor:
    """The element-wise sum: a vector that resembles each of its terms."""
    return functools.reduce(torch.add, vectors)


def permute(vectors: Tensor, shift: int = 1) -> Tensor:
    """A cyclic shift: an unrelated vector, from which the opposite shift recovers the first."""
    return vectors.roll(shift, dims=-1)


def fractional_power(angles: Tensor, numbers: ArrayLike) -> Tensor:
    """A code for numbers: the complex vector exp(i·angles), bound with itself as many times as the number says.

    Binding two codes adds their numbers. With `random_angles`, codes of numbers d apart have the cosine exp(−d²/2).
    angles: (n, dim). numbers: (..., n), whose n codes are bound together. Returns (..., dim).
    """
    powers = torch.atleast_1d(torch.as_tensor(numbers).to(angles))
    if powers.shape[-1] != len(angles):
        raise InputError(
            f"A code takes one number for each of the {len(angles)} row(s) of angles, not {powers.shape[-1]}. "
            "For a code of each number, put them in a column."
        )
    turned = powers @ angles
    return torch.complex(turned.cos(), turned.sin())


def cap(vectors: Tensor) -> Tensor:
    """PerfHD's softer bipolarisation: elements beyond ±1 become ±1, and the rest stay as they are."""
    return vectors.clamp(-1, 1)


def bipolarise(vectors: Tensor) -> Tensor:
    """True bipolarisation: each element's sign."""
    return vectors.sign()


def cosine(vectors: Tensor, others: Tensor) -> Tensor:
    """The similarity of each of `vectors` with each of `others`: (n, m), less the axis of any single vector."""
    return torch.inner(F.normalize(vectors, dim=-1), F.normalize(others, dim=-1).conj()).real


def recall[Name: Hashable](query: Tensor, memory: Mapping[Name, Tensor]) -> Name:
    """The name in an item or associative memory whose vector most resembles the query."""
    return list(memory)[int(cosine(query, torch.stack(list(memory.values()))).argmax())]


def _generator(seed: int | torch.Generator) -> torch.Generator:
    return seed if isinstance(seed, torch.Generator) else torch.Generator().manual_seed(int(seed))
