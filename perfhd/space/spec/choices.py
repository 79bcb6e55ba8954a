"""What each column of a table may be: a list of choices or a range, and whether it may be blank."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from perfhd.space.model import Blank, Column, Range, Schema
from perfhd.space.model.cells import Cell, EdgeCell, Part, is_cut
from perfhd.space.model.columns import denoised, distinct, significant

MOST_LEVELS = 24  # more different numbers than this are not a list of choices
LISTED_STEPS = 32  # a stepped range of so few numbers is a list of them
UNLUCKY = 1e-3  # a choice that a layer never showed is still its own, unless missing it was less likely than this


def of_columns(draft: Schema, values: np.ndarray) -> Iterator[Column]:
    """The draft's columns, with the choices and blanks that they show within their depth."""
    cell_of = {j: cell for cell, genes in draft.genes.items() for j in genes}
    for members in draft.fields.values():
        own = {j: values[draft.within_depth(j, values), j] for j in members}
        seen = {j: own[j][~np.isnan(own[j])] for j in members}
        shared = _missed_by_chance(list(seen.values()))
        first = draft.columns[members[0]]
        ranged = first.numeric and members[0] not in cell_of and hardly_repeat(np.concatenate(list(seen.values())))
        for j in members:
            column, n_blanks = draft.columns[j], len(own[j]) - len(seen[j])
            if column.known:
                yield column
                continue
            pooled = np.append(seen[j], shared if len(seen[j]) else [])
            listed = distinct((draft.as_choice(j, value) for value in np.unique(pooled)), column.numeric)
            column = replace(column, choices=listed, blank=_blank(column, n_blanks))
            if j in cell_of:
                column = _as_gene(draft, cell_of[j], column)
            elif ranged and len(listed) > 2 and (span := _range(np.sort(pooled))):
                column = with_range(column, span)
            yield column


def with_range(column: Column, span: Range) -> Column:
    """The column picking from a range, or if that has only a few steps, from a list of them."""
    if span.size <= LISTED_STEPS and not span.log:
        return replace(column, choices=distinct(span.listed(), numeric=True), range=None)
    return replace(column, choices=(), range=span)


def hardly_repeat(numbers: np.ndarray) -> bool:
    """Whether numbers look drawn from a range, or measured, and not picked from a list."""
    numbers = denoised(numbers[~np.isnan(numbers)])
    different = np.unique(numbers)
    if len(different) > MOST_LEVELS or 2 * len(different) > max(len(numbers), 12):
        return True
    has_many_digits = (different != significant(different, 3)) & (different != different.round())
    return bool(len(different) == len(numbers) > 2 and has_many_digits.mean() > 0.5)


def _blank(column: Column, n_blanks: int) -> Blank:
    if not n_blanks:
        return Blank.NEVER
    if column.blank is Blank.NONE:
        return Blank.NONE
    # One blank alone is a gap in the records, unless it is how this table ends its shorter networks.
    return Blank.CHOICE if column.position and (n_blanks > 1 or not column.depth) else Blank.GAP


def _as_gene(draft: Schema, cell: Cell, column: Column) -> Column:
    """An edge may start at any earlier node, and a blank is how a table with no name for that cuts an edge."""
    gene = cell.genes[column.name]
    if gene.part is Part.SOURCE:
        column = replace(column, choices=tuple(map(float, range(gene.n_sources))))
    if column.blank is Blank.GAP and isinstance(cell, EdgeCell) and not any(map(is_cut, draft.operations(cell))):
        column = replace(column, blank=Blank.CHOICE)
    return column


def _missed_by_chance(layers: list[np.ndarray]) -> list[float]:
    """The values that some layers never showed, where a few rows would often miss them."""
    counts = [Counter(values.tolist()) for values in layers if len(values)]
    n_layers_showing = Counter(value for count in counts for value in count)
    has_its_own = (all(n_layers_showing[value] == 1 for value in count) for count in counts)  # as a stage's widths are
    if len(n_layers_showing) > MOST_LEVELS or any(has_its_own):
        return []
    shared = []
    for value, n_showing in n_layers_showing.items():
        showing = [count for count in counts if value in count]
        share = sum(count[value] for count in showing) / sum(count.total() for count in showing)
        n_misses = sum(count.total() for count in counts if value not in count)
        log_chance = math.log(math.comb(len(counts), n_showing)) + n_misses * math.log(max(1 - share, 1e-12))
        if n_showing > 1 and log_chance > math.log(UNLUCKY):
            shared.append(value)
    return shared


def _range(seen: np.ndarray) -> Range | None:
    """From the least to the greatest of these sorted numbers, on the scale that spreads them more evenly."""
    low, high = float(seen[0]), float(seen[-1])
    if low > 0 and not (np.log2(seen) % 1).any():
        return None  # powers of two
    scales = [Range(low, high), Range(low, high, log=True)] if 0 < 4 * low < high else [Range(low, high)]
    even = np.linspace(0, 1, len(seen))
    span = min(scales, key=lambda scale: np.abs(scale.share(seen) - even).mean())
    different = np.unique(denoised(seen))
    if not (different % 1).any():
        return replace(span, step=float(math.gcd(*map(int, np.diff(different)))))
    stepped = replace(span, step=float(significant(np.diff(different).min(keepdims=True), 6)[0]))
    return stepped if stepped.size <= 3 * len(different) and stepped.holds(different).all() else span
