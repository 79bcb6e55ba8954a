"""The steps that bring an older saved model up to date. Each changes its description and arrays in place."""

from typing import Any

import numpy as np

from perfhd.space import stored
from perfhd.space.spec import inference

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]

_STATES = ("", "complete", "stopped", "failed", "running")  # format 2's words, in the order of format 3's numbers


def upgrade(version: int, description: Json, arrays: Arrays) -> None:
    """From an older format to this one."""
    if version == 1:
        _from_format_1(description)
    if version <= 2:
        _from_format_2(description, arrays)
    rows = arrays.get("runs.values", arrays.get("values"))
    if version == 1 and rows is not None:  # it found conditions and rules anew at each search
        description["space"] = stored.to_json(inference.with_patterns(stored.from_json(description["space"]), rows))


def _from_format_1(description: Json) -> None:
    """Columns and choices keep their order, so the arrays mean what they did."""
    notes, old_columns = description["notes"], description["space"]
    legend = notes.pop("legend", {})
    if (trained := notes.pop("trained", None)) is not None:
        notes["runs"] = {"values": trained}
    headers = {column["name"]: column["name"] for column in old_columns} | legend.get("headers", {})
    choices: dict[str, set] = {}
    spellings: dict[str, dict[str, str]] = {}
    for column in old_columns:
        choices.setdefault(column["field"], set()).update(column["choices"])
        spellings.setdefault(column["field"], {}).update(legend.get("spellings", {}).get(column["name"], {}))

    def spelt(field: str, names: list) -> list:
        return [spellings[field].get(name, name) for name in names]

    whole = {field: all(isinstance(it, float) and it.is_integer() for it in found) for field, found in choices.items()}
    columns = [
        {
            "name": headers[column["name"]],
            "field": column["field"],
            "position": column["position"],
            "kind": "name" if not column["numeric"] else "int" if whole[column["field"]] else "float",
            "choices": spelt(column["field"], column["choices"]),
            "blank": "never" if not column["optional"] else "choice" if column["position"] else "gap",
            "depth": headers.get(column["gate"]),
            "layer": column["layer"],
        }
        for column in old_columns
    ]
    shown = [headers[name] for name in legend.get("headers") or headers]
    lower, ranks = legend.get("minimized", []), legend.get("unitless", False)
    description["space"] = {
        "columns": columns,
        "choices": {field: spelt(field, sorted(found)) for field, found in choices.items()},
        "shown": shown,
        "cells": [],
        "targets": [{"name": it, "minimize": ranks or it in lower, "ranks": ranks} for it in description["tasks"]],
    }
    description["parameters"].pop("device", None)
    description["named_inputs"] = not all(name.startswith("column ") for name in shown)
    description["inputs"] = shown if description["named_inputs"] else sorted(shown, key=lambda it: (len(it), it))


def _from_format_2(description: Json, arrays: Arrays) -> None:
    space, notes = description["space"], description["notes"]
    for column in space["columns"]:
        if column.get("when"):
            column["when"]["stated"] = space["declared"]
    for cell in space["cells"]:
        cell["n_nodes"] = cell.pop("nodes")

    # A study kept its targets and its rows among the notes, and left their results to BayesHD's own arrays.
    description["runs"] = None
    has_rows = isinstance(notes.get("runs"), dict) and "values" in notes["runs"]
    if not has_rows and not (list(notes) == ["targets"] and isinstance(notes["targets"], list)):
        return
    tasks = [task for task, learnt in zip(description["tasks"], description["learnt"], strict=True) if learnt]
    rows, n_columns = notes.pop("runs", {"values": []}), len(space["columns"])
    values = np.array(rows["values"], dtype=float).reshape(-1, n_columns)
    states = [_STATES.index(word) for word in rows.get("states", [""] * len(values))]
    seen = arrays.get("values", np.empty((0, n_columns)))
    learnt_from = set(map(str, seen.tolist()))
    others = np.array([str(row) not in learnt_from for row in values.tolist()], dtype=bool)
    n_rows = len(seen) + others.sum()
    arrays["runs.values"] = np.vstack([seen, values[others]])
    arrays["runs.y"] = np.full((n_rows, len(tasks)), np.nan)
    arrays["runs.y"][: len(seen)] = arrays["y"][: len(seen)]
    arrays["runs.states"] = np.append(np.zeros(len(seen)), np.compress(others, states))
    arrays["runs.costs"] = np.empty((n_rows, 0))
    description["runs"] = {
        "tasks": [(task, None) for task in tasks],
        "targets": notes.pop("targets", description["tasks"]),
        "datasets": [None] * n_rows,
        "costs": [],
    }
