"""BayesHD as a scikit-learn estimator."""

import copy
import math
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Literal, overload

import numpy as np
import pandas as pd
import torch
from scipy import special
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from perfhd import ranks
from perfhd.bayes import calibration, effects, learning
from perfhd.bayes.codes import Codes
from perfhd.bayes.hypervectors import Hypervectors
from perfhd.bayes.learning import Learnt
from perfhd.bayes.posterior import Posterior
from perfhd.bayes.prior import PARTS, Prior
from perfhd.bayes.structure import Structure
from perfhd.bayes.units import Units
from perfhd.core import devices, threads
from perfhd.core.ranker import SpaceSource
from perfhd.core.saved import SavedRanker
from perfhd.core.storage import Arrays
from perfhd.errors import DataWarning, InputError, check_choice, check_count, listing, option
from perfhd.space.model import Architectures, Encoded, features

MODEL = 4  # raised whenever the codes, the prior or the kernel change, so that an older file is fitted again
MAX_AXES = 6_000
MAX_KERNEL_ELEMENTS = 1_000_000_000  # over all tasks, at eight bytes each
JOINT_EFFECTS = 800  # tasks are learnt together in groups with about this many main effects, at most
BLOCK_ROWS = 4_096  # candidates handed to a thread at a time


class BayesHD(SavedRanker):
    """A Gaussian process whose covariance is an HDC expression. Scores are on the scale of normal scores.

    Parameters
    ----------
    space
        A `Space`, a TOML file or a dictionary. By default it is inferred from X.
    without
        Parts to leave out, for an ablation; see `perfhd.bayes.PARTS`.
    warm_start
        Begin each fit from the hyperparameters of the last, which is ten times as fast when a few rows are added.
    device
        "auto" picks a CUDA GPU if there is one.
    random_state
        Picks the rows that teach the hyperparameters, in a table too large to use them all.

    Attributes
    ----------
    noise_
        Each task's noise variance.
    seen_
        The training rows, as the space's values.

    Examples
    --------
    >>> X = pd.DataFrame({"width": [16, 32, 64, 128] * 3, "act": ["relu", "gelu", "silu"] * 4})
    >>> model = BayesHD().fit(X, 70 + X.width / 16)
    >>> model.rank(pd.DataFrame({"width": [16, 128], "act": "relu"})).iloc[:, 0].tolist()
    [1, 0]
    """

    def __init__(
        self,
        *,
        space: SpaceSource | None = None,
        without: Sequence[str] = (),
        warm_start: bool = False,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.space = space
        self.without = without
        self.warm_start = warm_start
        self.device = device
        self.random_state = random_state

    @overload
    def predict(self, X: Architectures, return_std: Literal[False] = False, noise: bool = True) -> np.ndarray: ...

    @overload
    def predict(
        self, X: Architectures, return_std: Literal[True], noise: bool = True
    ) -> tuple[np.ndarray, np.ndarray]: ...

    def predict(
        self, X: Architectures, return_std: bool = False, noise: bool = True
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The mean scores, and on request the standard deviation of a new result, or without `noise` of its mean."""
        if not return_std:
            return self._all_tasks(self._means(X)) if isinstance(X, Encoded) else super().predict(X)
        mean, variance = self._moments(X)
        if noise:
            variance = self.calibration_.of_a_score(mean, variance)
        return self._all_tasks(mean), self._all_tasks(np.sqrt(variance))

    def predict_interval(self, X: Architectures, level: float = 0.9) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The low end, the median and the high end of a new result, each shaped like `predict` and in y's units."""
        width = calibration.half_width(level)
        centre, std = self.calibration_.of_a_result(*self._moments(X))
        return self._in_units(centre - width * std), self._in_units(centre), self._in_units(centre + width * std)

    def chance_above(self, X: Architectures, result: float) -> np.ndarray:
        """The chance that each row of X, once trained, has at least this result. Shaped like `predict`."""
        centre, std = self.calibration_.of_a_result(*self._moments(X))
        chances = [units.chance_above(centre[:, t], std[:, t], result) for t, units in enumerate(self.units_)]
        return self._all_tasks(np.column_stack(chances), np.nan)

    def chance_better(self, X: Architectures, other: Architectures, noise: bool = True) -> np.ndarray:
        """The chance that each row of X, once trained, beats the same row of `other`, or its only row.

        Without `noise`, the chance that it is better on average over many trainings.
        """
        a, b = self._values(X), self._values(other)
        if len(b) not in (1, len(a)):
            raise InputError(f"Compare the {len(a)} architectures with one other or with {len(a)}, not with {len(b)}.")
        b = np.broadcast_to(b, a.shape)
        (mean_a, variance_a), (mean_b, variance_b) = self._moments(Encoded(a)), self._moments(Encoded(b))
        together = np.empty_like(mean_a)
        for start in range(0, len(a), 128):
            pair = Encoded(a[start : start + 128]), Encoded(b[start : start + 128])
            together[start : start + 128] = np.column_stack(
                [self.covariance(*pair, task).diagonal() for task in self.learnt_tasks_]
            )
        variance = (
            np.maximum(variance_a + variance_b - 2 * together, 1e-9) + noise * 2 * self.calibration_.noise_variance
        )
        return self._all_tasks(special.ndtr((mean_a - mean_b) / np.sqrt(variance)), 0.5)

    def covariance(self, X: Architectures, other: Architectures, task: Hashable) -> np.ndarray:
        """The posterior covariance of one task's noise-free scores: (len(X), len(other))."""
        posterior, own, inflation = self._posterior_of(task)
        with self._computing():
            between = posterior.covariance_with(self._features(other), own)
            return self._in_batches(self._encoded(X), between) * inflation

    def covariance_among(self, X: Encoded, task: Hashable) -> Callable[[int], np.ndarray]:
        """The function from a row's number to its column of `covariance(X, X, task)`, for when few are needed."""
        posterior, own, inflation = self._posterior_of(task)
        with self._computing():
            column = posterior.covariance_among(self._features(X), own)

        def of_row(row: int) -> np.ndarray:
            with self._computing():
                return column(row).cpu().numpy() * inflation

        return of_row

    def effects(self, level: float = 0.9) -> pd.DataFrame:
        """What each choice adds to a result, against its column's average choice: `effect`, `low` and `high`.

        They are in y's units, averaged over training architectures that have that layer.
        """
        return effects.table(self, calibration.half_width(level))

    def hypervectors(self, dim: int = 1_000, task: Hashable | None = None) -> Hypervectors:
        """The fitted model as an HDC model, on the same device. The kernel's weights stay those that it learnt.

        For a model of one task, the scores tend to `predict`'s as `dim` grows. For one of several, which `task` names,
        they tend to `predict`'s at the training rows, and stay near them elsewhere.
        """
        check_is_fitted(self)
        check_count("dim", dim)
        if task is None and len(self.learnt_tasks_) > 1:
            raise InputError(f"This model has the tasks {listing(self.learnt_tasks_)}. Pick one with task=.")
        posterior, own, _ = self._posterior_of(self.learnt_tasks_[0] if task is None else task)
        reader = copy.copy(self)  # a later fit must not change how rows are read
        reader.posteriors_ = []  # nor need their kernels be kept
        with self._computing():
            training = self._features(Encoded(self.seen_, self.descriptors_))
            return Hypervectors(reader._features, training, posterior, own, int(dim), self.random_state)

    def beyond_training(self, X: Architectures) -> np.ndarray:
        """Whether each row has a number or a name outside all that the training rows had in that field."""
        return calibration.steps_beyond(self.space_, self.seen_, self._values(X)) > 0

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        check_count("random_state", self.random_state, least=0)
        for part in self.without:
            check_choice("Each part of `without`", part, PARTS)
        last = getattr(self, "learnt_by_group_", []) if self.warm_start else []
        training, scores = self._prepare(values, y), ranks.normal_scores(y)
        self.task_groups_ = self._group_tasks(scores)
        priors, self.learnt_by_group_ = self._priors(training), []
        for group, (tasks, prior) in enumerate(zip(self.task_groups_, priors, strict=True)):
            start = last[group].theta if group < len(last) and len(last[group].theta) == prior.size else None
            self.learnt_by_group_.append(
                learning.learn(prior, training.float(), scores[:, tasks], self.random_state, start)
            )
        self._condition(training, priors)

    def _prepare(self, values: np.ndarray, y: np.ndarray) -> Tensor:
        """Set what follows from the space and the rows alone, and give the rows' features."""
        self.seen_, self.y_, self.device_ = values, y, devices.resolve(self.device)
        self._check_memory()
        layout = (self.space_.columns, self.space_.choices, tuple(self.without), self.device_)
        if layout != getattr(self, "_layout", None):
            self.codes_ = Codes(self.space_, ordered="levels" not in self.without)
            if len(self.codes_.column) > MAX_AXES:
                raise InputError(
                    f"The columns have {len(self.codes_.column):,} choices in all, and BayesHD's limit is about "
                    f"{MAX_AXES:,}. Leave out columns that only identify the rows, or use {option('method', 'ridge')}."
                )
            like = torch.zeros(0, dtype=torch.float32, device=self.device_)
            self._structure, self._layout = Structure(self.codes_, "bundles" not in self.without, like), layout
        self.descriptors_ = features.of_cells(self.space_, values)
        self.standardisation_ = self.codes_.standardisation(self.descriptors_)
        return self._features(Encoded(values, self.descriptors_))

    def _check_memory(self) -> None:
        n_rows, n_tasks = self.y_.shape
        n_elements = int((np.isfinite(self.y_).sum(axis=0) ** 2).sum())
        remedy = "Use a sample, or fewer tasks at a time."
        if n_elements > MAX_KERNEL_ELEMENTS:
            most = math.isqrt(MAX_KERNEL_ELEMENTS // n_tasks)
            raise InputError(
                f"With {n_tasks} tasks BayesHD takes at most {most:,} rows, and there are {n_rows:,}. {remedy}"
            )
        try:  # now, and not after the hyperparameters have been learnt
            torch.empty(n_elements + 4_096 * n_rows, dtype=torch.float64, device=self.device_)
        except RuntimeError as error:
            needed = f"{8e-9 * n_elements:.1f} GB"
            raise InputError(f"BayesHD needs {needed} for {n_rows:,} rows, which it cannot get. {remedy}") from error

    def _group_tasks(self, scores: np.ndarray) -> list[np.ndarray]:
        """Tasks lean on those before them, so the best known and then the most typical come first."""
        known, n_tasks = np.nan_to_num(scores), scores.shape[1]
        typical = np.abs(known.T @ known - np.diag((known**2).sum(axis=0))).sum(axis=0).round(6)
        n_known = np.isfinite(scores).sum(axis=0)
        order = np.lexsort((np.array(list(map(str, self.learnt_tasks_))), -typical, -n_known))
        n_groups = min(n_tasks, math.ceil(n_tasks * len(self.codes_.column) / JOINT_EFFECTS))
        sparse = 2 * n_known[order] <= n_known.max()
        # A task with few results needs a well-known one in its group.
        n_groups = min(n_groups, (~sparse).sum())
        halves = (np.array_split(order[rows], n_groups) for rows in (~sparse, sparse))
        return list(map(np.concatenate, zip(*halves, strict=True)))

    def _priors(self, training: Tensor) -> list[Prior]:
        scores = ranks.normal_scores(self.y_)
        return [Prior(self._structure, training, scores[:, tasks], self.without) for tasks in self.task_groups_]

    def _condition(self, training: Tensor, priors: list[Prior]) -> None:
        """From the learnt hyperparameters and latent scores to all that predicting needs."""
        self.posteriors_ = []
        for tasks, prior, learnt in zip(self.task_groups_, priors, self.learnt_by_group_, strict=True):
            rows = list(map(np.flatnonzero, np.isfinite(self.y_.T[tasks])))
            covariance = prior(self._structure.tensor(learnt.theta))
            self.posteriors_.append(Posterior(covariance, training, training.new_tensor(learnt.latent), rows))
        self._task_order = np.concatenate(self.task_groups_).argsort()
        self.latent_ = np.hstack([learnt.latent for learnt in self.learnt_by_group_])[:, self._task_order]
        left_out_std = np.hstack([learnt.left_out_std for learnt in self.learnt_by_group_])[self._task_order]
        noise = self._by_task(lambda posterior: posterior.noise_variance).cpu().numpy()
        self.calibration_ = calibration.Calibration.of(self.y_, self.latent_, noise, left_out_std)
        self.noise_ = np.atleast_1d(self._all_tasks(self.calibration_.noise_variance[None])[0])
        targets = (self.space_.targets[task] for task in self.learnt_tasks_)
        self.units_ = list(map(Units.of, self.latent_.T, self.y_.T, targets, strict=True))

    def _predict(self, values: np.ndarray) -> np.ndarray:
        return self._means(Encoded(values))

    def _means(self, X: Encoded) -> np.ndarray:
        with self._computing():
            return self._in_batches(X, lambda x: self._by_task(lambda posterior: posterior.means(x)))

    def _moments(self, X: Architectures) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each architecture's quality, in latent scores."""
        encoded = self._encoded(X)
        with self._computing():
            both = self._in_batches(
                encoded, lambda x: self._by_task(lambda posterior: torch.stack(posterior.moments(x), dim=1))
            )
        beyond = calibration.steps_beyond(self.space_, self.seen_, encoded.values)
        return both[:, 0], self.calibration_.of_quality(both[:, 1], beyond)

    def _posterior_of(self, task: Hashable) -> tuple[Posterior, int, float]:
        """The posterior of a task's group, the task's number in it, and the factor on its variances."""
        check_choice("task", task, tuple(self.learnt_tasks_))
        t = self.learnt_tasks_.index(task)
        group = next(number for number, tasks in enumerate(self.task_groups_) if t in tasks)
        return self.posteriors_[group], self.task_groups_[group].tolist().index(t), self.calibration_.inflation[t]

    def _in_units(self, latent: np.ndarray) -> np.ndarray:
        results = [units(scores) for units, scores in zip(self.units_, latent.T, strict=True)]
        return self._all_tasks(np.column_stack(results), np.nan)

    def _by_task(self, compute: Callable[[Posterior], Tensor]) -> Tensor:
        """Join the groups' results, whose last axis is their tasks, in the order of y."""
        return torch.cat(list(map(compute, self.posteriors_)), dim=-1)[..., self._task_order]

    def _in_batches(self, X: Encoded, compute: Callable[[Tensor], Tensor]) -> np.ndarray:
        """Apply `compute` to the features of some rows at a time: few enough for a CPU's cache, or a GPU's memory."""
        on_cpu = self.device_.type == "cpu"
        size = max(256, (1 << 18 if on_cpu else 1 << 24) // len(self.seen_))
        block_rows = max(size, BLOCK_ROWS * 500 // max(500, len(self.seen_), len(self.codes_.column)))

        def block(start: int) -> np.ndarray:
            rows = X.take(slice(start, start + block_rows))
            return torch.cat(list(map(compute, self._features(rows).split(size)))).cpu().numpy()

        return np.concatenate(threads.each(block, range(0, max(len(X.values), 1), block_rows), on_cpu, "Scoring"))

    def _encoded(self, X: Architectures) -> Encoded:
        return X if isinstance(X, Encoded) else Encoded(self._values(X))

    def _features(self, X: Architectures) -> Tensor:
        values, descriptors = self._encoded(X)
        descriptors = features.of_cells(self.space_, values) if descriptors is None else descriptors
        offsets, factors = self.standardisation_
        return torch.as_tensor(self.codes_(values, (descriptors - offsets) * factors), device=self.device_)

    def _arrays(self) -> Arrays:
        arrays = {"model": np.array(MODEL), "values": self.seen_, "y": self.y_}
        for group, (tasks, learnt) in enumerate(zip(self.task_groups_, self.learnt_by_group_, strict=True)):
            parts = {
                "tasks": tasks,
                "theta": learnt.theta,
                "latent": learnt.latent,
                "left_out_std": learnt.left_out_std,
            }
            arrays |= {f"{group}.{name}": part for name, part in parts.items()}
        return arrays

    def _restore(self, arrays: Arrays) -> None:
        if arrays.get("model") != MODEL:
            warnings.warn(
                "This BayesHD was saved by an earlier perfhd. It has been fitted again on its stored rows, "
                "so its scores differ.",
                DataWarning,
                stacklevel=4,
            )
            self._fit(arrays["values"], arrays["y"])
            return
        training = self._prepare(arrays["values"], arrays["y"])
        groups = range(sum(name.endswith(".tasks") for name in arrays))
        self.task_groups_ = [arrays[f"{group}.tasks"] for group in groups]
        parts = ("theta", "latent", "left_out_std")
        self.learnt_by_group_ = [Learnt(*(arrays[f"{group}.{name}"].copy() for name in parts)) for group in groups]
        self._condition(training, self._priors(training))
