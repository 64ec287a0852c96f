"""Ledoit and Wolf's linear shrinkage, toward three targets.

As in the authors' covShrinkage code, the data are demeaned and n is the number of rows less one.
"""

import numpy as np

from .base import CovarianceEstimator
from .duplicates import estimate_without_duplicates
from .moments import add_to_diagonal, clipped_ratio, gram, inner, squared_norms
from .overlap import window_covariance
from .targets import ConstantCorrelation, SingleFactor


def shrink_to_mean_variance(sample: np.ndarray, intensity: float) -> np.ndarray:
    """intensity (tr S / p) I + (1 - intensity) S, in place."""
    mean_variance = sample.trace() / len(sample)
    sample *= 1 - intensity
    return add_to_diagonal(sample, intensity * mean_variance)


def shrink_to_identity(sample: np.ndarray, centred: np.ndarray) -> tuple[np.ndarray, float]:
    """The estimate and its intensity."""
    n = len(centred) - 1
    norms, size = squared_norms(centred), inner(sample, sample)
    distance = size - sample.trace() ** 2 / len(sample)
    intensity = clipped_ratio(inner(norms, norms) / n - size, n * distance)
    return shrink_to_mean_variance(sample, intensity), intensity


def _blend(
    centred: np.ndarray, sample: np.ndarray, target: np.ndarray, shared_error: float
) -> tuple[np.ndarray, float]:
    """Shrink to a target with S's diagonal. `shared_error` is the off-diagonal part of the papers' rho."""
    n = len(centred) - 1
    squares, variances = centred**2, sample.diagonal()
    norms = squares.sum(axis=1)
    error = (norms @ norms - np.sum(squares**2)) / n - inner(sample, sample) + variances @ variances
    target -= sample
    intensity = clipped_ratio(error - shared_error, n * inner(target, target))
    target *= intensity
    target += sample
    return target, intensity


def shrink_to_market(centred: np.ndarray) -> tuple[np.ndarray, float]:
    """The estimate and its intensity. Each sum over pairs i != j is a full sum less its diagonal."""
    n = len(centred) - 1
    sample, model = gram(centred, n), SingleFactor.of(centred)
    loadings, squares = model.loadings, centred**2
    market = centred.mean(axis=1)
    market /= np.sqrt(market @ market / n) or 1.0
    exposure = centred @ loadings
    third = market @ (squares.sum(axis=1) * exposure - (squares * centred) @ loadings) / n
    fourth = market**2 @ (exposure**2 - squares @ loadings**2) / n
    fitted = exposure @ exposure / n - loadings**2 @ sample.diagonal()
    return _blend(centred, sample, model.dense(), 2 * third - fourth - fitted)


def shrink_to_constant_correlation(centred: np.ndarray) -> tuple[np.ndarray, float]:
    """The estimate and its intensity."""
    n = len(centred) - 1
    sample, model = gram(centred, n), ConstantCorrelation.of(centred)
    volatilities = model.volatilities
    exposure, squares = centred @ volatilities, centred**2
    third = (exposure @ ((squares * centred) @ (1 / volatilities)) - np.sum(squares**2)) / n
    fitted = exposure @ exposure / n - np.sum(volatilities**4)
    return _blend(centred, sample, model.dense(), model.correlation * (third - fitted))


class LedoitWolf(CovarianceEstimator):
    """s (tr S / p) I + (1 - s) S.

    Ledoit and Wolf (2004), "A well-conditioned estimator for large-dimensional covariance matrices".
    scikit-learn's class of this name divides by the number of rows, and so differs slightly.
    """

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        sample, centred = window_covariance(returns, self.location_)
        covariance, self.diagnostics_["shrinkage", ""] = shrink_to_identity(sample, centred)
        return covariance


class _StructuredShrinkage(CovarianceEstimator):
    def _shrink(self, centred: np.ndarray) -> tuple[np.ndarray, float]:
        raise NotImplementedError

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        def estimate(distinct: np.ndarray) -> np.ndarray:
            covariance, self.diagnostics_["shrinkage", ""] = self._shrink(distinct - distinct.mean(axis=0))
            return covariance

        return estimate_without_duplicates(estimate, returns, self.diagnostics_)


class LedoitWolfMarket(_StructuredShrinkage):
    """s T + (1 - s) S, where T is the single-factor model on the equal-weight mean.

    Ledoit and Wolf (2003), "Improved estimation of the covariance matrix of stock returns".
    """

    def _shrink(self, centred: np.ndarray) -> tuple[np.ndarray, float]:
        return shrink_to_market(centred)


class LedoitWolfConstantCorrelation(_StructuredShrinkage):
    """s T + (1 - s) S, where T gives every pair the mean correlation.

    Ledoit and Wolf (2004), "Honey, I shrunk the sample covariance matrix".
    """

    def _shrink(self, centred: np.ndarray) -> tuple[np.ndarray, float]:
        return shrink_to_constant_correlation(centred)
