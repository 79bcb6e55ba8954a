"""How much one more result is expected to enlarge what a Pareto front dominates.

The gain is the volume of the points t that a new result y reaches and the front does not. With independent objectives,

    E[gain] = ∫ Π_m P(y_m > t_m) dt, over all t above the corner that no point of the front dominates.

The front's own coordinates cut that region into boxes, in each of which the integral is a product.
"""

from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import special

from perfhd.search.pareto import pareto_front, spread

if TYPE_CHECKING:
    from perfhd.bayes.units import Units

MOST_OBJECTIVES = 3
MOST_CUTS = 40  # of each axis by the front. A longer front is followed only roughly.
EVEN_CUTS = 12  # between which an axis's units are taken to be straight
CORNER = 0.1  # a front is measured from this quantile of the results so far,
BEYOND_THE_COSTLIEST = 0.1  # and from so far beyond the costs so far, as a share of their span
HEADROOM = 3.0  # above the best score, or in spans below the lowest cost
BLOCK_ROWS = 2_048


class Axis(NamedTuple):
    """An objective, on a scale where beliefs are normal and higher is better. Volume is measured in its `units`."""

    corner: float
    top: float
    units: "Units | None" = None

    @classmethod
    def of_scores(cls, scores: np.ndarray, units: "Units") -> Self:
        """For a result, from the runs' latent scores."""
        return cls(float(np.quantile(scores, CORNER)), scores.max() + HEADROOM, units)

    @classmethod
    def of_costs(cls, spent: np.ndarray) -> Self:
        """For a negated cost. It reaches beyond the costliest run, since the best results may lie there."""
        span = np.ptp(spent) or abs(spent[0]) or 1
        least = 0 if spent.min() > 0 else spent.min() - HEADROOM * span
        return cls(-spent.max() - BEYOND_THE_COSTLIEST * span, -least)


def log_expected_gain(mean: np.ndarray, std: np.ndarray, reached: np.ndarray, axes: Sequence[Axis]) -> np.ndarray:
    """mean, std: (n_archs, n_objectives). reached: the results so far, with the same columns."""
    front = reached[pareto_front(reached)]
    cuts = list(map(_cuts, axes, front.T, strict=True))
    is_open = np.ones([len(own) - 1 for own in cuts])
    for point in front:
        is_open[tuple(slice(np.searchsorted(own[1:], at, "right")) for own, at in zip(cuts, point, strict=True))] = 0

    gains = []
    for start in range(0, len(mean), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        first, *others = map(_expected_lengths, axes, cuts, mean[rows].T, std[rows].T, strict=True)
        gains.append(reduce(_summed_over_an_axis, others, np.tensordot(first, is_open, 1)))
    return np.log(np.concatenate(gains).clip(min=1e-300))


def _cuts(axis: Axis, coordinates: np.ndarray) -> np.ndarray:
    own = spread(np.unique(coordinates.clip(axis.corner, axis.top)), MOST_CUTS)
    return np.union1d(own, np.linspace(axis.corner, axis.top, EVEN_CUTS))


def _expected_lengths(axis: Axis, cuts: np.ndarray, mean: np.ndarray, std: np.ndarray) -> np.ndarray:
    """∫ P(y > t) dt between each two cuts: (n_archs, n_cuts − 1). From a cut upwards it is the expected improvement."""
    std = np.maximum(std, 1e-12 * (axis.top - axis.corner))[:, None]
    z = (mean[:, None] - cuts) / std
    improvements = std * (z * special.ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    slopes = 1 if axis.units is None else np.diff(axis.units(cuts)) / np.diff(cuts)
    return -np.diff(improvements) * slopes


def _summed_over_an_axis(volumes: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.einsum("nc...,nc->n...", volumes, lengths)
