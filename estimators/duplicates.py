"""Share classes and other near copies, for methods that would bet heavily on the gap between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .base import Diagnostics
from .moments import gram, standardise

_DUPLICATE_CORRELATION = 0.999
# The variance given to the gaps within a group, as a share of a member's. Enough to split weight evenly.
_GAP_VARIANCE = 0.01


@dataclass(frozen=True)
class DistinctAssets:
    """Returns in which each group of near copies is one asset: the mean of its members."""

    returns: np.ndarray
    groups: np.ndarray
    """For each original column, its column in `returns`."""
    relative_volatilities: np.ndarray
    """Of each original column, to its group's."""

    @classmethod
    def of(cls, returns: np.ndarray, diagnostics: Diagnostics) -> Self:
        standard, volatilities = standardise(returns)
        alike = gram(standard, len(returns) - 1) > _DUPLICATE_CORRELATION
        if np.count_nonzero(alike) == len(alike):
            return cls(returns, np.arange(len(alike)), np.ones(len(alike)))
        _, groups = connected_components(csr_array(alike), directed=False)
        diagnostics["repair", "duplicate columns"] = float(np.sum(np.bincount(groups)[groups] > 1))
        merged = _group_means(returns, groups)
        return cls(merged, groups, volatilities / merged.std(axis=0, ddof=1)[groups])

    def reduce(self, covariance: np.ndarray) -> np.ndarray:
        """A covariance of the original columns as one of the distinct assets."""
        return _group_means(_group_means(covariance, self.groups).T, self.groups)

    def expand(self, covariance: np.ndarray) -> np.ndarray:
        """A covariance of the distinct assets as one of the original columns."""
        if len(covariance) == len(self.groups):
            return covariance
        covariance = covariance[self.groups][:, self.groups]
        covariance *= np.outer(self.relative_volatilities, self.relative_volatilities)
        for group in np.flatnonzero(np.bincount(self.groups) > 1):
            members = np.flatnonzero(self.groups == group)
            covariance[np.ix_(members, members)] *= 1 + _GAP_VARIANCE * (
                np.eye(len(members)) - 1 / len(members)
            )
        return covariance


def _group_means(columns: np.ndarray, groups: np.ndarray) -> np.ndarray:
    averaging = csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups)))))
    return (averaging @ columns.T).T


def estimate_without_duplicates(
    estimate: Callable[[np.ndarray], np.ndarray], returns: np.ndarray, diagnostics: Diagnostics
) -> np.ndarray:
    """Apply `estimate` to the distinct assets, then give every copy its row back."""
    distinct = DistinctAssets.of(returns, diagnostics)
    return distinct.expand(estimate(distinct.returns))
