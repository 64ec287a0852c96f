"""The one recursion behind RLS, JSRLS, JSLRLS and SRLS (Hu 2003, section 4.3).

Arrays may have leading axes, one entry per independent filter, so a Monte Carlo study advances all
of its trials at once.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ..core.errors import EstimationError, InputError
from .losses import squared_norm
from .means import james_stein

Variant = Literal["rls", "jsrls", "jslrls", "srls"]

THESIS_INITIAL_VARIANCE = 100.0
THESIS_MAX_INTENSITY = 0.02

# Beyond this variance inflation, rounding leaves the update of P fewer than about three digits.
_MAX_INFLATION = 1e13
# Keeps the coefficients' covariance invertible while the fit is exact.
_MIN_NOISE_VARIANCE = 1e-100


@dataclass(frozen=True)
class FilterSettings:
    """What tells one filter from another."""

    variant: Variant
    forgetting: float = 1.0
    origin_rate: float = 0.0
    max_intensity: float = THESIS_MAX_INTENSITY

    def __post_init__(self) -> None:
        if not 0 < self.forgetting <= 1:
            raise InputError(f"forgetting must be above 0 and at most 1, not {self.forgetting}")
        check_fraction("origin_rate", self.origin_rate)
        check_fraction("max_intensity", self.max_intensity)

    @property
    def memory(self) -> float:
        """The limit of the effective number of rows."""
        return 1 / (1 - self.forgetting) if self.forgetting < 1 else math.inf


@dataclass(frozen=True)
class FilterState:
    """A filter after some rows. The thesis's symbols are in brackets."""

    estimate: np.ndarray
    """The output: the least-squares coefficients after shrinkage."""
    least_squares: np.ndarray
    """[y] Shrinkage never feeds back into these."""
    inverse_information: np.ndarray
    """[P]"""
    information_diagonal: np.ndarray
    """The diagonal of P's inverse."""
    residual_sum: np.ndarray
    """[s - y'd]"""
    dispersion_sum: np.ndarray
    """[b-bar]"""
    intensity: np.ndarray
    """[k]"""
    origin: np.ndarray
    effective_rows: float
    """[N-eff]"""

    @classmethod
    def start(
        cls, origin: np.ndarray, initial_variance: float | np.ndarray = THESIS_INITIAL_VARIANCE
    ) -> Self:
        """Filters that have seen nothing, one for each row of `origin`, which has shape (..., p)."""
        variances = np.full(origin.shape, initial_variance, dtype=float)
        if not np.all((variances > 0) & np.isfinite(variances)):
            raise InputError(f"initial_variance must be positive and finite, not {initial_variance}")
        return cls(
            estimate=np.zeros(origin.shape),
            least_squares=np.zeros(origin.shape),
            inverse_information=variances[..., None] * np.eye(origin.shape[-1]),
            information_diagonal=1 / variances,
            residual_sum=np.zeros(origin.shape[:-1]),
            dispersion_sum=np.zeros(origin.shape[:-1]),
            intensity=np.zeros(origin.shape[:-1]),
            origin=origin,
            effective_rows=0.0,
        )


def advance(
    state: FilterState, regressors: np.ndarray, output: np.ndarray, settings: FilterSettings
) -> FilterState:
    """The state after one more row: regressors of shape (..., p) and an output of shape (...)."""
    state = _update_least_squares(state, regressors, output, settings.forgetting)
    # The thesis is silent on the first rows, where the divisor of 4-70 is not yet positive.
    if settings.variant == "rls" or state.effective_rows <= regressors.shape[-1]:
        return state
    return _shrink(state, settings)


def check_fraction(name: str, value: float) -> None:
    """Refuse an option that is not between 0 and 1."""
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be between 0 and 1, not {value}")


def dispersion(coefficients: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """||y y' - S||^2, the heuristic of 4-72, which treats y as one observation with a zero mean."""
    return squared_norm(coefficients[..., :, None] * coefficients[..., None, :] - covariance)


def capped_intensity(error: np.ndarray, covariance: np.ndarray, target: np.ndarray, cap: float) -> np.ndarray:
    """Ledoit's intensity, min(error / ||S - T||^2, cap). The cap too where S is its own target."""
    distance = squared_norm(covariance - target)
    return np.divide(error, distance, out=np.full_like(distance, cap), where=error < cap * distance)


def _update_least_squares(
    state: FilterState, regressors: np.ndarray, output: np.ndarray, forgetting: float
) -> FilterState:
    with np.errstate(over="ignore", invalid="ignore"):
        direction = (state.inverse_information @ regressors[..., None])[..., 0]
        # 4-46 and 4-64 print P(n) here; it is P(n-1), as in 4-29.
        error_variance = forgetting + np.vecdot(regressors, direction)
        # An outer product of one vector keeps P exactly symmetric.
        step = direction / np.sqrt(error_variance)[..., None]
        inverse_information = (
            state.inverse_information - step[..., :, None] * step[..., None, :]
        ) / forgetting
        information_diagonal = forgetting * state.information_diagonal + regressors**2
        inflation = np.diagonal(state.inverse_information, axis1=-2, axis2=-1) * information_diagonal
    if not (np.all(inflation < _MAX_INFLATION) and np.isfinite(inverse_information).all()):
        raise EstimationError(
            "the recursion has lost its precision: drop regressors that are collinear or always zero, "
            "raise forgetting, or lower initial_variance"
        )
    error = output - np.vecdot(regressors, state.least_squares)
    least_squares = state.least_squares + direction * (error / error_variance)[..., None]
    return replace(
        state,
        estimate=least_squares,
        least_squares=least_squares,
        inverse_information=inverse_information,
        information_diagonal=information_diagonal,
        # Equal to the thesis's s - y'd, without the cancellation.
        residual_sum=forgetting * (state.residual_sum + error**2 / error_variance),
        effective_rows=forgetting * state.effective_rows + 1,
    )


def _shrink(state: FilterState, settings: FilterSettings) -> FilterState:
    size = state.least_squares.shape[-1]
    noise_variance = np.maximum(state.residual_sum / (state.effective_rows - size + 2), _MIN_NOISE_VARIANCE)
    covariance = noise_variance[..., None, None] * state.inverse_information
    if settings.variant != "jsrls":
        total = settings.forgetting * state.dispersion_sum + dispersion(state.least_squares, covariance)
        target, cap = np.eye(size), settings.max_intensity
        if settings.variant == "jslrls":
            target, cap = np.trace(covariance, axis1=-2, axis2=-1)[..., None, None] / size * target, 1.0
        intensity = capped_intensity(total / state.effective_rows**2, covariance, target, cap)
        covariance = covariance + intensity[..., None, None] * (target - covariance)
        state = replace(state, dispersion_sum=total, intensity=intensity)
    # 4-56 and 4-78 shrink y itself. The factor belongs on y - o, with the origin added back.
    estimate = james_stein(state.least_squares, covariance, state.origin)
    origin = state.origin + settings.origin_rate * (estimate - state.origin)
    return replace(state, estimate=estimate, origin=origin)
