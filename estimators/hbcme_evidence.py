"""The part of HBCME that needs the m x m Hessian H, where m = p (p + 1) / 2.

MacKay's form of equation 7-27 is a = gamma / (2 E_C). Here gamma = m - a tr H^-1 = tr(H^-1 L) counts the
entries of C that the data determine, and L is the likelihood's share of H.
"""

import numpy as np

from .hbcme_objective import Point
from .moments import inner
from .small_programs import conjugate_gradients

MOST_EXACT_VARIABLES = 24


def _pair_sum(matrix: np.ndarray, counts: np.ndarray) -> float:
    """Over i <= j, where row and column i stand for counts[i] equal ones."""
    return float(counts @ matrix @ counts + counts @ matrix.diagonal()) / 2


def _data_over_prior(curvatures: np.ndarray, precision: float, n_variables: float) -> np.ndarray:
    # The prior weighs the diagonal twice, which spreads as 2 / (p + 1) over each pair of eigenvectors.
    return np.maximum(curvatures / (precision / 2 * (1 + 2 / (n_variables + 1))), -0.9)


def diagonal_count(curvatures: np.ndarray, counts: np.ndarray, precision: float) -> float:
    """gamma, as if H were diagonal in the eigenbasis."""
    ratios = _data_over_prior(curvatures, precision, counts.sum())
    return _pair_sum(ratios / (1 + ratios), counts)


def diagonal_log_volume(curvatures: np.ndarray, counts: np.ndarray, precision: float) -> float:
    """log |H / a|, likewise."""
    return _pair_sum(np.log1p(_data_over_prior(curvatures, precision, counts.sum())), counts)


def _exact_ratios(point: Point, precision: float) -> np.ndarray:
    """The eigenvalues of L / a, in the upper triangle's entries."""
    rows, columns = np.triu_indices(len(point.values))
    units = point.vectors[rows, :, None] * point.vectors[columns, None, :]
    units = (units + units.mT) / (1 + (rows == columns))[:, None, None]
    images = point.likelihood_hessian(units)
    hessian = units.reshape(len(rows), -1) @ images.reshape(len(rows), -1).T
    return np.maximum(np.linalg.eigvalsh(hessian) / precision, -0.999)


def probes_for(n_variables: int, extended: bool) -> np.ndarray:
    """Symmetric matrices of random signs. They are a fixed quadrature rule, so their seed is fixed too.

    Their noise and the diagonal form's bias both fall as p grows. The basic form needs none from p = 200.
    The extended form needs more, since its evidence is flatter in a.
    """
    count = max(450**2 // n_variables**2, 1) if extended else 199**2 // n_variables**2
    if n_variables <= MOST_EXACT_VARIABLES or not count:
        return np.empty(0)
    signs = np.triu(np.random.default_rng(0).choice([-1.0, 1.0], (count, n_variables, n_variables)))
    return (signs + signs.mT) / np.where(np.eye(n_variables), 2, np.sqrt(2))


def determined_count(point: Point, precision: float, probes: np.ndarray) -> float:
    """gamma: exact for few variables, else the diagonal form plus Hutchinson's estimate of its error."""
    size = len(point.values)
    if size <= MOST_EXACT_VARIABLES:
        ratios = _exact_ratios(point, precision)
        return float(np.sum(ratios / (1 + ratios)))
    count = diagonal_count(point.curvatures, np.ones(size), precision)
    if not len(probes):
        return count
    probes = point.vectors.T @ probes @ point.vectors
    ratios = _data_over_prior(point.curvatures, precision, size)
    guess = ratios / (1 + ratios) * probes

    def hessian(change: np.ndarray) -> np.ndarray:
        return point.hessian(change, precision, mean_follows=False)

    missing = point.likelihood_hessian(probes) - hessian(guess)
    error = conjugate_gradients(hessian, missing, point.preconditioner(precision), 3e-3)
    # The error's first-order term has no trace, yet makes most of the noise, so it is taken out.
    rest = probes - guess
    error -= (point.likelihood_hessian(rest) - point.curvatures * rest) / point.preconditioner(precision)
    return count + inner(probes, error) / len(probes)


def log_volume(point: Point, precision: float) -> float:
    """log |H / a|: exact for few variables, else the diagonal form."""
    if len(point.values) <= MOST_EXACT_VARIABLES:
        return float(np.log1p(_exact_ratios(point, precision)).sum())
    return diagonal_log_volume(point.curvatures, np.ones(len(point.values)), precision)
