"""Hu's regularised covariance matrix estimator (RCME), and the Ledoit estimator (LCME) that he compares."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from .base import CovarianceEstimator
from .checks import checked_returns, refuse_constant
from .ledoit_wolf import shrink_to_mean_variance
from .moments import add_to_diagonal, clipped_ratio, gram, inner, rescaled, squared_norms
from .options import Fraction
from .overlap import window_covariance
from .targets import NAMED_TARGETS, Matrix, given_target

TargetName = Literal["identity", "single_factor", "constant_correlation"]


def _squared_error(sample: np.ndarray, centred: np.ndarray) -> float:
    """b = sum ||x x' - S||^2 / N^2, the estimate of S's squared error."""
    n_rows, norms = len(centred), squared_norms(centred)
    return float(norms @ norms - (n_rows - 2) * inner(sample, sample)) / n_rows**2


def _sample_and_error(centred: np.ndarray) -> tuple[np.ndarray, float]:
    sample = gram(centred, len(centred) - 1)
    return sample, _squared_error(sample, centred)


def filtered_intensity(intensities: Sequence[float], smoothing: float) -> float:
    """k_F <- smoothing k_F + (1 - smoothing) k over the intensities, started at the first."""
    level = intensities[0]
    for intensity in intensities[1:]:
        level = smoothing * level + (1 - smoothing) * intensity
    return level


def rcme(returns: np.ndarray, max_intensity: float = 1.0) -> tuple[np.ndarray, float]:
    """k I + (1 - k) S on the data as they are, and k = min(b / ||S - I||^2, max_intensity)."""
    sample, error = _sample_and_error(returns - returns.mean(axis=0))
    gap = add_to_diagonal(-sample, 1)
    intensity = clipped_ratio(error, inner(gap, gap), max_intensity)
    return sample + intensity * gap, intensity


def lcme(returns: np.ndarray) -> tuple[np.ndarray, float]:
    """s m I + (1 - s) S with m = tr S / p, and s = min(b / ||S - m I||^2, 1)."""
    sample, error = _sample_and_error(returns - returns.mean(axis=0))
    intensity = clipped_ratio(error, inner(sample, sample) - sample.trace() ** 2 / len(sample))
    return shrink_to_mean_variance(sample, intensity), intensity


class RCME(CovarianceEstimator):
    """k T + (1 - k) S, with Ledoit's intensity k = b / ||S - T||^2. Hu (2003), chapter 3.

    Parameters
    ----------
    target : a name, or a positive definite p x p matrix in the order of the columns.
    standardise : shrink the correlation matrix and scale back. The thesis's raw form is not scale-free, and
        does nothing on daily returns. A target matrix is then read for its correlations alone.
    max_intensity : the cap of the constraint method. 1 is Ledoit's method.
    smoothing : omega of the filtering method, the weight of the past. 0 turns the filter off.
    lookback : how many earlier windows the filter runs over.
    """

    min_rows = 3

    def __init__(
        self,
        *,
        target: TargetName | Matrix = "identity",
        standardise: bool = True,
        max_intensity: Fraction = 1.0,
        smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.0,
        lookback: Annotated[int, Field(ge=1, le=1000)] = 24,
    ) -> None:
        self.target = target
        self.standardise = standardise
        self.max_intensity = max_intensity
        self.smoothing = smoothing
        self.lookback = lookback

    @property
    def lookback_windows(self) -> int:
        return self.lookback if self.smoothing else 0

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        super().check_shape(n_rows, n_assets)
        if not isinstance(self.target, str):
            given_target(self.target, n_assets)

    def window_statistic(self, X: Any) -> float:
        """Ledoit's intensity for this window, before the filter and the cap."""
        returns, labels, means = checked_returns(X)
        self.check_shape(*returns.shape)
        refuse_constant(returns, labels, means)
        return self._parts(returns, means)[2]

    def _parts(
        self, returns: np.ndarray, means: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        """S, T - S, Ledoit's intensity, and the scale of each column."""
        (sample, centred), scales = window_covariance(returns, means), np.ones(len(means))
        if self.standardise:
            scales = np.sqrt(sample.diagonal())
            centred /= scales
            sample /= np.outer(scales, scales)
        error = _squared_error(sample, centred)
        gap = self._target(centred)
        gap -= sample
        return sample, gap, clipped_ratio(error, inner(gap, gap)), scales

    def _target(self, centred: np.ndarray) -> np.ndarray:
        if not isinstance(self.target, str):
            matrix = given_target(self.target, centred.shape[1])
            return rescaled(matrix) if self.standardise else matrix.copy()
        return (
            np.eye(centred.shape[1])
            if self.target == "identity"
            else NAMED_TARGETS[self.target](centred).dense()
        )

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        sample, gap, intensity, scales = self._parts(returns, self.location_)
        if self.smoothing:
            self.diagnostics_["unfiltered_shrinkage", ""] = intensity
            intensity = filtered_intensity([*self._earlier[-self.lookback :], intensity], self.smoothing)
        self.diagnostics_["shrinkage", ""] = intensity = min(intensity, self.max_intensity)
        gap *= intensity
        sample += gap
        sample *= np.outer(scales, scales, out=gap)
        return sample


class LCME(CovarianceEstimator):
    """Ledoit's estimator as Hu (2003) states it in chapter 2: s (tr S / p) I + (1 - s) S."""

    min_rows = 3

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        covariance, self.diagnostics_["shrinkage", ""] = lcme(returns)
        return covariance
