"""What goes into an estimator, and the one check that every covariance leaves through."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, is_object_dtype
from sklearn.utils import check_array

from ..core.errors import EstimationError, InputError, list_some

Labels = Sequence[Any] | pd.Index | np.ndarray

# An asset whose variance the others explain to within this share is singular for any optimiser.
_LEAST_OWN_VARIANCE = 1e-10
_ROUNDING = 1e-10


def _named(labels: Labels, chosen: np.ndarray) -> str:
    return list_some(np.asarray(labels, dtype=object)[chosen])


def checked_covariance(matrix: Any, labels: Labels) -> np.ndarray:
    """The matrix as an exactly symmetric array, if it is finite, symmetric and positive definite.

    `labels` name the assets, in order. Otherwise EstimationError says what is wrong, and for which.
    """
    matrix = np.asarray(matrix, dtype=float)
    size = len(labels)
    if matrix.shape != (size, size):
        raise EstimationError(f"the covariance has shape {matrix.shape}, but there are {size} assets")
    symmetric = np.array_equal(matrix, matrix.T)
    variances = matrix.diagonal()
    if symmetric and np.isfinite(variances).all() and _is_definite(matrix):
        return matrix
    if (broken := ~np.isfinite(matrix).all(axis=0)).any():
        raise EstimationError(f"the covariance is not finite for {_named(labels, broken)}")
    if (variances <= 0).any():
        raise EstimationError(
            f"the covariance is not positive definite: no variance for {_named(labels, variances <= 0)}"
        )
    volatilities = np.sqrt(variances)
    if not symmetric:
        if np.abs(matrix - matrix.T).max() > _ROUNDING * variances.max():
            raise EstimationError("the covariance is not symmetric")
        matrix = (matrix + matrix.T) / 2
        if _is_definite(matrix):
            return matrix
    riskless = np.abs(np.linalg.eigh(matrix / np.outer(volatilities, volatilities))[1][:, 0])
    involved = np.argsort(-riskless)[: np.count_nonzero(riskless > riskless.max() / 3)]
    raise EstimationError(
        f"the covariance is not positive definite: a mix of {_named(labels, involved)} has no risk. "
        "Remove duplicate assets, use a longer window, or choose a method that shrinks more"
    )


def _is_definite(matrix: np.ndarray) -> bool:
    try:
        # The matrix is symmetric, and LAPACK takes Fortran order with a plain copy.
        pivots = np.linalg.cholesky(matrix.T if matrix.flags.c_contiguous else matrix).diagonal()
    except np.linalg.LinAlgError:
        return False
    return bool((pivots**2 > _LEAST_OWN_VARIANCE * matrix.diagonal()).all())


def _other_than_numbers(frame: pd.DataFrame) -> list[Any]:
    return [
        name
        for name, dtype in frame.dtypes.items()
        if not (is_numeric_dtype(dtype) or is_object_dtype(dtype))
    ]


def checked_returns(X: Any, *, allow_complex: bool = False) -> tuple[np.ndarray, pd.Index, np.ndarray]:
    """Finite returns as a read-only array of rows by assets, the assets' labels, and their means."""
    try:
        if allow_complex and np.asarray(X).dtype.kind == "c" and np.ndim(X) == 2:
            returns = np.asarray(X, dtype=complex)
        elif isinstance(X, pd.DataFrame) and X.size and (values := X.to_numpy()).dtype == float:
            returns = values
        elif isinstance(X, pd.DataFrame) and (other := _other_than_numbers(X)):
            raise ValueError(f"see the columns {list_some(other)}")
        else:
            returns = check_array(X, dtype=np.float64, ensure_all_finite=False)  # pyright: ignore
    except ValueError as error:
        raise InputError(f"returns must be a table of numbers, rows by assets: {error}") from None
    labels = X.columns if isinstance(X, pd.DataFrame) else pd.RangeIndex(returns.shape[1])
    with np.errstate(invalid="ignore"):
        means = np.ones(len(returns)) @ returns / len(returns)
    if not np.isfinite(means).all():
        raise InputError(
            f"the returns of {_named(labels, ~np.isfinite(means))} hold NaN or inf. "
            "Fill gaps with complete_window, or drop these assets"
        )
    returns = returns.view()
    returns.flags.writeable = False
    return returns, labels, means


def checked_width(rows: np.ndarray, fitted: Any) -> None:
    """The wording is the one that scikit-learn's users know."""
    if rows.shape[1] != fitted.n_features_in_:
        raise InputError(
            f"X has {rows.shape[1]} features, but {type(fitted).__name__} is expecting "
            f"{fitted.n_features_in_} features as input"
        )


def refuse_constant(returns: np.ndarray, labels: Labels, means: np.ndarray) -> None:
    """A constant column would look riskless, and any optimiser would pile into it."""
    tolerance = _ROUNDING * np.abs(means)
    suspects = np.flatnonzero(np.abs(returns[0] - means) <= tolerance)
    if suspects.size and (constant := np.ptp(returns[:, suspects], axis=0) <= tolerance[suspects]).any():
        raise EstimationError(
            f"the returns of {_named(labels, suspects[constant])} are constant, so their risk cannot be "
            "estimated. Drop these assets"
        )


def aligned_sectors(sectors: Any, labels: pd.Index, *, by_label: bool) -> np.ndarray:
    """Each asset's sector as text, or None where it has none."""
    if isinstance(sectors, dict):
        sectors = pd.Series(sectors)
    if by_label and isinstance(sectors, pd.Series):
        if sectors.index.has_duplicates:
            repeated = sectors.index[sectors.index.duplicated()].unique()
            raise InputError(f"sectors lists {list_some(repeated)} more than once")
        sectors = sectors.reindex(labels)
    values = np.asarray(sectors, dtype=object)
    if values.shape != (len(labels),):
        raise InputError(f"sectors must give one sector for each of the {len(labels)} assets")
    return np.where(pd.isna(values), np.array(None), values.astype(str))
