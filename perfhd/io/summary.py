"""How a table was understood, in words."""

import textwrap
from collections import Counter
from collections.abc import Hashable

import numpy as np
import pandas as pd

from perfhd.core.runs import Runs
from perfhd.errors import listing
from perfhd.space import Space, Target

LONGEST_LINE = 600


def summarise(source: str, space: Space, runs: Runs, targets: list[Hashable], remarks: list[str]) -> str:
    """A line for each thing that the user should check."""
    n_rows, n_archs = len(runs.values), len(np.unique(space.keys(runs.values)))
    repeats = f", {n_archs:,} different architectures (every repeat is used)" if n_archs < n_rows else ""
    described = (_describe_target(task, space.targets[task], runs.y[task]) for task in targets)
    lines = [f"{source}: {n_rows:,} rows{repeats}.", f"Targets: {', '.join(described)}."]
    if related := runs.y.columns.drop(targets).tolist():
        lines.append(f"Related results, learnt alongside: {listing(related)}.")
    lines.append(f"Features: {in_words(space)}.")
    if known := [column.name for column in space.columns if column.known]:
        lines.append(f"Known beforehand, and never searched over: {listing(known)}.")
    if space.rules:
        origin = "Rules" if space.declared else "Every row keeps these rules, and so will a search"
        lines.append(f"{origin}: {'; '.join(space.rules)}.")
    if gaps := [space.names[j] for j in space.ordinary if space.columns[j].blank == "gap"]:
        lines.append(f"Blanks that nothing explains are read as unrecorded in {listing(gaps)}.")
    return "\n  ".join(textwrap.shorten(line, LONGEST_LINE) for line in lines + _describe_states(runs) + remarks)


def _describe_target(task: Hashable, target: Target, results: pd.Series) -> str:
    direction = "ranks" if target.ranks else f"{'lower' if target.minimize else 'higher'} is better"
    counts = {"blank, not used": results.isna().sum(), "diverged, taken as the worst": np.isinf(results).sum()}
    return f"{task} ({'; '.join([direction, *(f'{count:,} {what}' for what, count in counts.items() if count)])})"


def _describe_states(runs: Runs) -> list[str]:
    counts = Counter(runs.states.tolist())
    words = {"stopped": "pruned or stopped", "failed": "failed", "running": "still running"}
    unfinished = ", ".join(f"{counts[state]:,} {word}" for state, word in words.items() if counts[state])
    return [f"Runs with no final result: {unfinished}."] if unfinished else []


def in_words(space: Space) -> str:
    """Each field and cell, in a few words."""
    parts = []
    for cell in space.genes:
        where = cell.name if cell in space.packing.cells else f"{cell.headers[0]} to {cell.headers[-1]}"
        parts.append(f"{where} (a cell of {cell.n_nodes} nodes and {len(space.operations(cell))} operations)")
    for name, members in space.fields.items():
        first, last = space.columns[members[0]], space.columns[members[-1]]
        if members[0] in space.ordinary and not first.known:
            where = first.name if first is last else f"{first.name} to {last.name}"
            depth = first.depth if first.depth == last.depth else "each stage's depth"
            layers = f", up to {depth}" if first.depth else ""
            parts.append(f"{where} ({_extent(first, space.choices[name])}{layers})")
    return ", ".join(parts)


def _extent(column, choices) -> str:
    if column.range:
        extent = f"{choices[0]:.4g} to {choices[-1]:.4g}{' on a log scale' * column.range.log}"
    else:
        kind = "number" if column.kind in ("int", "float") else "name"
        extent = f"{len(choices)} {kind}{'s' * (len(choices) != 1)}"
        extent = extent if column.blank != "none" else f"{extent} or None" if choices else "None"
    return extent
