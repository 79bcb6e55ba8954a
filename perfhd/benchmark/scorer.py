"""PerfHD's speed: against its peers and the machine's limit, and on other shapes of job."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import matmul
from typing import Any

import numpy as np
import pandas as pd
import torch

from perfhd import datasets, hdc, ranks
from perfhd.benchmark import peers
from perfhd.benchmark.clock import Job, Row, Works, interleaved, seconds
from perfhd.hdc import PerfHD

PEER_ROWS = 1_024  # peers are timed on so many candidates, and scaled
PRODUCTS = 4
SHAPES = ((1, 24, 500), (30, 24, 500), (8, 12, 500), (8, 100, 500), (8, 24, 10))  # tasks, columns, training rows


def against_peers(job: Job) -> Iterator[Row]:
    """`fit` and `predict` on the job, beside the other ways to compute the same scores."""
    X, y, candidates, _ = datasets.simulate(job.n_train, job.n_candidates)
    record, gram = (fitted(job, X, y, encoding=encoding) for encoding in ("record", "gram"))
    sample = candidates[:PEER_ROWS]
    plain = hdc.cosine(record.encode(sample), record.memory_).cpu().numpy()
    agreement = min(map(ranks.kendall_tau, plain.T, record.predict(sample).T, strict=True))
    yield Row("τ against the plain path, worst task", agreement, at_least=0.9995)

    rivals: dict[str, list[peers.Peer]] = {
        "per-architecture loop": [peers.loop],
        "torchhd": peers.with_torchhd(),
        "batched PyTorch": peers.batched(),
    }
    products = _matrix_products(record.memory_.device, size := min(2_048, job.dim // 8))
    works: Works = {
        "Record": partial(record.predict, candidates),
        "Gram": partial(gram.predict, candidates),
        "fit": partial(record.fit, X, y),
        "one": partial(record.predict, candidates[:1]),
        **{name: _fastest(variants, record, sample) for name, variants in rivals.items() if variants},
        **products,
    }
    times = interleaved(works, job.repeats).reindex(columns=list({**works, **rivals}))
    yield from (Row(f"predict, {name} (s)", times[name]) for name in ("Record", "Gram"))
    yield Row("fit with retraining (s)", times["fit"])
    yield Row("one architecture (ms)", 1_000 * times["one"], at_most=10)
    for name, target in zip(rivals, (100, 100, 30), strict=True):
        yield Row(f"{name} ÷ predict", times[name] * len(candidates) / len(sample) / times["Record"], at_least=target)
    rate = PRODUCTS * 2 * size**3 / times[list(products)].min(axis=None)
    floor = 2 * (1 + y.shape[1]) * job.dim * job.n_candidates / rate
    yield Row("best float32 matrix rate (GFLOP/s)", rate / 1e9)
    yield Row("predict ÷ floor", times["Record"] / floor, at_most=1)


def on_other_shapes(job: Job) -> Iterator[Row]:
    """The lead over batched PyTorch on random spaces of three choices a column, and on cells."""
    rng = np.random.default_rng(0)
    shapes = {}
    for n_tasks, n_columns, n_train in SHAPES:
        candidates = pd.DataFrame(rng.choice([8.0, 16.0, 32.0], (job.n_candidates, n_columns))).add_prefix("width_")
        shapes[f"{n_tasks} task(s), {n_columns} columns, {n_train} rows"] = candidates, n_train, n_tasks
    edges = [f"op_{source}to{target}" for target in range(5) for source in range(target)]
    cells = pd.DataFrame(rng.choice(["conv", "pool", "skip", "none"], (job.n_candidates, len(edges))), columns=edges)
    shapes["1 task, cells of 10 edges, 500 rows"] = cells, 500, 1
    for shape, (candidates, n_train, n_tasks) in shapes.items():
        model, sample = fitted(job, candidates[:n_train], rng.normal(size=(n_train, n_tasks))), candidates[:PEER_ROWS]
        works: Works = {"ours": partial(model.predict, candidates), "peer": _fastest(peers.batched(), model, sample)}
        times = interleaved(works, job.repeats)
        lead = times["peer"] * len(candidates) / len(sample) / times["ours"]
        yield Row(f"batched PyTorch ÷ predict: {shape}", lead, at_least=30)


def fitted(job: Job, X: pd.DataFrame, y: pd.DataFrame | np.ndarray, **settings: Any) -> PerfHD:
    """A model that has already scored once, and so has loaded its compiled code."""
    model = PerfHD(dim=job.dim, device=job.device, **settings).fit(X, y)
    model.predict(X)
    return model


def _fastest(variants: list[peers.Peer], model: PerfHD, sample: pd.DataFrame) -> Callable[[], object]:
    """Scoring the sample with whichever variant is fastest on a part of it. It is handed its tokens ready-made."""
    tokens, tables = model.codebook_.tokens(sample).to(model.memory_.device), (model.codebook_.table, model.memory_)
    best = min(variants, key=lambda peer: seconds(partial(peer, tokens[: PEER_ROWS // 4], *tables)))
    return partial(best, tokens, *tables)


def _matrix_products(device: torch.device, size: int) -> dict[str, Callable[[], object]]:
    """Some float32 matrix products, in PyTorch and on a CPU also in NumPy."""
    matrix = torch.rand(size, size, device=device)
    operands: dict[str, Any] = {"PyTorch": matrix} | ({"NumPy": matrix.numpy()} if matrix.is_cpu else {})
    return {name: partial(_multiply, operand) for name, operand in operands.items()}


def _multiply(matrix: np.ndarray | torch.Tensor) -> None:
    for _ in range(PRODUCTS):
        matmul(matrix, matrix)
