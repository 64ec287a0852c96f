"""Solvers for the convex programs that the estimators pose."""

from collections.abc import Callable

import daqp
import numpy as np

from ..core.errors import SolverError
from .moments import inner

_EQUALITY = 5  # DAQP's code for a constraint that is always active.


def minimise_quadratic(
    hessian: np.ndarray, linear: np.ndarray, lower: np.ndarray, *, sum_to_one: bool = False
) -> np.ndarray:
    """The a >= lower that minimises a' hessian a / 2 - linear' a, by an exact active-set method."""
    # At the scale of daily returns the entries span eight orders of magnitude: solve in units near one.
    roots = np.sqrt(hessian.diagonal())
    size = np.abs(linear / roots).max() or 1.0
    units = size / roots
    rows = units[None, :] / units.max() if sum_to_one else np.empty((0, len(units)))
    totals = np.full(len(rows), 1 / units.max())
    solution, _, status, _ = daqp.solve(  # pyright: ignore[reportAttributeAccessIssue]
        hessian / np.outer(roots, roots),
        -linear / (roots * size),
        rows,
        np.concatenate([np.full(len(units), 1e30), totals]),
        np.concatenate([lower / units, totals]),
        np.array([0] * len(units) + [_EQUALITY] * len(rows), dtype=np.intc),
        primal_tol=1e-13,
    )
    if status < 1:
        raise SolverError(f"no pooling weights were found (DAQP status {status})")
    weights = np.asarray(solution) * units
    return np.where(weights - lower < 1e-13 * units, lower, weights)


def minimise_semidefinite(
    hessian: np.ndarray, linear: np.ndarray, matrices: np.ndarray, least_eigenvalue: float
) -> np.ndarray:
    """The same objective with weights of any sign, subject to sum a_j matrices_j >= least_eigenvalue I."""
    roots = np.sqrt(hessian.diagonal())
    unit_hessian = hessian / np.outer(roots, roots)
    free = np.linalg.solve(unit_hessian, linear / roots)

    def shortfall(weights: np.ndarray) -> float:
        return least_eigenvalue - np.linalg.eigvalsh(np.tensordot(weights, matrices, 1))[0]

    if shortfall(free / roots) <= 0:
        return free / roots

    import cvxpy

    size = np.abs(free).max()
    blocks = matrices / roots[:, None, None]
    if np.iscomplexobj(blocks):
        blocks = np.block([[blocks.real, -blocks.imag], [blocks.imag, blocks.real]])
    order = blocks.shape[1]
    scaled = cvxpy.Variable(len(linear))
    estimate = cvxpy.reshape(scaled @ blocks.reshape(len(linear), -1), (order, order), order="C")
    problem = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.norm(np.linalg.cholesky(unit_hessian).T @ (scaled - free / size))),
        [estimate >> least_eigenvalue / size * np.eye(order)],
    )
    try:
        problem.solve(solver=cvxpy.CLARABEL)
    except cvxpy.SolverError as error:
        raise SolverError(f"no semidefinite pooling weights were found: {error}") from error
    if scaled.value is None:
        raise SolverError(f"no semidefinite pooling weights were found: the program is {problem.status}")
    return scaled.value * size / roots


def conjugate_gradients(
    operator: Callable[[np.ndarray], np.ndarray], right: np.ndarray, diagonal: np.ndarray, tolerance: float
) -> np.ndarray:
    """Solve operator(x) = right, preconditioned by `diagonal`. It stops at negative curvature."""
    solution, residual = np.zeros_like(right), right.copy()
    direction = residual / diagonal
    size = inner(residual, direction)
    goal = tolerance**2 * size
    for step in range(200):
        if size <= goal:
            break
        image = operator(direction)
        curvature = inner(direction, image)
        if curvature <= 0:
            return solution if step else direction
        solution += size / curvature * direction
        residual -= size / curvature * image
        preconditioned = residual / diagonal
        size, previous = inner(residual, preconditioned), size
        direction = preconditioned + size / previous * direction
    return solution
