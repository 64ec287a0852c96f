"""Structured shrinkage targets. Each keeps the sample variances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from .checks import checked_covariance
from .moments import add_to_diagonal, squared_norms

Matrix = np.ndarray | Sequence[Sequence[float]]


@dataclass(frozen=True)
class OneFactor:
    """The covariance loadings loadings' + diag(specific)."""

    loadings: np.ndarray
    specific: np.ndarray

    def dense(self) -> np.ndarray:
        return add_to_diagonal(np.outer(self.loadings, self.loadings), self.specific)


def single_factor(centred: np.ndarray) -> OneFactor:
    """The market model, with the equal-weight mean as the market (Ledoit and Wolf, 2003)."""
    divisor = len(centred) - 1
    market = centred.mean(axis=1)
    spread = np.sqrt(market @ market * divisor)
    loadings = market @ centred / spread if spread > 0 else np.zeros(centred.shape[1])
    return OneFactor(loadings, np.maximum(squared_norms(centred.T) / divisor - loadings**2, 0))


def mean_correlation(centred: np.ndarray) -> float:
    """The mean sample correlation of two different columns, with no p x p matrix."""
    n_assets = centred.shape[1]
    total = centred @ (1 / np.sqrt(squared_norms(centred.T)))
    return float((total @ total - n_assets) / max(n_assets * (n_assets - 1), 1))


def constant_correlation(centred: np.ndarray) -> np.ndarray:
    """Every pair has the mean sample correlation (Ledoit and Wolf, 2004)."""
    variances = squared_norms(centred.T) / (len(centred) - 1)
    target = np.outer(np.sqrt(variances), np.sqrt(variances))
    target *= mean_correlation(centred)
    np.fill_diagonal(target, variances)
    return target


def given_target(matrix: Matrix, n_assets: int) -> np.ndarray:
    """A user's target, checked."""
    try:
        return checked_covariance(matrix, range(n_assets))
    except ValueError as error:
        raise InputError(f"a target must be a covariance matrix of the assets, but {error}") from None
