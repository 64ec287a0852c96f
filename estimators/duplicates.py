"""Share classes and other near copies, for methods that would bet heavily on the gap between them."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import connected_components

from .base import Diagnostics
from .moments import gram, rescaled, standardise

DUPLICATE_CORRELATION = 0.999
# The variance given to the gaps within a group, as a share of a member's. Enough to split weight evenly.
_GAP_VARIANCE = 0.01


def estimate_without_duplicates(
    estimate: Callable[[np.ndarray], np.ndarray], returns: np.ndarray, diagnostics: Diagnostics
) -> np.ndarray:
    """Apply `estimate` with each group of near copies as one asset, then give every member its row back."""
    standard, volatilities = standardise(returns)
    alike = gram(standard, len(returns) - 1) > DUPLICATE_CORRELATION
    if np.count_nonzero(alike) == len(alike):
        return estimate(returns)
    n_groups, groups = connected_components(alike, directed=False)
    sizes = np.bincount(groups)
    merged = np.zeros((n_groups, len(returns)))
    np.add.at(merged, groups, returns.T)
    merged /= sizes[:, None]
    diagnostics["repair", "duplicate columns"] = float(sizes[sizes > 1].sum())

    covariance = estimate(merged.T)[np.ix_(groups, groups)]
    relative = volatilities / merged.std(axis=1, ddof=1)[groups]
    spreads = np.sqrt(covariance.diagonal()) * relative
    covariance = rescaled(covariance, spreads)
    for group in np.flatnonzero(sizes > 1):
        members = np.flatnonzero(groups == group)
        gaps = np.eye(len(members)) - 1 / len(members)
        covariance[np.ix_(members, members)] += (
            _GAP_VARIANCE * gaps * np.outer(spreads[members], spreads[members])
        )
    return covariance
