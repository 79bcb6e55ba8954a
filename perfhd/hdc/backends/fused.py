"""The CPU scorer: it bundles, caps and scores a block of dimensions in registers, and never stores a candidate.

The arithmetic is in whole numbers, so the scores are the same for any batch, thread count or processor.
"""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from perfhd.core import threads
from perfhd.hdc.backends import simd
from perfhd.hdc.backends.simd import WIDTH, add, add_eight_dots, clip, dot, load, store
from perfhd.hdc.encodings import Codebook, Squash

CHUNK_ROWS = 4_096
MERGED_ROWS = 1_000  # about as many blocks of pre-added items as a core's second-level cache can hold


def blocks(rows: np.ndarray) -> np.ndarray:
    """Integer vectors (n, dim) as (n_blocks, n, WIDTH), padded with zeros and aligned to the cache's lines."""
    whole, rest = divmod(rows.shape[1], WIDTH)
    out = _aligned(-(-rows.shape[1] // WIDTH) * len(rows)).reshape(-1, len(rows), WIDTH)
    out[:whole] = rows[:, : whole * WIDTH].reshape(len(rows), whole, WIDTH).swapaxes(0, 1)
    out[whole:, :, :rest] = rows[:, whole * WIDTH :]
    return out


class Scorer:
    """Cosines with fixed probes (n_probes, dim), which are rounded to about 13 bits."""

    def __init__(self, book: Codebook, probes: Tensor, squash: Squash = "cap") -> None:
        self.table, self.limit = blocks(book.integers.numpy()), _limit(book, squash)
        sizes = torch.nn.functional.pad(probes.abs(), (0, -probes.shape[1] % WIDTH)).reshape(len(probes), -1, WIDTH)
        # As fine as 16 bits allow, and as 32 bits allow for a block's inner product.
        heaviest = sizes.sum(dim=2, dtype=torch.float64).amax(dim=1) / ((2**31 - 1) / book.steps - WIDTH)
        step = torch.maximum(sizes.amax(dim=(1, 2)) / (2**15 - 1), heaviest.float()).clamp(min=1e-30)
        rounded = (probes / step[:, None]).round()
        self.lengths = torch.linalg.vector_norm(rounded, dim=1, dtype=torch.float64).numpy()
        self.probes = blocks(rounded.short().numpy())

    def __call__(self, tokens: Tensor) -> np.ndarray:
        """(n_archs, n_probes)."""
        members, merged = _merge_slots(tokens.numpy())
        # Sorted, consecutive candidates share their first rows, which then stay in the nearest cache.
        order = np.lexsort(merged.T[2::-1])
        is_new = np.append(True, (merged[order[1:]] != merged[order[:-1]]).any(axis=1))  # a small space repeats itself
        distinct = order[is_new]
        scores = np.empty((len(tokens), len(self.lengths)))
        has_items = members.max(axis=1) > 0

        def score(rows: np.ndarray) -> None:
            sums = np.zeros((len(rows), 1 + len(self.lengths)), dtype=np.int64)
            # A cell lacks most n-grams, so put the rows that are all zeros last, and stop before them.
            present = has_items[merged[rows]]
            packed = np.take_along_axis(merged[rows], np.argsort(~present, axis=1, kind="stable"), axis=1)
            n_present = present.sum(axis=1)
            _score(self.table, members, packed, n_present, self.limit, self.probes, _aligned(len(members)), sums)
            scores[rows] = sums[:, :-1] / np.maximum(np.sqrt(sums[:, -1:]) * self.lengths, 1)

        n_threads = min(threads.available(), math.ceil(len(distinct) / 64))
        n_chunks = n_threads * math.ceil(len(distinct) / (n_threads * CHUNK_ROWS))
        threads.each(score, np.array_split(distinct, n_chunks))
        scores[order] = scores[distinct[is_new.cumsum() - 1]]
        return scores


def inner_products(tokens: Tensor, book: Codebook, squash: Squash = "cap") -> Tensor:
    """VVᵀ (n_archs, n_archs), exactly."""
    table, limit, n = blocks(book.integers.numpy()), _limit(book, squash), len(tokens)

    def lower_half(part: np.ndarray) -> np.ndarray:
        sums = np.zeros((n, n), dtype=np.int64)
        _inner_products(part, tokens.numpy(), limit, _aligned(n), sums)
        return sums

    n_threads = min(threads.available(), max(1, 2**27 // n**2))  # each has a matrix of its own
    lower = torch.from_numpy(sum(threads.each(lower_half, np.array_split(table, n_threads))) / limit**2).tril_()
    return lower + lower.tril(-1).T


def weighted_sum(tokens: Tensor, book: Codebook, weights: Tensor, squash: Squash = "cap") -> Tensor:
    """Eq. 1 for weights (n_archs, n_tasks): (n_tasks, dim)."""
    table, limit = blocks(book.integers.numpy()), _limit(book, squash)
    scaled = (weights / limit).float().contiguous().numpy()
    sums = np.zeros((len(table), weights.shape[1], WIDTH), dtype=np.float32)
    parts = zip(*(np.array_split(array, threads.available()) for array in (table, sums)), strict=True)
    threads.each(lambda part: _weighted_sum(part[0], tokens.numpy(), limit, scaled, _aligned(1), part[1]), parts)
    return torch.from_numpy(sums.swapaxes(0, 1).reshape(weights.shape[1], -1)[:, : book.integers.shape[1]].copy())


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    """numba notices edits only to a function's own file. It names its cache after the function, so name simd.py too."""
    function.__qualname__ += "_" + hashlib.sha256(Path(simd.__file__).read_bytes()).hexdigest()[:12]
    return numba.njit(nogil=True, cache=True)(function)


@numba.njit(inline="always")
def _bundle(items: np.ndarray, tokens: np.ndarray, row: int, n_slots: int) -> Any:
    total = load(items, tokens[row, 0])
    for slot in range(1, n_slots):
        total = add(total, load(items, tokens[row, slot]))
    return total


@numba.njit(inline="always")
def _add_dots(vector: Any, others: np.ndarray, start: int, stop: int, sums: np.ndarray, row: int) -> None:
    rest = stop - (stop - start) % 8
    for first in range(start, rest, 8):
        add_eight_dots(others, first, vector, sums, row)
    for other in range(rest, stop):
        sums[row, other] += dot(vector, load(others, other))


@_compiled
def _score(
    table: np.ndarray,
    members: np.ndarray,
    tokens: np.ndarray,
    n_present: np.ndarray,
    limit: int,
    probes: np.ndarray,
    merged: np.ndarray,
    sums: np.ndarray,
) -> None:
    for b in range(len(table)):
        items, targets = table[b], probes[b]
        for row in range(len(members)):
            store(merged, row, _bundle(items, members, row, members.shape[1]))
        for row in range(len(tokens)):
            vector = clip(_bundle(merged, tokens, row, n_present[row]), limit)
            sums[row, len(targets)] += dot(vector, vector)
            _add_dots(vector, targets, 0, len(targets), sums, row)


@_compiled
def _inner_products(table: np.ndarray, tokens: np.ndarray, limit: int, vectors: np.ndarray, sums: np.ndarray) -> None:
    for items in table:
        for row in range(len(tokens)):
            store(vectors, row, clip(_bundle(items, tokens, row, tokens.shape[1]), limit))
        for start in range(0, len(tokens), 24):  # so many blocks stay in the nearest cache
            for row in range(start, len(tokens)):
                _add_dots(load(vectors, row), vectors, start, min(start + 24, row + 1), sums, row)


@_compiled
def _weighted_sum(
    table: np.ndarray, tokens: np.ndarray, limit: int, weights: np.ndarray, vector: np.ndarray, sums: np.ndarray
) -> None:
    floats = np.empty(WIDTH, dtype=np.float32)
    for b in range(len(table)):
        items = table[b]
        for row in range(len(tokens)):
            store(vector, 0, clip(_bundle(items, tokens, row, tokens.shape[1]), limit))
            for d in range(WIDTH):
                floats[d] = vector[0, d]
            for task in range(weights.shape[1]):
                weight = weights[row, task]
                for d in range(WIDTH):
                    sums[b, task, d] += weight * floats[d]


def _merge_slots(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join neighbouring slots, so that a candidate adds a few pre-added rows in place of many items.

    Returns the items of each pre-added row (n_rows, width), and the new tokens (n_archs, n_groups).
    """
    columns = np.ascontiguousarray(tokens.T)
    firsts = np.where(columns > 0, columns, columns.max() + 1).min(axis=1)
    states = (columns - (firsts - (columns == 0).any(axis=1))[:, None]).clip(0)  # from 0, which an absent layer takes
    n_states, width = states.max(axis=1) + 1, 1
    for wider in range(2, 7):
        n_rows = np.multiply.reduceat(n_states, np.arange(0, len(n_states), wider), dtype=float).sum()
        if n_rows <= MERGED_ROWS and n_rows * wider <= len(tokens):
            width = wider
    members, merged, n_rows = [], [], 0
    for start in range(0, len(columns), width):
        group = slice(start, start + width)
        codes = np.ravel_multi_index(tuple(states[group]), n_states[group])
        example = np.full(n_states[group].prod(), -1)  # of each combination that occurs
        example[codes] = np.arange(len(codes))
        members.append(np.pad(tokens[example[example >= 0], group], ((0, 0), (0, width - len(columns[group])))))
        merged.append((n_rows + np.cumsum(example >= 0) - 1)[codes])
        n_rows += len(members[-1])
    return np.concatenate(members), np.stack(merged, axis=1, dtype=np.int32)


def _limit(book: Codebook, squash: Squash) -> int:
    """Where the integers are cut off. Cut at ±1, they are their own signs."""
    return book.steps if squash == "cap" else 1


def _aligned(n_rows: int) -> np.ndarray:
    return torch.zeros(n_rows, WIDTH, dtype=torch.int16).numpy()  # PyTorch aligns to 64 bytes, and NumPy to 16
