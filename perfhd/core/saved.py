"""A ranker that runs on PyTorch and can be kept in a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from perfhd.core import devices, storage
from perfhd.core.files import StrPath
from perfhd.core.ranker import Ranker
from perfhd.core.results import Results
from perfhd.core.runs import Runs
from perfhd.errors import InputError
from perfhd.space import Architectures, stored


class SavedRanker(Ranker):
    """A subclass also writes `_arrays` and `_restore`."""

    notes_: dict[str, object]
    runs_: Runs | None  # the table that a study fitted it on, for which it can then stand in

    def fit(self, X: Architectures, y: Results) -> Self:
        self.runs_ = None
        return super().fit(X, y)

    def save(self, path: StrPath, notes: dict[str, object] | None = None) -> None:
        """Write the fitted model to one file for `perfhd.load`, which gives any JSON `notes` back as `notes_`."""
        check_is_fitted(self)
        runs, arrays = (None, {}) if self.runs_ is None else self.runs_.stored()
        description = {
            "ranker": type(self).__name__,
            # Those that it was fitted with, whatever has been set since. The next machine may not have this device.
            "parameters": {
                name: value for name, value in self.fitted_params_.items() if name not in ("space", "device")
            },
            "space": stored.to_json(self.space_),
            "inputs": self.inputs_,
            "named_inputs": hasattr(self, "feature_names_in_"),
            "tasks": self.tasks_,
            "learnt": self.learnt_.tolist(),
            "flat": self.flat_,
            "notes": getattr(self, "notes_", {}) if notes is None else notes,
            "runs": runs,
        }
        storage.write(path, description, arrays | self._arrays())

    @classmethod
    def load(cls, path: StrPath, device: str = "auto") -> Self:
        """The model that `save` wrote."""
        description, arrays = storage.read(path)
        if description["ranker"] != cls.__name__:
            raise InputError(f"{path} holds a {description['ranker']}, not a {cls.__name__}. Open it with perfhd.load.")
        return cls.restore(description, arrays, device)

    @classmethod
    def restore(cls, description: storage.Json, arrays: storage.Arrays, device: str) -> Self:
        """The model in a file that has been read."""
        parameters = {name: tuple(it) if isinstance(it, list) else it for name, it in description["parameters"].items()}
        model = cls(**parameters, device=device)
        model.space_, model.fitted_params_ = stored.from_json(description["space"]), model.get_params(deep=False)
        model.tasks_, model.learnt_ = description["tasks"], np.array(description["learnt"])
        model.flat_, model.notes_ = description["flat"], description["notes"]
        model.runs_ = description["runs"] and Runs.restored(description["runs"], arrays)
        model._note_inputs(description["inputs"], description["named_inputs"])
        with model._computing():
            model._restore(arrays)
        return model

    @contextmanager
    def _computing(self) -> Iterator[None]:
        with super()._computing(), devices.plain_torch():
            yield

    def _arrays(self) -> storage.Arrays:
        """Everything `_fit` learnt."""
        raise NotImplementedError

    def _restore(self, arrays: storage.Arrays) -> None:
        """The inverse of `_arrays`."""
        raise NotImplementedError
