"""Each objective, as one or a few quadratic problems under the same limits."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..core.errors import InputError, SolverError
from ..core.strategy import Objective
from ..estimators.small_programs import conjugate_gradients
from .assets import Event
from .constraints import Total
from .limits import barred_positions
from .solver import Solver

NEED_MEANS = ("mean_variance", "target_return", "max_sharpe")
_SHARPE_SEARCH_STEPS = 10
_NEWTON_STEPS = 200


def _min_variance(solver: Solver, means: np.ndarray) -> np.ndarray:
    return solver.solve()


def _mean_variance(solver: Solver, means: np.ndarray) -> np.ndarray:
    """Hu (2003), 9-1: maximise m'w - r w'Cw."""
    if _all_equal(solver, means):
        solver.events.append(Event("fallback", "the expected returns are all equal, so only risk counts"))
    tolerance = 1 / (2 * (solver.mandate.risk_aversion or 0))
    return solver.solve(-tolerance * means, tolerance)


def _target_return(solver: Solver, means: np.ndarray) -> np.ndarray:
    """Hu (2003), 9-4: the least variance with m'w equal to the target."""
    if _all_equal(solver, means):
        return solver.fall_back("the expected returns are all equal")
    target = solver.mandate.target_return
    constraints = [*solver.problem.constraints, Total("target_return", "target", target, target, means)]
    solver.problem = replace(solver.problem, constraints=constraints)
    return solver.solve()


def _max_sharpe(solver: Solver, means: np.ndarray) -> np.ndarray:
    """The efficient portfolio whose risk tolerance t equals its variance over its return after costs."""
    from scipy.optimize import brentq

    @cache
    def efficient(tolerance: float) -> np.ndarray:
        return solver.solve(-tolerance * means, tolerance)

    def tangency_gap(tolerance: float) -> float:
        """It is piecewise linear, so a secant lands on its root, to rounding."""
        weights = efficient(tolerance)
        variance = weights @ solver.problem.covariance @ weights
        gap = tolerance * (means @ weights - solver.problem.cost(weights)) - variance
        return gap if abs(gap) > 1e-13 * variance else 0.0

    low, high = solver.problem.box
    if not means.any() or ((low >= 0).all() and (means[high > 0] <= 0).all()):
        return solver.fall_back("no stock has a positive expected excess return")
    below, above = 0.0, 0.25 / (solver.problem.scale * np.abs(means).max())
    for _ in range(_SHARPE_SEARCH_STEPS):
        if tangency_gap(above) > 0:
            return efficient(float(brentq(tangency_gap, below, above, xtol=1e-13 * above)))  # type: ignore[arg-type]
        below, above = above, 4 * above
    return solver.fall_back("no portfolio within the limits has a highest positive Sharpe ratio")


def _min_tracking_error(solver: Solver, means: np.ndarray) -> np.ndarray:
    benchmark = solver.assets.benchmark
    if benchmark is None or benchmark.sum() <= 0:
        raise InputError("min_tracking_error needs benchmark weights on at least one eligible stock.")
    if benchmark.sum() < 1 - 1e-6:
        detail = f"{1 - benchmark.sum():.2%} of the benchmark has no estimate; the rest is tracked, scaled up"
        solver.events.append(Event("relaxed", detail))
    return _nearest(solver, benchmark / benchmark.sum())


def _risk_parity(solver: Solver, means: np.ndarray) -> np.ndarray:
    """Equal risk contributions or, where limits forbid that, the least tracking error to them."""
    allowed = ~barred_positions(solver.mandate, solver.assets) & (solver.problem.box[1] > 0)
    parity = np.zeros(len(allowed))
    parity[allowed] = _equal_risk(solver.problem.covariance[np.ix_(allowed, allowed)])
    if broken := solver.problem.broken(parity):
        names = ", ".join(limit.name for limit in broken)
        detail = f"risk parity breaks the limits on {names}; the nearest portfolio within them is used"
        solver.events.append(Event("relaxed", detail))
    elif not solver.problem.cost(parity):
        return parity
    return _nearest(solver, parity)


def _equal_risk(covariance: np.ndarray) -> np.ndarray:
    """Damped Newton steps on y'Ry/2 - sum(log y), after Spinu (2013)."""
    volatility = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(volatility, volatility)
    shares = np.full(len(volatility), np.sqrt(len(volatility) / correlation.sum()))

    def hessian(curvature: np.ndarray, direction: np.ndarray) -> np.ndarray:
        return correlation @ direction + curvature * direction

    for _ in range(_NEWTON_STEPS):
        gradient = correlation @ shares - 1 / shares
        # The barrier dominates the Hessian's diagonal, so a few products with it replace a factorisation.
        curvature = shares**-2.0
        step = conjugate_gradients(partial(hessian, curvature), gradient, 1 + curvature, 1e-8)
        reach = np.abs(step / shares).max()
        shares -= step if reach < 0.3 else step / (1 + reach)
        if reach < 1e-8:
            return shares / volatility / (shares / volatility).sum()
    raise SolverError("Risk parity did not converge.")


def _nearest(solver: Solver, reference: np.ndarray) -> np.ndarray:
    if not solver.problem.distances:
        solver.problem = replace(solver.problem, start=reference)
    return solver.solve(-(solver.problem.covariance @ reference))


def _all_equal(solver: Solver, means: np.ndarray) -> bool:
    low, high = solver.problem.box
    movable = means[low < high]
    return not len(movable) or bool(np.ptp(movable) <= 1e-12 * np.abs(movable).max())


OBJECTIVES: dict[Objective, Callable[[Solver, np.ndarray], np.ndarray]] = {
    "min_variance": _min_variance,
    "mean_variance": _mean_variance,
    "target_return": _target_return,
    "max_sharpe": _max_sharpe,
    "min_tracking_error": _min_tracking_error,
    "risk_parity": _risk_parity,
}
