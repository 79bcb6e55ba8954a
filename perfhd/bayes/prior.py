"""BayesHD's hyperparameters, and a prior on every one. The same numbers serve every data set."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfhd import ranks
from perfhd.bayes.codes import KINDS
from perfhd.bayes.covariance import Covariance, Kernel
from perfhd.bayes.structure import Structure

PARTS = ("levels", "weights", "bundles", "interactions", "tasks", "latent")


class Expected(NamedTuple):
    """Before any data: three standard deviations, of a score whose own is 1, and the typical ‖e(x)‖."""

    quadratic: float
    rational_quadratic: float
    noise: float
    length: float


# Layers mostly add up, a cell's parts work together, and a range has an optimum that moves with the other choices.
EXPECTED = {
    "layers": Expected(0.17, 0.35, 0.3, 0.5),
    "cells": Expected(0.04, 1.2, 0.15, 0.55),
    "ranges": Expected(0.085, 1.6, 0.12, 1.4),
}
MAIN_EFFECTS, LEAST_NOISE = 0.84, 0.02
TRUST_IN_CORRELATION = 0.8  # the tasks' effects are expected to correlate this share as much as their results do
TRUST_IN_INTERACTIONS = 0.9  # the same for their interactions, in cells and ranges
EARLY_TAU, EARLY_ROWS = 0.7, 20  # how well an early result is expected to rank, and how many rows that belief is worth
BORROWING = 0.97  # the expected correlation of a task that has few results with those that have many


class Scale(NamedTuple):
    """How far an array of hyperparameters may stray. Sizes are on a log scale: 0.7 is about a factor of two."""

    shape: tuple[str, ...]
    std: float
    part: str | None = None  # which of PARTS it belongs to


SCALES = {
    # How much each column matters.
    "field": Scale(("fields",), 0.7, "weights"),
    "position": Scale(("smooth",), 0.5, "weights"),  # smooth from layer to layer
    "column": Scale(("tasks", "columns"), 0.15, "weights"),
    # How much of an effect is its position's own, its neighbours' or the whole field's.
    "mixture": Scale(("components", "kinds"), 0.5),
    # How each task leans on those before it.
    "mixing": Scale(("tasks", "tasks"), 0.25, "tasks"),
    "borrowing": Scale(("tasks",), 1.1, "tasks"),
    # How noisy, how additive and how smooth the results are.
    "noise": Scale(("tasks",), 1.0),
    "interactions": Scale(("tasks", "orders"), 0.7),
    "length": Scale((), 0.7),
    "waves": Scale((), 0.7),  # a coarse grid may hold a steady rise or a sharp peak
    # How much each column, name and total takes part in the interactions (its ARD weight).
    "ard_column": Scale(("tasks", "columns"), 0.25, "weights"),
    "ard_channel": Scale(("channels",), 0.6, "weights"),
    "ard_bundle": Scale(("fields",), 0.5),
    "turn": Scale(("ranges", "ranges"), 0.2, "weights"),  # a ridge may run across the ranges' axes
}

Hyperparameters = dict[str, Tensor]


class Prior:
    """Maps `size` independent standard normal numbers θ to a `Covariance`, so that the log prior is −½‖θ‖²."""

    def __init__(self, structure: Structure, features: Tensor, scores: np.ndarray, without: Collection[str]) -> None:
        self.structure, self.without, self.n_tasks = structure, without, scores.shape[1]
        lengths = structure.lengths | {
            "tasks": self.n_tasks,
            "kinds": len(KINDS),
            "orders": 2,
            "components": 3,
        }
        self.shapes = [[lengths[axis] for axis in scale.shape] for scale in SCALES.values()]
        self.sizes = list(map(math.prod, self.shapes))
        self.size = sum(self.sizes)
        stds = [0 if scale.part in without else scale.std for scale in SCALES.values()]
        self.stds = structure.tensor(np.repeat(stds, self.sizes))
        log_expected = sum(share * np.log(EXPECTED[kind]) for kind, share in structure.shares.items())
        self.expected = Expected(*np.exp(log_expected).tolist())

        self.effect_scales, self.rest = _given_early_results(structure, features, scores)

        # A few results cannot show how a task correlates with the others, so it starts by borrowing from them.
        counts = np.isfinite(scores).sum(axis=0)
        sparse = (2 * counts <= counts.max()) & ("tasks" not in without)
        correlation = _expected_correlation(scores, sparse, 0 if "tasks" in without else TRUST_IN_CORRELATION)
        # Where interactions rule, tasks share those too. Expecting less would count the same evidence once per task.
        shared = (1 - structure.shares["layers"]) * TRUST_IN_INTERACTIONS / TRUST_IN_CORRELATION
        self.unmix, self.unexplained = map(structure.tensor, _expected_unmixing(correlation, shared))
        self.loadings, self.sparse = structure.tensor(_root(correlation)), structure.tensor(sparse)
        self.lenders = structure.tensor(_mean_of_well_known(correlation, sparse))

    def __call__(self, theta: Tensor) -> Covariance:
        parts = zip(SCALES, self.shapes, (theta * self.stds).split(self.sizes), strict=True)
        h = {name: part.view(shape) for name, shape, part in parts}
        log_sizes = self._log_sizes(h)
        effect_sizes = MAIN_EFFECTS * self.effect_scales * log_sizes.exp()
        alone, factors = self._mixture(h)
        if self.n_tasks == 1:
            effects = effect_sizes[0] * alone, effect_sizes[0, :, None] * factors
            rest = (part[0] for part in (*self._ard(h, log_sizes), *self._variances(h, 1.0)))
            return Covariance(theta.new_ones(1, 1), theta.new_zeros(0, 0), [Kernel(*effects, *rest)])

        borrowing = self.sparse * torch.tanh(math.atanh(BORROWING) + h["borrowing"])
        own_share = (1 - borrowing**2).sqrt()
        unmix = self.unmix - (1 - self.sparse[:, None]) * h["mixing"].tril(-1)
        between_axes = factors @ factors.T + (alone**2).diag()
        shared = self._shared_effects(own_share[:, None] * effect_sizes, unmix, between_axes)
        by_task = zip(*self._ard(h, log_sizes), *self._variances(h, own_share * self.unexplained), strict=True)
        kernels = [Kernel(theta.new_zeros(0), theta.new_zeros(len(alone), 0), *parts) for parts in by_task]
        return Covariance(unmix - borrowing[:, None] * self.lenders, shared, kernels)

    def _log_sizes(self, h: Hyperparameters) -> Tensor:
        """How much more than expected each axis matters in each task: (n_tasks, n_axes)."""
        axes = self.structure
        by_column = axes.smooth @ h["position"] + h["column"]
        return by_column[:, axes.column] + h["field"][axes.field] + h["waves"] * axes.grid_waves

    def _mixture(self, h: Hyperparameters) -> tuple[Tensor, Tensor]:
        """The correlation of the axes' main effects, as diag(alone²) + factors · factorsᵀ."""
        axes = self.structure
        alone, with_neighbours, with_field = h["mixture"].softmax(dim=0)[:, axes.kind].sqrt()
        factors = torch.cat([with_neighbours[:, None] * axes.neighbours, with_field[:, None] * axes.bundles], dim=1)
        return torch.where(axes.layered, alone, 1), factors

    def _shared_effects(self, sizes: Tensor, unmix: Tensor, between_axes: Tensor) -> Tensor:
        """(between tasks) × (between axes), scaled by each axis's size in each task."""
        loadings = (unmix[:, None, :] * sizes.T @ self.loadings).flatten(0, 1)
        between_tasks = loadings @ loadings.T
        return (between_tasks.view(*sizes.shape, *sizes.shape) * between_axes[:, None, :]).view_as(between_tasks)

    def _ard(self, h: Hyperparameters, log_sizes: Tensor) -> tuple[Tensor, Tensor]:
        """The inverse length scales and the bundles. Choices with large main effects are expected to interact most."""
        axes = self.structure
        by_column, by_channel = h["ard_column"][:, axes.column], axes.free_channels * h["ard_channel"][axes.channel]
        weights = axes.ard_scales * (log_sizes / 2 + by_column + by_channel).exp()
        norm = (2 * weights**2 / axes.axes_in_column).sum(dim=1, keepdim=True).sqrt()
        inverse_length_scales = self.expected.length * h["length"].exp() * weights / norm
        bundles = axes.bundles * h["ard_bundle"][axes.bundle_field].exp()
        turned = axes.ranges + axes.ranges @ h["turn"]
        return inverse_length_scales, inverse_length_scales[:, :, None] * torch.cat([bundles, turned], dim=1)

    def _variances(self, h: Hyperparameters, own_share: Tensor | float) -> tuple[Tensor, Tensor, Tensor]:
        """Of the quadratic term, the rational quadratic and the noise. A quiet task is expected to have less of all."""
        quadratic, rational_quadratic = (h["interactions"] + h["noise"][:, None] / 2).exp().T
        present = own_share * self.rest * (1e-9 if "interactions" in self.without else 1)
        return (
            (present * self.expected.quadratic * quadratic / (self.expected.length * h["length"].exp()) ** 2) ** 2,
            (present * self.expected.rational_quadratic * rational_quadratic) ** 2,
            (self.expected.noise * h["noise"].exp()) ** 2 + LEAST_NOISE**2,
        )


def _given_early_results(structure: Structure, features: Tensor, scores: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each task's expected main effects (n_tasks, n_axes), and the factor on its interactions.

    Let ρ = sin(πτ/2) be the best early result's correlation with the task. Its slope is then expected to be ρ, and all
    else shrinks by (1 − ρ²)², so that the rows must earn any departure from its order.
    """
    scales, rest = structure.effect_scales.repeat(scores.shape[1], 1), structure.tensor(np.ones(scores.shape[1]))
    early = features[:, structure.early_slopes].cpu().numpy()
    for t, own in enumerate(scores.T if early.size else []):
        taus = np.abs([ranks.kendall_tau(own, column) for column in early.T])
        if taus.max():
            tau = np.average([taus.max(), EARLY_TAU], weights=[np.isfinite(own).sum(), EARLY_ROWS])
            rho = float(np.sin(np.pi / 2 * tau))
            rest[t] = max((1 - rho**2) ** 2, LEAST_NOISE)
            scales[t] *= rest[t]
            scales[t, structure.early_slopes[taus.argmax()]] = rho / float(early[:, taus.argmax()].std())
    return scales, rest


def _expected_correlation(scores: np.ndarray, sparse: np.ndarray, trust: float) -> np.ndarray:
    """R = trust · ẑᵀẑ off the diagonal, where ẑ is each task's scores at unit length, or 0 for a sparse task."""
    unit = np.nan_to_num(scores) / np.sqrt(np.nansum(scores**2, axis=0)) * ~sparse
    correlation = unit.T @ unit * trust
    np.fill_diagonal(correlation, 1)
    return correlation


def _expected_unmixing(correlation: np.ndarray, shared: float) -> tuple[np.ndarray, np.ndarray]:
    """U and d, such that U C Uᵀ = diag(d²) for the interactions' correlation C = shared · R + (1 − shared) · I.

    U takes from each task what the tasks before it explain, and d is the size of what is left.
    """
    root = np.linalg.cholesky(shared * correlation + (1 - shared) * np.eye(len(correlation)))
    return np.tril(np.linalg.inv(root / root.diagonal())), root.diagonal().copy()


def _mean_of_well_known(correlation: np.ndarray, sparse: np.ndarray) -> np.ndarray:
    """For each sparse task, weights 1/√(1ᵀR1) on the others, whose weighted sum then has unit variance."""
    return np.outer(sparse, ~sparse) / np.sqrt(correlation[~sparse][:, ~sparse].sum())


def _root(matrix: np.ndarray) -> np.ndarray:
    """The symmetric square root, which unlike a Cholesky factor does not depend on the order of the rows."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T
