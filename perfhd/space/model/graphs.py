"""The one type that every form of cell becomes: operations as the nodes of a graph, pruned and in canonical order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

# A node is one of the space's operations, numbered from 0, or one of these.
ABSENT, OUTPUT, INPUT, SECOND_INPUT = -1, -2, -3, -4


class Semiring(NamedTuple):
    """How values combine along a path, and merge where paths meet: HDC's binding and bundling."""

    merge: np.ufunc
    combine: np.ufunc
    zero: float  # what no path gives
    one: float  # what an input starts with

    def across(self, links: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The merge of what so many parallel links bring. Only a sum tells two links from one."""
        return links * values if self.merge is np.add else np.where(links, values, values.dtype.type(self.zero))


COUNTING = Semiring(np.add, np.multiply, 0, 1)
SHORTEST = Semiring(np.minimum, np.add, np.inf, 0)
LONGEST = Semiring(np.maximum, np.add, -np.inf, 0)


class Graphs(NamedTuple):
    """A batch of cells. Every node comes after those that feed it, and the output is last.

    ops: (n_archs, n_nodes). feeds: (n_archs, n_nodes, n_nodes), the number of links from the first node to the second.
    """

    ops: np.ndarray
    feeds: np.ndarray
    fingerprints: np.ndarray  # (n_archs,), equal for two drawings of one network

    @classmethod
    def canonical(cls, ops: np.ndarray, feeds: np.ndarray, sums: np.ndarray | None = None) -> Self:
        """Without the nodes that lie on no path from an input to the output, and the same however they were numbered.

        sums: for each node, which partial sum it enters, where the output keeps those sums apart.
        """
        alive = on_a_path(ops, feeds)
        feeds = feeds * (alive[:, :, None] & alive[:, None, :])
        ops = np.where(alive | (ops == OUTPUT), ops, ABSENT)
        labels = _labels(ops, feeds, sums)
        distance = run(ops, feeds, np.ones((*ops.shape, 1), np.float32), LONGEST)[..., 0]
        distance[ops == ABSENT] = ops.shape[1]
        distance[:, -1] = np.inf
        order = np.lexsort((labels, distance))
        rows = np.arange(len(ops))[:, None]
        in_order = feeds[rows[..., None], order[:, :, None], order[:, None, :]]
        return cls(ops[rows, order], in_order, labels.sum(axis=1, where=ops != ABSENT))

    @property
    def connected(self) -> np.ndarray:
        """Whether anything reaches the output."""
        return self.feeds[:, :, -1].sum(axis=1) > 0

    def run(self, weights: np.ndarray, semiring: Semiring, backwards: bool = False) -> np.ndarray:
        """See `run`. Backwards, the paths are those from each node to the output."""
        if not backwards:
            return run(self.ops, self.feeds, weights, semiring)
        starts = np.where(self.ops == OUTPUT, INPUT, 0)
        return run(starts[:, ::-1], _reversed(self.feeds), weights[:, ::-1], semiring)[:, ::-1]


def run(ops: np.ndarray, feeds: np.ndarray, weights: np.ndarray, semiring: Semiring) -> np.ndarray:
    """At each node, the merge over all paths from an input of the combined weights along the path.

    weights and the result: (n_archs, n_nodes, width). Renumbering the nodes cannot change a node's value.
    """
    by_node = np.ascontiguousarray(weights.swapaxes(0, 1))
    values = np.empty_like(by_node)
    for node, weight in enumerate(by_node):
        arriving = np.full_like(weight, semiring.zero)
        arriving[ops[:, node] <= INPUT] = semiring.one
        for source in np.flatnonzero(feeds[:, :node, node].any(axis=0)):
            semiring.merge(arriving, semiring.across(feeds[:, source, node, None], values[source]), out=arriving)
        semiring.combine(arriving, weight, out=values[node])
    return values.swapaxes(0, 1)


def contracted(ops: np.ndarray, feeds: np.ndarray, skips: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Without the nodes whose operation is one of `skips`: whatever fed such a node now feeds all that it fed."""
    is_skip, links = np.isin(ops, skips), feeds.astype(np.uint16)
    for node in np.flatnonzero(is_skip.any(axis=0)):
        rows = is_skip[:, node]
        links[rows] += links[rows, :, node, None] * links[rows, None, node]
    return np.where(is_skip, ABSENT, ops), links


def on_a_path(ops: np.ndarray, feeds: np.ndarray) -> np.ndarray:
    """Which nodes lie on a path from an input to the output."""
    reached, reaching = ops <= INPUT, ops == OUTPUT
    present = ops != ABSENT
    for node in range(ops.shape[1]):
        reached[:, node] |= present[:, node] & (feeds[:, :, node] * reached).any(axis=1)
    for node in reversed(range(ops.shape[1])):
        reaching[:, node] |= present[:, node] & (feeds[:, node] * reaching).any(axis=1)
    return reached & reaching


def _labels(ops: np.ndarray, feeds: np.ndarray, sums: np.ndarray | None) -> np.ndarray:
    """A hash of each node's place in its graph, refined by sweeps both ways, as in the Weisfeiler-Lehman test."""
    labels = scrambled(ops.astype(np.uint64))
    for _ in range(2):
        labels = _sweep(labels, lambda node: feeds[:, :, node], range(ops.shape[1]))
        labels = _sweep(labels, lambda node: feeds[:, node], range(ops.shape[1])[::-1])
        if sums is not None:
            together = (sums[:, :, None] == sums[:, None, :]) & (ops != ABSENT)[:, None, :]
            labels = scrambled(3 * labels + (together * labels[:, None, :]).sum(axis=2))
    return labels


def _sweep(labels: np.ndarray, neighbours: Callable[[int], np.ndarray], order: range) -> np.ndarray:
    labels = labels.copy()
    for node in order:
        labels[:, node] = scrambled(3 * labels[:, node] + (neighbours(node) * labels).sum(axis=1))
    return labels


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """64-bit integers, mixed so that near ones come out unrelated (the finaliser of SplitMix64)."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    numbers = (numbers ^ numbers >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ numbers >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return numbers ^ numbers >> np.uint64(31)


def _reversed(feeds: np.ndarray) -> np.ndarray:
    return feeds[:, ::-1, ::-1].swapaxes(1, 2)
