"""The step from format 1 of a saved model to format 2."""

from typing import Any

import numpy as np

from perfhd.space import stored
from perfhd.space.spec import inference

Json = dict[str, Any]


def from_format_1(old: Json, arrays: dict[str, np.ndarray]) -> Json:
    """The description in format 2. Columns and choices keep their order, so the arrays mean what they did."""
    notes = dict(old["notes"])
    legend, trained = notes.pop("legend", {}), notes.pop("trained", None)
    headers = {column["name"]: column["name"] for column in old["space"]} | legend.get("headers", {})
    choices: dict[str, set[Any]] = {}
    spellings: dict[str, dict[str, str]] = {}
    for column in old["space"]:
        choices.setdefault(column["field"], set()).update(column["choices"])
        spellings.setdefault(column["field"], {}).update(legend.get("spellings", {}).get(column["name"], {}))

    def spelt(field: str, names: list[Any]) -> list[Any]:
        return [spellings[field].get(name, name) for name in names]

    whole = {field: all(isinstance(it, float) and it.is_integer() for it in found) for field, found in choices.items()}
    columns = [
        {
            "name": headers[column["name"]],
            "field": column["field"],
            "position": column["position"],
            "kind": "name" if not column["numeric"] else "int" if whole[column["field"]] else "float",
            "choices": spelt(column["field"], column["choices"]),
            "range": None,
            "blank": "never" if not column["optional"] else "choice" if column["position"] else "gap",
            "depth": headers.get(column["gate"]),
            "layer": column["layer"],
            "filler": None,
            "when": None,
            "known": False,
        }
        for column in old["space"]
    ]
    shown = [headers[name] for name in legend.get("headers") or headers]
    lower, ranks = legend.get("minimized", []), legend.get("unitless", False)
    space = {
        "columns": columns,
        "choices": {field: spelt(field, sorted(found)) for field, found in choices.items()},
        "shown": shown,
        "nests": {},
        "cells": [],
        "rules": [],
        "targets": [
            {"name": task, "minimize": ranks or task in lower, "low": None, "high": None, "ranks": ranks}
            for task in old["tasks"]
        ],
        "task": None,
        "declared": False,
    }
    if (rows := arrays.get("values") if trained is None else np.array(trained, dtype=float)) is not None:
        space = stored.to_json(
            inference.with_patterns(stored.from_json(space), rows)
        )  # format 1 found these at each search
    if trained is not None:
        notes["runs"] = {"values": trained}
    parameters = {name: value for name, value in old["parameters"].items() if name != "device"}
    named = not all(name.startswith("column ") for name in shown)
    inputs = shown if named else sorted(shown, key=lambda name: (len(name), name))
    return old | {"parameters": parameters, "space": space, "inputs": inputs, "named_inputs": named, "notes": notes}


def from_format_2(old: Json) -> Json:
    """The description in format 3."""
    space = old["space"]
    for column in space["columns"]:
        if column["when"]:
            column["when"]["stated"] = space["declared"]
    for cell in space["cells"]:
        cell["n_nodes"] = cell.pop("nodes")
    return old
