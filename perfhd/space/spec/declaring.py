"""A space as its user states it, in a TOML file or a dictionary. Every mistake is reported with its key."""

import graphlib
import math
import os
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

from perfhd.errors import InputError, hint, listing, within
from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.forms.edges import EdgeString
from perfhd.space.forms.genotype import GenotypeCell
from perfhd.space.forms.matrix import MatrixCell
from perfhd.space.forms.packing import PackedCell
from perfhd.space.model import Blank, Choice, Column, Condition, Kind, Range, Target
from perfhd.space.model.cells import MAX_EDGES, MAX_NODES, Part
from perfhd.space.model.columns import bounds, distinct
from perfhd.space.spec import fields
from perfhd.space.spec.choices import with_range
from perfhd.space.spec.keys import (
    BoundKeys,
    CellKeys,
    ChoiceKeys,
    FileKeys,
    GenotypeKeys,
    MatrixKeys,
    StringKeys,
    TargetKeys,
)
from perfhd.space.spec.rules import Formula, Rule
from perfhd.space.spec.specification import MAX_COLUMNS, Specification, check_width

_SPAN = re.compile(r"\{(\d{1,100})\.\.(\d{1,100})\}")
_FORMS: dict[str, type[CellKeys]] = {"string": StringKeys, "matrix": MatrixKeys, "genotype": GenotypeKeys}
_NODES = {"string": (2, math.isqrt(2 * MAX_EDGES)), "matrix": (3, MAX_NODES), "genotype": (1, MAX_NODES - 2)}


def read(path: str | os.PathLike[str]) -> Specification:
    """The space in a TOML file."""
    try:
        declaration = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    with within(path):
        return declare(declaration)


def declare(declaration: Mapping[str, object]) -> Specification:
    """The space that a dictionary states."""
    top = FileKeys.read(declaration)
    entries, packed = _entries(top.choices)
    targets = {name: _target(name, entry) for name, entry in top.targets.items()}
    _refuse_two_roles({"choices": entries, "known": top.known, "targets": targets, "task": filter(None, [top.task])})
    _refuse_two_roles({"choices": entries, "costs": top.costs})
    _check_nests(top.nested, entries, packed)

    bare, cells = fields.arrange({name: _kind(entry) for name, entry in entries.items()}, packed, widen=False)
    domains, columns = {}, []
    for name, entry in entries.items():
        with within(f"choices.{name}"):
            domains[name] = _with_domain(bare[name], entry)
    for name, entry in entries.items():
        with within(f"choices.{name}"):
            columns.append(_with_gates(domains[name], entry, domains))
    known = map(fields.known, dict.fromkeys(top.known))
    space = Specification.of([*_numbered(columns), *known], cells, top.nested)
    _refuse_circles(space)
    with within("rules"):
        rules = tuple(Rule(text, space).text for text in top.rules)
    for name, text in top.costs.items():
        with within(f"costs.{name}"):
            Formula(text, space)
    return replace(
        space, targets=targets, rules=rules, costs=top.costs, task=top.task, stopped=top.stopped, declared=True
    )


def usual_choices(cell: PackedCell, operations: Collection[Choice | None]) -> dict[str, list[Choice | None]]:
    """What each gene may be, unless the cell's `only` says otherwise. A genotype's output joins all its nodes."""
    usual = {Part.OPERATION: operations, Part.LINK: [1] if isinstance(cell, GenotypeCell) else [0, 1]}
    return {name: list(usual.get(gene.part, range(gene.n_sources))) for name, gene in cell.genes.items()}


def _entries(choices: Mapping[str, object]) -> tuple[dict[str, ChoiceKeys], list[PackedCell]]:
    """An entry for each plain column, with layers and cells spelt out; and the cells."""
    if not choices:
        raise InputError("choices: there are none. Add [choices], and under it lines such as width = [64, 128].")
    entries: dict[str, tuple[str, ChoiceKeys]] = {}  # by key, since a table's headers are matched so
    cells = []
    for written, entry in choices.items():
        with within(f"choices.{written}"):
            if isinstance(entry, Mapping) and "cell" in entry:
                keys = _FORMS.get(str(entry["cell"]), CellKeys).read(entry)
                cells.append(_cell(written, keys))
                columns = _genes(cells[-1], keys)
            else:
                columns = _layers(written, ChoiceKeys.read(_as_table(written, entry)))
            for name, own in columns:
                if names.key(name) in entries:
                    raise InputError(f"{name!r} is declared twice.")
                entries[names.key(name)] = name, own
            check_width(len(entries))
    return dict(entries.values()), cells


def _as_table(name: str, entry: object) -> object:
    # In TOML a key belongs to the last [table] above it, so one that is added at the end of the file lands here.
    is_texts = isinstance(entry, list) and all(isinstance(item, str) for item in entry)
    if (name in ("rules", "known") and is_texts) or (name in ("task", "stopped") and isinstance(entry, str)):
        raise InputError(f"move {name} to the top of the file. For a choice of that name, write {{ values = [...] }}.")
    if isinstance(entry, list):
        return {"values": entry}
    if not isinstance(entry, Mapping):
        raise InputError(f"write a list such as [{entry!r:.40}], or a range such as {{ low = 1, high = 8 }}.")
    return entry


def _layers(written: str, entry: ChoiceKeys) -> Iterator[tuple[str, ChoiceKeys]]:
    """`heads_{1..3}` is three columns. In their `depth` and `when`, each # stands for the next of those numbers."""
    spans = _SPAN.findall(written)
    sizes = [int(last) - int(first) + 1 for first, last in spans]
    if min(sizes, default=1) < 1 or math.prod(sizes) > MAX_COLUMNS:
        raise InputError(f"the braces must count upwards, to at most {MAX_COLUMNS:,} columns.")
    counts = ([str(n).zfill(len(first)) for n in range(int(first), int(last) + 1)] for first, last in spans)
    for numbers in product(*counts):
        depth, when = entry.depth and _filled_in(entry.depth, numbers), entry.when
        if isinstance(when, str):
            when = _filled_in(when, numbers)
        elif when:
            when = {_filled_in(source, numbers): wanted for source, wanted in when.items()}
        name = written
        for number in numbers:
            name = _SPAN.sub(number, name, count=1)
        yield name, entry.model_copy(update={"depth": depth, "when": when})


def _filled_in(text: str, numbers: tuple[str, ...]) -> str:
    for number in numbers:
        text = text.replace("#", number, 1)
    return text


def _cell(name: str, keys: CellKeys) -> PackedCell:
    least, most = _NODES[keys.cell]
    if not least <= keys.nodes <= most:
        raise InputError(f"nodes must be from {least} to {most}, not {keys.nodes!r:.20}.")
    if isinstance(keys, GenotypeKeys):
        return GenotypeCell((name,), keys.nodes, keys.parallel_edges, keys.same_cells, keys.style)
    if not isinstance(keys, MatrixKeys):
        return EdgeString((name,), keys.nodes)
    if len(keys.ends) not in (0, 2) or keys.ops == name:
        raise InputError("ends must have two names or none, and ops must name another column.")
    return MatrixCell((name, keys.ops), keys.nodes, keys.max_edges, tuple(keys.ends))


def _genes(cell: PackedCell, keys: CellKeys) -> Iterator[tuple[str, ChoiceKeys]]:
    usual = usual_choices(cell, keys.operations)
    only = {f"{cell.name}:{part}": values for part, values in keys.only.items()}
    if not only.keys() <= usual.keys():
        parts = [gene.rpartition(":")[2] for gene in usual]
        raise InputError(f"only must give lists for parts of the cell, such as {listing(parts, 4)}.")
    for name, gene in cell.genes.items():
        values, is_operation = list(only.get(name, usual[name])), gene.part is Part.OPERATION
        possible = range(gene.n_sources or 2)
        if not is_operation and not (values and all(value in possible for value in values)):
            raise InputError(f"only: {name.rpartition(':')[2]} can be {listing(possible)}, and nothing else.")
        optional = (isinstance(keys, StringKeys) and keys.optional) or only.get(name) == []
        yield name, ChoiceKeys(values=values, ordered=not is_operation, optional=optional)


def _kind(entry: ChoiceKeys) -> Kind | None:
    """What an entry holds, by the types in which it is written. None if it is always blank."""
    written = [entry.low, entry.high, entry.step] if entry.values is None else entry.values
    types = {type(value) for value in written if value is not None}
    if not types:
        return None
    if str in types or (entry.values and not entry.ordered):
        return Kind.NAME
    return Kind.BOOL if types == {bool} else Kind.INT if types == {int} else Kind.FLOAT


def _with_domain(column: Column, entry: ChoiceKeys) -> Column:
    """The column with its choices or its range, and its blank."""
    if entry.none or None in (entry.values or []):
        column = replace(column, blank=Blank.NONE)
    elif entry.optional:
        column = replace(column, blank=Blank.CHOICE)
    if entry.values is None:
        return with_range(column, _range(entry))
    if ranged := [key for key in ("low", "high", "log", "step") if key in entry.written()]:
        raise InputError(f"it has both values and {ranged[0]}. Give either a list or a range.")
    if not entry.values and column.blank is Blank.NEVER:
        raise InputError("the list is empty. Give at least one choice.")
    return replace(column, choices=distinct((value for value in entry.values if value is not None), column.numeric))


def _range(entry: ChoiceKeys) -> Range:
    low, high, step = entry.low, entry.high, entry.step
    if low is None or high is None:
        raise InputError(f"it has no {'low' if low is None else 'high'}. Give a list of values, or both low and high.")
    if not float(low) < float(high):
        raise InputError(f"low must be below high, not {low} and {high}.")
    if entry.log and not (low > 0 and math.isfinite(high / low)):
        raise InputError(f"with log = true, low must be above 0, not {low}.")
    if step is not None and not (0 < step <= (high - low) * (1 + 1e-9) and math.isfinite((high - low) / step)):
        raise InputError(f"step must be above 0 and at most high - low, not {step}.")
    if _kind(entry) is Kind.INT and step is None:
        if (low, high) == (0, 1):
            raise InputError("write low = 0.0, high = 1.0 for any number between them, or [0, 1] for just those two.")
        step = 1
    return Range(float(low), float(high), entry.log, step and float(step))


def _with_gates(column: Column, entry: ChoiceKeys, columns: Mapping[str, Column]) -> Column:
    """The column with the depth and the condition that decide whether it exists."""
    if entry.depth is not None:
        if _find("depth", entry.depth, columns).kind not in (Kind.INT, Kind.FLOAT):
            raise InputError(f"its depth, {entry.depth!r}, must hold numbers.")
        if not (column.position or entry.layer):
            raise InputError('it has a depth but is not one of several layers. Write "name_{1..4}", or give its layer.')
    if column.numeric and isinstance(entry.filler, str):
        raise InputError(f"filler must be like its values, not {entry.filler!r}.")
    when = None if entry.when is None else _condition(entry.when, columns)
    return replace(column, depth=entry.depth, layer=entry.layer or 0, filler=entry.filler, when=when)


def _condition(when: str | Mapping[str, list[Choice] | Choice | BoundKeys], columns: Mapping[str, Column]) -> Condition:
    if isinstance(when, str):
        return Condition(_find("when", when, columns).name, stated=True)
    if len(when) != 1:
        raise InputError('when must name one choice, as in when = { optimizer = ["sgd"] }.')
    [(name, wanted)] = when.items()
    source = _find("when", name, columns)
    if isinstance(wanted, BoundKeys):
        if not source.numeric:
            raise InputError(f"when: {name!r} holds names, which have no low or high. List them.")
        return Condition(name, low=wanted.low, high=wanted.high, stated=True)
    wanted = wanted if isinstance(wanted, list) else [wanted]
    odd = [value for value in wanted if value not in source.choices and (isinstance(value, str) or not source.range)]
    if odd or not wanted:
        raise InputError(f"when: {name!r} has no value {listing(odd)}, only {listing(source.choices) or 'numbers'}.")
    return Condition(name, distinct(wanted, source.numeric), stated=True)


def _find(key: str, name: str, columns: Mapping[str, Column]) -> Column:
    if name not in columns:
        raise InputError(f"{key} names {name!r}, which is not a choice. {hint(name, columns)}")
    return columns[name]


def _numbered(columns: list[Column]) -> list[Column]:
    """The columns of a field that share a depth are its layers 1, 2, and so on, unless they say which they are."""
    counts: Counter[tuple[str, str | None]] = Counter()
    layers = {}
    for column in sorted(columns, key=lambda column: column.position):
        counts[column.field, column.depth] += 1
        layers[column.name] = column.layer or counts[column.field, column.depth]
    return [replace(column, layer=layers[column.name]) if column.depth else column for column in columns]


def _target(name: Hashable, entry: object) -> Target:
    with within(f"targets.{name}"):
        keys = TargetKeys.read(entry if isinstance(entry, Mapping) else {"goal": entry})
        goal = (keys.goal or "").lower().replace("ise", "ize")
        if goal not in ("maximize", "minimize"):
            raise InputError(f'say which way is better, "maximize" or "minimize", not {keys.goal or ""!r}.')
        target = Target(goal == "minimize", keys.low, keys.high)
        low, high = bounds(target)
        if not low < high:
            raise InputError("low must be below high.")
        return target


def _check_nests(nested: Collection[str], entries: Collection[str], cells: list[PackedCell]) -> None:
    """Each must have parts, and those must fit together as one list or dictionary."""
    genes = {name for cell in cells for name in cell.genes}
    written = [*(name for name in entries if name not in genes), *(it for cell in cells for it in cell.headers)]
    for header in nested:
        paths = {name: nesting.path(name, header) for name in written if nesting.belongs(name, header)}
        if not (paths or any(header in cell.headers for cell in cells)):
            raise InputError(f'nested.{header}: no choice is a part of it, as "{header}.width" or "{header}[0]" is.')
        holds: dict[tuple[object, ...], object] = {(): header} if header in written else {}
        for name, path in paths.items():
            for length, held in enumerate([*map(type, path), name]):  # a list's place, a key, or the choice itself
                if holds.setdefault(tuple(path[:length]), held) != held or len(path) >= nesting.MAX_DEPTH:
                    raise InputError(f"nested.{header}: {name!r} does not fit with its other parts. Remove one.")
            if any(isinstance(step, nesting.Place) and step.number >= nesting.MAX_PARTS for step in path):
                raise InputError(f"nested.{header}: {name!r} is past the limit of {nesting.MAX_PARTS:,} parts.")


def _refuse_two_roles(roles: Mapping[str, Iterable[Hashable]]) -> None:
    first: dict[str, str] = {}
    for role, members in roles.items():
        for name in members:
            if first.setdefault(names.key(name), role) != role:
                raise InputError(f"{role}: {name!r} is already under {first[names.key(name)]}. Give it one role.")


def _refuse_circles(space: Specification) -> None:
    try:
        graphlib.TopologicalSorter({column.name: column.gates for column in space.columns}).prepare()
    except graphlib.CycleError as error:
        raise InputError(f"choices.{error.args[1][0]}: it depends on itself, through when or depth.") from None
