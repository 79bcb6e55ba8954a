"""A benchmark standing in for training, by the same rules for every search."""

import numpy as np
import pandas as pd

from perfhd.errors import InputError
from perfhd.search.domain import Domain, Offer
from perfhd.space import Encoded, Space, features

PATIENCE = 20  # free answers in a row, after which a search is going round in circles


class Trainer:
    """The benchmark's rows that a search may pick, and the networks that they stand for.

    Equivalent rows are one network, and share the mean of their results. Each keeps its own cost, if there are `costs`.
    Whatever is the same for every seed is worked out here, once.
    """

    def __init__(self, space: Space, X: pd.DataFrame, results: np.ndarray, costs: np.ndarray | None = None) -> None:
        values = space.values(X)
        allowed = space.valid(values) if space.declared else space.lawful(values)
        if not allowed.any():
            raise InputError("None of the benchmark's architectures belongs to the space. Loosen the space.")
        self.space, self.values = space, values[allowed]
        self.keys = space.keys(self.values)
        _, firsts, twins = np.unique(self.keys, return_index=True, return_inverse=True)
        self.network_of = firsts[twins]  # a network goes by the number of its first row
        self.networks = np.sort(firsts)
        self.results = (np.bincount(twins, results[allowed]) / np.bincount(twins))[twins]
        self.gains = np.column_stack([self.results] if costs is None else [self.results, -costs[allowed]])

        self.places = self._places(self.values)
        domain = Domain(space)
        self.offer = domain.offer(domain.describe(self.values[self.networks]))
        self.features = _plain_features(space, self.offer.X.values)

    @property
    def costs(self) -> np.ndarray | None:
        """Each row's."""
        return -self.gains[:, 1] if self.gains.shape[1] > 1 else None

    def every_form(self) -> Offer:
        """All the rows, where `offer` has one for each network. A cost tells them apart."""
        X = Encoded(self.values, self.offer.X.take(np.searchsorted(self.networks, self.network_of)).descriptors)
        return Offer(X, self.keys, np.ones(len(self.keys), dtype=bool))

    def good_enough(self, n_rows: int) -> float:
        """The worst result among the best so many rows."""
        return float(np.sort(self.results)[-n_rows:][0])

    def find(self, values: np.ndarray) -> int | None:
        """The row that is this architecture, or else the first that is equivalent to it."""
        rows = np.flatnonzero(self.keys == self.space.keys(values[None]))
        is_same = (self.places[rows] == self._places(values[None])).all(axis=1)
        return int(rows[is_same.argmax()]) if len(rows) else None

    def distances(self, values: np.ndarray) -> np.ndarray:
        """From every row: 1 for each name that differs, and for each number its squared difference along its scale."""
        numeric = np.array([column.numeric for column in self.space.columns])
        differences = self.places - self._places(values[None])
        return np.where(numeric, differences**2, differences != 0).sum(axis=1)

    def _places(self, values: np.ndarray) -> np.ndarray:
        places = self.space.without_known(values).copy()
        for j, column in enumerate(self.space.columns):
            if column.range:
                places[:, j] = column.range.share(places[:, j])
            elif column.numeric:
                levels = self.space.levels(j)
                places[:, j] = np.interp(places[:, j], levels, np.linspace(0, 1, len(levels)))
        return np.nan_to_num(places, nan=-1)


class Ledger:
    """What one search has trained, for those that may ask for a repeat or for something that the benchmark lacks."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.trained, self._n_free = trainer, set[int](), 0

    def answer(self, values: np.ndarray) -> int | None:
        """The row whose result these values get. None if they cannot be built, which takes no training to see."""
        if (row := self.trainer.find(values)) is not None:
            return self.answer_row(row)
        if not self.trainer.space.lawful(values[None])[0] and self._is_patient():
            return None
        return self._train(self._nearest_untrained(values))

    def answer_row(self, row: int) -> int:
        """The same row, unless it is one repeat too many."""
        if self.trainer.network_of[row] not in self.trained:
            return self._train(row)
        return row if self._is_patient() else self._train(self._nearest_untrained(self.trainer.values[row]))

    def _is_patient(self) -> bool:
        self._n_free += 1
        return self._n_free <= PATIENCE

    def _train(self, row: int) -> int:
        self.trained.add(int(self.trainer.network_of[row]))
        self._n_free = 0
        return row

    def _nearest_untrained(self, values: np.ndarray) -> int:
        is_trained = np.isin(self.trainer.network_of, list(self.trained))
        return int(np.where(is_trained, np.inf, self.trainer.distances(values)).argmin())


def _plain_features(space: Space, values: np.ndarray) -> np.ndarray:
    """`centred` and the standardised `totals`, scaled so that the root-mean-square distance between rows is 1."""
    totals = features.totals(space, values)
    totals = totals[:, np.ptp(totals, axis=0) > 0]
    points = np.hstack([features.centred(space, values), totals / totals.std(axis=0)])
    points -= points.mean(axis=0)
    return (points / (np.sqrt(2 * points.var(axis=0).sum()) or 1)).astype(np.float32)
