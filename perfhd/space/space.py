"""The public face of a search space: the three ways to get one."""

import os
from collections.abc import Mapping
from typing import Self

from perfhd.errors import listing
from perfhd.space.model import Architectures
from perfhd.space.spec import declaring, inference
from perfhd.space.spec.specification import Specification


class Space(Specification):
    """What can be chosen, which layers exist when, which architectures are valid, and when two are the same.

    Declare one with `Space.read` or `Space.declare`, or infer it with `Space.learn`. Rankers work on its *values*:
    a float array (n_archs, n_columns) that holds a number, a name's index, or NaN for an absent layer.

    >>> space = Space.declare({"choices": {"width": [64, 128], "act": ["relu", "gelu"]}})
    >>> space.names, space.values({"width": [128], "act": ["relu"]}).tolist()
    (['act', 'width'], [[1.0, 128.0]])
    """

    @classmethod
    def learn(cls, X: Architectures) -> Self:
        """The space that the architectures in X show. Every column of X is a choice."""
        return cls.specified(inference.learn(X))

    @classmethod
    def declare(cls, declaration: Mapping[str, object]) -> Self:
        """The space that a dictionary states, with the keys of a space file."""
        return cls.specified(declaring.declare(declaration))

    @classmethod
    def read(cls, source: "SpaceSource") -> "Space":
        """The space in a TOML file. A dictionary is declared, and a `Space` is itself."""
        if isinstance(source, Space):
            return source
        return cls.declare(source) if isinstance(source, Mapping) else cls.specified(declaring.read(source))

    @classmethod
    def covering(cls, X: Architectures, source: "SpaceSource | None" = None) -> "Space":
        """The space that is given, made to include X, or else the one that X shows."""
        return cls.learn(X) if source is None else cls.read(source).including(X)

    @classmethod
    def specified(cls, specification: Specification) -> Self:
        """The same as a `Space`."""
        return cls(**specification.__getstate__())  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"Space({listing(self.headers)})"


SpaceSource = Space | Mapping[str, object] | str | os.PathLike[str]
