"""BayesHD's covariance, and the priors on its hyperparameters.

With many dimensions, bundling adds kernels and binding multiplies them. Each task's latent score is

    a weighted bundle of the columns' items     main effects, correlated across positions and across tasks
  + that bundle bound with itself               interactions of pairs
  + the binding of all the items                interactions of any order
  + noise.

What the main effects leave unexplained may be correlated across tasks too. So each task first has a learnt
multiple of the tasks before it taken away, and the rest of its interactions and noise are its own.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfhd.bayes.codes import Codes

PARTS = ("levels", "weights", "bundles", "interactions", "tasks", "latent")
LEVEL_VARIANCE = 0.25  # of each task's intercept

P = dict(field=.7,position=.5,column=.15,task=.5,task_field=.3,task_column=.12,embedding=.15,sharing=1.,corr=.06,mix=.25,noise=1.2,amp=1.,task_amp=.7,
  rel_field=.5,rel_column=.2,rel_task=.2,rel_bundle=.7,reach=.5,tie=.5,pair0=.15,full0=.25,noise0=.3,reach0=1.2,shrink=.8,main0=.7,matern=1,steps=40,lr=.4,bundle0=1.,share0=0.,floor=.02,kind=.3,emb_main=1)


class Residual(NamedTuple):
    """The covariance of one task's interactions and noise."""

    projection: Tensor  # (n_axes, width): features to the weighted bundle
    pairs: Tensor
    whole: Tensor
    noise: Tensor

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """Without the noise, for features a (..., n, n_axes) and b (..., m, n_axes): (..., n, m)."""
        a, b = a @ self.projection, b @ self.projection
        overlap = a @ b.mT
        distance = ((a**2).sum(dim=-1)[..., None] + (b**2).sum(dim=-1)[..., None, :]).sub_(overlap, alpha=2)
        distance = distance.clamp(min=1e-14).sqrt()
        return self.pairs * overlap**2 + self.whole * (1 + distance) * (-distance).exp() + LEVEL_VARIANCE


class Covariance(NamedTuple):
    """The model for given hyperparameters. A task's *own part* is its row of `unmix` times the latent scores."""

    unmix: Tensor  # (n_tasks, n_tasks), lower triangular with a unit diagonal
    effects: Tensor  # (n_tasks · n_axes,) squared: the prior covariance of the own parts' main effects
    projections: Tensor  # this and the rest: the fields of `Residual`, for every task
    pairs: Tensor
    whole: Tensor
    noise: Tensor

    @property
    def residuals(self) -> list[Residual]:
        """One for each task."""
        return list(map(Residual, self.projections, self.pairs, self.whole, self.noise))


class Prior:
    """Maps independent standard normal numbers to a `Covariance`, so that the log prior is −½‖θ‖²."""

    def __init__(self, codes: Codes, scores: Tensor, without: Collection[str] = ()) -> None:
        self.without, self.like = without, scores
        columns, n_tasks = codes.space.columns, scores.shape[1]
        self.column, self.field, self.channel, self.kind = (
            torch.as_tensor(index, device=scores.device) for index in (codes.column, codes.field, codes.channel, codes.kind)
        )
        n_columns, n_fields, n_channels = len(columns), len(codes.space.fields), int(codes.channel.max()) + 1
        sizes = np.array([len(members) for members in codes.space.fields.values()])

        # A field with many positions is expected to matter more than a lone column, but less in each of them.
        self.share = self._tensor(sizes**-0.5 / np.sqrt(sizes).sum())[self.field]
        self.same_column = self._tensor(codes.column[:, None] == codes.column)
        self.same_channel = self._tensor(codes.channel[:, None] == codes.channel)
        nearness = _nearness([column.position for column in columns])
        self.smooth = self._tensor(_root(nearness) * [[bool(column.position)] for column in columns])
        self.near = self.same_channel * self._tensor(nearness[codes.column][:, codes.column])
        layered = np.unique(codes.channel[sizes[codes.field] > 1]) if "bundles" not in without else np.empty(0, int)
        self.bundles = self._tensor(codes.channel[:, None] == layered)
        self.bundle_field = torch.as_tensor(codes.field[(codes.channel[:, None] == layered).argmax(axis=0)], device=scores.device)

        known = scores.nan_to_num().cpu().numpy()
        known = known / np.linalg.norm(known, axis=0)
        pull = 0 if "tasks" in without else P["shrink"]
        self.loadings = self._tensor(_root(pull * known.T @ known + (1 - pull) * np.eye(n_tasks)))

        weights, tasks = float("weights" not in without), float("tasks" not in without)
        # name: (shape, standard deviation). Sizes are on a log scale, so 0.7 means "within a factor of two".
        self.spreads: dict[str, tuple[tuple[int, ...], float]] = {
            "kind": ((3,), P["kind"] * weights),
            "field": ((n_fields,), P["field"] * weights),
            "position": ((n_columns,), P["position"] * weights),
            "column": ((n_columns,), P["column"] * weights),
            "task": ((n_tasks, 1), P["task"]),
            "task_field": ((n_tasks, n_fields), P["task_field"] * weights),
            "task_column": ((n_tasks, n_columns), P["task_column"] * weights),
            "embedding": ((n_channels, n_channels), P["embedding"] * weights),
            "sharing": ((3, 3), P["sharing"]),
            "loadings": ((n_tasks, n_tasks), P["corr"] * tasks),
            "mixing": ((n_tasks, n_tasks), P["mix"] * tasks),
            "noise": ((n_tasks,), P["noise"]),
            "interactions": ((2,), P["amp"]),
            "task_interactions": ((n_tasks, 2), P["task_amp"]),
            "reach": ((), P["reach"]),
            "relevance_field": ((n_fields,), P["rel_field"] * weights),
            "relevance_column": ((n_columns,), P["rel_column"] * weights),
            "relevance_task": ((n_tasks, n_columns), P["rel_task"] * weights),
            "relevance_bundle": ((n_fields,), P["rel_bundle"]),
        }
        self.sizes = [int(np.prod(shape)) for shape, _ in self.spreads.values()]
        self.size = sum(self.sizes)

    def __call__(self, theta: Tensor) -> Covariance:
        h = {
            name: part.view(shape) * spread
            for (name, (shape, spread)), part in zip(self.spreads.items(), theta.split(self.sizes), strict=True)
        }
        # The log size of each axis's effect in each task, and how alike a field's choices are.
        by_column = self.smooth @ h["position"] + h["column"] + h["task_column"]
        log_size = by_column[:, self.column] + (h["field"] + h["task_field"])[:, self.field] + h["kind"][self.kind]
        embedding = self._eye(len(self.column)) + h["embedding"][self.channel][:, self.channel] * self.same_column
        unmix = self._eye(len(log_size)) - h["mixing"].tril(-1)
        return Covariance(unmix, self._effects(h, log_size, embedding, unmix), *self._residuals(h, log_size, embedding))

    def _effects(self, h: dict[str, Tensor], log_size: Tensor, embedding: Tensor, unmix: Tensor) -> Tensor:
        # An effect is part its position's own, part its neighbours', and part the whole field's: a position-free bundle.
        own, near, free = h["sharing"].softmax(dim=0)[:, self.kind, None].sqrt()
        axes = own**2 * self._eye(len(own)) + near * self.near * near.T + free * self.same_channel * free.T
        axes = self._eye(len(own)) if "bundles" in self.without else axes
        if P["emb_main"]: axes = embedding @ axes @ embedding.T
        loadings = torch.nn.functional.normalize(self.loadings + h["loadings"])
        size = (log_size + h["task"]).exp() * (P["main0"] * self.share).sqrt()
        mixed = unmix[:, None, :] * size.T @ loadings  # (n_tasks, n_axes, n_tasks)
        n_tasks, n_axes = size.shape
        flat = mixed.flatten(0, 1)
        return ((flat @ flat.T).view(n_tasks, n_axes, n_tasks, n_axes) * axes[:, None, :]).view(len(flat), len(flat))

    def _residuals(self, h: dict[str, Tensor], log_size: Tensor, embedding: Tensor) -> tuple[Tensor, ...]:
        # Choices with large main effects are expected to interact most.
        by_column = h["relevance_column"] + h["relevance_task"]
        relevance = (P["tie"] * log_size + by_column[:, self.column] + h["relevance_field"][self.field]).exp()
        items = embedding * (relevance * self.share.sqrt())[:, None, :]
        bundles = items @ self.bundles * P["bundle0"] * h["relevance_bundle"][self.bundle_field].exp()
        length = ((relevance**2 * self.share / self.same_column.sum(dim=0)).sum(dim=1) * (1 + P["bundle0"]**2)).sqrt()
        reach = P["reach0"] * h["reach"].exp()
        projections = torch.cat([items, bundles], dim=2) * (reach / length)[:, None, None]
        pairs, whole = (2 * (h["interactions"] + h["task_interactions"] + h["noise"][:, None] / 2)).exp().T
        on = float("interactions" not in self.without)
        noise = (P["noise0"] * h["noise"].exp()) ** 2 + P["floor"]**2
        return projections, on * P["pair0"]**2 * pairs / reach**4, on * P["full0"]**2 * whole, noise

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array).to(self.like)

    def _eye(self, n: int) -> Tensor:
        return self.like.new_ones(n).diag()


def _nearness(positions: list[tuple[int, ...]]) -> np.ndarray:
    """A Gaussian kernel between columns' positions, whose width is a fifth of the network's depth."""
    nearness = np.eye(len(positions))
    for length in {len(position) for position in positions} - {0}:
        members = [j for j, position in enumerate(positions) if len(position) == length]
        places = np.array([np.unique(axis, return_inverse=True)[1] for axis in zip(*(positions[j] for j in members), strict=True)]).T
        places = places / np.maximum(places.max(axis=0) / 5, 0.7)
        nearness[np.ix_(members, members)] = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 2)
    return nearness


def _root(matrix: np.ndarray) -> np.ndarray:
    """The symmetric square root, which unlike a Cholesky factor does not depend on the order of the rows."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T
