"""Rank neural architectures from a few hundred trained ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perfhd.bayes import BayesHD
    from perfhd.errors import InputError
    from perfhd.hdc import PerfHD
    from perfhd.io import describe
    from perfhd.models import load
    from perfhd.space import Space
    from perfhd.study import Study

__all__ = ["BayesHD", "InputError", "PerfHD", "Space", "Study", "describe", "load"]
__version__ = "0.3.0"

_HOMES = {
    "BayesHD": "bayes",
    "InputError": "errors",
    "PerfHD": "hdc",
    "Study": "study",
    "Space": "space",
    "describe": "io",
    "load": "models",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `perfhd --help` does not wait for PyTorch.
    if name not in _HOMES:
        raise AttributeError(f"module 'perfhd' has no attribute {name!r}")
    return getattr(import_module(f"perfhd.{_HOMES[name]}"), name)
