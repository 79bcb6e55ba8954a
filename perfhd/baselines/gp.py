"""GP-NAS (Li et al., CVPR 2020) as a scikit-learn regressor on plain features.

The mean and the kernels follow the challenge's baseline. Its code neither learns the kernel nor samples by mutual
information, so those two take their standard forms.
"""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from scipy import linalg, optimize
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from perfhd.errors import InputError, check_choice, check_count

Kernel = Literal["exponential", "gaussian"]
Prior = Literal["identity", "inverse"]
Prediction = Literal["mean", "joint"]

_BATCH_ELEMENTS = 1 << 21
_ALTERNATIONS = 3


class GPNASRegressor(RegressorMixin, BaseEstimator):
    """y = Xw + f(X), with a Gaussian prior on w and a Gaussian process f.

    kernel: "exponential" is exp(−d/12), and "gaussian" ½·exp(−d²/16), for the Euclidean distance d.
    prior: the covariance S of w; "identity" is 0.01·I, and "inverse" 3·(XᵀX)⁻¹ (the stacking paper's Eq. 7).
    prediction: "mean" is Xw alone, and "joint" adds the posterior mean of f.
    ridge: added to the diagonal of every matrix that is inverted.
    learn_kernel: estimate the length scale and the noise by maximum likelihood, in alternation with w.
    relevance: a weight per feature. If given, the kernel is the average of the plain one and the weighted one.
    """

    def __init__(
        self,
        *,
        kernel: Kernel = "exponential",
        prior: Prior = "identity",
        prediction: Prediction = "joint",
        ridge: float = 1e-7,
        learn_kernel: bool = False,
        relevance: np.ndarray | None = None,
    ) -> None:
        self.kernel = kernel
        self.prior = prior
        self.prediction = prediction
        self.ridge = ridge
        self.learn_kernel = learn_kernel
        self.relevance = relevance

    def fit(self, X: Any, y: Any) -> Self:
        """The even rows give the prior mean w₀ (Eq. 6), and the odd rows update it."""
        check_choice("kernel", self.kernel, ("exponential", "gaussian"))
        check_choice("prior", self.prior, ("identity", "inverse"))
        check_choice("prediction", self.prediction, ("mean", "joint"))
        self.X_, y = validate_data(self, X, y, dtype=float, y_numeric=True, ensure_min_samples=2)
        self.stretch_, self.noise_ = 1.0, self.ridge
        residual = self._fit_mean(y)
        for _ in range(_ALTERNATIONS if self.learn_kernel else 0):
            self._fit_kernel(residual)
            residual = self._fit_mean(y)
        self.root_ = self._root(self.X_)
        self.dual_ = linalg.cho_solve((self.root_, True), residual)
        self.amplitude_ = residual @ self.dual_ / len(y)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive mean (n_rows,), and on request the standard deviation of Xw + f(X) about it."""
        X = self._checked(X)
        mean = _with_intercept(X) @ self.coef_
        if self.prediction == "joint":
            mean += np.concatenate([self._covariance(part, self.X_) @ self.dual_ for part in self._batches(X)])
        return (mean, np.sqrt(self.amplitude_ * self._variance(X))) if return_std else mean

    def sample(self, X: Any, count: int) -> np.ndarray:
        """The `count` rows of X whose results would tell most, chosen greedily by mutual information.

        A result with variance σ² tells ½·log(1 + σ²/noise), so take the least known row, condition on it, and repeat.
        """
        X = self._checked(X)
        check_count("count", count)
        if count > len(X):
            raise InputError(f"Cannot choose {count} of {len(X)} rows.")
        variance, explained, chosen = self._variance(X), np.zeros((count, len(X))), []
        for step in range(count):
            chosen.append(row := int(variance.argmax()))
            with_row = np.concatenate([self._posterior(part, X[[row]]) for part in self._batches(X)])
            explained[step] = (with_row - explained[:, row] @ explained) / np.sqrt(abs(variance[row]) + self.noise_)
            variance -= explained[step] ** 2
            variance[row] = -np.inf
        return np.array(chosen)

    def _fit_mean(self, y: np.ndarray) -> np.ndarray:
        """w = (XᵀK⁻¹X + S⁻¹)⁻¹(XᵀK⁻¹y + S⁻¹w₀). Returns y − Xw."""
        design = _with_intercept(self.X_)
        even, odd, identity = design[::2], design[1::2], np.eye(design.shape[1])
        spread = self._solve(even.T @ even, identity)
        prior_precision = self._solve(3 * spread if self.prior == "inverse" else 0.01 * identity, identity)
        whitened = linalg.cho_solve((self._root(self.X_[1::2]), True), odd)
        self.coef_covariance_ = self._solve(odd.T @ whitened + prior_precision, identity)
        prior_mean = self._solve(even.T @ even, even.T @ y[::2])
        self.coef_ = self.coef_covariance_ @ (whitened.T @ y[1::2] + prior_precision @ prior_mean)
        return y - design @ self.coef_

    def _fit_kernel(self, residual: np.ndarray) -> None:
        def loss(logs: np.ndarray) -> float:  # the negative log likelihood, at the best amplitude
            self.stretch_, self.noise_ = np.exp(logs)
            root = self._root(self.X_)
            white = linalg.solve_triangular(root, residual, lower=True)
            return len(white) / 2 * np.log(white @ white + 1e-300) + np.log(root.diagonal()).sum()

        start = np.log([self.stretch_, max(self.noise_, 0.01)])
        best = optimize.minimize(loss, start, method="L-BFGS-B", bounds=[(-4, 4), (-12, 4)], options={"ftol": 1e-6})
        self.stretch_, self.noise_ = np.exp(best.x)

    def _covariance(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        total = np.zeros((len(A), len(B)))
        views = [1.0] if self.relevance is None else [1.0, self.relevance]
        for weights in views:
            d = euclidean_distances(A * weights, B * weights) / self.stretch_
            total += np.exp(-d / 12) if self.kernel == "exponential" else 0.5 * np.exp(-(d**2) / 16)
        return total / len(views)

    def _root(self, X: np.ndarray) -> np.ndarray:
        return linalg.cholesky(self._covariance(X, X) + self.noise_ * np.eye(len(X)), lower=True)

    def _solve(self, matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
        values, vectors = linalg.eigh(matrix)  # unlike Cholesky, survives the collinear features of a few rows
        return (vectors / (values.clip(0) + self.ridge)) @ (vectors.T @ right)

    def _factors(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the training rows explain of f(X), and the features through which the doubt about w remains."""
        if self.prediction == "mean":
            return np.zeros((0, len(X))), _with_intercept(X)
        explained = linalg.solve_triangular(self.root_, self._covariance(self.X_, X), lower=True)
        known = linalg.solve_triangular(self.root_, _with_intercept(self.X_), lower=True)
        return explained, _with_intercept(X) - explained.T @ known

    def _posterior(self, X: np.ndarray, row: np.ndarray) -> np.ndarray:
        (explained, left), (row_explained, row_left) = self._factors(X), self._factors(row)
        return (self._covariance(X, row) - explained.T @ row_explained + left @ self.coef_covariance_ @ row_left.T)[
            :, 0
        ]

    def _variance(self, X: np.ndarray) -> np.ndarray:
        prior = self._covariance(X[:1], X[:1]).item()
        parts = [
            prior - (explained**2).sum(axis=0) + (left @ self.coef_covariance_ * left).sum(axis=1)
            for explained, left in map(self._factors, self._batches(X))
        ]
        return np.concatenate(parts).clip(0)

    def _batches(self, X: np.ndarray) -> Iterator[np.ndarray]:
        return (X[rows] for rows in gen_batches(len(X), max(1, _BATCH_ELEMENTS // len(self.X_))))

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=float, reset=False)


def _with_intercept(X: np.ndarray) -> np.ndarray:
    return np.column_stack([X, np.ones(len(X))])
