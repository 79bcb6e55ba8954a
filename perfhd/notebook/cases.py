"""The cases that each exercise is checked on, and its hint."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from perfhd import hdc

_DIM = 4_000


class Case(NamedTuple):
    """Arguments, and what should come back: within a tolerance, or where any scale will do, in the same order."""

    story: str
    arguments: tuple[Any, ...]
    expected: Any
    tolerance: float = 1e-3
    order_only: bool = False


def _items(names: list[str], seed: int) -> dict[str, torch.Tensor]:
    return {name: hdc.bipolarise(vector) for name, vector in hdc.item_memory(names, _DIM, seed).items()}


def _tau() -> Iterator[Case]:
    for second, tau in (([1, 2, 3, 4], 1), ([4, 3, 2, 1], -1), ([1, 3, 2, 4], 2 / 3), ([2, 4, 1, 3], 0)):
        yield Case(f"[1, 2, 3, 4] against {second}", ([1, 2, 3, 4], second), tau)


def _dimension() -> Iterator[Case]:
    for overlap, dim in ((0.1, 100), (0.02, 2_500), (0.005, 40_000)):
        yield Case(f"an overlap of {overlap}", (overlap,), dim, tolerance=1.01)


def _record() -> Iterator[Case]:
    facts = {"capital": "Lima", "currency": "sol", "language": "Spanish"}
    keys, values = _items(list(facts), seed=1), _items(["Oslo", "krone", *facts.values()], seed=2)
    record = hdc.bundle(*(hdc.bind(keys[key], values[value]) for key, value in facts.items()))
    for key, value in facts.items():
        yield Case(f"the {key} in a record of Peru", (record, keys[key], values), value)


def _sequence() -> Iterator[Case]:
    word, letters = "vector", _items(list("abcdefghijklmnopqrstuvwxyz"), seed=3)
    sequence = hdc.bundle(*(hdc.permute(letters[letter], position) for position, letter in enumerate(word)))
    for position, letter in enumerate(word):
        yield Case(f"position {position} of {word!r}", (sequence, position, letters), letter)


def _scoring() -> Iterator[Case]:
    for n_known in (3, 8):
        known, candidates = hdc.random_vectors(n_known, 16, seed=4), hdc.random_vectors(6, 16, seed=5)
        candidates = torch.nn.functional.normalize(candidates)  # so that an inner product is as good as a cosine
        weights = torch.linspace(1, -1, n_known)
        scores = candidates @ (weights @ known)
        yield Case(f"{n_known} known vectors and 6 candidates", (known, weights, candidates), scores, order_only=True)


def _shared_layers() -> Iterator[Case]:
    for n_layers, share in ((12, 1.0), (12, 0.75), (10, 0.3)):
        n_changed = round(n_layers * (1 - share))
        yield Case(f"{n_changed} of {n_layers} layers changed", (n_layers, n_changed), share)


def _retraining() -> Iterator[Case]:
    vectors, task = hdc.random_vectors(5, 8, seed=6), hdc.random_vectors(1, 8, seed=7)[0]
    wanted, predicted = torch.linspace(1, -1, 5), torch.tensor([0.0, 1.0, -1.0, 0.5, -0.5])
    for rate in (1.0, 0.5):
        yield Case(
            f"a rate of {rate}", (task, vectors, wanted, predicted, rate), task + rate * (wanted - predicted) @ vectors
        )


def _table_size() -> Iterator[Case]:
    for n_items, dim in ((72, 100_000), (108, 10_000)):
        yield Case(f"{n_items} items of {dim:,} dimensions", (n_items, dim), 4 * n_items * dim / 1e6, tolerance=0.01)


def _logits() -> Iterator[Case]:
    for rank, n in ((0, 500), (249, 499), (9, 10)):
        yield Case(
            f"the logit of rank {rank} among {n}",
            (np.log((rank + 1) / (n - rank)), n),
            (n - 1) * (rank + 1) / (n + 1),
            0.51,
        )


def _one_observation() -> Iterator[Case]:
    for similarity, result, noise in ((1.0, 2.0, 0.0), (0.5, 2.0, 0.25), (0.0, -1.0, 0.1)):
        yield Case(
            f"a similarity of {similarity} and a noise of {noise}",
            (similarity, result, noise),
            similarity * result / (1 + noise),
        )


def _paths() -> Iterator[Case]:
    for n_nodes in (2, 4, 6):
        edges = [(source, target) for target in range(n_nodes) for source in range(target)]
        yield Case(f"all edges between {n_nodes} nodes", (edges, n_nodes), 2 ** (n_nodes - 2))
    yield Case("a cell with a dead end", ([(0, 1), (0, 2), (0, 3), (2, 3)], 4), 2)


def _majority() -> Iterator[Case]:
    for n_vectors in (3, 7):
        bits = hdc.random_vectors(n_vectors, 12, seed=n_vectors) > 0
        yield Case(f"{n_vectors} vectors", (bits,), bits.sum(dim=0) > n_vectors / 2)


def _trigram() -> Iterator[Case]:
    letters = _items(list("abcdeht"), seed=8)
    for word in ("the", "bad"):
        yield Case(repr(word), (word, letters), hdc.bind(*(hdc.permute(letters[x], 2 - i) for i, x in enumerate(word))))


def _best_option() -> Iterator[Case]:
    options, layers = _items(["3", "3.5", "4"], seed=9), _items(["1", "2", "3"], seed=10)
    liked = {"1": "4", "2": "3", "3": "3.5"}
    task = hdc.bundle(*(hdc.bind(layers[layer], options[option]) for layer, option in liked.items()))
    for layer, option in liked.items():
        yield Case(f"layer {layer}", (task, layers[layer], options), option)


EXERCISES: dict[str, tuple[Callable[[], Iterator[Case]], str]] = {
    "kendall_tau": (_tau, "go through every pair of positions, count +1 or −1, and divide by the number of pairs."),
    "dimension_for": (_dimension, "the typical overlap is 1/√D. Solve that for D."),
    "look_up": (_record, "binding with the key a second time undoes the first; then recall what is left."),
    "item_at": (_sequence, "shift the whole sequence back by the position; then recall."),
    "score": (_scoring, "add up the known vectors, each times its weight; then take each candidate's cosine."),
    "expected_cosine": (_shared_layers, "a changed layer is a stranger, and an unchanged one is a perfect match."),
    "retrain_once": (_retraining, "add each vector, times the rate, times its wanted less its predicted weight."),
    "table_megabytes": (_table_size, "each element takes four bytes, and a megabyte is a million of them."),
    "to_rank": (_logits, "the sigmoid of z is 1 / (1 + exp(−z)). Stretch it to run from 0 to n − 1."),
    "posterior_mean": (_one_observation, "with one row, K is the number 1 + noise, and k is the similarity."),
    "count_paths": (_paths, "start the input at 1, and give each later node the sum of the nodes that feed it."),
    "majority": (_majority, "count the ones down each column, and compare with half the number of rows."),
    "trigram": (_trigram, "shift the first letter by two and the second by one; then bind all three."),
    "favourite": (_best_option, "unbind the layer from the task vector, and see which option is most like the result."),
}
