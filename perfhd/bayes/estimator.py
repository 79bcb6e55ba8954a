"""BayesHD as a scikit-learn estimator."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import special
from torch import Tensor

from perfhd import ranks
from perfhd.bayes import learning, units
from perfhd.bayes.codes import Codes
from perfhd.bayes.covariance import Covariance
from perfhd.bayes.posterior import Posterior
from perfhd.bayes.prior import PARTS
from perfhd.core import devices
from perfhd.core.ranker import SavedRanker
from perfhd.core.storage import Arrays
from perfhd.errors import InputError, check_choice, check_count

MAX_AXES = 3_000
MAX_KERNEL_ELEMENTS = 1_000_000_000  # over all tasks, at eight bytes each
JOINT_EFFECTS = 800  # tasks are learnt together in groups with about this many main effects, at most
MAX_EFFECT_LEVELS = 12


class BayesHD(SavedRanker):
    """A Gaussian process whose covariance is an HDC expression. Scores are on the scale of normal scores.

    without: parts to leave out, for an ablation; see `perfhd.bayes.PARTS`.
    random_state: picks the rows that teach the hyperparameters, in a table too large to use them all.

    After fitting, `noise_` is each task's noise variance, and `seen_` the training rows as the space's values.
    """

    def __init__(self, *, without: Sequence[str] = (), device: str = "auto", random_state: int = 0) -> None:
        self.without = without
        self.device = device
        self.random_state = random_state

    def predict(self, X: Any, return_std: bool = False, noise: bool = True) -> Any:
        """The mean scores, and on request the standard deviation of a new result, or without `noise` of its mean."""
        if not return_std:
            return super().predict(X)
        mean, variance = self._moments(X)
        if noise:  # n rows also fix the centre and the width of the scale itself only so well
            variance += self._noise + self._misshape + (1 + mean**2 / 2) / np.isfinite(self.y_).sum(axis=0)
        return self._all_tasks(mean), self._all_tasks(np.sqrt(variance))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The low end, the median and the high end of a new result, each shaped like `predict` and in y's units."""
        width, (mean, variance) = _half_width(level), self._moments(X)
        std = np.sqrt(variance + self._noise)
        low, middle, high = (self._all_tasks(self._in_units(mean + k * width * std), np.nan) for k in (-1, 0, 1))
        return low, middle, high

    def chance_better(self, X: Any, other: Any, noise: bool = True) -> np.ndarray:
        """The chance that each row of X, once trained, beats the same row of `other`, or its only row.

        Without `noise`, the chance that it is better on average over many trainings.
        """
        a, b = self._values(X), self._values(other)
        if len(b) not in (1, len(a)):
            raise InputError(f"Compare the {len(a)} architectures with one other or with {len(a)}, not with {len(b)}.")
        pairs = np.stack([a, np.broadcast_to(b, a.shape)], axis=1)
        variance = self._variance(pairs, np.array([[1.0, -1.0]]))[:, 0] + noise * 2 * self._noise
        lead = (self._predict(a) - self._predict(b)) / np.sqrt(variance + 1e-12)
        return self._all_tasks(special.ndtr(lead), 0.5)

    def covariance(self, X: Any, other: Any, task: Any) -> np.ndarray:
        """The posterior covariance of one task's noise-free scores: (len(X), len(other))."""
        check_choice("task", task, tuple(self.learnt_tasks_))
        t = self.learnt_tasks_.index(task)
        [(tasks, posterior)] = [(tasks, posterior) for tasks, posterior in self._groups() if t in tasks]
        b = self._features(self._values(other))
        return self._in_batches(self._values(X), lambda a: posterior.between(a, b, tasks.tolist().index(t)))

    def effects(self, level: float = 0.9) -> pd.DataFrame:
        """What each choice adds to a result, against its column's average choice: `effect`, `low` and `high`.

        They are in y's units, averaged over training architectures that have that layer.
        """
        width, tables = _half_width(level), []
        for j, column in enumerate(self.space_.columns):
            options = self.space_.options(j)
            if column.numeric and len(options) > MAX_EFFECT_LEVELS:
                options = np.unique(options[np.linspace(0, len(options) - 1, MAX_EFFECT_LEVELS).round().astype(int)])
            if len(options) < 2:
                continue
            hosts = self.seen_ if column.optional else self.seen_[~np.isnan(self.seen_[:, j])]
            hosts = np.random.default_rng(0).permutation(hosts)[: max(1, 300 // len(options))]
            varied = np.tile(hosts, (len(options), 1))
            varied[:, j] = options.repeat(len(hosts))
            labels = self.space_.frame(varied[:: len(hosts)])[column.name].to_numpy(dtype=object)
            contrasts = (np.eye(len(options)) - 1 / len(options)).repeat(len(hosts), axis=1) / len(hosts)
            mean = contrasts @ self._predict(self.space_.drop_unused_layers(varied))
            std = np.sqrt(self._variance(varied[None], contrasts)[0])
            for t, task in enumerate(self.learnt_tasks_):
                shifts = {"effect": mean[:, t], "low": (mean - width * std)[:, t], "high": (mean + width * std)[:, t]}
                gains = {name: units.gain(shift, self.latent_[:, t], self.y_[:, t]) for name, shift in shifts.items()}
                tables.append(pd.DataFrame({"task": task, "column": column.name, "choice": labels, **gains}))
        if not tables:
            raise InputError("No column has more than one choice, so there are no effects to report.")
        return pd.concat(tables, ignore_index=True)

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        check_count("random_state", self.random_state, least=0)
        for part in self.without:
            check_choice("Each part of `without`", part, PARTS)
        self._prepare(values, y)
        scores, features = ranks.normal_scores(y), self._features(values)
        self.latent_, covariances = np.empty_like(y), []
        self.task_groups_ = self._group_tasks(scores)
        for tasks in self.task_groups_:
            covariance, latent = learning.learn(
                self.codes_, features, scores[:, tasks], self.without, self.random_state
            )
            self.latent_[:, tasks] = latent.cpu().numpy()
            covariances.append(covariance)
        self._condition(covariances)

    def _prepare(self, values: np.ndarray, y: np.ndarray) -> None:
        self.seen_, self.y_, self.device_ = values, y, devices.resolve(self.device)
        self.codes_ = Codes(self.space_, ordered="levels" not in self.without)
        if len(self.codes_.column) > MAX_AXES:
            raise InputError(
                f"The columns have {len(self.codes_.column):,} choices in all, and BayesHD's limit is about "
                f"{MAX_AXES:,}. Leave out columns that only identify the rows, or use the method 'ridge'."
            )
        if (np.isfinite(y).sum(axis=0) ** 2).sum() > MAX_KERNEL_ELEMENTS:
            raise InputError(
                f"With {y.shape[1]} tasks BayesHD takes at most {int(np.sqrt(MAX_KERNEL_ELEMENTS / y.shape[1])):,} "
                f"rows, and there are {len(y):,}. Use a sample, or fewer tasks at a time."
            )

    def _group_tasks(self, scores: np.ndarray) -> list[np.ndarray]:
        """Tasks lean on those before them, so the best known and then the most typical come first."""
        known = np.nan_to_num(scores)
        typical = np.abs(known.T @ known - np.diag((known**2).sum(axis=0))).sum(axis=0).round(6)
        order = np.lexsort((list(map(str, self.learnt_tasks_)), -typical, np.isnan(scores).sum(axis=0)))
        return np.array_split(order, min(len(order), -(-len(order) * len(self.codes_.column) // JOINT_EFFECTS)))

    def _condition(self, covariances: list[Covariance]) -> None:
        features, self.posteriors_ = self._features(self.seen_), []
        for tasks, covariance in zip(self.task_groups_, covariances, strict=True):
            rows = list(map(np.flatnonzero, np.isfinite(self.y_.T[tasks])))
            self.posteriors_.append(Posterior(covariance, features, self._tensor(self.latent_[:, tasks]), rows))
        # Normal scores stray from latent ones: by up to about 2/n through the luck of which rows were drawn, and
        # beyond that because the results are not bell-shaped. Only the first part is doubt about a result itself.
        straying = np.nanmean((self.latent_ - ranks.normal_scores(self.y_)) ** 2, axis=0)
        luck = np.minimum(straying, 2 / np.isfinite(self.y_).sum(axis=0))
        self._noise = self._by_task(lambda posterior: posterior.noise).cpu().numpy() + luck
        self._misshape = straying - luck
        self.noise_ = np.atleast_1d(self._all_tasks(self._noise[None])[0])

    def _predict(self, values: np.ndarray) -> np.ndarray:
        return self._in_batches(
            values, lambda x: self._by_task(lambda posterior: posterior.own_mean(x) @ posterior.mix.T)
        )

    def _moments(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        values = self._values(X)
        return self._predict(values), self._variance(values[:, None], np.ones((1, 1)))[:, 0]

    def _variance(self, groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = self._tensor(weights)
        return self._in_batches(groups, lambda x: self._by_task(lambda posterior: posterior.variance(x, sums)))

    def _in_units(self, latent: np.ndarray) -> np.ndarray:
        return np.column_stack(list(map(units.to_units, latent.T, self.latent_.T, self.y_.T)))

    def _groups(self) -> Iterator[tuple[np.ndarray, Posterior]]:
        return zip(self.task_groups_, self.posteriors_, strict=True)

    def _by_task(self, compute: Callable[[Posterior], Tensor]) -> Tensor:
        """Join the groups' results, whose last axis is their tasks, in the order of y."""
        return torch.cat(list(map(compute, self.posteriors_)), dim=-1)[..., np.concatenate(self.task_groups_).argsort()]

    def _in_batches(self, values: np.ndarray, compute: Callable[[Tensor], Tensor]) -> np.ndarray:
        """Apply `compute` to the features of some rows at a time: few enough for a CPU's cache, or a GPU's memory."""
        size = max(256, (1 << 18 if self.device_.type == "cpu" else 1 << 24) // len(self.seen_))
        blocks = (
            self._features(values[start : start + 16 * size]) for start in range(0, max(len(values), 1), 16 * size)
        )
        return np.concatenate([compute(part).cpu().numpy() for block in blocks for part in block.split(size)])

    def _features(self, values: np.ndarray) -> Tensor:
        features = self.codes_(values.reshape(-1, values.shape[-1]))
        return self._tensor(features.reshape(*values.shape[:-1], features.shape[1]))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float64, device=self.device_)

    def _arrays(self) -> Arrays:
        arrays = {"values": self.seen_, "y": self.y_, "latent": self.latent_}
        for group, (tasks, posterior) in enumerate(self._groups()):
            arrays[f"{group}.tasks"] = tasks
            arrays |= {f"{group}.{name}": part.cpu().numpy() for name, part in posterior.covariance._asdict().items()}
        return arrays

    def _restore(self, arrays: Arrays) -> None:
        self.without = tuple(self.without)
        self._prepare(arrays["values"], arrays["y"])
        groups = range(sum(name.endswith(".tasks") for name in arrays))
        self.latent_, self.task_groups_ = arrays["latent"], [arrays[f"{group}.tasks"] for group in groups]
        parts = ([self._tensor(arrays[f"{group}.{name}"].copy()) for name in Covariance._fields] for group in groups)
        self._condition([Covariance(*part) for part in parts])


def _half_width(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")
    return float(special.ndtri((1 + level) / 2))
