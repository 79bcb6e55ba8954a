"""PerfHD as a scikit-learn estimator."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from perfhd import ranks
from perfhd.core import devices
from perfhd.core.ranker import SpaceSource
from perfhd.core.saved import SavedRanker
from perfhd.core.storage import Arrays
from perfhd.errors import check_choice, check_count
from perfhd.hdc import backends, encodings, training
from perfhd.hdc.encodings import Codebook, Combine, Encoding, Layout, Squash
from perfhd.hdc.paths import NO_CELLS, Vocabulary
from perfhd.space.model import Architectures

WEIGHTS = {"linear": ranks.rank_weights, "printed": ranks.printed_weights}


class PerfHD(SavedRanker):
    """One hypervector per task, which good architectures resemble. Scores are cosines.

    Parameters
    ----------
    space
        A `Space`, a TOML file or a dictionary. By default it is inferred from X.
    encoding
        "record" binds each layer to a random vector, and "gram" shifts it.
    combine
        Join a layer's fields by "sum" (the released code) or by "product" (the paper's text).
    dim
        The length of a hypervector.
    squash
        "cap" the bundle at ±1 (the paper), take its "sign", or do "none" of that.
    weights
        "linear" in the rank (the released code), or Eq. 2 as "printed", which fails.
    epochs, learning_rate, decay, tol
        Retraining. The defaults are the paper's; its code has 20, 0.6, "linear" and 0.
    device
        "auto" picks a CUDA GPU if there is one.
    random_state
        Seeds the item memory.

    Examples
    --------
    >>> X = pd.DataFrame({"op_1": ["conv", "pool"] * 2, "op_2": ["conv", "conv", "pool", "pool"]})
    >>> PerfHD(dim=2_000).fit(X, [4, 3, 2, 1]).rank(X)[0].tolist()
    [0, 1, 2, 3]
    """

    def __init__(
        self,
        *,
        space: SpaceSource | None = None,
        encoding: Encoding = "record",
        combine: Combine = "sum",
        dim: int = 100_000,
        squash: Squash = "cap",
        weights: Literal["linear", "printed"] = "linear",
        epochs: int = 20,
        learning_rate: float = 1.0,
        decay: training.Decay = 0.8,
        tol: float = 0.001,
        device: str = "auto",
        random_state: int = 0,
    ) -> None:
        self.space = space
        self.encoding = encoding
        self.combine = combine
        self.dim = dim
        self.squash = squash
        self.weights = weights
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.decay = decay
        self.tol = tol
        self.device = device
        self.random_state = random_state

    @property
    def history_(self) -> pd.DataFrame:
        """A row per epoch and task: the `rate`, the mean weight `difference` and the training `tau`."""
        return pd.DataFrame(
            [
                (i, task, epoch.rate, epoch.difference[t], ranks.kendall_tau(self.y_[:, t], epoch.similarity[:, t]))
                for i, epoch in enumerate(self.epochs_)
                for t, task in enumerate(self.learnt_tasks_)
            ],
            columns=["epoch", "task", "rate", "difference", "tau"],
        )

    def encode(self, X: Architectures) -> Tensor:
        """The architectures' hypervectors (n_archs, dim), at four bytes an element. `predict` never stores them."""
        return encodings.encode(self.codebook_.layout.tokens(self._values(X)), self.codebook_.table, self._squash)

    def staged_predict(self, X: Architectures) -> Iterator[np.ndarray]:
        """The scores after training, and after each epoch of retraining."""
        values = self._values(X)
        tokens = self.codebook_.layout.tokens(values)
        for epoch in self.epochs_:
            with self._computing():
                scores = self._scorer(self._memory(epoch))(tokens)
            yield self._all_tasks(scores)

    def _fit(self, values: np.ndarray, y: np.ndarray) -> None:
        check_choice("squash", self.squash, tuple(encodings.SQUASHES))
        check_choice("weights", self.weights, tuple(WEIGHTS))
        check_count("random_state", self.random_state, least=0)
        rates, device = training.schedule(self.epochs, self.learning_rate, self.decay), devices.resolve(self.device)
        book = encodings.codebook(self.space_, self.encoding, self.combine, self.dim, self.random_state, values)
        self.codebook_ = replace(book, integers=book.integers.to(device))
        self.tokens_, self.y_ = book.layout.tokens(values), y
        inner_products = self._backend.inner_products(self.tokens_, self.codebook_, self._squash)
        self.epochs_ = training.retrain(inner_products, y, rates, self.tol, WEIGHTS[self.weights])
        self.memory_ = self._memory(self.epochs_[-1])
        self.scorer_ = self._scorer(self.memory_)

    def _predict(self, values: np.ndarray) -> np.ndarray:
        return self.scorer_(self.codebook_.layout.tokens(values))

    def _memory(self, epoch: training.Epoch) -> Tensor:
        return self._backend.weighted_sum(self.tokens_, self.codebook_, epoch.coefficients, self._squash)

    def _scorer(self, memory: Tensor) -> Callable[[Tensor], np.ndarray]:
        return self._backend.Scorer(self.codebook_, memory, self._squash)

    @property
    def _squash(self) -> Squash:
        return self.fitted_params_["squash"]

    @property
    def _backend(self) -> backends.Backend:
        return backends.choose(self.codebook_, self._squash)

    def _arrays(self) -> Arrays:
        return {
            "table": self.codebook_.integers.cpu().numpy(),
            "grams": self.codebook_.layout.vocabulary.grams,
            "keep_skips": np.array(self.codebook_.layout.vocabulary.keep_skips),
            "steps": np.array(self.codebook_.steps),
            "memory": self.memory_.cpu().numpy(),
            "tokens": self.tokens_.numpy(),
            "y": self.y_,
            "rates": np.array([epoch.rate for epoch in self.epochs_]),
            "coefficients": torch.stack([epoch.coefficients for epoch in self.epochs_]).cpu().numpy(),
            "similarities": np.stack([epoch.similarity for epoch in self.epochs_]),
            "differences": np.stack([epoch.difference for epoch in self.epochs_]),
        }

    def _restore(self, arrays: Arrays) -> None:
        device = devices.resolve(self.device)
        table, self.memory_, coefficients = (
            torch.tensor(arrays[name], device=device) for name in ("table", "memory", "coefficients")
        )
        vocabulary = Vocabulary(arrays.get("grams", NO_CELLS.grams), bool(arrays.get("keep_skips", True)))
        self.codebook_ = Codebook(Layout(self.space_, self.combine, vocabulary), table, int(arrays["steps"]))
        self.tokens_, self.y_ = torch.tensor(arrays["tokens"]), arrays["y"]
        stages = arrays["rates"].tolist(), coefficients, arrays["similarities"], arrays["differences"]
        self.epochs_ = list(map(training.Epoch, *stages, strict=True))
        self.scorer_ = self._scorer(self.memory_)
