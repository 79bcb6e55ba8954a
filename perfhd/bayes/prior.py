"""BayesHD's hyperparameters, and a prior on every one. The same numbers serve every data set."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from perfhd.bayes.codes import Codes
from perfhd.bayes.covariance import Covariance

PARTS = ("levels", "weights", "bundles", "interactions", "tasks", "latent")

# What is expected before any data, as standard deviations of a score whose own is 1.
MAIN_EFFECTS, PAIRS, WHOLE, NOISE, LEAST_NOISE = 0.84, 0.17, 0.35, 0.3, 0.02
REACH = 0.5  # the typical length of an architecture's weighted bundle
TRUST_IN_CORRELATION = 0.8  # the tasks' effects are expected to correlate this share as much as their results do


class Spread(NamedTuple):
    """How far an array of hyperparameters may stray. Sizes are on a log scale: 0.7 is about a factor of two."""

    shape: tuple[str, ...]
    std: float
    part: str | None = None  # which of PARTS it belongs to


SPREADS = {
    # The size of the main effects.
    "task": Spread(("tasks", "one"), 0.3),
    "kind": Spread(("kinds",), 0.2, "weights"),
    "field": Spread(("fields",), 0.7, "weights"),
    "position": Spread(("columns",), 0.5, "weights"),  # smooth from layer to layer
    "column": Spread(("columns",), 0.15, "weights"),
    "task_field": Spread(("tasks", "fields"), 0.15, "weights"),
    "task_column": Spread(("tasks", "columns"), 0.12, "weights"),
    # How much of an effect is its position's own, its neighbours' or the whole field's.
    "sharing": Spread(("sharers", "kinds"), 0.5),
    # Correlation between tasks: of the main effects, and of the rest.
    "loadings": Spread(("tasks", "tasks"), 0.04, "tasks"),
    "mixing": Spread(("tasks", "tasks"), 0.25, "tasks"),
    # The residual: its size, which columns interact, and how alike a field's choices are.
    "noise": Spread(("tasks",), 1.0),
    "interactions": Spread(("orders",), 0.7),
    "task_interactions": Spread(("tasks", "orders"), 0.5),
    "reach": Spread((), 0.5),
    "relevance_field": Spread(("fields",), 0.3, "weights"),
    "relevance_column": Spread(("columns",), 0.2, "weights"),
    "relevance_task": Spread(("tasks", "columns"), 0.2, "weights"),
    "relevance_bundle": Spread(("fields",), 0.5),
    "likeness": Spread(("channels", "channels"), 0.2, "weights"),
}


class Prior:
    """Maps `size` independent standard normal numbers θ to a `Covariance`, so that the log prior is −½‖θ‖²."""

    def __init__(self, codes: Codes, scores: np.ndarray, without: Collection[str], device: torch.device) -> None:
        self.without, self.device = without, device
        self.column, self.field, self.channel, self.kind = (
            torch.as_tensor(index, device=device) for index in (codes.column, codes.field, codes.channel, codes.kind)
        )
        positions = [column.position for column in codes.space.columns]
        widths = np.array([len(members) for members in codes.space.fields.values()])
        lengths = {"tasks": scores.shape[1], "columns": len(positions), "fields": len(widths)}
        lengths |= {"channels": int(codes.channel.max()) + 1, "one": 1, "orders": 2, "kinds": 3, "sharers": 3}
        self.shapes = [[lengths[axis] for axis in spread.shape] for spread in SPREADS.values()]
        self.size = sum(map(math.prod, self.shapes))

        # A field with many positions is expected to matter more than a lone column, but less in each of them.
        self.share = self._tensor((widths**-0.5 / np.sqrt(widths).sum())[codes.field])
        self.same_column = self._tensor(codes.column[:, None] == codes.column)
        same_channel, nearness = codes.channel[:, None] == codes.channel, _nearness(positions)
        self.smooth = self._tensor(_root(nearness) * [[bool(position)] for position in positions])
        own = np.eye(len(codes.column))
        shared = [same_channel * nearness[np.ix_(codes.column, codes.column)], same_channel]
        self.sharers = self._tensor(np.stack([own, *([own, own] if "bundles" in without else shared)]))

        channels, firsts = np.unique(codes.channel, return_index=True)
        layered = (widths[codes.field[firsts]] > 1) & ("bundles" not in without)
        self.bundles = self._tensor(codes.channel[:, None] == channels[layered])
        self.bundle_field = torch.as_tensor(codes.field[firsts][layered], device=device)

        known = np.nan_to_num(scores) / np.sqrt(np.nansum(scores**2, axis=0))
        trust = 0 if "tasks" in without else TRUST_IN_CORRELATION
        self.loadings = self._tensor(_root(trust * known.T @ known + (1 - trust) * np.eye(scores.shape[1])))

    def __call__(self, theta: Tensor) -> Covariance:
        parts = zip(SPREADS.items(), self.shapes, theta.split(list(map(math.prod, self.shapes))), strict=True)
        h = {
            name: part.view(shape) * (0 if spread.part in self.without else spread.std)
            for (name, spread), shape, part in parts
        }
        by_column = self.smooth @ h["position"] + h["column"] + h["task_column"]
        log_size = by_column[:, self.column] + (h["field"] + h["task_field"])[:, self.field] + h["kind"][self.kind]
        unmix = theta.new_ones(len(log_size)).diag() - h["mixing"].tril(-1)
        return Covariance(unmix, self._effects(h, log_size, unmix), self._projections(h, log_size), *self._sizes(h))

    def _effects(self, h: dict[str, Tensor], log_size: Tensor, unmix: Tensor) -> Tensor:
        """(between tasks) × (between axes), scaled by each axis's size in each task."""
        shares = h["sharing"].softmax(dim=0)[:, self.kind, None]
        between_axes = (shares * self.sharers).sum(dim=0)
        size = MAIN_EFFECTS * self.share.sqrt() * (log_size + h["task"]).exp()
        loadings = (unmix[:, None, :] * size.T @ F.normalize(self.loadings + h["loadings"])).flatten(0, 1)
        between_tasks = loadings @ loadings.T
        return (between_tasks.view(*size.shape, *size.shape) * between_axes[:, None, :]).view_as(between_tasks)

    def _projections(self, h: dict[str, Tensor], log_size: Tensor) -> Tensor:
        """Choices with large main effects are expected to interact most."""
        by_column = h["relevance_column"] + h["relevance_task"]
        relevance = (
            self.share.sqrt() * (log_size / 2 + by_column[:, self.column] + h["relevance_field"][self.field]).exp()
        )
        length = (2 * relevance**2 / self.same_column.sum(dim=0)).sum(dim=1, keepdim=True).sqrt()
        likeness = self.sharers[0] + h["likeness"][self.channel][:, self.channel] * self.same_column
        items = likeness * (REACH * h["reach"].exp() * relevance / length)[:, None, :]
        return torch.cat([items, items @ self.bundles * h["relevance_bundle"][self.bundle_field].exp()], dim=2)

    def _sizes(self, h: dict[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """The variances of the pairs, the whole and the noise. A quiet task is expected to have less of all three."""
        pairs, whole = (h["interactions"] + h["task_interactions"] + h["noise"][:, None] / 2).exp().T
        present = 1e-30 if "interactions" in self.without else 1
        return (
            present * (PAIRS * pairs / (REACH * h["reach"].exp()) ** 2) ** 2,
            present * (WHOLE * whole) ** 2,
            (NOISE * h["noise"].exp()) ** 2 + LEAST_NOISE**2,
        )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float64, device=self.device)


def _nearness(positions: list[tuple[int, ...]]) -> np.ndarray:
    """A Gaussian kernel between the columns' positions, whose width is a fifth of the network's depth."""
    nearness = np.eye(len(positions))
    for length in {len(position) for position in positions} - {0}:
        members = [j for j, position in enumerate(positions) if len(position) == length]
        axes = zip(*(positions[j] for j in members), strict=True)
        places = np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in axes])
        places = places / np.maximum(places.max(axis=0) / 5, 0.7)
        nearness[np.ix_(members, members)] = np.exp(-((places[:, None] - places) ** 2).sum(axis=2) / 2)
    return nearness


def _root(matrix: np.ndarray) -> np.ndarray:
    """The symmetric square root, which unlike a Cholesky factor does not depend on the order of the rows."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T
