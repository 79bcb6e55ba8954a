"""Learning the hyperparameters by marginal likelihood, and the latent scores from the ranks, in turn."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor

from perfhd.bayes.codes import Codes
from perfhd.bayes.covariance import Covariance
from perfhd.bayes.posterior import Posterior
from perfhd.bayes.prior import Prior

STEPS = 36
RATE = 0.45  # in prior standard deviations
REFRESH = 4  # steps between new estimates of the latent scores
ROUGH_STEPS, ROUGH_ROWS = 16, 200  # the first, long steps need only a few rows


def learn(
    codes: Codes, features: Tensor, scores: np.ndarray, without: Collection[str], seed: int
) -> tuple[Covariance, Tensor]:
    """The most probable covariance, and latent scores (n_archs, n_tasks) that keep the order of the normal `scores`.

    The cost is cubic in the rows, so a large table teaches its hyperparameters through a sample of them.
    """
    prior = Prior(codes, scores, without, features.device)
    shuffled = np.random.default_rng(seed).permutation(len(scores))
    most_rows = max(500, int(1_200 / np.sqrt(scores.shape[1])))
    known = [shuffled[~np.isnan(column[shuffled])] for column in scores.T]
    latent = torch.as_tensor(np.nan_to_num(scores)).to(features)

    # Adam, written out: torch.optim takes longer to import than a small table takes to fit.
    theta = features.new_zeros(prior.size)
    momentum, energy = torch.zeros_like(theta), torch.zeros_like(theta)
    for step in range(1, STEPS + 1):
        samples = [rows[: ROUGH_ROWS if step <= ROUGH_STEPS else most_rows] for rows in known]
        with torch.enable_grad():
            posterior = Posterior(prior(theta.requires_grad_()), features, latent, samples)
            [gradient] = torch.autograd.grad(posterior.loss_proxy() + theta @ theta / 2, theta)
        with torch.no_grad():
            momentum.lerp_(gradient, 0.3)
            energy.lerp_(gradient**2, 0.1)
            direction = momentum / (1 - 0.7**step) / ((energy / (1 - 0.9**step)).sqrt() + 1)
            theta = theta - RATE * (1 - (step - 1) / STEPS) * direction
            if step % REFRESH == 0 and step < STEPS:
                if step > 2 * REFRESH and "latent" not in without:
                    latent = _reestimate(posterior, latent, scores, samples)
                latent = _fill_unknown(posterior, features, latent, scores)
    return prior(theta), latent


def _reestimate(posterior: Posterior, latent: Tensor, scores: np.ndarray, samples: list[np.ndarray]) -> Tensor:
    """Move the k-th best result to where the model expects its k-th best: a quantile of its left-out predictions.

    Normal scores space the results as a typical sample would be. This spaces them as this sample is.
    """
    estimate, grid = latent.cpu().numpy().copy(), torch.linspace(-5, 5, 251).to(latent)
    for t, sample in enumerate(samples):
        error, spread = posterior.left_out(t)
        cdf = torch.special.ndtr((grid[:, None] - (latent[sample, t] - error)) / spread).mean(dim=1)
        distinct, counts = np.unique(scores[sample, t], return_counts=True)  # ties stay ties
        if len(distinct) < 2:
            continue
        shares = (counts.cumsum() - counts / 2) / len(sample)
        quantiles = np.interp(shares, cdf.cpu().numpy(), grid.cpu().numpy())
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
    for t, own in enumerate(posterior.own_mean(features[rows]).T):
        expected = own - filled[:, :t] @ posterior.covariance.unmix[t, :t]
        filled[:, t] = torch.where(unknown[:, t], expected, filled[:, t])
    return latent.index_copy(0, torch.as_tensor(rows, device=latent.device), filled)
