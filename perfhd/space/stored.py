"""A space inside a saved model. Every key is spelt out here, so that no renaming in the code can disturb a file."""

from typing import Any

from perfhd.space.forms.cells import FORMS, Cell, GenotypeCell, MatrixCell
from perfhd.space.forms.packing import Packing
from perfhd.space.model.columns import Column, Condition, Range, Target
from perfhd.space.space import Space

Json = dict[str, Any]


def to_json(space: Space) -> Json:
    """The space as plain lists and dictionaries."""
    return {
        "columns": list(map(_column_to_json, space.columns)),
        "choices": dict(space.choices),
        "shown": space.shown,
        "nests": dict(space.packing.nests),
        "cells": list(map(_cell_to_json, space.packing.cells)),
        "rules": space.rules,
        "targets": [
            {"name": name, "minimize": target.minimize, "low": target.low, "high": target.high, "ranks": target.ranks}
            for name, target in space.targets.items()
        ],
        "task": space.task,
        "declared": space.declared,
    }


def from_json(stored: Json) -> Space:
    """The inverse of `to_json`."""
    return Space(
        columns=tuple(map(_column_from_json, stored["columns"])),
        choices={field: tuple(choices) for field, choices in stored["choices"].items()},
        shown=tuple(stored["shown"]),
        packing=Packing(stored["nests"], tuple(map(_cell_from_json, stored["cells"]))),
        rules=tuple(stored["rules"]),
        targets={it["name"]: Target(it["minimize"], it["low"], it["high"], it["ranks"]) for it in stored["targets"]},
        task=stored["task"],
        declared=stored["declared"],
    )


def _column_to_json(column: Column) -> Json:
    span, when = column.range, column.when
    return {
        "name": column.name,
        "field": column.field,
        "position": column.position,
        "kind": column.kind,
        "choices": column.choices,
        "range": span and {"low": span.low, "high": span.high, "log": span.log, "step": span.step},
        "blank": column.blank,
        "depth": column.depth,
        "layer": column.layer,
        "filler": column.filler,
        "when": when and {"source": when.source, "choices": when.choices},
        "known": column.known,
    }


def _column_from_json(stored: Json) -> Column:
    span, when = stored["range"], stored["when"]
    return Column(
        name=stored["name"],
        field=stored["field"],
        position=tuple(stored["position"]),
        kind=stored["kind"],
        choices=tuple(stored["choices"]),
        range=span and Range(span["low"], span["high"], span["log"], span["step"]),
        blank=stored["blank"],
        depth=stored["depth"],
        layer=stored["layer"],
        filler=stored["filler"],
        when=when and Condition(when["source"], tuple(when["choices"])),
        known=stored["known"],
    )


def _cell_to_json(cell: Cell) -> Json:
    stored = {"form": cell.form, "headers": cell.headers, "nodes": cell.n_nodes}
    if isinstance(cell, MatrixCell):
        stored |= {"max_edges": cell.max_edges, "ends": cell.ends}
    if isinstance(cell, GenotypeCell):
        stored |= {"style": cell.style, "parallel_edges": cell.parallel_edges, "same_cells": cell.same_cells}
    return stored


def _cell_from_json(stored: Json) -> Cell:
    headers, n_nodes = tuple(stored["headers"]), stored["nodes"]
    if stored["form"] == "matrix":
        return MatrixCell(headers, n_nodes, stored["max_edges"], tuple(stored["ends"]))
    if stored["form"] == "genotype":
        return GenotypeCell(headers, n_nodes, stored["style"], stored["parallel_edges"], stored["same_cells"])
    return FORMS[stored["form"]](headers, n_nodes)
