"""LINPOOL across sectors: each sector's correlations borrow from those of the others."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from .base import CovarianceEstimator
from .duplicates import DistinctAssets
from .linpool import pool_of
from .moments import gram, rescaled, standardise
from .rcme import rcme

NO_SECTOR = "(no sector)"
_MOST_DONORS = 10


@dataclass(frozen=True)
class _Sector:
    """A sector's standardised residuals, ordered by their loading on its factor, which is their mean."""

    name: str
    columns: np.ndarray
    residuals: np.ndarray
    factor: np.ndarray
    loadings: np.ndarray

    @classmethod
    def of(cls, name: str, columns: np.ndarray, residuals: np.ndarray) -> Self:
        factor = standardise(residuals[:, columns].mean(axis=1, keepdims=True))[0][:, 0]
        loadings = factor @ residuals[:, columns] / (len(factor) - 1)
        order = np.argsort(loadings)
        return cls(
            name, columns[order], np.asfortranarray(residuals[:, columns[order]]), factor, loadings[order]
        )

    def donation(self, size: int) -> np.ndarray:
        ranks = ((np.arange(size) + 0.5) * len(self.columns) / size).astype(int)
        rows = np.asfortranarray(self.residuals[:, ranks])
        repeats = np.arange(size) - np.searchsorted(ranks, ranks)
        for repeat in range(1, repeats.max() + 1):
            again = np.flatnonzero(repeats == repeat)
            common = np.outer(self.factor, self.loadings[ranks[again]])
            rows[:, again] = common + np.roll(rows[:, again] - common, repeat, axis=0)
        return rows
