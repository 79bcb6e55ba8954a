"""Results to ranks, weights and bell-shaped labels, and the measures that compare two orders.

Arrays are (n_archs,) or (n_archs, n_tasks). In results and scores higher is better; in a rank 0 is best.
A missing result (NaN) stays missing, and does not count towards n.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


def ranks(y: ArrayLike) -> np.ndarray:
    """Each result's rank within its task. Ties share their average rank."""
    y = np.asarray(y, dtype=float)
    return np.apply_along_axis(_average_ranks, 0, -y) if y.size else y.copy()


def _average_ranks(results: np.ndarray) -> np.ndarray:
    in_order = np.sort(results)  # NaN last
    first, after = (np.searchsorted(in_order, results, side) for side in ("left", "right"))
    return np.where(np.isnan(results), np.nan, (first + after - 1) / 2)


def ranking(scores: ArrayLike) -> np.ndarray:
    """A permutation of 0..n-1 per task, as a submission needs. Of tied rows the earlier comes first."""
    by_task = np.ascontiguousarray(-np.asarray(scores, dtype=float).T)
    order = np.argsort(by_task, kind="stable")
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(order.shape[-1]), axis=-1)
    return places.T


def _count(y: ArrayLike) -> np.ndarray:
    return np.isfinite(np.asarray(y, dtype=float)).sum(axis=0)


def rank_weights(y: ArrayLike) -> np.ndarray:
    """w = 1 − 2r/n: from +1 for the best to almost −1 for the worst, as in PerfHD's released code."""
    return 1 - 2 * ranks(y) / _count(y)


def printed_weights(y: ArrayLike) -> np.ndarray:
    """w = 1 − 2/(r + 1): PerfHD's Eq. 2 as printed. It gives the best −1 and nearly all others +1."""
    return 1 - 2 / (ranks(y) + 1)


def normal_scores(y: ArrayLike) -> np.ndarray:
    """z = Φ⁻¹((n − r − ½)/n): the results as they would be if they were normally distributed."""
    return special.ndtri(1 - (ranks(y) + 0.5) / _count(y))


def logit_scores(y: ArrayLike) -> np.ndarray:
    """z = log((n − r)/(r + 1)): the stacking paper's Eq. 3 as its code has it, negated so that higher is better."""
    r = ranks(y)
    return np.log((_count(y) - r) / (r + 1))


def logit_ranks(z: ArrayLike, n: int) -> np.ndarray:
    """r = (n − 1)/(1 + eᶻ): the stacking paper's Eq. 4, back from logit scores to unrounded ranks among n."""
    return (n - 1) * special.expit(-np.asarray(z, dtype=float))


def has_order(y: ArrayLike) -> np.ndarray:
    """Whether each task has at least two different results."""
    y = np.asarray(y, dtype=float)
    return np.fmax.reduce(y, initial=-np.inf) > np.fmin.reduce(y, initial=np.inf)


def _known(truth: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    truth, scores = np.asarray(truth, dtype=float), np.asarray(scores, dtype=float)
    return truth[~np.isnan(truth)], scores[~np.isnan(truth)]


def kendall_tau(truth: ArrayLike, scores: ArrayLike) -> float:
    """Kendall's τ-b for one task: PerfHD's Eq. 3, allowing for ties.

    NaN if the truth has no order, and 0 if the scores have none.
    """
    from scipy import stats  # slow to import, and a mistake in the input should not wait for it

    truth, scores = _known(truth, scores)
    if not has_order(truth):
        return np.nan
    return float(stats.kendalltau(truth, scores).statistic) if has_order(scores) else 0.0


def spearman_rho(truth: ArrayLike, scores: ArrayLike) -> float:
    """Spearman's ρ for one task: the correlation of the two sets of ranks, in which ties share their average.

    NaN if the truth has no order, and 0 if the scores have none.
    """
    truth, scores = _known(truth, scores)
    if not has_order(truth):
        return np.nan
    return float(np.corrcoef(ranks(truth), ranks(scores))[0, 1]) if has_order(scores) else 0.0


def precision_at(truth: ArrayLike, scores: ArrayLike, k: int) -> float:
    """The share of the k best-scored architectures that are as good as the truly k-th best, for one task."""
    truth, scores = _known(truth, scores)
    k = min(k, len(truth))
    return float(np.mean(truth[ranking(scores) < k] >= np.sort(truth)[-k]))


def regret_at(truth: ArrayLike, scores: ArrayLike, k: int) -> float:
    """The share of architectures that beat every one of the k best-scored, for one task. 0 is perfect."""
    truth, scores = _known(truth, scores)
    return float(np.mean(truth > truth[ranking(scores) < k].max()))
