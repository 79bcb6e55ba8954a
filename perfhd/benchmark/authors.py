"""PerfHD computed as its authors compute it: one architecture at a time, and a Gram that permutes as it goes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from perfhd import hdc, vit
from perfhd.benchmark import peers
from perfhd.benchmark.clock import Job, interleaved
from perfhd.core import devices
from perfhd.space import Space

SAMPLE = 400  # architectures that are timed
EPOCHS = 20


def gram(choices: list[list[tuple[int, int]]], heads: Tensor, ratios: Tensor, memory: Tensor) -> Tensor:
    """§4.4.1, word for word: multiply each layer's two items, shift by its number, add, cap, and compare."""
    scores = []
    for layers in choices:
        vector = torch.zeros_like(heads[0])
        for layer, (head, ratio) in enumerate(layers, 1):
            vector += hdc.permute(heads[head] * ratios[ratio], layer)
        scores.append(F.cosine_similarity(hdc.cap(vector), memory))
    return torch.stack(scores)


def seconds_for(job: Job) -> dict[str, float]:
    """Each encoding's time for the job, scaled from a sample. Every epoch encodes the training rows again."""
    X, device = vit.sample(min(SAMPLE, job.n_candidates // 20)), devices.resolve(job.device)
    book = hdc.codebook(Space.learn(X), dim=job.dim)
    tokens, table = book.tokens(X).to(device), book.table.to(device)
    heads, ratios, memory = hdc.random_vectors(14, job.dim).to(device).split([3, 3, 8])
    digits = [arch[1:].rstrip("0") for arch in vit.encode(X)]
    choices = [
        [(int(head) - 1, int(ratio) - 1) for head, ratio in zip(it[::3], it[1::3], strict=True)] for it in digits
    ]
    works = {
        "PerfHD-Gram": lambda: gram(choices, heads, ratios, memory),
        "PerfHD-Record": lambda: peers.loop(tokens, table, memory),
    }
    n_encodings = job.n_candidates + (1 + EPOCHS) * job.n_train
    return (interleaved(works, job.repeats).min() * n_encodings / len(X)).to_dict()
