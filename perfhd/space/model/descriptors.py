"""A graph described by numbers, for any ranker. Each comes from *running* the cell, so renumbering changes none.

The counts and lengths of paths are close to the GRAF features of Kadlecová et al. (ICML 2024).
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from perfhd.space.model.graphs import COUNTING, INPUT, LONGEST, OUTPUT, SHORTEST, Graphs, Semiring

PAIRED_OPERATIONS = 4  # up to so many, pairs of operations are subsets too; the cost never grows as 2^operations
MOST_PLACES = 16  # deeper nodes share the last place
LEAST_FLOW = 0.05  # added before the logarithm
LEAK = 0.1  # what is left of a path each time it passes through an operation outside the subset


class Group(NamedTuple):
    """Numbers of one kind, (n_archs, n_places, n_channels). With several places, those lie along the depth."""

    name: str
    family: Literal["paths", "flow", "places"]
    numbers: np.ndarray


def describe(graphs: Graphs, operations: np.ndarray, longest_path: int) -> Iterator[Group]:
    """operations: the numbers of those to tell apart. longest_path: the most that the space allows."""
    is_op = (graphs.ops[:, :, None] == operations).astype(np.float32)  # (n_archs, n_nodes, n_operations)
    any_op = (graphs.ops >= 0).astype(np.float32)[:, :, None]
    depth = graphs.run(any_op, LONGEST)[:, :, 0].clip(min=0).astype(int)
    yield from (Group(name, "paths", numbers[:, None]) for name, numbers in _paths(graphs, is_op, any_op))
    for name, numbers in _flow(graphs, is_op, any_op, depth):
        yield Group(name, "flow", numbers.reshape(len(numbers), 1, math.prod(numbers.shape[1:])))
    yield from _places(graphs, is_op, any_op, depth, min(longest_path, MOST_PLACES))


def subsets(n_operations: int) -> np.ndarray:
    """Each operation alone, all but each, all together, and of only a few each pair: (n_operations, n_subsets)."""
    sizes = {1, n_operations - 1, n_operations, 2 if n_operations <= PAIRED_OPERATIONS else 1} - {0, -1}
    chosen = [subset for size in sorted(sizes) for subset in combinations(range(n_operations), size)]
    members = np.zeros((n_operations, len(chosen)), np.float32)
    for column, subset in enumerate(chosen):
        members[subset, column] = 1
    return members


def _paths(graphs: Graphs, is_op: np.ndarray, any_op: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """For each subset of the operations, what the paths from input to output hold of it."""
    inside = is_op @ subsets(is_op.shape[2])
    outside = any_op - inside

    def at_output(weights: np.ndarray, semiring: Semiring) -> np.ndarray:
        return graphs.run(weights, semiring)[:, -1]

    shortest = at_output(np.where(outside > 0, np.float32(np.inf), inside), SHORTEST)
    yield "shortest path within", 1 / (1 + shortest)
    yield "fewest on a path", np.nan_to_num(at_output(inside, SHORTEST), posinf=0)
    yield "most on a path", 2 * np.log1p(at_output(inside, LONGEST).clip(min=0))
    yield "paths within", np.log1p(at_output(1 - outside, COUNTING))
    yield "paths nearly within", np.log(LEAK**2 + at_output(1 - (1 - LEAK) * outside, COUNTING))
    paths_to, paths_from = (graphs.run(np.ones_like(any_op), COUNTING, backwards) for backwards in (False, True))
    yield "mean on a path", (paths_to * paths_from * inside).sum(axis=1) / paths_to[:, -1].clip(min=1)


def _flow(graphs: Graphs, is_op: np.ndarray, any_op: np.ndarray, depth: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Let each node average its inputs. Its *flow* is the share of the output that then passes through it."""
    feeds, is_input = graphs.feeds.astype(np.float32), graphs.ops <= INPUT
    n_in, n_out = feeds.sum(axis=1), feeds.sum(axis=2)
    n_averaged = n_in.clip(min=1)[:, :, None]
    flow = graphs.run(1 / n_averaged, COUNTING, backwards=True) * n_averaged
    carried = (flow * is_op).swapaxes(1, 2)  # (n_archs, n_operations, n_nodes)
    before = feeds.swapaxes(1, 2) @ np.concatenate([is_op, is_input[:, :, None]], axis=2) / n_averaged
    fed_by_input = before[:, :, -1] > 0
    contexts = [feeds[:, :, -1], n_in > 1, n_out > 1, ~fed_by_input, depth > 1, depth > 2]
    sizes = [n_in.sum(axis=1), n_in[:, -1], (n_out * is_input).sum(axis=1), n_in.max(axis=1), any_op.sum(axis=(1, 2))]
    degrees = [n_in, n_out, (feeds * is_input[:, :, None]).sum(axis=1), feeds[:, :, -1]]
    members = subsets(is_op.shape[2])
    yield "count", 2 * np.log1p(is_op.sum(axis=1) @ members)
    yield "links", np.stack(degrees, axis=1) @ is_op @ members
    yield "flow", np.log(LEAST_FLOW + carried.sum(axis=2) @ members)
    yield "flow into the output", before[:, -1]
    yield "flow after", carried @ before
    yield "flow in context", carried @ np.stack(contexts, axis=2, dtype=np.float32)
    yield "shape", np.column_stack(sizes)


def _places(graphs: Graphs, is_op: np.ndarray, any_op: np.ndarray, depth: np.ndarray, n_places: int) -> Iterator[Group]:
    """Which operations lie at each depth, and which depths are linked. In a chain this is nearly everything."""
    places = np.where(graphs.ops == OUTPUT, n_places + 1, depth.clip(max=n_places))
    at_place = (places[:, None, :] == np.arange(n_places + 2)[:, None]).astype(np.float32)
    height = graphs.run(any_op, LONGEST, backwards=True)[:, :, 0]
    on_longest_path = (depth + height - 1 == depth[:, -1:])[:, :, None]
    yield Group("operation at a depth", "places", at_place[:, 1:-1] @ (is_op * on_longest_path))
    yield Group("side operation at a depth", "places", at_place[:, 1:-1] @ (is_op * ~on_longest_path))
    links = at_place @ graphs.feeds.astype(np.float32) @ at_place.swapaxes(1, 2)
    first, second = np.triu_indices(n_places + 2, 2)
    yield Group("link between depths", "places", links[:, None, first, second])
