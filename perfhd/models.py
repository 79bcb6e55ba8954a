"""The rankers by name: those that `--method` offers, and those that a saved file can hold."""

from importlib import import_module
from typing import TYPE_CHECKING

from perfhd.core.files import StrPath
from perfhd.errors import InputError

if TYPE_CHECKING:
    from perfhd.core.ranker import Ranker
    from perfhd.core.saved import SavedRanker

# Named, not imported, so that a list of them does not wait for PyTorch.
METHODS: dict[str, tuple[str, str, dict[str, str]]] = {
    "bayes": ("bayes", "BayesHD", {}),
    "record": ("hdc", "PerfHD", {"encoding": "record"}),
    "gram": ("hdc", "PerfHD", {"encoding": "gram"}),
    "ridge": ("baselines", "Ridge", {}),
    "matern": ("baselines", "Matern", {}),
    "gpnas": ("baselines", "GPNAS", {}),
    "gpnas-ensemble": ("baselines", "GPNASEnsemble", {}),
    "lightgbm": ("baselines", "LightGBM", {}),
    "catboost": ("baselines", "CatBoost", {}),
    "stack": ("baselines", "Stack", {}),
}
SAVED = {"BayesHD": "bayes", "PerfHD": "hdc"}


def make_ranker(method: str, random_state: int = 0, device: str = "auto") -> "Ranker":
    """The unfitted ranker that a method's name stands for. The baselines always run on the CPU."""
    package, name, settings = METHODS[known_method(method)]
    settings = settings | {"device": device} if name in SAVED else settings
    return getattr(import_module(f"perfhd.{package}"), name)(random_state=random_state, **settings)


def known_method(method: str) -> str:
    """The name as `METHODS` spells it."""
    if method.lower() not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose among {', '.join(METHODS)}.")
    return method.lower()


def load(path: StrPath, device: str = "auto") -> "SavedRanker":
    """The model that `save` or `perfhd fit` wrote, whichever ranker it is."""
    from perfhd.core import storage

    description, arrays = storage.read(path)
    name = description["ranker"]
    if name not in SAVED:
        raise InputError(f"{path} holds a {name}, which perfhd does not have. Open it with that class's own `load`.")
    return getattr(import_module(f"perfhd.{SAVED[name]}"), name).restore(description, arrays, device)
