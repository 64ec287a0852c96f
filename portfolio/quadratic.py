"""Exact solvers for one dense quadratic programme."""

from typing import NamedTuple

import daqp
import numpy as np

_FEASIBILITY = 1e-12
_LARGEST_FOR_DAQP = 160  # above this, a few LAPACK solves beat its one constraint at a time
_PIVOTS = 25
_DAQP_INFINITY = 1e30
_DAQP_EQUALITY = 5


class Quadratic(NamedTuple):
    """Minimise x'Hx/2 + linear'x with low <= (x, rows @ x) <= high."""

    hessian: np.ndarray
    linear: np.ndarray
    rows: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def solve(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The optimum and the rows' multipliers, or None if none was found."""
        found = _by_block_pivoting(self) if len(self.linear) > _LARGEST_FOR_DAQP else None
        return found or _by_daqp(self)


def _by_daqp(problem: Quadratic) -> tuple[np.ndarray, np.ndarray] | None:
    hessian, linear, rows, low, high = problem
    solution, _, status, info = daqp.solve(
        np.ascontiguousarray(hessian),
        linear,
        np.ascontiguousarray(rows),
        np.minimum(high, _DAQP_INFINITY),
        np.maximum(low, -_DAQP_INFINITY),
        np.where(low == high, _DAQP_EQUALITY, 0).astype(np.intc),
        primal_tol=_FEASIBILITY,
        iter_limit=1000 + 20 * len(linear),
    )
    return (solution, info["lam"][len(linear) :]) if status == 1 else None


def _by_block_pivoting(problem: Quadratic) -> tuple[np.ndarray, np.ndarray] | None:
    """Guess which limits bind, solve for that, and mend every wrong guess at once. It can fail to settle."""
    hessian, linear, rows, low, high = problem
    size, equal = len(linear), low == high
    side = equal.astype(int)  # -1 at the floor, 1 at the cap
    for _ in range(_PIVOTS):
        bound = np.where(side > 0, high, low)
        free, binding = np.flatnonzero(side[:size] == 0), np.flatnonzero(side[size:])
        x, multipliers = np.where(side[:size] == 0, 0.0, bound[:size]), np.zeros(len(rows))
        active = rows[np.ix_(binding, free)]
        matrix = hessian if len(free) == size else hessian[free][:, free]
        try:
            solved = np.linalg.solve(matrix, np.column_stack([-(hessian @ x + linear)[free], active.T]))
            surplus = rows[binding] @ x + active @ solved[:, 0] - bound[size:][binding]
            multipliers[binding] = np.linalg.solve(active @ solved[:, 1:], surplus)
        except np.linalg.LinAlgError:
            return None
        x[free] = solved[:, 0] - solved[:, 1:] @ multipliers[binding]

        value = np.concatenate([x, rows @ x])
        broken = (value > high + _FEASIBILITY).astype(int) - (value < low - _FEASIBILITY)
        pull = np.concatenate([-(hessian @ x + linear + multipliers @ rows), multipliers])
        mended = np.where(side == 0, broken, side * (equal | (side * pull >= -_FEASIBILITY)))
        if np.array_equal(mended, side):
            return None if broken.any() else (x, multipliers)
        side = mended
    return None
