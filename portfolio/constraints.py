"""Limits as mathematics. The fast path, cvxpy and the final check all read these objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

TOLERANCE = 1e-8
"""How far a published portfolio may be from a limit."""

Family = Literal["firm", "mandate", "volume", "turnover", "target"]
"""Limits of one family give way together when holdings leave no answer. Firm ones never do."""


def _absolute_sum(vector: np.ndarray) -> float:
    return np.abs(vector).sum()


@dataclass(frozen=True)
class Constraint:
    """low <= measure(weights) <= high."""

    name: str
    family: Family
    low: Any
    high: Any

    def measure(self, weights: Any, norm: Callable[[Any], Any] = _absolute_sum) -> Any:
        """The limited quantity. With cvxpy's `norm1` it takes a cvxpy variable too."""
        raise NotImplementedError

    def widened(self, slack: float) -> Self:
        return replace(self, low=self.low - slack, high=self.high + slack)

    def excess(self, weights: np.ndarray) -> float:
        """By how much the weights break the limit; zero or less if they keep it."""
        value = self.measure(weights)
        return float(np.max(np.maximum(self.low - value, value - self.high)))


@dataclass(frozen=True)
class Bounds(Constraint):
    """A floor and a cap on each weight."""

    def measure(self, weights: Any, norm: Callable[[Any], Any] = _absolute_sum) -> Any:
        return weights


@dataclass(frozen=True)
class Total(Constraint):
    """A floor and a cap on a weighted sum: the budget, a sector, a group or the expected return."""

    coefficients: np.ndarray

    def measure(self, weights: Any, norm: Callable[[Any], Any] = _absolute_sum) -> Any:
        return self.coefficients @ weights


@dataclass(frozen=True)
class Distance(Constraint):
    """A cap and a price on `unit * sum |weights - centre|`: gross leverage or turnover."""

    centre: np.ndarray
    unit: float
    price: float

    def measure(self, weights: Any, norm: Callable[[Any], Any] = _absolute_sum) -> Any:
        return self.unit * norm(weights - self.centre)


class Binding(NamedTuple):
    limit: str
    bound: float
    value: float


@dataclass(frozen=True)
class Problem:
    """Minimise w'Cw/2 + linear'w + cost_scale * cost(w) within the constraints."""

    covariance: np.ndarray
    constraints: Sequence[Constraint]
    linear: np.ndarray
    cost_scale: float = 0.5
    start: np.ndarray | None = field(default=None, compare=False)
    """Weights near the answer, if some are known."""

    @property
    def distances(self) -> list[Distance]:
        return [limit for limit in self.constraints if isinstance(limit, Distance)]

    @property
    def totals(self) -> list[Total]:
        return [limit for limit in self.constraints if isinstance(limit, Total)]

    @property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The tightest floor and cap on each weight."""
        bounds = [limit for limit in self.constraints if isinstance(limit, Bounds)]
        return np.max([limit.low for limit in bounds], axis=0), np.min(
            [limit.high for limit in bounds], axis=0
        )

    @property
    def scale(self) -> float:
        """The factor that gives the covariance a unit mean diagonal, which solvers need."""
        return len(self.covariance) / float(np.trace(self.covariance))

    def cost(self, weights: Any, norm: Callable[[Any], Any] = _absolute_sum) -> Any:
        return sum(limit.price * limit.measure(weights, norm) for limit in self.distances if limit.price)

    def broken(self, weights: np.ndarray) -> list[Constraint]:
        """The constraints that the weights break. NaN breaks them all."""
        return [limit for limit in self.constraints if not limit.excess(weights) <= TOLERANCE]


def binding_limits(
    constraints: Sequence[Constraint], weights: np.ndarray, tickers: np.ndarray
) -> list[Binding]:
    """The user's limits that hold with equality. A zero weight at a zero floor is not news."""
    found = []
    for limit in constraints:
        if limit.family == "firm":
            continue
        value = np.atleast_1d(limit.measure(weights))
        for side in (limit.low, limit.high):
            bound = np.broadcast_to(side, value.shape)
            for index in np.flatnonzero((np.abs(value - bound) < 10 * TOLERANCE) & (bound != 0)):
                name = f"{limit.name}: {tickers[index]}" if isinstance(limit, Bounds) else limit.name
                found.append(Binding(name, float(bound[index]), float(value[index])))
    return list(dict.fromkeys(found))
