"""The general path: the problem as cvxpy states it, solved by Clarabel."""

import threading
import warnings
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from ..core.errors import SolverError
from .constraints import Bounds, Constraint, Problem

_PRECISION = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
_ONE_AT_A_TIME = threading.RLock()  # cvxpy numbers its variables from an unguarded counter


def solve_generally(problem: Problem) -> np.ndarray | None:
    """The optimal weights, or None if the constraints leave none."""
    with _ONE_AT_A_TIME:
        weights = cp.Variable(len(problem.linear))
        risk = cp.quad_form(weights, problem.covariance * problem.scale, assume_PSD=True) / 2
        rest = problem.linear @ weights + problem.cost_scale * problem.cost(weights, cp.norm1)
        stated = _state_all(problem.constraints, weights)
        if not _minimise(risk + problem.scale * rest, stated):
            return None
        return np.clip(np.asarray(weights.value), *problem.box)


def least_slack(
    kept: Sequence[Constraint], giving: Sequence[Constraint], size: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """How far each of `giving` must widen to admit a portfolio, least in sum, and that portfolio."""
    with _ONE_AT_A_TIME:
        weights, slacks = cp.Variable(size), cp.Variable(len(giving), nonneg=True)
        stated = _state_all(kept, weights)
        for index, limit in enumerate(giving):
            stated += _state(limit, weights, slacks[index])
        if not _minimise(cp.sum(slacks), stated):
            return None
        return np.asarray(slacks.value), np.asarray(weights.value)


def extreme(constraints: Sequence[Constraint], size: int, limit: Constraint, highest: bool = False) -> float:
    """The lowest or highest value that a limit's quantity can take within other constraints."""
    with _ONE_AT_A_TIME:
        weights = cp.Variable(size)
        value = limit.measure(weights, cp.norm1)
        _minimise(-value if highest else value, _state_all(constraints, weights))
        return np.nan if value.value is None else float(value.value)


def is_feasible(constraints: Sequence[Constraint], size: int) -> bool:
    with _ONE_AT_A_TIME:
        return _minimise(0, _state_all(constraints, cp.Variable(size)))


def _state_all(constraints: Sequence[Constraint], weights: cp.Variable) -> list[Any]:
    return [part for limit in constraints for part in _state(limit, weights)]


def _state(limit: Constraint, weights: cp.Variable, slack: Any = None) -> list[Any]:
    value = limit.measure(weights, cp.norm1)
    low, high = np.atleast_1d(limit.low), np.atleast_1d(limit.high)
    pinned = (low == high) & (slack is None)
    give = 0 if slack is None else slack

    def part(where: np.ndarray) -> Any:
        return value[where] if isinstance(limit, Bounds) else value

    floors, caps = np.isfinite(low) & ~pinned, np.isfinite(high) & ~pinned
    return [
        *([part(pinned) == low[pinned]] if pinned.any() else []),
        *([part(floors) >= low[floors] - give] if floors.any() else []),
        *([part(caps) <= high[caps] + give] if caps.any() else []),
    ]


def _minimise(objective: Any, constraints: list[Any]) -> bool:
    """False if the constraints conflict."""
    stated = cp.Problem(cp.Minimize(objective), constraints)
    try:
        with warnings.catch_warnings():
            # The final check, not the solver, decides whether an answer is accurate enough.
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            stated.solve(solver=cp.CLARABEL, **_PRECISION)
    except cp.SolverError as error:
        raise SolverError(f"Clarabel failed: {error}") from error
    return stated.status not in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE)
