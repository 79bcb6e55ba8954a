"""What the shape of a space suggests before any result: how much each axis should matter, and which go together."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfhd.bayes.codes import SLOPE, WAVE, Codes, Family


class Expectation(NamedTuple):
    """What is expected of one family of fields, relative to a listed choice that is repeated in every layer."""

    weight: float  # its share of the variance
    main_effects: float = 1.0  # the rest of that share shows only in interactions
    waves: float = 1.0  # a response to a continuous choice is expected to be smooth


FAMILIES = {
    Family.LISTED: Expectation(1.0),
    Family.RANGE: Expectation(1.0, main_effects=0.5, waves=0.25),
    Family.GRID: Expectation(1.0, waves=0.7),
    Family.KNOWN: Expectation(0.3, main_effects=0.3, waves=0.1),
    Family.EARLY: Expectation(0.3, main_effects=0.3, waves=0.1),  # until `Prior` has seen how well it ranks
    Family.PATHS: Expectation(1.5, main_effects=0.3),
    Family.FLOW: Expectation(1.0, main_effects=0.15),
    Family.PLACES: Expectation(0.3),
}
RANGE_FAMILIES = (Family.RANGE, Family.GRID)
CELL_FAMILIES = (Family.PATHS, Family.FLOW, Family.PLACES)
MOST_TURNED = 32  # with more ranges than this, there are too many directions between them to learn
CELLS = 8.0  # the weight of all the descriptors together
WHOLE_NETWORK = 2.0  # a choice that is made once holds for every layer


class Structure:
    """Tensors with a row per axis, for `Prior` to build on."""

    def __init__(self, codes: Codes, bundled: bool, like: Tensor) -> None:
        self.dtype, self.device = like.dtype, like.device
        self.column, self.field, self.channel, self.kind = (
            torch.as_tensor(index, device=self.device)
            for index in (codes.column, codes.field, codes.channel, codes.kind)
        )
        self.free_channels = self.tensor(~np.isin(codes.kind, (SLOPE, WAVE)))
        on_grid = (np.array(codes.families) == Family.GRID)[codes.field]
        self.grid_waves = self.tensor(on_grid & (codes.kind == WAVE))
        is_early = (np.array(codes.families) == Family.EARLY)[codes.field]
        self.early_slopes = np.flatnonzero(is_early & (codes.kind == SLOPE)).tolist()
        self.axes_in_column = self.tensor(np.bincount(codes.column)[codes.column])
        self.lengths = {"columns": len(codes.positions), "fields": len(codes.families)}
        self.lengths["channels"] = int(codes.channel.max()) + 1
        self._expect_sizes(codes)
        self._relate_layers(codes, bundled)
        self._find_ranges(codes)

    def _expect_sizes(self, codes: Codes) -> None:
        """An axis's scale is √(its field's share of the variance ÷ the field's columns)."""
        families = np.array(codes.families)
        of_cells = np.isin(families, CELL_FAMILIES)
        widths = np.bincount(codes.field[np.unique(codes.column, return_index=True)[1]])
        shares = _shares(families, of_cells, widths)
        self.shares = {"cells": shares[of_cells].sum(), "ranges": shares[np.isin(families, RANGE_FAMILIES)].sum()}
        self.shares["layers"] = 1 - sum(self.shares.values())
        _, main_effects, waves = np.array([FAMILIES[family] for family in families])[codes.field].T
        scales = np.sqrt(shares / widths)[codes.field] * np.where(codes.kind == WAVE, waves, 1)
        self.effect_scales, self.ard_scales = self.tensor(scales * main_effects), self.tensor(scales)

    def _relate_layers(self, codes: Codes, bundled: bool) -> None:
        """B (n_axes, n_bundles) sums each channel over its layers. N Nᵀ correlates a channel at nearby layers."""
        smooth = _smooth(codes.positions)
        layered = np.array(list(map(bool, codes.positions)))[codes.column] & bundled
        bundles = codes.channel[:, None] == np.unique(codes.channel[layered])
        neighbours = [np.empty((len(layered), 0))]
        for members in bundles.T:
            factors = smooth[codes.column] * members[:, None]
            neighbours.append(factors[:, np.abs(factors).max(axis=0) > 1e-3])
        self.smooth, self.bundles, self.neighbours = map(self.tensor, (smooth, bundles, np.hstack(neighbours)))
        self.layered = torch.as_tensor(layered, device=self.device)
        self.bundle_field = torch.as_tensor(codes.field[bundles.argmax(axis=0)], device=self.device)
        self.lengths["smooth"] = smooth.shape[1]

    def _find_ranges(self, codes: Codes) -> None:
        """The slopes of the ranges that are chosen once, whose best values may move together."""
        is_lone = np.array([not position for position in codes.positions])[codes.column]
        is_range = np.isin(codes.families, RANGE_FAMILIES)[codes.field]
        slopes = np.flatnonzero(is_lone & is_range & (codes.kind == SLOPE))
        slopes = slopes if len(slopes) <= MOST_TURNED else slopes[:0]
        self.ranges = self.tensor(np.arange(len(codes.kind))[:, None] == slopes)
        self.lengths["ranges"] = len(slopes)

    def tensor(self, array: np.ndarray) -> Tensor:
        """In the precision and on the device that learning uses."""
        return torch.as_tensor(array, dtype=self.dtype, device=self.device)


def _shares(families: np.ndarray, of_cells: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Each field's expected share of the variance. A wide one matters more in all, but less in each column."""
    weights = np.sqrt(widths) * [FAMILIES[family].weight for family in families]
    weights[~of_cells] /= np.sqrt(widths[~of_cells].max(initial=1))
    lone = ~of_cells & (widths == 1)
    weights[lone] = [WHOLE_NETWORK * FAMILIES[family].weight for family in families[lone]]
    weights[of_cells] *= CELLS / max(weights[of_cells].sum(), 1e-9)
    return weights / weights.sum()


def _smooth(positions: list[tuple[int, ...]]) -> np.ndarray:
    """A factor (n_columns, n_factors) of a Gaussian kernel between positions, whose width is a fifth of the depth.

    It is Nyström's, from a few positions spread along the depth, so that its size does not grow with the layers.
    """
    blocks = [np.zeros((len(positions), 0))]
    for length in sorted({len(position) for position in positions} - {0}):
        members = [j for j, position in enumerate(positions) if len(position) == length]
        axes = zip(*(positions[j] for j in members), strict=True)
        steps = np.column_stack([np.unique(axis, return_inverse=True)[1] for axis in axes])
        places = steps / np.maximum(steps.max(axis=0) / 5, 0.7)
        anchors = np.unique((places / 0.4).round(), axis=0, return_index=True)[1]
        nearness = np.exp(-((places[:, None] - places[anchors]) ** 2).sum(axis=2) / 2)
        values, vectors = np.linalg.eigh(nearness[anchors])
        large = values > 1e-4
        blocks.append(np.zeros((len(positions), large.sum())))
        blocks[-1][members] = nearness @ (
            vectors[:, large] / np.sqrt(values[large]) * np.sign(vectors[0, large] + 1e-9)
        )
    return np.hstack(blocks)
