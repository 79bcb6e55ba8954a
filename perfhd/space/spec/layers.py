"""Inferring which layers exist when: the depth that counts them, or the choice that their blanks follow."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from perfhd.errors import listing, option
from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.model import Blank, Choice, Column, Condition, Kind, Schema
from perfhd.space.spec.doubts import Doubt, Topic

LEAST_PADDING = 3  # equal values beyond the depth, before one that is also a choice counts as padding
BY_CHANCE = 0.05  # a pattern of blanks is taken for a condition if it is less likely than this


class Verdict(Enum):
    """What the values beyond a depth say of it."""

    COUNTS = auto()  # they are blank or padding
    UNRELATED = auto()
    UNSURE = auto()  # they vary


class Beyond(NamedTuple):
    """What lies beyond a depth."""

    verdict: Verdict
    padding: Choice | None = None
    blank: bool = False


def with_depths(
    draft: Schema, values: np.ndarray, always_used: Collection[str]
) -> tuple[tuple[Column, ...], list[Doubt]]:
    """Tie `heads_3` to `depth`, and `kernel_2_3` to `depth_2`, where what lies beyond it is blank or padding."""
    gated = {column.name: column for column in _once_for_all(draft, values)}
    depths, runs = defaultdict(list), defaultdict(list)  # by stage; by field and stage
    for column in draft.columns:
        if not names.is_depth(column.name):
            if column.position and column.name not in gated:
                runs[column.field, column.position[:-1]].append(column)
        elif column.kind in (Kind.INT, Kind.FLOAT) and not column.known:
            depths[column.position].append(column.name)

    unsure, leave_blanks = [], set()
    for (_, stage), run in runs.items():
        first = min(1, run[0].position[-1])  # layers are numbered from 0 or from 1
        for depth in sorted(depths[stage]):
            layers = [replace(column, depth=depth, layer=column.position[-1] - first + 1) for column in run]
            beyond = _beyond(draft, values, depth, layers)
            if beyond.verdict is Verdict.COUNTS:
                gated |= {column.name: replace(column, filler=beyond.padding) for column in layers}
                if beyond.blank:
                    leave_blanks.add(depth)
                break
            if beyond.verdict is Verdict.UNSURE:
                unsure.append((depth, [column.name for column in run]))
    # A table that leaves some unused layers blank would have left these blank too.
    doubts = [
        _ask(depth, layers)
        for depth, layers in unsure
        if depth not in leave_blanks and layers[0] not in gated and not set(layers).intersection(always_used)
    ]
    return tuple(gated.get(column.name, column) for column in draft.columns), doubts


def idle_depths(columns: Mapping[str, Column]) -> Iterator[Column]:
    """A stage that always has all its blocks has no depth to choose, whatever a list of depths says of it."""
    n_blocks = Counter(column.depth for column in columns.values())
    for column in columns.values():
        if column.name.endswith("]") and column.choices and 0 < n_blocks[column.name] <= float(column.choices[0]):
            yield replace(column, choices=column.choices[:1])


def with_conditions(schema: Schema, values: np.ndarray) -> tuple[Column, ...]:
    """The columns, each with the choice that decides its blanks (a skipped layer has no kernel), if there is one."""
    n_blanks, depths = np.isnan(values).sum(axis=0), {column.depth for column in schema.columns}
    chosen = (j for j in schema.ordinary if not schema.columns[j].known)
    order = sorted(chosen, key=lambda j: (schema.names[j] not in depths, n_blanks[j], j))
    columns = list(schema.columns)
    for place, j in enumerate(order):
        if columns[j].blank is not Blank.NEVER:
            columns[j] = _with_condition(schema, values[schema.exists(j, values)], j, order[:place])
    return tuple(columns)


def _beyond(draft: Schema, values: np.ndarray, depth_name: str, layers: list[Column]) -> Beyond:
    depth, own = values[:, draft.index[depth_name]], values[:, [draft.index[column.name] for column in layers]]
    numbers = np.array([column.layer for column in layers])
    beyond, within = own[depth[:, None] < numbers], own[depth[:, None] >= numbers]
    if (depth % 1 > 0).any() or not within.size:
        return Beyond(Verdict.UNRELATED)
    filled = beyond[~np.isnan(beyond)]
    overshoots = np.nanmax(depth) > numbers[-1]  # as a count of stacked cells would
    if not filled.size:
        return Beyond(Verdict.UNRELATED if overshoots and not beyond.size else Verdict.COUNTS, blank=bool(beyond.size))
    is_padding = filled[0] not in within or (len(filled) >= LEAST_PADDING and not overshoots)
    if is_padding and (filled == filled[0]).all():
        return Beyond(Verdict.COUNTS, draft.as_choice(draft.index[layers[0].name], filled[0]))
    never_reached = own[:, numbers > np.nanmax(depth)].T
    if overshoots or any(len(np.unique(layer[~np.isnan(layer)])) > 1 for layer in never_reached):
        return Beyond(Verdict.UNRELATED)
    return Beyond(Verdict.UNSURE)


def _once_for_all(draft: Schema, values: np.ndarray) -> Iterator[Column]:
    """Once-for-All's own convention: `d` lists the stages' depths, and `ks` and `e` have their blocks stage by stage.

    Every stage has as many blocks but for the last, which in its ProxylessNAS networks has just one.
    """
    lists = defaultdict(list)
    for j, column in enumerate(draft.columns):
        if column.name.endswith("]") and column.position and column.numeric:
            lists[column.name.rpartition("[")[0]].append(j)
    for name, depths in lists.items():
        for blocks in (lists.get(name[:-1] + key, []) for key in ("ks", "e") if names.leaf(name) == "d"):
            per_stage = math.ceil(len(blocks) / len(depths))
            if len(blocks) <= per_stage * (len(depths) - 1) or (values[:, depths] > per_stage).any():
                continue
            for place, j in enumerate(blocks):
                stage, layer = divmod(place, per_stage)
                # A list keeps its length, so an unused block needs some valid value.
                filler = draft.as_choice(j, np.nanmin(values[:, j]))
                yield replace(draft.columns[j], depth=draft.names[depths[stage]], layer=layer + 1, filler=filler)


def _ask(depth: str, layers: list[str]) -> Doubt:
    return Doubt(
        Topic.DEPTH,
        tuple(layers),
        f"Does {depth!r} count the layers {listing(layers, 3)}? Their values vary beyond it.",
        f"If they are always used, say {option('feature', layers[0])}. If not, give them that depth in a space file.",
        f'If it does, add depth = "{depth}".',
    )


def _with_condition(schema: Schema, rows: np.ndarray, j: int, earlier: list[int]) -> Column:
    """rows: those that are deep enough to have column j. earlier: the columns that it may depend on."""
    column, blank = schema.columns[j], np.isnan(rows[:, j])
    if element := nesting.element(column.name):
        # An item of a list is there whole or not at all, so its other parts follow the one that is least often blank.
        if beside := [i for i in earlier if nesting.element(schema.names[i]) == element]:
            present = ~np.isnan(rows[:, beside[0]])
            for source in beside if blank[present].any() and not blank.all() else []:  # as only a conv has a kernel
                if when := _condition(schema, source, rows[:, source], blank, len(beside)):
                    return replace(column, when=when, blank=Blank.NEVER)
            when = None if present.all() else Condition(schema.names[beside[0]])
            return replace(column, when=when, blank=column.blank if blank[present].any() else Blank.NEVER)
    elif blank.any() and not blank.all():
        # No row that has the column can agree with a blank one on what decides it.
        may_decide = ~(rows[~blank] == rows[blank][0]).any(axis=0)
        sources = _nearest_first(schema, column, [i for i in earlier if may_decide[i]])
        for source in sources:
            if when := _condition(schema, source, rows[:, source], blank, len(sources)):
                return replace(column, when=when, blank=Blank.NEVER)
    return replace(column, when=_previous_layer(schema, rows, j, earlier))


def _nearest_first(schema: Schema, column: Column, others: list[int]) -> list[int]:
    """A layer can depend on its own layer, its stage or the whole network."""
    near = ((), column.position, column.position[:-1])
    related = [i for i in others if schema.columns[i].position in near or not column.position]
    return sorted(related, key=lambda i: schema.columns[i].position != column.position)


def _condition(schema: Schema, source: int, deciding: np.ndarray, blank: np.ndarray, n_tried: int) -> Condition | None:
    """The condition on a source that these blanks follow, beyond chance."""
    name, n_rows = schema.names[source], len(blank)
    if (np.isnan(deciding) == blank).all():
        return Condition(name)
    with_it, without = np.unique(deciding[~blank]), np.unique(deciding[blank])
    if np.isnan(with_it).any() or np.isin(with_it, without).any():
        return None
    n_groups = len(with_it) + len(without)
    if not schema.columns[source].range and 2 * n_groups <= n_rows:
        # Under chance, every row of a group would have to fall on the side of that group's first.
        if blank.sum() < 3 and max(blank.mean(), 1 - blank.mean()) ** (n_rows - n_groups) > BY_CHANCE:
            return None
        listed = tuple(schema.as_choice(source, value) for value in with_it)
        return Condition(name, tuple(map(float, listed)) if schema.columns[source].numeric else listed)
    n_ways = math.comb(int((~np.isnan(deciding)).sum()), int((~blank).sum()))  # of which two leave a threshold
    if not schema.columns[source].numeric or 2 * n_tried / n_ways > BY_CHANCE**2:
        return None
    # The threshold lies somewhere in the gap between the two kinds of row.
    if with_it[0] > np.nanmax(without):
        return Condition(name, low=float(with_it[0] + np.nanmax(without)) / 2)
    if with_it[-1] < np.nanmin(without):
        return Condition(name, high=float(with_it[-1] + np.nanmin(without)) / 2)
    return None


def _previous_layer(schema: Schema, rows: np.ndarray, j: int, earlier: list[int]) -> Condition | None:
    """No fourth layer without a third."""
    before = [i for i in schema.fields[schema.columns[j].field] if i < j]
    if not before or before[-1] not in earlier:
        return None
    gone = np.isnan(rows[:, before[-1]])
    return Condition(schema.names[before[-1]]) if gone.any() and np.isnan(rows[gone, j]).all() else None
