"""A space as the text of a file that declares it, with a comment at each doubt."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from perfhd.space.forms.genotype import GenotypeCell
from perfhd.space.forms.matrix import MatrixCell
from perfhd.space.forms.packing import PackedCell
from perfhd.space.model import Blank, Choice, Column, Condition, Kind, Target
from perfhd.space.spec.declaring import usual_choices
from perfhd.space.spec.doubts import Doubt, Topic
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
from perfhd.space.spec.specification import Specification

_LAST_NUMBER = re.compile(r"[0-9]{1,100}(?=[^0-9]*$)")


def as_toml(space: Specification, doubts: Sequence[Doubt] = (), remarks: Sequence[str] = ()) -> str:
    """A file that `Space.read` takes, once any target whose direction is in doubt has been given one."""
    entries = list(_choices(space))
    lines_for = {column: key for key, columns, _ in entries for column in columns} | {it: it for it in space.targets}
    comments: dict[object, list[str]] = defaultdict(list)  # by the key that they stand above; None is the top
    for doubt in doubts:
        key = lines_for.get(doubt.columns[0]) if doubt.columns else None
        comments[key] += [_comment(f"DOUBT: {doubt.question}"), _comment(doubt.edit)]
    undecided = {doubt.columns[0] for doubt in doubts if doubt.kind is Topic.DIRECTION}

    lines = [*map(_comment, remarks), "", *comments[None]]
    if space.rules:
        lines += [] if space.declared else ["# Every row keeps these. Remove any that is a coincidence."]
        lines += ["rules = [", *(f"    {_toml(rule)}," for rule in space.rules), "]"]
    known = [name for name in space.shown if space[name].known]
    top = FileKeys(known=known, task=space.task, stopped=space.stopped, nested=dict(space.nests))
    lines += [f"{key} = {_toml(value)}" for key, value in top.written().items()]
    lines += ["", "[targets]"]
    for name, target in space.targets.items():
        lines += [*comments[name], f"{_key(name)} = {_toml('?' if name in undecided else _target(target))}"]
    if space.costs:
        lines += ["", "[costs]", *(f"{_key(name)} = {_toml(formula)}" for name, formula in space.costs.items())]
    lines += ["", "[choices]"]
    for key, _, entry in entries:
        written = entry.written()
        is_plain_list = list(written) == ["values"] and key not in FileKeys.model_fields
        lines += [*comments[key], f"{_key(key)} = {_toml(written['values'] if is_plain_list else written)}"]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + "\n"


def _target(target: Target) -> object:
    keys = TargetKeys(goal="minimize" if target.minimize else "maximize", low=target.low, high=target.high)
    return keys.goal if target.low is None and target.high is None else keys.written()


def _choices(space: Specification) -> Iterator[tuple[str, list[str], ChoiceKeys | CellKeys]]:
    """Each line's key, its columns and its entry, in the user's order. Neighbouring layers that are alike share one."""
    cell_of = {name: cell for cell in space.packing.cells for name in cell.genes}
    columns = [space[name] for name in space.shown if not space[name].known]

    def line(place: int, column: Column) -> object:
        """Equal for the columns of one line."""
        number = _LAST_NUMBER.search(column.name)
        if column.name in cell_of or not (column.position and number) or re.search("[#{]", column.name):
            return cell_of.get(column.name, place)
        padding = len(number[0]) if number[0].startswith("0") and len(number[0]) > 1 else None
        return _LAST_NUMBER.sub("#", column.name), padding, int(number[0]) - place, _entry(space, column)

    first_place = {column.field: place for place, column in reversed(list(enumerate(columns)))}
    columns.sort(key=lambda column: first_place[space[_leader(column, cell_of)].field])
    for _, alike in groupby(enumerate(columns), lambda item: line(*item)):
        first, *_ = together = [column.name for _, column in alike]
        if first in cell_of:
            yield cell_of[first].name, together, _cell(space, cell_of[first])
        elif len(together) == 1:
            yield first, together, _entry(space, space[first])
        else:
            start, end = (_LAST_NUMBER.findall(name)[0] for name in (first, together[-1]))
            yield _LAST_NUMBER.sub(f"{{{start}..{end}}}", first), together, _entry(space, space[first])


def _leader(column: Column, cell_of: Mapping[str, PackedCell]) -> str:
    """The genes of a cell stay together, behind its first."""
    return next(iter(cell_of[column.name].genes)) if column.name in cell_of else column.name


def _entry(space: Specification, column: Column) -> ChoiceKeys:
    span, none = column.range, column.blank is Blank.NONE
    has_own_step = span and span.step and (span.step, column.kind) != (1, Kind.INT)
    return ChoiceKeys.model_construct(
        values=None if span else list(map(column.typed, column.choices)),
        low=_number(column, span.low) if span else None,
        high=_number(column, span.high) if span else None,
        log=bool(span and span.log),
        step=_number(column, span.step) if span and span.step and has_own_step else None,
        ordered=column.numeric or any(isinstance(choice, str) for choice in column.choices),
        optional=column.may_omit and not none,
        none=none,
        depth=column.depth,
        layer=column.layer if column.depth and column.layer != _counted_layer(space, column) else None,
        filler=None if column.filler is None else column.typed(column.filler),
        when=None if column.when is None else _when(space, column.when),
    )


def _number(column: Column, number: float) -> float:
    return int(number) if column.kind is Kind.INT and float(number).is_integer() else float(number)


def _counted_layer(space: Specification, column: Column) -> int | None:
    """The layer that `declaring` would take it for."""
    run = [space.names[j] for j in space.fields[column.field] if space.columns[j].depth == column.depth]
    return 1 + run.index(column.name) if column.position else None


def _when(space: Specification, when: Condition) -> str | dict[str, list[Choice] | Choice | BoundKeys]:
    if when.choices:
        return {when.source: list(map(space[when.source].typed, when.choices))}
    if when.low is None and when.high is None:
        return when.source
    return {when.source: BoundKeys(low=when.low, high=when.high)}


def _cell(space: Specification, cell: PackedCell) -> CellKeys:
    columns, operations = [space[name] for name in cell.genes], list(space.operations(cell))
    usual = usual_choices(cell, operations)
    narrower = (column for column in columns if list(column.choices) != usual[column.name])
    only = {column.name.rpartition(":")[2]: list(map(column.typed, column.choices)) for column in narrower}
    keys = {"cell": cell.form, "nodes": cell.n_nodes, "operations": operations, "only": only}
    if isinstance(cell, MatrixCell):
        return MatrixKeys.read(keys | {"ops": cell.headers[1], "max_edges": cell.max_edges or None, "ends": cell.ends})
    if isinstance(cell, GenotypeCell):
        freedoms = {"parallel_edges": cell.parallel_edges, "same_cells": cell.same_cells}
        return GenotypeKeys.read(keys | freedoms | {"style": cell.style})
    return StringKeys.read(keys | {"optional": any(column.blank is Blank.CHOICE for column in columns)})


def _comment(text: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _key(name: object) -> str:
    return str(name) if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else _toml(str(name))


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too, but for the character DEL."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(name)} = {_toml(part)}' for name, part in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
