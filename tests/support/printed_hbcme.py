"""HBCME as chapter 7 of Hu (2003) prints it, in O(p^6): the oracle for the product's solver."""

import numpy as np
from scipy.optimize import minimize


def _prior_error(covariance, b):
    return np.sum(np.triu(covariance - np.diag(b)) ** 2) / 2


def _cost(covariance, scatter, n, a, b):
    """Equation 7-31."""
    misfit = np.trace(np.linalg.solve(covariance, scatter)) + n * np.linalg.slogdet(covariance)[1]
    return misfit / 2 + a * _prior_error(covariance, b)


def gradient(covariance, scatter, n, a, b):
    """Equation 7-39: entry (i, j) is the derivative by c_ij = c_ji."""
    inverse = np.linalg.inv(covariance)
    half = (n * inverse - inverse @ scatter @ inverse) / 2
    return 2 * half - np.diag(np.diag(half)) + a * (covariance - np.diag(b))


def hessian(covariance, scatter, n, a, b):
    """In the upper triangle's entries, by differencing the gradient."""
    upper, columns = np.triu_indices(len(covariance)), []
    for i, j in zip(*upper, strict=True):
        step = np.zeros_like(covariance)
        step[i, j] = step[j, i] = 1e-5
        change = gradient(covariance + step, scatter, n, a, b) - gradient(covariance - step, scatter, n, a, b)
        columns.append(change[upper] / 2e-5)
    return np.array(columns)


def next_precision(covariance, scatter, n, a, b):
    """Equation 7-45."""
    curvature = hessian(covariance, scatter, n, a, b)
    return len(curvature) / (np.trace(np.linalg.inv(curvature)) + 2 * _prior_error(covariance, b))


def log_evidence(covariance, scatter, n, a, b):
    """Equation 7-22."""
    volume = np.linalg.slogdet(hessian(covariance, scatter, n, a, b) / a)[1]
    return -_cost(covariance, scatter, n, a, b) - volume / 2 - len(covariance) * n / 2 * np.log(2 * np.pi)


def _most_probable_root(root, *problem):
    """BFGS over Y, where C = Y Y'."""

    def objective(flat):
        trial = flat.reshape(root.shape)
        slopes = gradient(trial @ trial.T, *problem)
        return _cost(trial @ trial.T, *problem), ((slopes + np.diag(np.diag(slopes))) @ trial).ravel()

    return minimize(objective, root.ravel(), jac=True, method="BFGS", tol=1e-9).x.reshape(root.shape)


def printed_hbcme(centred, extended):
    """C, a and b, for data whose variances are near 1."""
    n, p = centred.shape
    scatter = centred.T @ centred
    root, a, b = np.linalg.cholesky(scatter / n), 1.0, np.ones(p)
    for _ in range(500):
        root = _most_probable_root(root, scatter, n, a, b)
        covariance, before = root @ root.T, np.append(a, b)
        a = next_precision(covariance, scatter, n, a, b)
        b = np.diag(covariance) if extended else np.full(p, np.trace(covariance) / p)
        if np.allclose(np.append(a, b), before, rtol=1e-7):
            return covariance, a, b
    raise AssertionError("the printed algorithm did not converge")
