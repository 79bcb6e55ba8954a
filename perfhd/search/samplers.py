"""Any of Optuna's samplers as one of the replay's strategies. This needs the extra `optuna`."""

from collections.abc import Callable, Iterator

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from perfhd.errors import InputError
from perfhd.search.trainer import Ledger, Trainer
from perfhd.space import Space
from perfhd.space.model import Blank, Choice, Kind

Parameters = dict[str, Choice | None]


def with_optuna(trainer: Trainer, seed: int, make_sampler: Callable[..., BaseSampler]) -> Iterator[int]:
    """Ask and tell. The sampler sees the columns and choices under their own names."""
    try:
        sampler = make_sampler(seed=seed)
    except TypeError as error:
        raise InputError(f"A strategy must make a sampler when it is called with seed= alone: {error}.") from error
    if not isinstance(sampler, BaseSampler):
        raise InputError(f"A strategy that is called with seed= must return an Optuna sampler, not {sampler!r}.")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(directions=["maximize"] * trainer.gains.shape[1], sampler=sampler)
    space, ledger = trainer.space, Ledger(trainer)
    distributions = {it.name: _distribution(space, j) for j, it in enumerate(space.columns) if not it.known}
    while len(ledger.trained) < len(trainer.networks):
        trial = study.ask(distributions)
        asked = _values(space, trial.params)
        if (row := ledger.answer(asked)) is None:
            # Samplers pass over a failure, and would ask again. The worst so far warns them off and is no outlier.
            worst = trainer.gains[list(ledger.trained)].min(axis=0).tolist() if ledger.trained else None
            study.tell(trial, worst, TrialState.FAIL if worst is None else TrialState.COMPLETE)
            continue
        yield row
        if trainer.keys[row] == space.keys(asked[None])[0]:
            study.tell(trial, trainer.gains[row].tolist())
        else:
            # A trial's parameters cannot be changed. Its stand-in inherits the notes on it, such as its generation.
            stand_in = optuna.trial.create_trial(
                params=trial.params | _parameters(space, trainer.values[row], distributions),
                distributions=distributions,
                values=trainer.gains[row].tolist(),
                system_attrs=study.tell(trial, state=TrialState.FAIL).system_attrs,
            )
            study.add_trial(stand_in)


def _distribution(space: Space, j: int) -> BaseDistribution:
    column, options = space.columns[j], space.options(j)
    if span := column.range:
        return FloatDistribution(span.low, span.high, log=span.log)
    blank = [None] if column.may_omit or column.blank is Blank.GAP else []
    if column.kind is Kind.INT and not blank and len(set(np.diff(options))) == 1:
        return IntDistribution(int(options[0]), int(options[-1]), step=int(options[1] - options[0]))
    return CategoricalDistribution([*(space.as_choice(j, option) for option in options), *blank])


def _values(space: Space, parameters: Parameters) -> np.ndarray:
    """The architecture that was asked for. A parameter counts for nothing where its layer does not exist."""
    values = np.full((1, len(space.columns)), np.nan)
    for j in space.filling_order:
        column = space.columns[j]
        if (choice := parameters.get(column.name)) is not None and space.exists(j, values)[0]:
            value = space.as_values(j, [choice])
            values[:, j] = column.range.nearest(value) if column.range else value
    return values[0]


def _parameters(space: Space, values: np.ndarray, distributions: dict[str, BaseDistribution]) -> Parameters:
    """A row as parameters, but for those of its blanks that are not a choice."""
    parameters: Parameters = {}
    for name, distribution in distributions.items():
        j = space.index[name]
        if np.isnan(value := values[j]):
            if isinstance(distribution, CategoricalDistribution) and None in distribution.choices:
                parameters[name] = None
        elif span := space.columns[j].range:
            parameters[name] = float(np.clip(value, span.low, span.high))
        elif len(options := space.options(j)):
            parameters[name] = space.as_choice(j, options[np.abs(options - value).argmin()])
    return parameters
