"""Learning the hyperparameters by marginal likelihood, and the latent scores from the ranks, in turn."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import special
from torch import Tensor

from perfhd.bayes import likelihood
from perfhd.bayes.likelihood import LeftOut
from perfhd.bayes.posterior import Posterior
from perfhd.bayes.prior import Prior
from perfhd.core import progress

STEPS = 28
MOST_WARM_STEPS = 4  # from the hyperparameters of nearly the same rows; one new row among many needs fewer
RATE = 0.8  # in prior standard deviations
MEMORY = 0.5  # of Adam, per step. The first gradients are huge, and a longer memory of them stalls the rest.
REFRESH = 2  # steps between new estimates of the latent scores
ROUGH_STEPS, ROUGH_ROWS = 16, 200  # the first, long steps need only a few rows
_GRID = np.linspace(-5, 5, 101)


class Learnt(NamedTuple):
    """What `learn` finds."""

    theta: np.ndarray
    latent: np.ndarray  # (n_archs, n_tasks), in the order of the results
    left_out_std: np.ndarray  # (n_tasks,): the typical one, in predicting a result without it


def learn(prior: Prior, features: Tensor, scores: np.ndarray, seed: int, start: np.ndarray | None = None) -> Learnt:
    """The most probable θ, and latent scores that keep the order of the normal `scores` (n_archs, n_tasks).

    The cost is cubic in the rows, so a large table teaches its hyperparameters through a sample of them.
    """
    shuffled = np.random.default_rng(seed).permutation(len(scores))
    most_rows = max(500, int(1_200 / np.sqrt(scores.shape[1])))
    known = [shuffled[~np.isnan(column[shuffled])] for column in scores.T]
    latent = torch.as_tensor(np.nan_to_num(scores)).to(features)
    theta = features.new_zeros(prior.size) if start is None else torch.as_tensor(start).to(features)
    adam = _Adam(theta)
    n_warm_steps = min(MOST_WARM_STEPS, 1 + 40 // len(scores))
    steps = range(1, STEPS + 1) if start is None else range(STEPS - 4, STEPS - 4 + n_warm_steps)
    for step in progress.track(steps, "Fitting"):
        samples = [rows[: ROUGH_ROWS if step <= ROUGH_STEPS else most_rows] for rows in known]
        with torch.enable_grad():
            covariance = prior(theta.requires_grad_())
        posterior = Posterior(covariance, features, latent, samples)
        gradient, left_out = likelihood.gradient(
            theta, covariance, posterior, [features[rows] for rows in samples], [latent[rows] for rows in samples]
        )
        theta = theta.detach()
        theta = theta - RATE * (1 - (step - 1) / STEPS) * adam.direction(gradient + theta)
        if (step % REFRESH == 0 and step < STEPS) or start is not None:
            if step > 2 * REFRESH and "latent" not in prior.without:
                latent = _respace(left_out, latent, scores, samples)
            latent = _fill_unknown(posterior, features, latent, scores)
    left_out_std = torch.stack([std.mean() for _, std in left_out])
    return Learnt(*(part.double().cpu().numpy() for part in (theta, latent, left_out_std)))


class _Adam:
    """Written out, since torch.optim takes longer to import than a small table takes to fit."""

    def __init__(self, like: Tensor) -> None:
        self.first_moment, self.second_moment, self.count = torch.zeros_like(like), torch.zeros_like(like), 0

    def direction(self, gradient: Tensor) -> Tensor:
        self.count += 1
        mean = self.first_moment.lerp_(gradient, 1 - MEMORY) / (1 - MEMORY**self.count)
        mean_square = self.second_moment.lerp_(gradient**2, 1 - MEMORY) / (1 - MEMORY**self.count)
        return mean / (mean_square.sqrt() + 1)  # the 1 is the prior's own curvature


def _respace(left_out: list[LeftOut], latent: Tensor, scores: np.ndarray, samples: list[np.ndarray]) -> Tensor:
    """Move the k-th best result to where the model expects its k-th best: a quantile of its left-out predictions.

    Normal scores space the results as a typical sample would be. This spaces them as this sample is.
    """
    estimate = latent.cpu().numpy().copy()
    for t, sample in enumerate(samples):
        error, std = (part.cpu().numpy() for part in left_out[t])
        cdf = special.ndtr((_GRID[:, None] - (estimate[sample, t] - error)) / std).mean(axis=1)
        distinct, counts = np.unique(scores[sample, t], return_counts=True)  # ties stay ties
        if len(distinct) < 2:
            continue
        shares = (counts.cumsum() - counts / 2) / len(sample)
        quantiles = np.interp(shares, cdf, _GRID)
        known = ~np.isnan(scores[:, t])
        moved = scores[known, t] + np.interp(scores[known, t], distinct, quantiles - distinct)
        estimate[known, t] = (moved - moved.mean()) * scores[known, t].std() / moved.std()
    return torch.as_tensor(estimate).to(latent)


def _fill_unknown(posterior: Posterior, features: Tensor, latent: Tensor, scores: np.ndarray) -> Tensor:
    """Put the expected value where a result is unknown. It is never learnt from: it only stands in when unmixing."""
    rows = np.flatnonzero(np.isnan(scores).any(axis=1))
    if not len(rows):
        return latent
    filled, unknown = latent[rows], torch.as_tensor(np.isnan(scores[rows]), device=latent.device)
    for t, own in enumerate(posterior.own_means(features[rows]).T):
        expected = own - filled[:, :t] @ posterior.unmix[t, :t]
        filled[:, t] = torch.where(unknown[:, t], expected, filled[:, t])
    return latent.index_copy(0, torch.as_tensor(rows, device=latent.device), filled)
