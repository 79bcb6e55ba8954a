"""The searches that `replay` compares. Each yields the benchmark's rows in the order that it would train them."""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from perfhd.core.runs import Runs
from perfhd.search.advisor import Advisor
from perfhd.search.trainer import Trainer
from perfhd.space import Space
from perfhd.space.model import Kind

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

NEIGHBOURS = 10  # where rows sample a continuous space, a mutation leads to one of so many


def suggest(trainer: Trainer, seed: int, batch: int = 1) -> Iterator[int]:
    """What `Study.suggest` and `tell` do in a loop, from an empty table."""
    from perfhd.bayes import BayesHD

    advisor, rows = Advisor(BayesHD(random_state=seed, device="cpu"), seed), list[int]()
    while True:
        runs = Runs.of(trainer.values[rows], pd.DataFrame({"result": trainer.results[rows]}))
        if not len(picks := advisor.advise(trainer.space, runs, "result", batch).picks.pool.X.values):
            return
        for values in picks:
            rows.append(trainer.row(values, rows))
            yield rows[-1]


def random_search(trainer: Trainer, seed: int) -> Iterator[int]:
    """Every row once, in a random order."""
    return iter(np.random.default_rng(seed).permutation(len(trainer.results)).tolist())


def evolution(trainer: Trainer, seed: int, population: int, tournament: float) -> Iterator[int]:
    """Real et al. (2019): mutate a tournament's winner, and retire the oldest. A share of them enters it."""
    rng = np.random.default_rng(seed)
    alive = deque(rng.permutation(len(trainer.results))[:population].tolist(), maxlen=population)
    yield from list(alive)
    while True:
        entrants = rng.choice(alive, max(1, round(tournament * population)), replace=False)
        parent = entrants[trainer.results[entrants].argmax()]
        mutants = np.flatnonzero((trainer.places != trainer.places[parent]).sum(axis=1) == 1)
        if not len(mutants):
            mutants = np.argsort(trainer.distances(trainer.values[parent]))[1 : 1 + NEIGHBOURS]
        alive.append(int(rng.choice(mutants)))
        yield alive[-1]


def with_optuna(trainer: Trainer, seed: int, sampler: str) -> Iterator[int]:
    """One of Optuna's samplers, with its defaults. It is told the row that was trained, whatever it asked for."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=getattr(optuna.samplers, sampler)(seed=seed))
    space, rows = trainer.space, list[int]()
    distributions = {name: _distribution(space, j) for j, name in enumerate(space.names)}
    while True:
        trial = study.ask(distributions)
        asked = np.array([trial.params[name] for name in space.names], dtype=float)
        rows.append(row := trainer.row(asked, rows))
        study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which samplers pass over
        trained = {
            name: None if np.isnan(cell) else cell
            for name, cell in zip(space.names, trainer.values[row].tolist(), strict=True)
        }
        study.add_trial(
            optuna.trial.create_trial(params=trained, distributions=distributions, value=trainer.results[row])
        )
        yield row


def _distribution(space: Space, j: int) -> "BaseDistribution":
    from optuna import distributions

    column, options = space.columns[j], space.options(j).tolist()
    if span := column.range:
        return distributions.FloatDistribution(span.low, span.high, log=span.log)
    if column.kind is Kind.INT and not column.can_be_blank and not column.depth and len(set(np.diff(options))) == 1:
        return distributions.IntDistribution(int(options[0]), int(options[-1]), step=int(options[1] - options[0]))
    return distributions.CategoricalDistribution([*options, None] if column.can_be_blank or column.depth else options)
