"""Finding the good architectures of a space that is too large to list, by evolution."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from perfhd.core import progress
from perfhd.search.domain import Domain
from perfhd.search.pareto import pareto_front, spread
from perfhd.space import Encoded

N_PARENTS = 40
MOST_ON_A_FRONT = 1_500

Measure = Callable[[Encoded], np.ndarray]


class Effort(NamedTuple):
    """How hard to look."""

    generation: int = 1_500
    most_generations: int = 40
    patience: int = 6  # generations that bring no new parent
    keep: int = 1  # how many of the best are wanted
    seeds: np.ndarray | None = None  # promising architectures to start near


def explore(
    domain: Domain,
    gains: Measure,
    violation: Measure | None,
    effort: Effort,
    rng: np.random.Generator,
) -> Encoded:
    """Distinct valid architectures, among them the best found within the budget, or else the nearest to it.

    gains: (n_archs, n_objectives), higher is better. With several, the best are the Pareto front.
    violation: (n_archs,), 0 within the budget.
    """
    size = max(effort.generation, effort.keep)
    start = domain.sample(2 * size, rng)
    if effort.seeds is not None:
        start = np.vstack([start, domain.offspring(effort.seeds, size, rng)])
    if violation is not None:
        # A tight budget may admit no random architecture, so first evolve towards it.
        for nearest, _ in _evolve(domain, start, lambda X: -violation(X)[:, None], None, Effort(), rng):
            if violation(domain.describe(nearest[:1]))[0] == 0:
                break
        else:
            return domain.describe(nearest)
        start = np.vstack([start, nearest])
    generations = [children for _, children in _evolve(domain, start, gains, violation, effort, rng)]
    return Encoded.joined(generations)


def _evolve(
    domain: Domain,
    values: np.ndarray,
    gains: Measure,
    violation: Measure | None,
    effort: Effort,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, Encoded]]:
    """Yield each generation's parents and its new architectures. Those over the budget are never scored."""
    visited = np.empty(0, dtype=np.uint64)
    parents, scores, stale = values[:0], None, 0
    for _ in progress.track(range(effort.most_generations), "Evolving"):
        keys, rows = np.unique(domain.space.keys(values), return_index=True)
        new = ~np.isin(keys, visited)
        visited, children = np.append(visited, keys[new]), domain.describe(values[np.sort(rows[new])])
        if violation is not None and new.any():
            children = children.take(violation(children) == 0)
        stale += 1
        if len(children.values):
            scores = gains(children) if scores is None else np.vstack([scores, gains(children)])
            chosen = _fittest(scores, max(N_PARENTS, effort.keep))
            stale = 0 if chosen.max() >= len(parents) else stale
            parents, scores = np.vstack([parents, children.values])[chosen], scores[chosen]
        yield parents, children
        if stale == effort.patience:
            return
        values = domain.offspring(parents, max(effort.generation, effort.keep), rng)


def _fittest(scores: np.ndarray, keep: int) -> np.ndarray:
    if scores.shape[1] == 1:
        return np.argsort(-scores[:, 0], kind="stable")[:keep]
    return spread(pareto_front(scores), MOST_ON_A_FRONT)
