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
from perfhd.search.budget import Budget, Cost, Estimate
from perfhd.search.hypervolume import Axis, log_expected_gain
from perfhd.search.measured import MeasuredCost, cost_features
from perfhd.search.trainer import Ledger, Trainer
from perfhd.space import Target

NEIGHBOURS = 10  # where the rows only sample their space, a mutation leads to one of so many
LENGTH_SCALE = 2.0  # of the plain process, in root-mean-square distances between architectures
NOISE = 0.01  # its variance, on normal scores


def suggest(trainer: Trainer, seed: int, batch: int = 1, knows_costs: bool = False) -> Iterator[int]:
    """What `Study.suggest` and `tell` do in a loop, from an empty table, with the benchmark's rows as candidates."""
    from perfhd.bayes import BayesHD

    advisor, rows = Advisor(BayesHD(random_state=seed, device="cpu"), seed), list[int]()
    offered = trainer.networks if trainer.costs is None else np.arange(len(trainer.values))
    offer = trainer.offer if trainer.costs is None else trainer.every_form()
    while len(rows) < len(trainer.networks):
        runs = Runs.of(trainer.values[rows], pd.DataFrame({"result": trainer.results[rows]}))
        budget = _traded(trainer, rows, knows_costs)
        advice = advisor.advise(trainer.space, runs, ["result"], batch, source=offer, budget=budget)
        picks = offered[advice.picks.pool.rows].tolist()
        rows += picks
        yield from picks


def _traded(trainer: Trainer, trained: list[int], knows_costs: bool) -> Budget:
    if (costs := trainer.costs) is None or not (knows_costs or MeasuredCost.can_learn(costs[trained])):
        return Budget()
    cost: Cost = lambda _: Estimate.exact(costs)  # noqa: E731 (it is asked for all the rows)
    if not knows_costs:
        cost = MeasuredCost(trainer.space, trainer.values[trained], costs[trained])
    return Budget(costs={"cost": cost}, against=["cost"], spent={"cost": costs[trained]})


def plain_gp(trainer: Trainer, seed: int) -> Iterator[int]:
    """The control: expected improvement under a Matérn 5/2 process that learns no hyperparameter.

    With costs it seeks the greatest expected gain in hypervolume, and has a ridge regression on our features for those.
    """
    points, results = trainer.features, trainer.results[trainer.networks]
    squares, starts = (points**2).sum(axis=1), np.random.default_rng(seed).permutation(len(points))[:N_START]
    tried, kernel = list[int](), np.empty((0, len(points)))  # between those tried and all
    rows: list[int] = []
    drawn = np.empty(0) if trainer.costs is None else cost_features(trainer.space, trainer.values)
    while len(tried) < len(points):
        if len(tried) < len(starts):
            rows.append(int(trainer.networks[starts[len(tried)]]))
        elif trainer.costs is None:
            rows.append(_most_promising(trainer, rows, *_posterior(kernel, tried, results[tried])))
        else:
            rows.append(_best_for_the_front(trainer, drawn, rows, *_posterior(kernel, tried, results[tried])))
        tried.append(pick := int(np.searchsorted(trainer.networks, trainer.network_of[rows[-1]])))
        distances = np.sqrt(np.maximum(squares + squares[pick] - 2 * (points @ points[pick]), 0))
        r = np.sqrt(5) * distances / LENGTH_SCALE
        kernel = np.vstack([kernel, (1 + r + r**2 / 3) * np.exp(-r)])
        yield rows[-1]


def _posterior(kernel: np.ndarray, tried: list[int], results: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each network's normal score."""
    factor = np.linalg.cholesky(kernel[:, tried] + NOISE * np.eye(len(tried)))
    whitened = linalg.solve_triangular(factor, kernel, lower=True)
    mean = linalg.solve_triangular(factor, normal_scores(results), lower=True) @ whitened
    return mean, np.sqrt(np.maximum(1 - (whitened**2).sum(axis=0), 1e-12))


def _most_promising(trainer: Trainer, rows: list[int], mean: np.ndarray, std: np.ndarray) -> int:
    gains = log_expected_improvement(mean, std, normal_scores(trainer.results[rows]).max())
    return int(trainer.networks[np.where(np.isin(trainer.networks, rows), -np.inf, gains).argmax()])


def _best_for_the_front(trainer: Trainer, drawn: np.ndarray, rows: list[int], mean: np.ndarray, std: np.ndarray) -> int:
    from sklearn.linear_model import BayesianRidge

    from perfhd.bayes.units import Units

    (results, savings), network = trainer.gains[rows].T, np.searchsorted(trainer.networks, trainer.network_of)
    saving, doubt = BayesianRidge().fit(drawn[rows], savings).predict(drawn, return_std=True)
    scores = normal_scores(results)
    axes = [Axis.of_scores(scores, Units.of(scores, results, Target())), Axis.of_costs(-savings)]
    beliefs = np.column_stack([mean[network], saving]), np.column_stack([std[network], doubt])
    gains = log_expected_gain(*beliefs, np.column_stack([scores, savings]), axes)
    return int(np.where(np.isin(trainer.network_of, trainer.network_of[rows]), -np.inf, gains).argmax())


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
