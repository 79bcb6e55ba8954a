"""Other ways to compute PerfHD's scores, each written as well as its style allows. All return (n_archs, n_tasks)."""

import functools
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from perfhd import hdc

Peer = Callable[[Tensor, Tensor, Tensor], Tensor]  # of tokens, the table and the associative memory


def loop(tokens: Tensor, table: Tensor, memory: Tensor) -> Tensor:
    """One architecture at a time, as in the authors' notebook: one-hot times the table, cap, cosine."""
    return torch.stack([F.cosine_similarity(hdc.cap(row @ table), memory) for row in _one_hot(tokens, table)])


def batched() -> list[Peer]:
    """Plain PyTorch on a batch of whole vectors, by matrix product or by table look-up, at several batch sizes."""

    def by_product(tokens: Tensor, table: Tensor) -> Tensor:
        return (_one_hot(tokens, table) @ table).clamp_(-1, 1)

    return [_in_batches(encode, size) for encode in (by_product, hdc.encode) for size in (16, 64, 256)]


def with_torchhd() -> list[Peer]:
    """torchhd's own operations on the pre-bound table, in two ways and at several batch sizes; none without it."""
    try:
        import torchhd
    except ImportError:
        return []

    def at_once(batch: Tensor, items: Tensor) -> Tensor:
        return torchhd.multiset(items[batch])

    def slot_by_slot(batch: Tensor, items: Tensor) -> Tensor:
        return functools.reduce(torchhd.bundle, (items[slot] for slot in batch.T))

    def score(bundle: Callable[..., Tensor], size: int, tokens: Tensor, table: Tensor, memory: Tensor) -> Tensor:
        items = torchhd.ensure_vsa_tensor(table)
        vectors = (torchhd.ensure_vsa_tensor(bundle(batch, items)).clipping(1) for batch in tokens.split(size))
        return torch.cat([torchhd.cosine_similarity(batch, memory) for batch in vectors])

    return [functools.partial(score, bundle, size) for bundle in (at_once, slot_by_slot) for size in (2, 8, 32)]


def _in_batches(encode: Callable[[Tensor, Tensor], Tensor], size: int) -> Peer:
    def score(tokens: Tensor, table: Tensor, memory: Tensor) -> Tensor:
        probes = F.normalize(memory).T
        vectors = (encode(batch, table) for batch in tokens.split(size))
        return torch.cat([batch @ probes / batch.norm(dim=1, keepdim=True) for batch in vectors])

    return score


def _one_hot(tokens: Tensor, table: Tensor) -> Tensor:
    return table.new_zeros(len(tokens), len(table)).scatter_(1, tokens.long(), 1)
