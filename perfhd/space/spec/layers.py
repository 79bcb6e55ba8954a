"""Inferring which layers exist when: the depth that counts them, or the choice that their blanks follow."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfhd.errors import listing, option
from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.forms.tables import numbers, symbols
from perfhd.space.model.columns import Column, Condition
from perfhd.space.space import Space

ANY_CHOICE = "<any>"  # as a filler: a list keeps its length, so its unused places need something valid
LEAST_PADDING = 3  # equal cells beyond the depth, before a value that is also a choice counts as padding


class Doubt(NamedTuple):
    """What a table does not settle. `remedy` is the options that would, and `edit` the change to a space file."""

    columns: tuple[str, ...]
    question: str
    remedy: str
    edit: str


def with_depths(columns: list[Column], plain: pd.DataFrame, kept: Collection[str]) -> tuple[list[Column], list[Doubt]]:
    """Tie `heads_3` to `depth`, and `kernel_2_3` to `depth_2`, where the cells beyond it are blank or padding."""
    gated = {column.name: column for column in _once_for_all(columns, plain)}
    depths: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for column in columns:
        if column.kind in ("int", "float") and names.is_depth(column.name):
            depths[column.position].append(column.name)
    runs = defaultdict(list)
    for column in sorted(columns, key=lambda column: column.position):
        if column.position and column.name not in gated and not names.is_depth(column.name):
            runs[column.field, column.position[:-1]].append(column)

    doubts, blanking = [], set()
    for (_, stage), run in runs.items():
        for depth in sorted(depths[stage]):
            first = min(1, run[0].position[-1])
            layers = [replace(column, depth=depth, layer=column.position[-1] - first + 1) for column in run]
            verdict, filler = _beyond_the_depth(layers, plain)
            if verdict == "unused":
                gated |= {column.name: replace(column, filler=filler) for column in layers}
                blanking.add((depth, filler is None and plain[run[-1].name].hasnans))
                break
            if verdict == "varied" and not {column.name for column in run} & set(kept):
                doubts.append((depth, run))
    # A table that leaves some unused layers blank would have left these blank too.
    doubts = [(depth, run) for depth, run in doubts if (depth, True) not in blanking and run[0].name not in gated]
    asked = [_ask(depth, [column.name for column in run]) for depth, run in doubts]
    return [gated.get(column.name, column) for column in columns], asked


def with_conditions(space: Space, values: np.ndarray) -> Iterator[Column]:
    """The columns, each with the choice that decides its blanks (a skipped layer has no kernel), if there is one."""
    n_blanks = np.isnan(values).sum(axis=0)
    depths = {column.depth for column in space.columns}
    order = sorted(space.ordinary, key=lambda j: (space.names[j] not in depths, n_blanks[j], j))
    steps = {j: step for step, j in enumerate(order)}
    for j, column in enumerate(space.columns):
        if j not in steps or column.blank == "never":
            yield column
            continue
        rows = values[space.exists(j, values)]
        near = ((), column.position, column.position[:-1])
        related = [i for i in order[: steps[j]] if space.columns[i].position in near or not column.position]
        related.sort(key=lambda i: space.columns[i].position != column.position)
        if element := nesting.element(column.name):
            if beside := [i for i in order[: steps[j]] if nesting.element(space.names[i]) == element]:
                yield _with_its_element(space, rows, j, beside[0])
                continue
            related = []
        explained = (_condition(space, rows, j, i) for i in related)
        if condition := next(filter(None, explained), None):
            yield replace(column, when=condition, blank="never")
        else:
            yield replace(column, when=_previous_layer(space, rows, j))


def _beyond_the_depth(layers: list[Column], plain: pd.DataFrame) -> tuple[str, float | str | None]:
    """Whether the cells beyond a depth are "unused" or "varied", or the depth is "unrelated"; and their padding."""
    depth = numbers(plain[layers[0].depth])
    beyond = pd.concat([plain[column.name][depth < column.layer].astype(object) for column in layers])
    within = pd.concat([plain[column.name][depth >= column.layer].astype(object) for column in layers])
    filled, padding = beyond.dropna(), symbols(beyond)[1]
    if (depth % 1 > 0).any() or within.empty:
        return "unrelated", None
    overshoots = np.nanmax(depth) > layers[-1].layer  # as a count of stacked cells would
    if filled.empty:
        return "unrelated" if overshoots and beyond.empty else "unused", None
    never_a_choice = not within.isin(padding).any()
    if len(padding) == 1 and (never_a_choice or (len(filled) >= LEAST_PADDING and not overshoots)):
        return "unused", padding[0]
    unused_throughout = [column for column in layers if column.layer > np.nanmax(depth)]
    if overshoots or any(plain[column.name].nunique() > 1 for column in unused_throughout):
        return "unrelated", None
    return "varied", None


def _once_for_all(columns: list[Column], plain: pd.DataFrame) -> Iterator[Column]:
    """Once-for-All's own convention: `d` lists the stages' depths, and `ks` and `e` have a block for each stage."""
    lists = defaultdict(list)
    for column in columns:
        if column.name.endswith("]") and column.position:
            lists[column.name.rpartition("[")[0]].append(column)
    for name, depths in lists.items():
        for layered in ("ks", "e") if names.leaf(name) == "d" else ():
            layers = lists.get(name.removesuffix("d") + layered, [])
            per_stage, rest = divmod(len(layers), len(depths))
            if not rest and per_stage >= max(np.nanmax(numbers(plain[depth.name])) for depth in depths):
                for place, column in enumerate(layers):
                    stage, layer = divmod(place, per_stage)
                    yield replace(column, depth=depths[stage].name, layer=layer + 1, filler=ANY_CHOICE)


def _ask(depth: str, layers: list[str]) -> Doubt:
    return Doubt(
        tuple(layers),
        f"Does {depth!r} count the layers {listing(layers, 3)}? Their cells vary beyond it.",
        f"If they are always used, say {option('feature', layers[0])}. If not, give them that depth in a space file.",
        f'If it does, add depth = "{depth}".',
    )


def _condition(space: Space, rows: np.ndarray, j: int, source: int) -> Condition | None:
    blank, cells = np.isnan(rows[:, j]), rows[:, source]
    if blank.all() or not blank.any():
        return None
    if (np.isnan(cells) == blank).all():
        return Condition(space.names[source])
    with_it, without = np.unique(cells[~blank]), np.unique(cells[blank])
    n_groups = len(with_it) + len(without)
    # Under chance, every row of a group would have to fall on the side of that group's first.
    by_chance = max(blank.mean(), 1 - blank.mean()) ** (len(rows) - n_groups) if blank.sum() < 3 else 0
    if np.isin(with_it, without).any() or np.isnan(with_it).any() or 2 * n_groups > len(rows) or by_chance > 0.05:
        return None
    column = space.columns[source]
    if column.range:
        return None
    return Condition(
        column.name, tuple(float(v) if column.numeric else space.choices[column.field][int(v)] for v in with_it)
    )


def _with_its_element(space: Space, rows: np.ndarray, j: int, first: int) -> Column:
    """An item of a list is there whole or not at all, so its other parts follow the one that is least often blank."""
    column, present = space.columns[j], ~np.isnan(rows[:, first])
    blank = column.blank if np.isnan(rows[present, j]).any() else "never"
    return replace(column, when=None if present.all() else Condition(space.names[first]), blank=blank)


def _previous_layer(space: Space, rows: np.ndarray, j: int) -> Condition | None:
    """No fourth layer without a third."""
    for i in [i for i in space.fields[space.columns[j].field] if i < j][-1:]:
        if (gone := np.isnan(rows[:, i])).any() and np.isnan(rows[gone, j]).all():
            return Condition(space.names[i])
    return None
