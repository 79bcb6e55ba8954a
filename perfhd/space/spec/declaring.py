"""A space as its user states it, in a TOML file or a dictionary. Every mistake is reported with its key."""

import graphlib
import math
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from perfhd.errors import InputError, hint, listing, within
from perfhd.space import names
from perfhd.space.forms import nesting
from perfhd.space.forms.cells import Cell, EdgeColumns, EdgeString, GenotypeCell, MatrixCell
from perfhd.space.forms.packing import Packing
from perfhd.space.model.cells import MAX_EDGES, MAX_NODES
from perfhd.space.model.columns import Choice, Column, Condition, Kind, Range, Target
from perfhd.space.space import MAX_COLUMNS, Space, distinct
from perfhd.space.spec.inference import arrange
from perfhd.space.spec.rules import Rule

Entry = Mapping[str, Any]

LISTED_STEPS = 32  # a stepped range of so few numbers is a list of them
NUMBER = (int, float)
_SPAN = re.compile(r"\{(\d+)\.\.(\d+)\}")
_TOP = {"choices": Mapping, "targets": Mapping, "nested": Mapping, "rules": list, "known": list, "task": str}
_TARGET = {"goal": str, "low": NUMBER, "high": NUMBER}
_CHOICE = {
    **{"values": list, "low": NUMBER, "high": NUMBER, "log": bool, "step": NUMBER, "ordered": bool},
    **{"optional": bool, "none": bool, "when": (str, Mapping), "depth": str, "layer": int, "filler": (*NUMBER, str)},
}
_CELL = {"cell": str, "nodes": int, "operations": list, "only": Mapping}
_FORMS: dict[str, dict[str, Any]] = {
    "string": {"optional": bool},
    "matrix": {"ops": str, "max_edges": int, "ends": list},
    "genotype": {"style": str, "parallel_edges": bool, "same_cells": bool},
}


def read(path: str | os.PathLike[str]) -> Space:
    """The space in a TOML file."""
    try:
        declaration = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    with within(path):
        return declare(declaration)


def declare(declaration: Entry) -> Space:
    """The space that a dictionary states."""
    _check_keys(declaration, _TOP)
    entries, cells = _entries(declaration.get("choices", {}))
    known = _known(declaration.get("known", []))
    for name, entry in entries.items():
        with within(f"choices.{name}"):
            entries[name] = {**entry, **_domain(entry)}
    kinds = {name: entry["kind"] if entry["choices"] or entry["range"] else None for name, entry in entries.items()}
    genes = {name for cell in cells for name in cell.genes}
    cells += EdgeColumns.among(name for name, kind in kinds.items() if kind in ("name", None) and name not in genes)
    columns = [_column(column, entries) for column in arrange(kinds, cells)]
    columns += [Column(name, name, (), "float", known=True) for name in known]
    task = declaration.get("task")
    targets = {name: _target(name, entry) for name, entry in declaration.get("targets", {}).items()}
    _refuse_two_roles({"choices": entries, "known": known, "targets": targets, "task": [task] if task else []})
    packing = Packing(
        _nests(declaration.get("nested", {}), [*entries, *(header for cell in cells for header in cell.headers)]),
        tuple(cells),
    )
    space = Space.of(_numbered(columns), packing=packing, targets=targets, task=task, declared=True)
    _refuse_circles(space)
    return replace(space, rules=tuple(_rule(text, space) for text in declaration.get("rules", [])))


def _check_keys(entry: Entry, types: Mapping[str, Any]) -> None:
    for name, value in entry.items():
        if name not in types:
            raise InputError(f"there is no key {name!r} here. {hint(str(name), types)}")
        wanted = (list, tuple, range) if types[name] is list else types[name]
        if not isinstance(value, wanted) or (isinstance(value, bool) and wanted in (int, NUMBER)):
            examples = {str: "text in quotes", list: "a list in [ ]", bool: "true or false", int: "a whole number"}
            expected = examples.get(types[name], "a number" if wanted == NUMBER else "a table in { }")
            raise InputError(f"{name} must be {expected}, not {value!r:.60}.")


def _entries(choices: Entry) -> tuple[dict[str, Entry], list[Cell]]:
    """An entry for each plain column, with layers and cells spelt out."""
    if not choices:
        raise InputError("choices: there are none. Add [choices], and under it lines such as width = [64, 128].")
    entries: dict[str, Entry] = {}
    cells = []
    for written, entry in choices.items():
        with within(f"choices.{written}"):
            entry = {"values": entry} if isinstance(entry, list | tuple | range) else entry
            if not isinstance(entry, Mapping):
                raise InputError(f"write a list such as [{entry!r:.40}], or a range such as {{ low = 1, high = 8 }}.")
            if "cell" in entry:
                cells.append(_cell(written, entry))
                spelt = dict(_genes(cells[-1], entry))
            else:
                _check_keys(entry, _CHOICE)
                spelt = dict(_layers(written, entry))
            if twice := set(map(names.key, spelt)) & set(map(names.key, entries)):
                raise InputError(f"{min(twice)!r} is declared twice.")
            entries |= spelt
    return entries, cells


def _layers(written: str, entry: Entry) -> Iterator[tuple[str, Entry]]:
    """`heads_{1..3}` is three columns. In their `depth` and `when`, each # stands for the next of those numbers."""
    spans = [range(int(first), int(last) + 1) for first, last in _SPAN.findall(written)]
    if not 0 < math.prod(map(len, spans)) <= MAX_COLUMNS:
        raise InputError(f"the braces must count upwards, to at most {MAX_COLUMNS:,} columns.")

    def numbered(text: str, numbers: tuple[int, ...]) -> str:
        for number in numbers:
            text = text.replace("#", str(number), 1)
        return text

    for numbers in product(*spans):
        own = {name: numbered(entry[name], numbers) for name in ("depth", "when") if isinstance(entry.get(name), str)}
        if isinstance(entry.get("when"), Mapping):
            own["when"] = {numbered(source, numbers): values for source, values in entry["when"].items()}  # type: ignore[assignment]
        yield numbered(_SPAN.sub("#", written), numbers), {**entry, **own}


def _domain(entry: Entry) -> dict[str, Any]:
    """A column's `kind`, and its `choices` or `range`."""
    if "values" not in entry:
        return _range(entry)
    if ranged := [name for name in ("low", "high", "log", "step") if name in entry]:
        raise InputError(f"it has both values and {ranged[0]}. Give either a list or a range.")
    values = [value.item() if isinstance(value, np.generic) else value for value in entry["values"]]
    none = None in values or entry.get("none", False)
    values = [value for value in values if value is not None]
    if odd := [
        v for v in values if not isinstance(v, str | int | float) or (isinstance(v, float) and not math.isfinite(v))
    ]:
        raise InputError(f'{odd[0]!r:.60} is not a number or a name. For a list of layers write "name[{{0..3}}]".')
    if not (values or none or entry.get("optional")):
        raise InputError("the list is empty. Give at least one choice.")
    types = set(map(type, values))
    kind: Kind = "bool" if types == {bool} else "int" if types == {int} else "float"
    kind = "name" if str in types or not entry.get("ordered", True) else kind
    return {"kind": kind, "choices": distinct(values, kind != "name"), "range": None, "none": none}


def _range(entry: Entry) -> dict[str, Any]:
    if missing := [name for name in ("low", "high") if name not in entry]:
        raise InputError(f"it has no {missing[0]}. Give a list of values, or both low and high.")
    low, high, log, step = entry["low"], entry["high"], entry.get("log", False), entry.get("step")
    if not (low < high and math.isfinite(high - low)):
        raise InputError(f"low must be below high, and both finite, not {low} and {high}.")
    if log and low <= 0:
        raise InputError(f"with log = true, low must be above 0, not {low}.")
    if step is not None and not 0 < step <= high - low:
        raise InputError(f"step must be above 0 and at most high - low, not {step}.")
    whole = all(isinstance(number, int) for number in (low, high, step or 1))
    if whole and (low, high, step) == (0, 1, None):
        raise InputError("write low = 0.0, high = 1.0 for any number between them, or [0, 1] for just those two.")
    span = Range(float(low), float(high), log, float(step or 1) if whole or step else None)
    listed = span.step and not log and high - low < LISTED_STEPS * span.step
    choices = distinct(span.at(np.linspace(0, 1, 4 * LISTED_STEPS)), True) if listed else ()
    return {"kind": "int" if whole else "float", "choices": choices, "range": None if listed else span}


def _column(column: Column, entries: Mapping[str, Entry]) -> Column:
    entry = entries[column.name]
    with within(f"choices.{column.name}"):
        depth = _find("depth", entry["depth"], entries) if "depth" in entry else None
        if depth and entries[depth]["kind"] not in ("int", "float"):
            raise InputError(f"its depth, {depth!r}, must hold numbers.")
        if depth and not (column.position or "layer" in entry):
            raise InputError('it has a depth but is not one of several layers. Write "name_{1..4}", or give its layer.')
        if entry.get("filler") is not None and column.numeric == isinstance(entry["filler"], str):
            raise InputError(f"filler must be like its values, not {entry['filler']!r}.")
        return replace(
            column,
            choices=entry["choices"],
            range=entry["range"],
            blank="none" if entry.get("none") else "choice" if entry.get("optional") else "never",
            depth=depth,
            layer=entry.get("layer", 0),
            filler=entry.get("filler"),
            when=_condition(entry["when"], entries) if "when" in entry else None,
        )


def _numbered(columns: list[Column]) -> list[Column]:
    """The columns of a field that share a depth are its layers 1, 2, and so on, unless they say which they are."""
    runs = defaultdict(list)
    for column in sorted(columns, key=lambda column: column.position):
        runs[column.field, column.depth].append(column.name)
    return [
        replace(column, layer=1 + runs[column.field, column.depth].index(column.name))
        if column.depth and not column.layer
        else column
        for column in columns
    ]


def _condition(when: str | Entry, entries: Mapping[str, Entry]) -> Condition:
    if isinstance(when, str):
        return Condition(_find("when", when, entries))
    if len(when) != 1:
        raise InputError('when must name one choice, as in when = { optimizer = ["sgd"] }.')
    [(written, wanted)] = when.items()
    source = _find("when", written, entries)
    wanted = wanted if isinstance(wanted, list | tuple) else [wanted]
    entry = entries[source]
    in_range = entry["range"] and all(isinstance(value, NUMBER) for value in wanted)
    if not wanted or (not in_range and (odd := [value for value in wanted if value not in entry["choices"]])):
        raise InputError(f"when: {source!r} has no value {listing(wanted and odd)}, only {listing(entry['choices'])}.")
    return Condition(source, distinct(wanted, entry["kind"] != "name"))


def _find(role: str, name: str, entries: Collection[str]) -> str:
    if name not in entries:
        raise InputError(f"{role} names {name!r}, which is not a choice. {hint(name, entries)}")
    return name


def _cell(name: str, entry: Entry) -> Cell:
    form = entry["cell"]
    if not isinstance(form, str) or form not in _FORMS:
        raise InputError(f"cell must be one of {listing(_FORMS)}, not {form!r:.60}.")
    _check_keys(entry, _CELL | _FORMS[form])
    if missing := [key for key in ("nodes", "operations", *(["ops"] * (form == "matrix"))) if key not in entry]:
        raise InputError(f"a cell of this form needs {missing[0]}.")
    least, most = {"string": (2, math.isqrt(2 * MAX_EDGES)), "matrix": (3, MAX_NODES), "genotype": (1, MAX_NODES - 2)}[
        form
    ]
    if not least <= entry["nodes"] <= most:
        raise InputError(f"nodes must be from {least} to {most}, not {entry['nodes']}.")
    if form == "string":
        return EdgeString((name,), entry["nodes"])
    if form == "matrix":
        ends = tuple(entry.get("ends", ("input", "output")))
        if len(ends) not in (0, 2) or entry.get("max_edges", 1) < 1:
            raise InputError("ends must have two names or none, and max_edges must be at least 1.")
        return MatrixCell((name, entry["ops"]), entry["nodes"], entry.get("max_edges"), ends)
    if (style := entry.get("style", "text")) not in ("text", "tuple", "dict"):
        raise InputError(f"style must be 'text', 'tuple' or 'dict', not {style!r}.")
    freedoms = entry.get("parallel_edges", False), entry.get("same_cells", False)
    return GenotypeCell((name,), entry["nodes"], style, *freedoms)


def default_choices(cell: Cell, operations: Collection[Choice]) -> dict[str, list[Choice]]:
    """What each gene may be, unless the cell's `only` says otherwise. A genotype's output joins all its nodes."""
    links = [1] if isinstance(cell, GenotypeCell) else [0, 1]
    options: dict[str, list[Any]] = {"op": list(operations), "link": links}
    return {name: options.get(gene.part, list(range(gene.n_sources))) for name, gene in cell.genes.items()}


def _genes(cell: Cell, entry: Entry) -> Iterator[tuple[str, Entry]]:
    only = {f"{cell.name}:{gene}": values for gene, values in entry.get("only", {}).items()}
    for name, values in only.items():
        if name not in cell.genes or not isinstance(values, list):
            parts = [gene.rpartition(":")[2] for gene in cell.genes]
            raise InputError(f"only must give lists for parts of the cell, such as {listing(parts, 4)}.")
    for name, values in (default_choices(cell, entry["operations"]) | only).items():
        ordered = cell.genes[name].part != "op"
        yield (
            name,
            {
                "values": values,
                "ordered": ordered,
                "optional": entry.get("optional", False) or name in only and not values,
            },
        )


def _known(known: list[Any]) -> list[str]:
    if not all(isinstance(name, str) for name in known):
        raise InputError("known must be a list of columns' names.")
    return list(dict.fromkeys(known))


def _target(name: str, entry: str | Entry) -> Target:
    with within(f"targets.{name}"):
        entry = entry if isinstance(entry, Mapping) else {"goal": entry}
        _check_keys(entry, _TARGET)
        goal = entry.get("goal", "").lower().replace("ise", "ize")
        if goal not in ("maximize", "minimize"):
            raise InputError(f'say which way is better, "maximize" or "minimize", not {entry.get("goal", "")!r}.')
        if not entry.get("low", -math.inf) < entry.get("high", math.inf):
            raise InputError("low must be below high.")
        return Target(goal == "minimize", entry.get("low"), entry.get("high"))


def _nests(nested: Entry, parts: list[str]) -> dict[str, Any]:
    for header, notation in nested.items():
        if notation not in ("python", "json", "tuples"):
            raise InputError(f'nested.{header}: write "python", "json" or "tuples", not {notation!r:.60}.')
        if not any(part == header or nesting.belongs(part, header) for part in parts):
            raise InputError(f'nested.{header}: no choice is a part of it, as "{header}.width" or "{header}[0]" is.')
    return dict(nested)


def _rule(text: object, space: Space) -> str:
    with within("rules"):
        if not isinstance(text, str):
            raise InputError(f"each must be text in quotes, not {text!r:.60}.")
        rule = Rule(text)
        for name in rule.names:
            if space.columns[space.index[_find(repr(text), name, space.names)]].known:
                raise InputError(f"{text!r} names the known column {name!r}. Give it a budget instead.")
        rule(space.operands(rule, np.full((1, len(space.columns)), np.nan)))
        for word in rule.words:
            named = (space.columns[space.index[name]] for name in rule.names)
            spelt = [names.key(names.spelling(choice)) for column in named for choice in column.choices]
            if names.key(word) not in spelt:
                raise InputError(f"{text!r} has {word!r}, which is no value of its columns. {hint(word, spelt)}")
        return text


def _refuse_two_roles(roles: Mapping[str, Collection[str]]) -> None:
    first: dict[str, str] = {}
    for role, members in roles.items():
        for name in members:
            if first.setdefault(names.key(name), role) != role:
                raise InputError(f"{role}: {name!r} is already under {first[names.key(name)]}. Give it one role.")


def _refuse_circles(space: Space) -> None:
    needs = {column.name: filter(None, [column.depth, column.when and column.when.source]) for column in space.columns}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        raise InputError(f"choices.{error.args[1][0]}: it depends on itself, through when or depth.") from None
