"""James-Stein and shrinkage least squares (Hu 2003, section 4.2)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core.errors import EstimationError, InputError
from .means import james_stein
from .recursive_core import THESIS_MAX_INTENSITY, capped_intensity, check_fraction, dispersion


class LinearRegressor(RegressorMixin, BaseEstimator):
    """The thesis's model, z = R y + noise. It has no intercept: add a column of ones for one."""

    coef_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """The fitted output for each row of regressors."""
        check_is_fitted(self, "coef_")
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False)) @ self.coef_

    def _read(self, X: Any, y: Any, *, reset: bool) -> tuple[np.ndarray, np.ndarray]:
        regressors, outputs = validate_data(self, X, y, dtype=np.float64, y_numeric=True, reset=reset)
        return np.asarray(regressors), np.asarray(outputs, dtype=float)


class JSLS(LinearRegressor):
    """James-Stein least squares (equations 4-11 to 4-16).

    Generalised least squares gives y, with the covariance W = s2 (R'OR)^-1, where s2 is the whitened
    residual sum of squares over N - p + 2. The result is ``james_stein(y, W, origin)``.

    Parameters
    ----------
    origin : scalar or array of shape (p,)
        A prior guess of the coefficients.

    Attributes
    ----------
    coef_, least_squares_coef_ : arrays of shape (p,)
        After and before shrinkage.
    coef_covariance_ : array of shape (p, p)
        The W that the shrinkage used.
    noise_variance_ : float
    """

    def __init__(self, *, origin: ArrayLike = 0.0) -> None:
        self.origin = origin

    def fit(self, X: Any, y: Any, noise_covariance: ArrayLike | None = None) -> Self:
        """Fit to N rows. `noise_covariance` is the thesis's TT', N x N, known up to a factor."""
        regressors, outputs = self._read(X, y, reset=True)
        rows, size = regressors.shape
        if rows <= size:
            raise EstimationError(
                f"least squares needs more rows than its {size} columns (n_samples = {rows})"
            )
        if noise_covariance is not None:
            factor = _noise_factor(np.asarray(noise_covariance, dtype=float), rows)
            regressors, outputs = (
                solve_triangular(factor, part, lower=True) for part in (regressors, outputs)
            )

        self.least_squares_coef_, inverse_information = _least_squares(regressors, outputs)
        residuals = outputs - regressors @ self.least_squares_coef_
        self.noise_variance_ = float(residuals @ residuals) / (rows - size + 2)
        self.coef_covariance_ = self._regularise(self.noise_variance_ * inverse_information, rows)
        self.coef_ = james_stein(self.least_squares_coef_, self.coef_covariance_, self.origin)
        return self

    def _regularise(self, covariance: np.ndarray, rows: int) -> np.ndarray:
        return covariance


class SLS(JSLS):
    """Shrinkage least squares (equations 4-17 and 4-18): `JSLS` with k I + (1 - k) W in place of W.

    The identity has unit scale, so the result depends on the units of the coefficients.

    Parameters
    ----------
    intensity : float, optional
        The k. The thesis does not define it for a batch, so the default is the counterpart of
        4-72 to 4-75: ``min(||y y' - W||^2 / (N ||W - I||^2), 0.02)``.
    origin : scalar or array of shape (p,)

    Attributes
    ----------
    intensity_ : float
        The k that was used. The other attributes are those of `JSLS`.
    """

    def __init__(self, *, intensity: float | None = None, origin: ArrayLike = 0.0) -> None:
        super().__init__(origin=origin)
        self.intensity = intensity

    def _regularise(self, covariance: np.ndarray, rows: int) -> np.ndarray:
        identity = np.eye(len(covariance))
        if self.intensity is None:
            error = dispersion(self.least_squares_coef_, covariance) / rows
            self.intensity_ = float(capped_intensity(error, covariance, identity, THESIS_MAX_INTENSITY))
        else:
            check_fraction("intensity", self.intensity)
            self.intensity_ = float(self.intensity)
        return self.intensity_ * identity + (1 - self.intensity_) * covariance


def _noise_factor(covariance: np.ndarray, rows: int) -> np.ndarray:
    """The thesis's T, lower triangular."""
    if covariance.shape != (rows, rows):
        raise InputError(f"noise_covariance must be {rows} x {rows}, not of shape {covariance.shape}")
    if not np.abs(covariance - covariance.T).max() <= 1e-10 * np.abs(covariance).max():
        raise InputError("noise_covariance must be symmetric and finite")
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        raise InputError("noise_covariance must be positive definite") from None


def _least_squares(regressors: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and (R'R)^-1. Columns are normalised, so that their units do not decide the rank."""
    norms = np.linalg.norm(regressors, axis=0)
    left, singular_values, right = np.linalg.svd(regressors / np.where(norms, norms, 1), full_matrices=False)
    # The ratio is squared in W, which must stay invertible.
    if singular_values[-1] <= 1e-7 * singular_values[0]:
        raise EstimationError("the regressors are collinear, or one is always zero: drop the redundant ones")
    root = right.T / singular_values / norms[:, None]
    return root @ (left.T @ outputs), root @ root.T
