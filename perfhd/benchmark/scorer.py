"""PerfHD's speed: against its peers and the machine's limit, and on other shapes of job."""

import math
from collections.abc import Iterator
from functools import partial
from operator import matmul
from typing import Any

import numpy as np
import pandas as pd
import torch

from perfhd import datasets, hdc, ranks
from perfhd.benchmark import peers
from perfhd.benchmark.clock import Job, Row, seconds
from perfhd.hdc import PerfHD

PEER_ROWS = 1_024  # peers are timed on so many candidates, and scaled
SHAPES = ((1, 24, 500), (30, 24, 500), (8, 6, 500), (8, 100, 500), (8, 24, 10))  # tasks, columns, training rows


def against_peers(job: Job) -> Iterator[Row]:
    """`fit` and `predict` on the job, beside the other ways to compute the same scores."""
    X, y, candidates, _ = datasets.simulate(job.n_train, job.n_candidates)
    record, gram = (fitted(job, X, y, encoding=encoding) for encoding in ("record", "gram"))
    own = {
        name: seconds(partial(model.predict, candidates), job.repeats)
        for name, model in [("Record", record), ("Gram", gram)]
    }
    yield from (Row(f"predict, {name} (s)", time) for name, time in own.items())
    fit = seconds(lambda: record.fit(X, y), job.repeats)
    yield Row("fit with retraining (s)", fit)
    yield Row("fit ÷ predict", fit / own["Record"], at_most=0.5)
    yield Row("one architecture (ms)", 1_000 * seconds(lambda: record.predict(candidates[:1]), 20), at_most=10)
    sample = candidates[:PEER_ROWS]
    plain = hdc.cosine(record.encode(sample), record.memory_).cpu().numpy()
    agreement = min(map(ranks.kendall_tau, plain.T, record.predict(sample).T))
    yield Row("τ against the plain path, worst task", agreement, at_least=0.9995)

    slower = max(own.values())
    rivals: list[tuple[str, list[peers.Peer], int]] = [
        ("per-architecture loop", [peers.loop], 100),
        ("torchhd", peers.with_torchhd(), 100),
        ("batched PyTorch", peers.batched(), 20),
    ]
    for name, variants, target in rivals:
        time = _best_peer(variants, record, candidates, job.repeats)
        yield Row(f"{name}, scaled from a sample (s)", time)
        yield Row(f"{name} ÷ predict", time / slower, at_least=target)
    rate = matrix_rate(record.memory_.device, size=min(2_048, job.dim // 8))
    floor = 2 * (1 + y.shape[1]) * job.dim * job.n_candidates / rate
    yield Row("float32 matrix rate (GFLOP/s)", rate / 1e9)
    yield Row("arithmetic floor (s)", floor)
    yield Row("predict ÷ floor", slower / floor, at_most=1.5)


def on_other_shapes(job: Job) -> Iterator[Row]:
    """The lead over batched PyTorch on random spaces of three choices a column."""
    rng = np.random.default_rng(0)
    for n_tasks, n_columns, n_train in SHAPES:
        names = [f"width_{j}" for j in range(n_columns)]
        candidates = pd.DataFrame(rng.choice([8.0, 16.0, 32.0], (job.n_candidates, n_columns)), columns=names)
        model = fitted(job, candidates[:n_train], rng.normal(size=(min(n_train, len(candidates)), n_tasks)))
        lead = _best_peer(peers.batched(), model, candidates, 1) / seconds(partial(model.predict, candidates))
        yield Row(f"batched PyTorch ÷ predict: {n_tasks} task(s), {n_columns} columns, {n_train} rows", lead)


def matrix_rate(device: torch.device, size: int) -> float:
    """Operations a second in a float32 matrix product: PyTorch's, or NumPy's if that is faster."""
    matrix = torch.rand(size, size, device=device)
    operands: list[Any] = [matrix, matrix.numpy()] if matrix.is_cpu else [matrix]
    return 2 * size**3 / min(seconds(partial(matmul, a, a), 8) for a in operands)


def fitted(job: Job, X: Any, y: Any, **settings: Any) -> PerfHD:
    """A model that has already scored once, and so has loaded its compiled code."""
    model = PerfHD(dim=job.dim, device=job.device, **settings).fit(X, y)
    model.predict(X)
    return model


def _best_peer(variants: list[peers.Peer], model: PerfHD, candidates: pd.DataFrame, repeats: int) -> float:
    """The seconds that the fastest variant would take for all candidates."""
    tokens = model.codebook_.tokens(candidates[:PEER_ROWS]).to(model.memory_.device)

    def each(peer: peers.Peer, rows: int, repeats: int) -> float:
        sample = tokens[:rows]
        return seconds(lambda: peer(sample, model.codebook_.table, model.memory_), repeats) / len(sample)

    best = min(variants, key=lambda peer: each(peer, PEER_ROWS // 4, 2), default=None)
    return math.nan if best is None else each(best, PEER_ROWS, repeats) * len(candidates)
