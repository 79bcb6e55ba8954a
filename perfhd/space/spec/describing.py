"""A space in words for a summary, and as the text of a file that declares it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from perfhd.space.forms.cells import Cell, GenotypeCell, MatrixCell
from perfhd.space.model.columns import Choice, Column, Target
from perfhd.space.space import Space
from perfhd.space.spec.declaring import default_choices
from perfhd.space.spec.layers import Doubt

_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


def in_words(space: Space) -> str:
    """Each field and cell, in a few words."""
    parts = []
    for cell in space.genes:
        where = cell.name if cell in space.packing.packed_cells else f"{cell.headers[0]} to {cell.headers[-1]}"
        parts.append(f"{where} (a cell of {cell.n_nodes} nodes and {len(space.operations(cell))} operations)")
    for name, members in space.fields.items():
        first, last = space.columns[members[0]], space.columns[members[-1]]
        if members[0] in space.ordinary and not first.known:
            where = first.name if first is last else f"{first.name} to {last.name}"
            depth = first.depth if first.depth == last.depth else "each stage's depth"
            layers = f", up to {depth}" if first.depth else ""
            parts.append(f"{where} ({_extent(first, space.choices[name])}{layers})")
    return ", ".join(parts)


def as_toml(space: Space, doubts: Sequence[Doubt] = (), remarks: Sequence[str] = ()) -> str:
    """A file that `Space.read` takes, with a comment at each doubt. A target whose direction is unknown is "?"."""
    asked = {name: doubt for doubt in doubts for name in doubt.columns[:1]}
    lines = [*map(_comment, remarks), ""] if remarks else []
    for name in [name for name in asked if name not in space.names and name not in space.targets]:
        lines += _doubt(asked, name)
    if space.rules:
        lines += [] if space.declared else ["# Every row keeps these. Remove any that is a coincidence."]
        lines += ["rules = [", *(f"    {_toml(rule)}," for rule in space.rules), "]"]
    if known := [column.name for column in space.columns if column.known]:
        lines.append(f"known = {_toml(known)}")
    lines += [f"task = {_toml(space.task)}"] if space.task else []
    lines += [f"nested = {_toml(space.packing.nests)}"] if space.packing.nests else []
    lines += ["", "[targets]"]
    for name, target in space.targets.items():
        undecided = name in asked and "maximize" in asked[name].edit
        lines += [*_doubt(asked, name), f"{_key(name)} = {_toml('?' if undecided else _target(target))}"]
    lines += ["", "[choices]"]
    for name, written, entry in _choices(space):
        lines += [
            *_doubt(asked, name),
            f"{_key(written)} = {_toml(entry['values'] if list(entry) == ['values'] else entry)}",
        ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + "\n"


def _extent(column: Column, choices: Sequence[Choice]) -> str:
    if column.range:
        extent = f"{choices[0]:.4g} to {choices[-1]:.4g}{' on a log scale' * column.range.log}"
    else:
        kind = "number" if column.kind in ("int", "float") else "name"
        extent = f"{len(choices)} {kind}{'s' * (len(choices) != 1)}"
        extent = extent if column.blank != "none" else f"{extent} or None" if choices else "None"
    return extent


def _doubt(asked: Mapping[str, Doubt], name: str) -> list[str]:
    return [_comment(f"DOUBT: {asked[name].question}"), _comment(asked[name].edit)] if name in asked else []


def _comment(text: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _target(target: Target) -> str | dict[str, Any]:
    goal = "minimize" if target.minimize else "maximize"
    bounds = {name: bound for name, bound in (("low", target.low), ("high", target.high)) if bound is not None}
    return {"goal": goal, **bounds} if bounds else goal


def _choices(space: Space) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The first column's name, the key and the entry of each line. Like layers share a line."""
    cells = {name: cell for cell in space.packing.packed_cells for name in cell.genes}
    columns = [space.columns[space.index[name]] for name in space.shown]
    first_seen = {column.field: place for place, column in reversed(list(enumerate(columns)))}
    columns.sort(key=lambda column: (first_seen[column.field], column.position))
    for cell in space.packing.packed_cells:
        yield cell.name, cell.name, _cell(space, cell)
    plain = (column for column in columns if column.name not in cells and not column.known)
    for _, like in groupby(enumerate(plain), lambda item: _run(space, *item)):
        first, *rest = (column for _, column in like)
        ends = [_LAST_NUMBER.findall(column.name) for column in (first, *rest[-1:])]
        written = _LAST_NUMBER.sub(f"{{{ends[0][0]}..{ends[1][0]}}}", first.name) if rest else first.name
        yield first.name, written, _entry(space, first)


def _run(space: Space, place: int, column: Column) -> object:
    """Equal for neighbouring columns whose last numbers count up and whose entries are the same."""
    found = _LAST_NUMBER.search(column.name)
    if not (column.position and found) or str(int(found[0])) != found[0] or "#" in column.name:
        return place
    return _LAST_NUMBER.sub("#", column.name), int(found[0]) - place, _entry(space, column)


def _entry(space: Space, column: Column) -> dict[str, Any]:
    entry: dict[str, Any] = {"values": _typed(column, column.choices)}
    if span := column.range:
        entry = dict(zip(("low", "high"), _typed(column, span[:2]), strict=True))
        entry |= {"log": True} if span.log else {}
        entry |= (
            {"step": _typed(column, [span.step])[0]} if span.step and (span.step, column.kind) != (1, "int") else {}
        )
    if not column.numeric and not any(isinstance(choice, str) for choice in column.choices):
        entry["ordered"] = False
    if column.blank == "none" or space.may_omit(space.index[column.name]):
        entry["none" if column.blank == "none" else "optional"] = True
    if column.depth:
        run = [j for j in space.fields[column.field] if space.columns[j].depth == column.depth]
        counted = column.position and 1 + run.index(space.index[column.name]) == column.layer
        entry |= {"depth": column.depth} | ({} if counted else {"layer": column.layer})
    if column.filler is not None:
        entry["filler"] = _typed(column, [column.filler])[0]
    if when := column.when:
        source = space.columns[space.index[when.source]]
        entry["when"] = {when.source: _typed(source, when.choices)} if when.choices else when.source
    return entry


def _cell(space: Space, cell: Cell) -> dict[str, Any]:
    columns = [space.columns[j] for j in space.genes[cell]]
    entry = {"cell": cell.form, "nodes": cell.n_nodes, "operations": list(space.operations(cell))}
    if isinstance(cell, MatrixCell):
        entry |= {"ops": cell.headers[1], "ends": list(cell.ends)}
        entry |= {"max_edges": cell.max_edges} if cell.max_edges else {}
    elif isinstance(cell, GenotypeCell):
        entry |= {"style": cell.style, "parallel_edges": cell.parallel_edges, "same_cells": cell.same_cells}
    elif any(column.blank == "choice" for column in columns):
        entry["optional"] = True
    usual = default_choices(cell, space.operations(cell))
    narrower = [column for column in columns if list(column.choices) != usual[column.name]]
    only = {column.name.rpartition(":")[2]: _typed(column, column.choices) for column in narrower}
    return entry | {"only": only} if only else entry


def _typed(column: Column, choices: Sequence[Any]) -> list[Any]:
    kind = {"int": int, "bool": bool, "float": float}.get(column.kind)
    return list(map(kind, choices)) if kind else list(choices)


def _key(name: object) -> str:
    return str(name) if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else _toml(str(name))


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for the character DEL."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(name)} = {_toml(part)}' for name, part in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
