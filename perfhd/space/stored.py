"""A space inside a saved model: the fields of its dataclasses, as JSON.

Renaming a field therefore changes the format, which the files of earlier releases in the tests would show.
"""

import dataclasses
import functools
from collections.abc import Mapping

from pydantic import TypeAdapter

from perfhd.space.space import Space
from perfhd.space.spec.specification import Specification


def to_json(space: Specification) -> dict[str, object]:
    """The space as plain lists and dictionaries. A task's name may be a number, so it cannot be a key."""
    stored = dataclasses.asdict(space)
    return stored | {"targets": [{"name": name, **target} for name, target in stored["targets"].items()]}


def from_json(stored: Mapping) -> Space:
    """The inverse of `to_json`."""
    targets = {target["name"]: target for target in stored["targets"]}
    return Space.specified(_reader().validate_python({**stored, "targets": targets}))


@functools.cache
def _reader() -> TypeAdapter[Specification]:
    return TypeAdapter(Specification)
