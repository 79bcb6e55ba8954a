"""Finding the good architectures of a space that is too large to list, by evolution."""

from collections.abc import Callable, Iterator

import numpy as np

from perfhd.search.domain import Domain
from perfhd.search.pareto import pareto_front, spread

GENERATION = 1_500
N_PARENTS = 40
MAX_GENERATIONS = 40
PATIENCE = 6  # generations that bring no new parent

Measure = Callable[[np.ndarray], np.ndarray]


def explore(domain: Domain, gains: Measure, excess: Measure, *, keep: int = 1, random_state: int = 0) -> np.ndarray:
    """Distinct valid architectures, among them the best found within the budget, or else the nearest to it.

    gains: values to (n_archs, n_objectives), higher is better. With several, the best are the Pareto front.
    excess: values to (n_archs,), 0 within the budget.
    keep: how many of the best are wanted.
    """
    rng = np.random.default_rng(random_state)
    start = domain.sample(2 * max(GENERATION, keep), rng)
    # A tight budget may admit no random architecture, so first evolve towards it.
    for nearest, _ in _evolve(domain, start, lambda values: -excess(values)[:, None], None, N_PARENTS, rng):
        if excess(nearest[:1])[0] == 0:
            generations = _evolve(domain, np.vstack([start, nearest]), gains, excess, max(N_PARENTS, keep), rng)
            return np.vstack([children for _, children in generations])
    return nearest


def _evolve(
    domain: Domain, children: np.ndarray, gains: Measure, excess: Measure | None, keep: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each generation's parents and its new architectures. Those over the budget are never scored."""
    visited: set[bytes] = set()
    parents, scores, stale = children[:0], None, 0
    for _ in range(MAX_GENERATIONS):
        unvisited = {name: row for row, values in enumerate(children) if (name := values.tobytes()) not in visited}
        visited.update(unvisited)
        children = children[list(unvisited.values())]
        if excess is not None and len(children):
            children = children[excess(children) == 0]
        stale += 1
        if len(children):
            scores = gains(children) if scores is None else np.vstack([scores, gains(children)])
            chosen = _fittest(scores, keep)
            stale = 0 if chosen.max() >= len(parents) else stale
            parents, scores = np.vstack([parents, children])[chosen], scores[chosen]
        yield parents, children
        if stale == PATIENCE:
            return
        children = domain.offspring(parents, max(GENERATION, keep), rng)


def _fittest(scores: np.ndarray, keep: int) -> np.ndarray:
    if scores.shape[1] == 1:
        return np.argsort(-scores[:, 0], kind="stable")[:keep]
    return spread(pareto_front(scores), GENERATION)
