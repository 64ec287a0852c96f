"""Shrinkage to the identity with the intensity that is best for elliptical data.

Ollila and Raninen (2019), "Optimal shrinkage covariance matrix estimation under random sampling from
elliptical distributions".
"""

import numpy as np

from .base import CovarianceEstimator
from .elliptical import sphericity, unbounded_kurtosis
from .ledoit_wolf import shrink_to_mean_variance
from .moments import gram, inner


class _EllipticalShrinkage(CovarianceEstimator):
    def _sphericity(self, returns: np.ndarray, sample: np.ndarray, kappa: float) -> float:
        raise NotImplementedError

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        n, p = returns.shape
        centred = returns - self.location_
        sample = gram(centred, n - 1)
        kappa, bound = unbounded_kurtosis(centred)
        kappa = max(kappa, 0.975 * bound)
        gamma = self._sphericity(returns, sample, kappa)
        error = kappa * (2 * gamma + p) / n + (gamma + p) / (n - 1)
        intensity = error / (gamma - 1 + error)
        self.diagnostics_ |= {
            ("shrinkage", ""): intensity,
            ("sphericity", ""): gamma,
            ("kurtosis", ""): kappa,
        }
        return shrink_to_mean_variance(sample, intensity)


class Ell1(_EllipticalShrinkage):
    """The sphericity comes from the spatial sign covariance, with one term of bias correction."""

    def _sphericity(self, returns: np.ndarray, sample: np.ndarray, kappa: float) -> float:
        return sphericity(returns, correction=1)


class Ell2(_EllipticalShrinkage):
    """The sphericity comes from the sample covariance."""

    def _sphericity(self, returns: np.ndarray, sample: np.ndarray, kappa: float) -> float:
        n, p = returns.shape
        offset = (n / (n - 1) + kappa) / (n + kappa)
        factor = (n + kappa) * (n - 1) ** 2 / ((n - 2) * (3 * kappa * (n - 1) + n * (n + 1)))
        return float(np.clip(factor * p * (inner(sample, sample) / sample.trace() ** 2 - offset), 1, p))
