"""Small array steps that several estimators share."""

import numpy as np


def gram(rows: np.ndarray, divisor: float) -> np.ndarray:
    """The sum of the rows' outer products over `divisor`. NumPy takes the symmetric route for real rows."""
    product = rows.T @ rows.conj()
    product *= 1 / divisor
    return product


def sample_covariance(returns: np.ndarray) -> np.ndarray:
    """Demeaned, with divisor n - 1."""
    return gram(returns - returns.mean(axis=0), len(returns) - 1)


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...j,...j->...", rows, rows.conj()).real


def inner(first: np.ndarray, second: np.ndarray) -> float:
    """The Frobenius inner product."""
    return float(np.vdot(first, second).real)


def standardise(returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns with mean 0 and sample variance 1, and their standard deviations."""
    centred = returns - returns.mean(axis=0)
    volatilities = np.sqrt(squared_norms(centred.T) / (len(returns) - 1))
    centred /= np.where(volatilities > 0, volatilities, 1)
    return centred, volatilities


def add_to_diagonal(matrix: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
    """In place."""
    np.einsum("ii->i", matrix)[...] += amounts
    return matrix


def rescaled(matrix: np.ndarray, volatilities: np.ndarray | float = 1.0) -> np.ndarray:
    """The matrix with the same correlations and these volatilities."""
    factors = volatilities / np.sqrt(matrix.diagonal())
    result = np.outer(factors, factors)
    result *= matrix
    return result


def clipped_ratio(numerator: float, denominator: float, cap: float = 1.0) -> float:
    """A shrinkage intensity in [0, cap]. A sample that equals its target gets the cap."""
    return float(min(max(numerator / denominator, 0.0), cap)) if denominator > 0 else cap


def log_likelihood(centred: np.ndarray, covariance: np.ndarray) -> float:
    """Of Gaussian rows with mean zero, circular if complex. A singular covariance gives -inf."""
    try:
        root = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        return -np.inf
    whitened = np.linalg.solve(root, centred.T)
    energy = inner(whitened, whitened) + 2 * len(centred) * np.log(root.diagonal().real).sum()
    if np.iscomplexobj(covariance):
        return float(-energy - centred.size * np.log(np.pi))
    return float(-energy - centred.size * np.log(2 * np.pi)) / 2


def spectrum(rows: np.ndarray, divisor: float) -> tuple[np.ndarray, np.ndarray]:
    """The min(n - 1, p) largest eigenvalues of `gram` of centred rows, ascending, and their eigenvectors.

    With more columns than rows the work is on the n x n side.
    """
    n_rows, n_assets = rows.shape
    if n_assets < n_rows:
        return np.linalg.eigh(gram(rows, divisor))
    values, left = np.linalg.eigh(gram(rows.T, divisor))
    vectors = rows.T @ left[:, 1:]
    vectors /= np.maximum(np.sqrt(squared_norms(vectors.T)), np.finfo(float).tiny)
    return values[1:], vectors


def canonical_order(returns: np.ndarray) -> np.ndarray:
    """An order of the columns that depends neither on the order given nor on the returns' unit.

    The key is a fixed, irregular mix of each column's rows, so only equal columns tie.
    """
    mix = np.sin(np.arange(1.0, len(returns) + 1) ** 2)
    return np.argsort(mix @ returns, kind="stable")
