"""A benchmark standing in for training."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from perfhd.space import Space


class Trainer:
    """Trains an architecture by looking it up. One that the benchmark lacks becomes the nearest not yet trained."""

    def __init__(self, space: Space, X: pd.DataFrame, results: np.ndarray, top_share: float) -> None:
        self.space, self.values, self.results = space, space.values(X), results
        self.good_enough = np.sort(results)[-max(1, round(top_share * len(results)))]
        self.places = self._places(self.values)

    def row(self, values: np.ndarray, trained: Collection[int]) -> int:
        """The row that is trained when these values are asked for."""
        distances = self.distances(values)
        if distances.min() > 0 and len(trained) < len(distances):
            distances[list(trained)] = np.inf
        return int(distances.argmin())

    def distances(self, values: np.ndarray) -> np.ndarray:
        """From every row: 1 for each name that differs, and for each number its squared difference along its scale."""
        numeric = np.array([column.numeric for column in self.space.columns])
        differences = self.places - self._places(values[None])
        return np.where(numeric, differences**2, differences != 0).sum(axis=1)

    def _places(self, values: np.ndarray) -> np.ndarray:
        places = values.copy()
        for j, column in enumerate(self.space.columns):
            if column.range:
                places[:, j] = column.range.share(values[:, j])
            elif column.numeric:
                levels = self.space.levels(j)
                places[:, j] = np.interp(values[:, j], levels, np.linspace(0, 1, len(levels)))
        return np.nan_to_num(places, nan=-1)
