"""Long computations kept on disk, keyed by their data, their settings and the code that they run."""

import ast
import functools
import importlib.metadata
import io
import os
import pickle
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import joblib

from perfhd.core.files import StrPath, atomic

T = TypeVar("T")

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "torch", "numba", "lightgbm", "catboost", "xgboost")
_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]


def default_folder() -> Path:
    """PERFHD_CACHE, or a folder in the user's cache."""
    import pooch

    return Path(os.environ.get("PERFHD_CACHE") or pooch.os_cache("perfhd") / "results")


def call(folder: StrPath | None, function: Callable[..., T], *arguments: Any, **keywords: Any) -> T:
    """`function(*arguments, **keywords)`, read from `folder` if it was computed before.

    The key covers the arguments, the libraries' versions, and the source of every module that the function or an
    argument's class imports, directly or not. Code with no source file, such as a notebook's, is never cached.
    """
    code = None if folder is None else _code_key((function, arguments, keywords))
    if folder is None or code is None:
        return function(*arguments, **keywords)
    key = joblib.hash((code, _versions(), function, arguments, keywords), "sha1")
    path = Path(folder) / getattr(function, "__name__", "call").strip("_") / f"{key}.pickle"
    if path.exists():
        return pickle.loads(path.read_bytes())
    result = function(*arguments, **keywords)
    with atomic(path) as scratch:
        scratch.write_bytes(pickle.dumps(result))
    return result


class _ModuleFinder(pickle.Pickler):
    """Notes the module of every class and function that an object refers to."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.modules: set[str] = set()

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, type | FunctionType):
            self.modules.add(item.__module__)
        return NotImplemented


def _code_key(item: Any) -> list[str] | None:
    finder = _ModuleFinder()
    try:
        finder.dump(item)
    except (pickle.PicklingError, AttributeError):  # a lambda, or a class defined in a function
        return None
    if "__main__" in finder.modules:
        return None
    files = (getattr(sys.modules[name], "__file__", None) for name in finder.modules)
    waiting = {path for path in map(Path, filter(None, files)) if _may_change(path)}
    seen: set[Path] = set()
    while waiting:
        seen.add(path := waiting.pop())
        waiting |= _read(path, path.stat().st_mtime_ns)[1] - seen
    return sorted(_read(path, path.stat().st_mtime_ns)[0] for path in seen)


def _may_change(path: Path) -> bool:
    return path.suffix == ".py" and (path.is_relative_to(_PACKAGE) or not any(map(path.is_relative_to, _INSTALLED)))


@functools.cache
def _read(path: Path, modified: int) -> tuple[str, frozenset[Path]]:
    """A hash of a module's code, without its layout or docstrings, and the files of ours or its own that it imports."""
    tree = ast.parse(path.read_bytes())
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names if alias.name != "perfhd"]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}".removeprefix("None.") for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    # A user's script imports its neighbours by bare names. In the package, `import io` is not `perfhd.io`.
    roots = [_PACKAGE.parent] if path.is_relative_to(_PACKAGE) else [_PACKAGE.parent, path.parent]
    found = (_source(root, name.split(".")) for name in names for root in roots)
    return joblib.hash(ast.dump(tree)), frozenset(file for file in found if file and _may_change(file))


def _source(root: Path, parts: list[str]) -> Path | None:
    """The file that holds a dotted name, which may end in a module or in something that a module defines."""
    stems = [root.joinpath(*parts), root.joinpath(*parts[:-1])][: len(parts)]
    return next(
        (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py") if file.exists()), None
    )


@functools.cache
def _versions() -> list[str]:
    """Whichever build of each library is installed: xgboost-cpu counts as xgboost."""
    installed = {(found.name or "").removesuffix("-cpu"): found for found in importlib.metadata.distributions()}
    return [f"{name} {installed[name].version}" for name in _LIBRARIES if name in installed]
