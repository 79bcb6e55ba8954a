"""Long computations kept on disk, keyed by their data, their settings and the code that they run."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import io
import os
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FunctionType
from typing import Any

import joblib

from perfhd.core.files import StrPath, write_bytes

_PACKAGE = Path(__file__).parents[1]
_METHODS = ("hdc", "bayes", "baselines", "evaluation")
# The other folders that each part runs, beside what is shared. Anything else may run the whole package.
_NEEDS: dict[str, tuple[str, ...]] = dict.fromkeys((*_METHODS, "core", "space"), ()) | {
    "bayes": ("hdc",),
    "search": ("bayes",),
    "experiments": (*_METHODS, "datasets"),
}
_SHARED = ("core/*.py", "space/**/*.py", "ranks.py", "vit.py", "costs.py")
_LIBRARIES = (
    *("numpy", "scipy", "pandas", "scikit-learn", "torch", "numba"),
    *("lightgbm", "catboost", "xgboost", "optuna"),
)
_INSTALLED = [Path(sysconfig.get_path(kind)) for kind in ("stdlib", "purelib", "platlib")]


def default_folder() -> Path:
    """PERFHD_CACHE, or a folder in the user's cache."""
    import pooch

    return Path(os.environ.get("PERFHD_CACHE") or pooch.os_cache("perfhd") / "results")


def call[**P, T](folder: StrPath | None, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
    """`function(*arguments, **keywords)`, read from `folder` if it was computed before.

    The key covers the arguments, the libraries' versions, and the sources around the function and each argument's
    class. Code with no source file, such as a notebook's, is never cached.
    """
    job = functools.partial(function, *arguments, **keywords)
    sources = None if folder is None else _sources(job)
    return job() if folder is None or sources is None else _kept(folder, job, sources)


def call_standalone[T](folder: StrPath | None, job: functools.partial[T]) -> T:
    """As `call`, for a function whose file imports none of our code. No edit elsewhere makes its results stale."""
    return job() if folder is None else _kept(folder, job, [Path(inspect.getfile(job.func))])


def _kept[T](folder: StrPath, job: functools.partial[T], sources: Iterable[Path]) -> T:
    code = sorted(hashlib.sha256(source.read_bytes()).hexdigest() for source in sources)
    key = joblib.hash((code, _versions(), job.func, job.args, job.keywords), "sha1")
    path = Path(folder) / getattr(job.func, "__name__", "call").strip("_") / f"{key}.pickle"
    with contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):  # absent, or cut short
        return pickle.loads(path.read_bytes())
    result = job()
    write_bytes(path, pickle.dumps(result))
    return result


class _ModuleFinder(pickle.Pickler):
    """Notes the module of every class and function that an object refers to."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.modules: set[str] = set()

    def reducer_override(self, item: object) -> Any:
        if isinstance(item, type | FunctionType):
            self.modules.add(item.__module__)
        return NotImplemented


def _sources(job: object) -> set[Path] | None:
    """The files that a job's result may depend on, or None if some of its code has no file."""
    finder = _ModuleFinder()
    try:
        finder.dump(job)
    except pickle.PicklingError, AttributeError:  # a lambda, or a class defined in a function
        return None
    if "__main__" in finder.modules:
        return None
    files = (getattr(sys.modules[name], "__file__", None) for name in finder.modules)
    return {source for file in filter(None, files) for source in _around(Path(file))}


def _around(module: Path) -> list[Path]:
    if module.is_relative_to(_PACKAGE):
        home = module.relative_to(_PACKAGE).parts[0]
        patterns = [*(f"{part}/**/*.py" for part in (home, *_NEEDS[home])), *_SHARED] if home in _NEEDS else ["**/*.py"]
        return [source for pattern in patterns for source in _PACKAGE.glob(pattern)]
    if any(map(module.is_relative_to, _INSTALLED)):
        return []
    return [*module.parent.glob("*.py"), *_PACKAGE.rglob("*.py")]  # a user's module, which may use any of ours


@functools.cache
def _versions() -> list[str]:
    """Whichever build of each library is installed: xgboost-cpu counts as xgboost."""
    installed = {(found.name or "").removesuffix("-cpu"): found for found in importlib.metadata.distributions()}
    return [f"{name} {installed[name].version}" for name in _LIBRARIES if name in installed]
