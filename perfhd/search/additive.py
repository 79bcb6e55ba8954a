"""A Gaussian process for a cost, in its own units or their logarithm, since ranks would hide that it nearly adds up.

With s(x, x′) = Σ_j w_j x_j x′_j over the features, the covariance is

    1 + s + quadratic · s² + smooth · exp(−sharpness · s(x − x′, x − x′)/2) + noise

The first terms are sums of layers and products of two sizes, and the last but one takes whatever else is smooth. The
weights w may fall to nothing, as a learning rate's does for a count of parameters.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, optimize

# The prior's medians and spreads, on a log scale, of `quadratic`, `smooth`, `noise` and `sharpness`.
MEDIANS, SPREADS = np.log([0.03, 0.03, 0.03, 1]), np.array([3, 3, 3, 1.5])
STARTS = ((0, 0, 0, 0), (-1, 1, -1, 1))  # as a sum, and failing that as a landscape with hills
WELL_EXPLAINED = 0.9
GROUP_SPREAD, FEATURE_SPREAD = 2.0, 0.5  # of a log weight: what its group shares, and its own
LEAST_NOISE = 1e-6
MOST_TEACHING = 200  # the first so many rows set the hyperparameters
DOUBTFUL_ROWS = 8  # variances grow by this over the rows, since the hyperparameters are unsure too


class Kernel(NamedTuple):
    """The hyperparameters."""

    weights: np.ndarray
    quadratic: float
    smooth: float
    noise: float
    sharpness: float

    @classmethod
    def of(cls, theta: np.ndarray, groups: np.ndarray) -> Self:
        """From numbers whose prior is standard normal: four, then one for each feature and each group."""
        sizes, by_feature, by_group = np.split(theta, [len(MEDIANS), len(MEDIANS) + len(groups)])
        quadratic, smooth, noise, sharpness = np.exp(MEDIANS + SPREADS * sizes)
        expected = 1 / (len(by_group) * np.bincount(groups)[groups])
        weights = expected * np.exp(GROUP_SPREAD * by_group[groups] + FEATURE_SPREAD * by_feature)
        return cls(weights, quadratic, smooth, noise + LEAST_NOISE, sharpness)

    def terms(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The linear, the quadratic and the smooth term, between two sets of rows."""
        s = (a * self.weights) @ b.T
        closeness = np.exp(self.sharpness * (s - self.length(a)[:, None] / 2 - self.length(b) / 2))
        return s, self.quadratic * s**2, self.smooth * closeness

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The covariance, without the noise."""
        linear, quadratic, smooth = self.terms(a, b)
        return 1 + linear + quadratic + smooth

    def length(self, a: np.ndarray) -> np.ndarray:
        """s(x, x) for each row."""
        return a**2 @ self.weights

    def diagonal(self, a: np.ndarray) -> np.ndarray:
        """The prior variance of a measurement of each row."""
        return 1 + self.length(a) + self.quadratic * self.length(a) ** 2 + self.smooth + self.noise


class Process:
    """features: (n_archs, n_features). groups: a number from 0 for each feature."""

    def __init__(self, features: np.ndarray, groups: np.ndarray, costs: np.ndarray) -> None:
        self.centre, self.unit = features.mean(axis=0), features.std(axis=0).max() or 1
        self.offset, self.scale = costs.mean(), costs.std() or 1
        self.x, z = (features - self.centre) / self.unit, (costs - self.offset) / self.scale
        found = []
        for start in STARTS:
            found.append(_most_probable(start, groups, self.x[:MOST_TEACHING], z[:MOST_TEACHING]))
            best = min(found, key=lambda result: result.fun)
            self.kernel = Kernel.of(best.x, groups)
            self.whitening = _whitening(self.kernel.between(self.x, self.x), self.kernel.noise)
            self.whitened = self.whitening @ z
            left_out_errors = self.whitened @ self.whitening / (self.whitening**2).sum(axis=0)
            self.explained = 1 - np.mean(left_out_errors**2)  # the share of the variance, in rows that are left out
            if self.explained > WELL_EXPLAINED:
                break
        self.surprise = best.fun / min(len(z), MOST_TEACHING) + np.log(self.scale)  # a row's, in the costs' own units

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of a measurement of each row."""
        x = (features - self.centre) / self.unit
        explained = self.kernel.between(x, self.x) @ self.whitening.T
        variance = (self.kernel.diagonal(x) - (explained**2).sum(axis=1)).clip(min=self.kernel.noise)
        std = np.sqrt(variance * (1 + DOUBTFUL_ROWS / len(self.x)))
        return self.offset + self.scale * (explained @ self.whitened), self.scale * std


def _most_probable(start: tuple[int, ...], groups: np.ndarray, x: np.ndarray, z: np.ndarray) -> optimize.OptimizeResult:
    theta = np.append(start, np.zeros(len(groups) + groups.max() + 1))
    settings = {"bounds": optimize.Bounds(-5, 3), "options": {"maxfun": 40, "ftol": 1e-4}}
    return optimize.minimize(_surprise, theta, (groups, x, z), "L-BFGS-B", jac=True, **settings)


def _whitening(covariance: np.ndarray, noise: float) -> np.ndarray:
    """L⁻¹, where LLᵀ is the covariance with its noise."""
    jitter = noise + 1e-12 * covariance.trace()
    factor = np.linalg.cholesky(covariance + jitter * np.eye(len(covariance)))
    return linalg.lapack.dtrtri(factor, lower=True)[0]


def _surprise(theta: np.ndarray, groups: np.ndarray, x: np.ndarray, z: np.ndarray) -> tuple[float, np.ndarray]:
    """−log p(z, θ) and its gradient. With α = C⁻¹z and G = ½(C⁻¹ − ααᵀ), a change in C changes it by tr(G dC)."""
    kernel = Kernel.of(theta, groups)
    s, quadratic, smooth = kernel.terms(x, x)
    whitening = _whitening(1 + s + quadratic + smooth, kernel.noise)
    precision = whitening.T @ whitening
    alpha = precision @ z
    surprise = z @ alpha / 2 - np.log(whitening.diagonal()).sum() + theta @ theta / 2

    G = (precision - np.outer(alpha, alpha)) / 2
    by_smooth = G * smooth
    by_distances = kernel.sharpness * (by_smooth - np.diag(by_smooth.sum(axis=1)))  # by s, through the last term alone
    by_noise = G.trace() * (kernel.noise - LEAST_NOISE)
    by_sizes = np.array([np.vdot(G, quadratic), by_smooth.sum(), by_noise, np.vdot(by_distances, s)])
    by_s = G * (1 + 2 * kernel.quadratic * s) + by_distances
    by_weights = kernel.weights * (x * (by_s @ x)).sum(axis=0)
    parts = SPREADS * by_sizes, FEATURE_SPREAD * by_weights, GROUP_SPREAD * np.bincount(groups, by_weights)
    return surprise, np.concatenate(parts) + theta
