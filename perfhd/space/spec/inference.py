"""The space that a table of architectures shows, and what the table leaves in doubt."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from perfhd.errors import DataWarning, InputError
from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.forms.cells import CUTS, Cell, EdgeColumns
from perfhd.space.forms.packing import Packing
from perfhd.space.forms.tables import Architectures, as_frame, numbers, symbols
from perfhd.space.model.columns import Blank, Column, Kind, Range, denoised, significant
from perfhd.space.space import MAX_COLUMNS, Space, distinct
from perfhd.space.spec import layers, patterns
from perfhd.space.spec.layers import Doubt

STRAY_WORDS = 0.1  # among numbers, words up to this share are taken for mistakes
MOST_LEVELS = 24  # more different numbers than this are not a list of choices
UNLUCKY = 1e-3  # a choice that a layer never showed is still its own, unless missing it was less likely than this


def learn(X: Architectures) -> Space:
    """The space of X. Where it is in doubt, every cell is kept and a warning says so."""
    X = as_frame(X)
    if X.empty:
        shape = f"{len(X)} sample(s) and {X.shape[1]} feature(s) (shape={X.shape}) while a minimum of 1 is required"
        raise InputError(f"X is empty: it has {shape}. It needs a row per architecture and a column per choice.")
    packing, plain = Packing.discover(X)
    space, doubts = infer(plain, packing)
    for doubt in doubts:
        warnings.warn(
            f"{doubt.question} They are all kept; declare the space to say otherwise.", DataWarning, stacklevel=4
        )
    return space


def infer(
    plain: pd.DataFrame,
    packing: Packing,
    kept: Collection[str] = (),
    known: Collection[str] = (),
    named: Collection[str] = (),
) -> tuple[Space, list[Doubt]]:
    """The space of a table of plain columns.

    kept: columns about whose depth there is no doubt. known: those measured beforehand. named: those that hold names.
    """
    if plain.shape[1] > MAX_COLUMNS:
        raise InputError(f"There are {plain.shape[1]:,} columns of choices; the limit is {MAX_COLUMNS:,}.")
    kinds: dict[str, Kind | None] = {
        name: "name" if name in named else _kind(cells) for name, cells in plain.items() if name not in known
    }
    genes = {name for cell in packing.cells for name in cell.genes}
    edges = EdgeColumns.among(name for name, kind in kinds.items() if kind in ("name", None) and name not in genes)
    packing = replace(packing, cells=(*packing.cells, *edges))
    # pandas makes floats of whole numbers in any layer that has a blank.
    whole = {names.pattern(name) for name, kind in kinds.items() if kind == "int"}
    floats = (name for name, kind in kinds.items() if kind == "float" and names.pattern(name) in whole)
    kinds |= {name: "int" for name in floats if not (numbers(plain[name]) % 1 > 0).any()}
    columns, doubts = layers.with_depths(arrange(kinds, packing.cells), plain, kept)
    by_field = defaultdict(list)
    for column in columns:
        by_field[column.field].append(column)
    filled = {column.name: column for members in by_field.values() for column in _filled(members, plain, packing)}
    filled |= {name: Column(name, name, (), "float", known=True) for name in known}
    space = Space.of((filled[name] for name in plain.columns), packing=packing)
    space = space.including(plain) if known else space
    return with_patterns(space, space.values(plain)), doubts


def with_patterns(space: Space, values: np.ndarray) -> Space:
    """The space with the conditions that explain these rows' blanks, and the rules that all of them keep."""
    space = replace(space, columns=tuple(layers.with_conditions(space, values)))
    return replace(space, rules=tuple(patterns.kept_by(space, values)))


def arrange(kinds: dict[str, Kind | None], cells: Collection[Cell]) -> list[Column]:
    """Columns that differ only in their numbers are one field, unless some hold numbers and others names."""
    columns = {}
    for cell in cells:
        for name, gene in cell.genes.items():
            kind: Kind = "name" if gene.part == "op" else "int"
            columns[name] = Column(name, f"{cell.name}:{gene.part}", (), kind)
    others = sorted(name for name in kinds if name not in columns)
    numeric: dict[str, bool] = {}
    for name in filter(kinds.get, others):
        numeric.setdefault(names.pattern(name), kinds[name] != "name")
    fits = [name for name in others if not kinds[name] or numeric[names.pattern(name)] == (kinds[name] != "name")]
    sizes = Counter(names.pattern(name) for name in fits if names.position(name))
    field_kinds = defaultdict(set)
    for name in fits:
        field_kinds[names.pattern(name)].add(kinds[name])
    for name in others:
        pattern = names.pattern(name)
        if name in fits and sizes[pattern] > 1:
            widest: Kind = next((k for k in ("name", "float", "int", "bool") if k in field_kinds[pattern]), "float")
            columns[name] = Column(name, pattern, names.position(name), widest)
        else:
            columns[name] = Column(name, name, (), kinds[name] or "float")
    return [columns[name] for name in kinds]


def hardly_repeat(cells: np.ndarray) -> bool:
    """Whether numbers look drawn from a range, or measured, and not picked from a list."""
    cells = denoised(cells[~np.isnan(cells)])
    different = np.unique(cells)
    if len(different) > MOST_LEVELS or 2 * len(different) > max(len(cells), 12):
        return True
    long = (different != significant(different, 3)) & (different != different.round())
    return bool(len(different) == len(cells) > 2 and long.mean() > 0.5)


def _kind(cells: pd.Series) -> Kind | None:
    """Names such as "3" and "skip" may mix, but a rare word among numbers is a mistake, for `numbers` to report."""
    filled = cells.dropna()
    if filled.empty:
        return None
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return "name"
    held = pd.api.types.infer_dtype(filled)
    if held == "string" and not 0 < pd.to_numeric(filled, errors="coerce").isna().mean() <= STRAY_WORDS:
        return "name"
    if held == "boolean":
        return "bool"
    forced_to_float = cells.hasnans or held == "mixed-integer-float"
    return "int" if held == "integer" or (forced_to_float and not (numbers(filled) % 1).any()) else "float"


def _filled(members: list[Column], plain: pd.DataFrame, packing: Packing) -> Iterator[Column]:
    """One field's columns, with the choices and blanks that they show."""
    cells = {column: plain[column.name] for column in members}
    for column in filter(lambda column: column.depth, members):
        cells[column] = cells[column][~(numbers(plain[column.depth]) < column.layer)]
    numeric = members[0].numeric
    seen = {column: numbers(shown.dropna()) if numeric else _names(shown) for column, shown in cells.items()}
    own = {column: distinct(shown, numeric) for column, shown in seen.items()}
    shared = _missed_by_chance(seen) if len(members) > 1 else []
    gene = next((cell.genes for cell in packing.cells if members[0].name in cell.genes), {})
    ranged = numeric and not gene and hardly_repeat(np.concatenate(list(seen.values())))
    has_cut = any(names.key(choice) in CUTS for choices in own.values() for choice in choices)
    for column in members:
        choices = distinct([*own[column], *(shared if own[column] else ())], numeric)
        if column.name in gene and gene[column.name].n_sources:
            choices = tuple(map(float, range(gene[column.name].n_sources)))
        span = _range(np.sort(np.append(seen[column], shared)), column.kind) if ranged and len(choices) > 2 else None
        blank = _blank(column, cells[column])
        if column.name in gene and blank != "never":  # a blank is how a table without such a name cuts an edge
            on_edges = any(isinstance(cell, EdgeColumns) and column.name in cell.genes for cell in packing.cells)
            blank = "choice" if on_edges and not has_cut else "gap"
        filler = choices[0] if column.filler is layers.ANY_CHOICE and choices else column.filler
        yield replace(column, choices=() if span else choices, range=span, blank=blank, filler=filler)


def _names(cells: pd.Series) -> np.ndarray:
    codes, found = symbols(cells)
    return np.array(found, dtype=object)[codes[codes >= 0]]


def _blank(column: Column, cells: pd.Series) -> Blank:
    blanks = cells[cells.isna()]
    if blanks.empty:
        return "never"
    if (not column.position or nesting.element(column.name)) and any(cell is None for cell in blanks):
        return "none"
    # One blank alone is a gap in the records, unless it is how this table ends its shorter networks.
    return "choice" if column.position and (len(blanks) > 1 or not column.depth) else "gap"


def _missed_by_chance(seen: dict[Column, np.ndarray]) -> list[Any]:
    """The choices that some layers never showed, where a few rows would often miss them."""
    counts = [Counter(cells.tolist()) for cells in seen.values() if len(cells)]
    spread = Counter(choice for count in counts for choice in count)
    if len(spread) > MOST_LEVELS or any(all(spread[choice] == 1 for choice in count) for count in counts):
        return []  # a layer with choices of its own, as a stage's widths are
    shared = []
    for choice, n_showing in spread.items():
        showing = [count for count in counts if choice in count]
        share = sum(count[choice] for count in showing) / sum(count.total() for count in showing)
        n_misses = sum(count.total() for count in counts if choice not in count)
        ways = math.lgamma(len(counts) + 1) - math.lgamma(n_showing + 1) - math.lgamma(len(counts) - n_showing + 1)
        if n_showing > 1 and ways + n_misses * math.log(max(1 - share, 1e-12)) > math.log(UNLUCKY):
            shared.append(choice)
    return shared


def _range(seen: np.ndarray, kind: Kind) -> Range | None:
    """From the least to the greatest number seen, on the scale that spreads them more evenly."""
    low, high = float(seen[0]), float(seen[-1])
    if low > 0 and not (np.log2(seen) % 1).any():
        return None  # powers of two
    scales = [Range(low, high), *([Range(low, high, log=True)] if 0 < 4 * low < high else [])]
    even = np.linspace(0, 1, len(seen))
    scale = min(scales, key=lambda scale: np.abs(scale.share(seen) - even).mean())
    seen = np.unique(denoised(seen))
    if kind == "int" or not (seen % 1).any():
        return scale._replace(step=float(math.gcd(*map(int, np.diff(seen)))))
    step = float(significant(np.diff(seen).min(keepdims=True), 6)[0])
    on_grid = scale._replace(step=step).holds(seen).all() and high - low < 3 * len(seen) * step
    return scale._replace(step=step) if on_grid else scale
