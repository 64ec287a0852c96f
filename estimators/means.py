"""James-Stein estimates of a mean (Hu 2003, section 4.1)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import eigsh
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import validate_data

from ..core.errors import EstimationError, InputError

# From this dimension on, Lanczos iterations find the largest eigenvalue sooner than a dense solver.
_LANCZOS_DIMENSION = 100


def james_stein(
    estimate: ArrayLike, covariance: ArrayLike, origin: ArrayLike = 0.0, *, classic: bool = False
) -> np.ndarray:
    """Shrink a noisy estimate y toward an origin o (equation 4-4).

    With W the covariance of y and the effective dimension pe = tr(W) / (largest eigenvalue of W)::

        c = max(0, min(p - 2, 2 (pe - 2)))
        result = o + max(0, 1 - c / ((y - o)' W^-1 (y - o))) (y - o)

    Nothing is shrunk when pe <= 2, which one strong common factor can cause.

    Parameters
    ----------
    estimate : array of shape (..., p)
        Leading axes hold independent problems.
    covariance : array of shape (..., p, p)
        The covariance of the estimate itself. For the mean of N rows that is C / N.
    origin : scalar, or array of shape (p,) or (..., p)
    classic : bool
        Use equation 4-3: c = p - 2, and the factor may be negative, which overshoots the origin.

    Examples
    --------
    >>> james_stein([2.0, 0.0, 0.0], np.eye(3)).tolist()
    [1.5, 0.0, 0.0]
    """
    estimate, covariance, origin = (np.asarray(part, dtype=float) for part in (estimate, covariance, origin))
    if estimate.ndim == 0 or covariance.shape != (*estimate.shape, estimate.shape[-1]):
        raise InputError(
            f"a covariance of shape {covariance.shape} does not fit an estimate of shape {estimate.shape}"
        )
    if origin.shape not in ((), estimate.shape[-1:], estimate.shape):
        raise InputError(f"origin has shape {origin.shape}: give one number, or {estimate.shape[-1]}")
    if not all(np.isfinite(part).all() for part in (estimate, covariance, origin)):
        raise InputError("James-Stein shrinkage got NaN or infinite values: complete the data first")

    strength = np.asarray(max(estimate.shape[-1] - 2, 0)) if classic else _strength(covariance)
    if not strength.any():
        return estimate.copy()
    offset = estimate - origin
    distance = _squared_mahalanobis(offset, covariance)
    shrinkage = np.divide(
        strength, distance, out=np.ones_like(distance), where=distance > (0 if classic else strength)
    )
    return origin + (1 - shrinkage)[..., None] * offset


def james_stein_mean(returns: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The mean of the N rows of `returns`, shrunk toward zero. `covariance` is that of one row.

    Chapter 9 of the thesis prints C where the covariance of the mean, C / N, belongs.
    """
    returns = np.asarray(returns, dtype=float)
    if returns.ndim != 2 or not len(returns):
        raise InputError(f"returns must be a table with at least one row, not of shape {returns.shape}")
    return james_stein(returns.mean(axis=0), np.asarray(covariance) / len(returns))


def _strength(covariance: np.ndarray) -> np.ndarray:
    """The c of equation 4-4."""
    size = covariance.shape[-1]
    if size <= 2 or _one_factor_dominates(covariance):
        return np.zeros(())
    effective_dimension = np.trace(covariance, axis1=-2, axis2=-1) / _largest_eigenvalue(covariance)
    return np.clip(2 * (effective_dimension - 2), 0, size - 2)


def _one_factor_dominates(covariance: np.ndarray) -> bool:
    """Whether a lower bound on the largest eigenvalue already shows that pe <= 2 throughout."""
    variances = np.diagonal(covariance, axis1=-2, axis2=-1)
    trace = variances.sum(axis=-1)
    # The Rayleigh quotient at the volatilities, which lie close to a market factor's loadings, is
    # spread / trace.
    volatilities = np.sqrt(np.abs(variances))
    spread = np.vecdot(volatilities, (covariance @ volatilities[..., None])[..., 0])
    return bool(np.all(trace**2 <= 2 * spread))


def _largest_eigenvalue(covariance: np.ndarray) -> np.ndarray:
    if covariance.ndim > 2 or len(covariance) < _LANCZOS_DIMENSION:
        return np.linalg.eigvalsh(covariance)[..., -1]
    start = np.random.default_rng(0).uniform(size=len(covariance))
    # ARPACK's tolerance is absolute for tiny eigenvalues, so the matrix is brought to unit size.
    size = np.trace(covariance)
    return size * eigsh(covariance / size, k=1, which="LA", v0=start, ncv=10, return_eigenvectors=False)[0]


def _squared_mahalanobis(offset: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    try:
        if covariance.ndim == 2:
            solved = cho_solve(cho_factor(covariance, check_finite=False), offset, check_finite=False)
            return np.asarray(offset @ solved)
        whitened = np.linalg.solve(np.linalg.cholesky(covariance), offset[..., None])[..., 0]
    except np.linalg.LinAlgError:
        raise EstimationError(
            "James-Stein shrinkage needs a positive definite covariance: use a shrinkage estimator of it"
        ) from None
    return np.vecdot(whitened, whitened)


class JamesSteinMean(BaseEstimator):
    """The sample mean, shrunk toward an origin by `james_stein`.

    Parameters
    ----------
    covariance_estimator : estimator, optional
        Anything whose `fit` sets `covariance_`. By default the sample covariance, which needs more
        rows than columns.
    origin : scalar or array of shape (p,)

    Attributes
    ----------
    location_ : array of shape (p,)
    covariance_ : array of shape (p, p)
        The covariance of one row.
    """

    def __init__(self, *, covariance_estimator: Any = None, origin: ArrayLike = 0.0) -> None:
        self.covariance_estimator = covariance_estimator
        self.origin = origin

    def fit(self, X: Any, y: None = None, **fit_options: Any) -> Self:
        """Fit to rows of observations. Options such as `sectors` go to the covariance estimator."""
        rows = np.asarray(validate_data(self, X, dtype=np.float64, ensure_min_samples=2))
        if self.covariance_estimator is not None:
            estimator: Any = clone(self.covariance_estimator)
            self.covariance_ = np.asarray(estimator.fit(X, **fit_options).covariance_)
        elif len(rows) > rows.shape[1]:
            self.covariance_ = np.atleast_2d(np.cov(rows, rowvar=False))
        else:
            raise EstimationError(
                f"the sample covariance of {len(rows)} rows and {rows.shape[1]} columns is singular: "
                "set covariance_estimator"
            )
        self.location_ = james_stein(rows.mean(axis=0), self.covariance_ / len(rows), self.origin)
        return self
