"""Solving one problem, by the fast path where it can prove its answer and by cvxpy otherwise."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ..core.errors import InfeasibleError, SolverError
from ..core.strategy import Mandate
from .active_set import solve_exactly
from .assets import Assets, Event
from .constraints import TOLERANCE, Problem
from .limits import barred_positions, build_constraints

SolverName = Literal["auto", "cvxpy"]
_INTERIOR_POINT_ERROR = 1e-9


def refuse_impossible_bounds(mandate: Mandate, assets: Assets) -> None:
    """The commonest conflicts, which need no solver to explain."""
    constraints, _ = build_constraints(mandate, replace(assets, holdings=None, daily_value=None))
    low, high = Problem(np.empty(0), constraints, np.empty(0)).box
    stocks = f"the {(~barred_positions(mandate, assets)).sum()} eligible stocks"
    if (caps := high.sum()) < 1 - TOLERANCE:
        raise InfeasibleError(
            f"The caps on {stocks} add up to {100 * caps:g}%, less than 100%. Raise max_weight."
        )
    if (floors := low.sum()) > 1 + TOLERANCE:
        raise InfeasibleError(
            f"The floors on {stocks} add up to {100 * floors:g}%, over 100%. Lower min_weight."
        )


class Solver:
    """Solves problems under one date's limits, and remembers any that had to give way."""

    def __init__(
        self,
        covariance: np.ndarray,
        mandate: Mandate,
        assets: Assets,
        name: SolverName,
        guess: np.ndarray | None = None,
    ) -> None:
        """A `guess` at the weights saves time, and does not change the answer."""
        self.mandate, self.assets, self.name = mandate, assets, name
        constraints, self.events = build_constraints(mandate, assets)
        self.problem = Problem(covariance, constraints, np.zeros(len(covariance)), start=guess)

    def solve(self, linear: np.ndarray | None = None, cost_scale: float = 0.5) -> np.ndarray:
        """Minimise w'Cw/2 + linear'w + cost_scale * cost(w)."""
        linear = np.zeros(len(self.problem.linear)) if linear is None else linear
        problem = replace(self.problem, linear=linear, cost_scale=cost_scale)
        weights = self._exactly(problem)
        if weights is None and problem.start is not None:
            problem = replace(problem, start=None)
            weights = self._exactly(problem)
        if weights is None:
            from .conic import solve_generally  # cvxpy takes a second to import, and most runs never need it
            from .infeasible import relax

            refuse_impossible_bounds(self.mandate, self.assets)
            problem, events = relax(problem, self.mandate, self.assets)
            self.events += events
            weights = self._exactly(problem)
            if weights is None:
                weights = solve_generally(problem)
                if weights is None:
                    raise SolverError("Clarabel found no portfolio within limits that admit one.")
                polished = self._exactly(replace(problem, start=weights))
                weights = weights if polished is None else polished
        self.problem = replace(problem, start=weights)
        return weights

    def fall_back(self, reason: str) -> np.ndarray:
        self.events.append(Event("fallback", f"{reason}, so the minimum-variance portfolio is used"))
        return self.solve()

    def _exactly(self, problem: Problem) -> np.ndarray | None:
        weights = solve_exactly(problem, _INTERIOR_POINT_ERROR) if self.name == "auto" else None
        return None if weights is None or problem.broken(weights) else weights
