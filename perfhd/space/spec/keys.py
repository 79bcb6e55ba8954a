"""The keys of a space file. `declaring` reads them and `describing` writes them, so they are listed only here."""

from collections.abc import Hashable, Mapping
from enum import StrEnum, auto
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from perfhd.errors import InputError, hint
from perfhd.space.forms.genotype import Style
from perfhd.space.forms.nesting import Notation


def _within_floats(number: float) -> float:
    if not abs(number) < 1e300:
        raise ValueError("it is not finite")
    return number


Finite = Annotated[int | float, AfterValidator(_within_floats)]
Value = bool | Finite | str
# Each description finishes the sentence "KEY must be ...".
Number = Annotated[Finite | None, Field(description="a finite number")]
Bound = Annotated[Finite | float | None, Field(description="a number")]
Count = Annotated[int | None, Field(ge=1, le=10**6, description="a whole number, at least 1")]
Switch = Annotated[bool, Field(description="true or false")]
Text = Annotated[str | None, Field(description="text in quotes")]
Texts = Annotated[list[str], Field(description="a list of texts in quotes")]


class Keys(BaseModel):
    """One table of the file."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @classmethod
    def read(cls, table: object) -> Self:
        """The table, checked. A mistake is reported by its key."""
        try:
            return cls.model_validate(_plain(table))
        except ValidationError as error:
            mistake = min(error.errors(), key=lambda mistake: mistake["type"] != "extra_forbidden")
        if not mistake["loc"]:
            raise InputError(f"it must be a table in {{ }}, not {table!r:.60}.")
        if (key := str(mistake["loc"][0])) not in cls.model_fields:
            raise InputError(f"there is no key {key!r} here. {hint(key, cls.model_fields)}")
        if mistake["type"] == "missing":
            raise InputError(f"it needs {key}, which must be {cls.model_fields[key].description}.")
        raise InputError(f"{key} has {mistake['input']!r:.60}, but must be {cls.model_fields[key].description}.")

    def written(self) -> dict[str, object]:
        """The keys that say something."""
        return self.model_dump(exclude_defaults=True)


class Stopped(StrEnum):
    """Why the runs that ended early did."""

    POOR = auto()
    CONVERGED = auto()
    INTERRUPTED = auto()


class FileKeys(Keys):
    """The top of the file."""

    rules: Texts = []
    known: Texts = []
    task: Text = None
    stopped: Annotated[Stopped | None, Field(strict=False, description='"poor", "converged" or "interrupted"')] = None
    nested: Annotated[dict[str, Notation], Field(description='a table of "python", "json" or "tuples"')] = {}
    targets: Annotated[dict[Hashable, object], Field(description="a table")] = {}
    costs: Annotated[dict[str, str], Field(description='a table of formulas in quotes, as params = "64 * width"')] = {}
    choices: Annotated[dict[str, object], Field(description="a table")] = {}


class TargetKeys(Keys):
    """An entry of [targets]. Text alone is its `goal`."""

    goal: Text = None
    low: Bound = None
    high: Bound = None


class BoundKeys(Keys):
    """In a `when`, the numbers of another choice for which a column exists."""

    low: Number = None
    high: Number = None


class ChoiceKeys(Keys):
    """An entry of [choices]. A list alone is its `values`."""

    values: Annotated[
        list[Value | None] | None, Field(description='a list of numbers or names. For layers write "name[{0..3}]"')
    ] = None
    low: Number = None
    high: Number = None
    log: Switch = False
    step: Number = None
    ordered: Switch = True
    optional: Switch = False
    none: Switch = False
    depth: Text = None
    layer: Count = None
    filler: Annotated[Value | None, Field(description="a number or a name")] = None
    when: Annotated[
        str | dict[str, list[Value] | Value | BoundKeys] | None,
        Field(description='the name of a choice, or as in { optimizer = ["sgd"] } or { width = { low = 64 } }'),
    ] = None


class CellKeys(Keys):
    """An entry of [choices] that is a cell."""

    cell: Annotated[Literal["string", "matrix", "genotype"], Field(description='"string", "matrix" or "genotype"')]
    nodes: Annotated[int, Field(description="a whole number")]
    operations: Annotated[list[Value | None], Field(description="a list of names")]
    only: Annotated[dict[str, list[Value]], Field(description="a list of values for each of some parts")] = {}


class StringKeys(CellKeys):
    """A cell that is written as a string."""

    optional: Switch = False


class MatrixKeys(CellKeys):
    """A cell that is written as a matrix and a list."""

    ops: Annotated[str, Field(description="the name of the column of operations")]
    max_edges: Count = None
    ends: Annotated[list[Value | None], Field(description="a list of two names, or of none")] = ["input", "output"]


class GenotypeKeys(CellKeys):
    """A cell that is written as a genotype."""

    style: Annotated[Style, Field(description='"text", "tuple" or "dict"')] = "text"
    parallel_edges: Switch = False
    same_cells: Switch = False


def _plain(value: object, depth: int = 5) -> object:
    """With the types that TOML has, for a dictionary that was written in Python."""
    if isinstance(value, Mapping) and depth:
        return {key: _plain(part, depth - 1) for key, part in value.items()}
    if isinstance(value, list | tuple | range) and depth:
        return [_plain(part, depth - 1) for part in value]
    return value.item() if isinstance(value, np.generic) else value
