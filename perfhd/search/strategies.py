"""The searches that `replay` compares. Each yields the benchmark's rows in the order that it would train them."""

from collections import deque
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy import linalg

from perfhd.core.runs import Runs
from perfhd.ranks import normal_scores
from perfhd.search.acquisition import log_expected_improvement
from perfhd.search.advisor import N_START, Advisor
from perfhd.search.trainer import Ledger, Trainer

NEIGHBOURS = 10  # where the rows only sample their space, a mutation leads to one of so many
LENGTH_SCALE = 2.0  # of the plain process, in root-mean-square distances between architectures
NOISE = 0.01  # its variance, on normal scores


def suggest(trainer: Trainer, seed: int, batch: int = 1) -> Iterator[int]:
    """What `Study.suggest` and `tell` do in a loop, from an empty table, with the benchmark's rows as candidates."""
    from perfhd.bayes import BayesHD

    advisor, rows = Advisor(BayesHD(random_state=seed, device="cpu"), seed), list[int]()
    while len(rows) < len(trainer.networks):
        runs = Runs.of(trainer.values[rows], pd.DataFrame({"result": trainer.results[rows]}))
        advice = advisor.advise(trainer.space, runs, "result", batch, candidates=trainer.offer)
        picks = trainer.networks[advice.picks.pool.rows].tolist()
        rows += picks
        yield from picks


def plain_gp(trainer: Trainer, seed: int) -> Iterator[int]:
    """The control: expected improvement under a Matérn 5/2 process that learns no hyperparameter."""
    points, results = trainer.features, trainer.results[trainer.networks]
    squares, starts = (points**2).sum(axis=1), np.random.default_rng(seed).permutation(len(points))[:N_START]
    tried, kernel = list[int](), np.empty((0, len(points)))  # between those tried and all
    while len(tried) < len(points):
        pick = starts[len(tried)] if len(tried) < len(starts) else _most_promising(kernel, tried, results[tried])
        tried.append(pick)
        distances = np.sqrt(np.maximum(squares + squares[pick] - 2 * (points @ points[pick]), 0))
        r = np.sqrt(5) * distances / LENGTH_SCALE
        kernel = np.vstack([kernel, (1 + r + r**2 / 3) * np.exp(-r)])
        yield int(trainer.networks[pick])


def _most_promising(kernel: np.ndarray, tried: list[int], results: np.ndarray) -> int:
    scores, factor = normal_scores(results), np.linalg.cholesky(kernel[:, tried] + NOISE * np.eye(len(tried)))
    whitened = linalg.solve_triangular(factor, kernel, lower=True)
    mean = linalg.solve_triangular(factor, scores, lower=True) @ whitened
    std = np.sqrt(np.maximum(1 - (whitened**2).sum(axis=0), 1e-12))
    gains = log_expected_improvement(mean, std, scores.max())
    gains[tried] = -np.inf
    return int(gains.argmax())


def random_search(trainer: Trainer, seed: int) -> Iterator[int]:
    """Every network once, in a random order."""
    return iter(np.random.default_rng(seed).permutation(trainer.networks).tolist())


def evolution(trainer: Trainer, seed: int, population: int, tournament: float) -> Iterator[int]:
    """Real et al. (2019): mutate a tournament's winner, and retire the oldest. A share of them enters it."""

    @cache
    def mutants(parent: int) -> np.ndarray:
        differs = trainer.places != trainer.places[parent]
        n_changes = differs.sum(axis=1)
        if not (n_changes == 1).any():
            return np.argsort(trainer.distances(trainer.values[parent]))[1 : 1 + NEIGHBOURS]
        # Some choices, such as a depth or a link, cannot change alone. They change with as few others as can be.
        fewest = np.where(differs, n_changes[:, None], np.inf).min(axis=0)
        return np.flatnonzero((differs & (n_changes[:, None] == fewest)).any(axis=1))

    rng, ledger = np.random.default_rng(seed), Ledger(trainer)
    alive = deque(map(ledger.answer_row, rng.permutation(trainer.networks)[:population].tolist()), maxlen=population)
    yield from list(alive)
    while len(ledger.trained) < len(trainer.networks):
        entrants = rng.choice(alive, max(1, round(tournament * len(alive))), replace=False)
        parent = entrants[trainer.results[entrants].argmax()]
        alive.append(ledger.answer_row(int(rng.choice(mutants(parent)))))
        yield alive[-1]
