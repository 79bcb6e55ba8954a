"""Optuna's distributions. An *answer* is Optuna's internal number for a value: for a category, its index."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, takewhile

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

Numeric = FloatDistribution | IntDistribution
Distributions = Mapping[str, BaseDistribution]
Point = Mapping[str, float]


def point(parameters: Mapping[str, object], distributions: Distributions) -> dict[str, float]:
    """The answers for those of these parameters that their distributions can read."""
    found = {}
    for name in parameters.keys() & distributions.keys():
        with suppress(ValueError):
            found[name] = _tidy(distributions[name], distributions[name].to_internal_repr(parameters[name]))
    return found


def answers(distribution: BaseDistribution) -> Iterator[float]:
    """All of them in order, or for a range with no step ever more that differ."""
    if isinstance(distribution, CategoricalDistribution):
        return map(float, range(len(distribution.choices)))
    assert isinstance(distribution, Numeric)
    low, high, step = distribution.low, distribution.high, distribution.step
    if step is None:
        return iter([low]) if low == high else (low + (high - low) / n for n in count(2))
    return (_tidy(distribution, it) for it in takewhile(lambda it: it < high + step / 2, count(low, step)))


def holds(distribution: BaseDistribution, answer: float) -> bool:
    """Whether it may be given."""
    return distribution._contains(answer)


def widest(seen: Sequence[BaseDistribution]) -> BaseDistribution:
    """One that holds whatever any of a parameter's distributions does."""
    last = seen[-1]
    ranges = [it for it in seen if isinstance(it, Numeric)]
    if not isinstance(last, Numeric) or all(it == last for it in seen):
        return last
    low, high = min(it.low for it in ranges), max(it.high for it in ranges)
    is_aligned = last.step and all(it.step == last.step and np.isclose((it.low - low) % last.step, 0) for it in ranges)
    if isinstance(last, IntDistribution):
        return IntDistribution(int(low), int(high), last.log, last.step if is_aligned else 1)
    return FloatDistribution(low, high, last.log, last.step if is_aligned else None)


def _tidy(distribution: BaseDistribution, answer: float) -> float:
    """On a grid, 0.1 + 0.2 is the same answer as 0.3."""
    if not (isinstance(distribution, FloatDistribution) and distribution.step):
        return float(answer)
    rounded = round(answer, 9 - int(np.log10(distribution.step)))
    return rounded if holds(distribution, rounded) else float(answer)
