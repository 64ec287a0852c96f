"""LINPOOL across sectors: each sector's correlations borrow from those of the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from ..core.errors import EstimationError
from .base import CovarianceEstimator
from .duplicates import DistinctAssets
from .linpool import pool_of
from .moments import canonical_order, rescaled, spectrum, standardise
from .rcme import rcme

NO_SECTOR = "(no sector)"
# Keeps the work linear in the number of sectors, for classifications as fine as sub-industries.
_MOST_DONORS = 10
# The least error in the Frobenius norm does not by itself make a block safe to invert.
_IDENTITY_FLOOR = 0.01


def _common_factor(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The standardised mean of standardised columns, and their loadings on it."""
    factor = standardise(standard.mean(axis=1, keepdims=True))[0][:, 0]
    return factor, factor @ standard / (len(factor) - 1)


@dataclass(frozen=True)
class _Sector:
    """A sector's standardised residuals, in the order of their loadings on its factor."""

    name: str
    columns: np.ndarray
    residuals: np.ndarray
    factor: np.ndarray
    loadings: np.ndarray

    @classmethod
    def of(cls, name: str, columns: np.ndarray, residuals: np.ndarray) -> Self:
        factor, loadings = _common_factor(residuals[:, columns])
        # Two stocks always tie. The columns' canonical order then decides, and not rounding error.
        order = np.argsort(loadings + 1e-10 * np.arange(len(columns)))
        return cls(name, columns[order], residuals[:, columns[order]], factor, loadings[order])

    def donation(self, size: int) -> np.ndarray:
        """`size` columns at evenly spaced ranks: this sector's structure at another sector's size.

        A stock that is taken again keeps its loading, but its own part is shifted in time, so that the
        copies are related through the factor alone.
        """
        ranks = (2 * np.arange(size) + 1) * len(self.columns) // (2 * size)
        rows = self.residuals[:, ranks]
        repeats = np.arange(size) - np.searchsorted(ranks, ranks)
        for repeat in range(1, repeats.max() + 1):
            again = np.flatnonzero(repeats == repeat)
            common = np.outer(self.loadings[ranks[again]], self.factor).T
            rows[:, again] = common + np.roll(rows[:, again] - common, repeat, axis=0)
        return rows


def _linked(sectors: list[_Sector], blocks: list[np.ndarray]) -> np.ndarray:
    """The correlation matrix with these blocks, in which sectors are related through their factors."""
    loadings = np.zeros((sum(map(len, blocks)), len(sectors)))
    for k, (sector, block) in enumerate(zip(sectors, blocks, strict=True)):
        loadings[sector.columns, k] = block.sum(axis=1) / np.sqrt(block.sum())
    links, _ = rcme(np.column_stack([sector.factor for sector in sectors]))
    correlation = loadings @ links @ loadings.T
    for sector, block in zip(sectors, blocks, strict=True):
        correlation[np.ix_(sector.columns, sector.columns)] = block
    return correlation


def missed_factors(centred: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Loadings of what `model` misses: the components of the whitened rows above the noise edge.

    Each gets the variance that the spiked model expects along its sample eigenvector. See Donoho, Gavish and
    Johnstone (2018), "Optimal shrinkage of eigenvalues in the spiked covariance model".
    """
    root = np.linalg.cholesky(model)
    whitened = solve_triangular(root, centred.T, lower=True, check_finite=False).T
    values, vectors = spectrum(whitened, len(centred) - 1)
    ratio = len(model) / len(centred)
    spiked = values > (1 + np.sqrt(ratio)) ** 2
    excess = values[spiked] - 1 - ratio
    strengths = (excess + np.sqrt(excess**2 - 4 * ratio)) / 2
    return root @ vectors[:, spiked] * np.sqrt((strengths**2 - ratio) / (strengths + ratio))


class SectorPooling(CovarianceEstimator):
    """A market factor, plus residual correlations that LINPOOL pools across sectors.

    Stocks with no sector form one more sector. The weights are in `diagnostics_`, under
    ("pool_weight", "Energy <- Utilities").

    Parameters
    ----------
    extra_factors : add the factors that the sectors miss, such as industries and styles.
    """

    needs_sectors = True

    def __init__(self, *, extra_factors: bool = True) -> None:
        self.extra_factors = extra_factors

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        assert sectors is not None
        unknown = np.array([sector is None for sector in sectors])
        if unknown.all():
            raise EstimationError("no asset has a sector. Check that the sectors use the returns' tickers")
        if unknown.any():
            self.diagnostics_["repair", "stocks with no sector pooled as one sector"] = float(unknown.sum())
        distinct = DistinctAssets.of(returns, self.diagnostics_)
        standard, volatilities = standardise(distinct.returns)
        if len(volatilities) == 1:
            return distinct.expand(np.diag(volatilities**2))
        # Copies of one stock take the first of their sectors by name, and a real one before none.
        names = np.where(unknown, NO_SECTOR, sectors).astype(str)
        by_name = np.lexsort((names, unknown))
        names = names[by_name[np.unique(distinct.groups[by_name], return_index=True)[1]]]

        market, betas = _common_factor(standard)
        residuals, residual_volatilities = standardise(standard - np.outer(betas, market).T)
        correlation = self._residual_correlation(np.asfortranarray(residuals), names)
        covariance = rescaled(correlation, residual_volatilities * volatilities)
        covariance += np.outer(betas * volatilities, betas * volatilities)
        return distinct.expand(covariance)

    def _residual_correlation(self, residuals: np.ndarray, names: np.ndarray) -> np.ndarray:
        order = canonical_order(residuals)
        sectors = [_Sector.of(str(name), order[names[order] == name], residuals) for name in np.unique(names)]
        correlation = _linked(sectors, [self._pooled_block(sector, sectors) for sector in sectors])
        if self.extra_factors:
            loadings = missed_factors(residuals, correlation)
            self.diagnostics_["factors", ""] = float(loadings.shape[1])
            correlation += loadings @ loadings.T
        return correlation

    def _pooled_block(self, sector: _Sector, sectors: list[_Sector]) -> np.ndarray:
        size = len(sector.columns)
        if size == 1:
            self.diagnostics_["pool_weight", f"{sector.name} <- {sector.name}"] = 1.0
            return np.ones((1, 1))
        donors = [other for other in sectors if other is not sector and len(other.columns) > 1]
        donors = sorted(donors, key=lambda donor: abs(len(donor.columns) - size))[:_MOST_DONORS]
        pool = pool_of(
            [sector.residuals, *(donor.donation(size) for donor in donors)], "scaled", self.diagnostics_
        )
        weights = pool.weights(0, "nonnegative", _IDENTITY_FLOOR)
        # The block is rescaled to unit diagonal, so what counts is each weight's share.
        sources = [sector.name, *(donor.name for donor in donors), "identity"]
        for source, share in zip(sources, weights / weights.sum(), strict=True):
            self.diagnostics_["pool_weight", f"{sector.name} <- {source}"] = float(share)
        return rescaled(pool.estimate(weights))
