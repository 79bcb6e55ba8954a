"""What each choice adds to a result: put it into training architectures, and average what BayesHD then predicts."""

from collections.abc import Hashable, Iterator
from typing import Protocol

import numpy as np
import pandas as pd

from perfhd.bayes.calibration import Calibration
from perfhd.bayes.units import Units
from perfhd.errors import InputError
from perfhd.space.model import Blank, Encoded, Schema, features

MOST_LEVELS = 8  # of a numeric column
MOST_VARIANTS = 400  # architectures predicted for each column
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)  # for averaging over a normal distribution


class Fitted(Protocol):
    """What is needed of a fitted BayesHD."""

    seen_: np.ndarray
    learnt_: np.ndarray
    units_: list[Units]
    calibration_: Calibration

    @property
    def space_(self) -> Schema: ...

    @property
    def learnt_tasks_(self) -> list[Hashable]: ...

    def predict(self, X: Encoded) -> np.ndarray: ...

    def covariance(self, X: Encoded, other: Encoded, task: Hashable) -> np.ndarray: ...


def table(model: Fitted, half_width: float) -> pd.DataFrame:
    """A row per task, column and choice."""
    chosen = (j for j, column in enumerate(model.space_.columns) if not column.known)
    tables = [part for j in chosen for part in _of_column(model, j, half_width)]
    if not tables:
        raise InputError("No column has more than one choice, so there are no effects to report.")
    return pd.concat(tables, ignore_index=True)


def _of_column(model: Fitted, j: int, half_width: float) -> Iterator[pd.DataFrame]:
    space, options = model.space_, _options(model, j)
    hosts = model.seen_[space.exists(j, model.seen_)]
    if len(options) < 2 or not len(hosts):
        return
    hosts = np.random.default_rng(0).permutation(hosts)[: max(2, MOST_VARIANTS // len(options))]
    values = np.tile(hosts, (len(options), 1))
    values[:, j] = options.repeat(len(hosts))
    blank = None if space.columns[j].blank is Blank.NONE else np.nan
    choices = np.array([blank if np.isnan(value) else space.as_choice(j, value) for value in options], dtype=object)
    for other in space.filling_order:
        values[~space.exists(other, values), other] = np.nan
    variants = Encoded(values, features.of_cells(space, values))
    means = model.predict(variants).reshape(len(options), len(hosts), -1)[..., model.learnt_]
    for t, task in enumerate(model.learnt_tasks_):
        covariance = model.covariance(variants, variants, task)
        effect, variance = _contrasts(model.units_[t], means[..., t], covariance, model.calibration_.noise_variance[t])
        variance += (effect**2).max() / model.calibration_.n_results[t]  # the units' own slope comes from a sample
        margin = half_width * np.sqrt(variance)
        numbers = {"effect": effect, "low": effect - margin, "high": effect + margin}
        yield pd.DataFrame({"task": task, "column": space.names[j], "choice": choices, **numbers})


def _options(model: Fitted, j: int) -> np.ndarray:
    options = model.space_.options(j)
    if model.space_.columns[j].numeric and len(options) > MOST_LEVELS:
        options = options[np.linspace(0, len(options) - 1, MOST_LEVELS).round().astype(int)]
    return np.append(options, np.nan) if model.space_.columns[j].may_omit else options


def _contrasts(
    units: Units, means: np.ndarray, covariance: np.ndarray, noise_variance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each option's lead over the average one, and its variance. means: (n_options, n_hosts), in latent scores."""
    n_options, n_hosts = means.shape
    stds = np.sqrt(covariance.diagonal().clip(min=0) + noise_variance).reshape(means.shape)
    # Each row goes into units before any average is taken, since the curve is steeper in some places than others.
    results = units(means[..., None] + stds[..., None] * _NODES)
    expected = np.average(results, axis=2, weights=_WEIGHTS)
    slopes = np.average(results * _NODES, axis=2, weights=_WEIGHTS) / stds  # by Stein's lemma
    leads = expected - expected.mean(axis=0)
    centring = np.eye(n_options) - 1 / n_options
    gradients = (centring[:, :, None] * slopes / n_hosts).reshape(n_options, -1)
    from_the_model = (gradients @ covariance * gradients).sum(axis=1).clip(min=0)
    return leads.mean(axis=1), from_the_model + leads.var(axis=1) / n_hosts
