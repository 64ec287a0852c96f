"""The correlation of the adaptive model's residuals: nonlinear shrinkage toward sector blocks."""

import numpy as np
import pandas as pd

from .moments import add_to_diagonal, gram, squared_norms
from .nonlinear import is_nearly_square, qis_eigenvalues, steady_smallest

# Correlations drift, which no formula for sampling error allows for. This share goes to the identity.
DRIFT_SHRINKAGE = 0.2
# Residuals from their own mean have a null direction, and so have duplicates. QIS inverts eigenvalues.
_RIDGE = 0.01
_MOST_SECTOR_CORRELATION = 0.9


class _SectorBlocks:
    """The matrix with each sector's mean correlation within that sector, and none between sectors."""

    def __init__(self, rows: np.ndarray, sectors: np.ndarray) -> None:
        codes, names = pd.factorize(sectors, sort=True)
        members = (codes[:, None] == np.arange(len(names))).astype(float)
        self.members = members[:, members.sum(axis=0) > 1]
        self.sizes = self.members.sum(axis=0)
        pairs = squared_norms((rows @ self.members).T) - self.sizes
        self.correlations = np.clip(pairs / (self.sizes * (self.sizes - 1)), 0, _MOST_SECTOR_CORRELATION)

    def times(self, rows: np.ndarray, power: float) -> np.ndarray:
        """The rows times a power of the matrix, which has two distinct eigenvalues in each sector."""
        within = (1 - self.correlations) ** power
        along = (1 + (self.sizes - 1) * self.correlations) ** power
        product = (rows @ self.members * ((along - within) / self.sizes)) @ self.members.T
        product += rows * (1 + self.members @ (within - 1))
        return product

    def root(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix as `gram` of some rows, plus a diagonal."""
        return (self.members * np.sqrt(self.correlations)).T, 1 - self.members @ self.correlations


def residual_correlation(scores: np.ndarray, weights: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
    """A positive definite correlation matrix from standardised residuals and their rows' weights."""
    rows = scores * np.sqrt(weights)[:, None]
    rows /= np.maximum(np.sqrt(squared_norms(rows.T)), np.finfo(float).tiny)
    n_effective = 1 / float(weights @ weights) - 1
    if sectors is None:
        root, floor = _shrunk(rows, n_effective)
    else:
        # Shrinkage pulls toward the identity, which in these coordinates is the sector blocks.
        blocks = _SectorBlocks(rows, sectors)
        root, floor = _shrunk(blocks.times(rows, -0.5), n_effective)
        common, own = blocks.root()
        root, floor = np.vstack([blocks.times(root, 0.5), np.sqrt(floor) * common]), floor * own
    scales = (1 - DRIFT_SHRINKAGE) / (squared_norms(root.T) + floor)
    root *= np.sqrt(scales)
    return add_to_diagonal(gram(root, 1), floor * scales + DRIFT_SHRINKAGE)


def _shrunk(rows: np.ndarray, n_effective: float) -> tuple[np.ndarray, float]:
    """QIS of `gram(rows)`, as `gram` of other rows plus a multiple of the identity.

    With more columns than rows the work is on the n x n side.
    """
    n_rows, n_assets = rows.shape
    is_wide = n_assets > n_rows
    values, vectors = np.linalg.eigh(gram(rows.T if is_wide else rows, 1))
    shrunk = qis_eigenvalues(np.pad(values, (n_assets - len(values), 0)) + _RIDGE, n_effective)
    if is_nearly_square(n_effective, n_assets):
        shrunk = steady_smallest(shrunk)
    floor = float(shrunk[0] if is_wide else shrunk.min())
    excess = np.maximum(shrunk[-len(values) :] - floor, 0)
    if is_wide:
        return (vectors * np.sqrt(excess / np.maximum(values, _RIDGE))).T @ rows, floor
    return (vectors * np.sqrt(excess)).T, floor
