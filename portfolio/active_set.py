"""The fast exact path: a small problem on a working set, grown until the optimality conditions hold for all stocks.

Bounds, leverage and turnover are linear between a few kinks in each weight. Each round holds most stocks
at a kink, lets the others move along one linear piece, and solves that small quadratic programme exactly.
A stock that would gain by leaving its kink moves in the next round.
"""

from collections.abc import Iterator

import numpy as np

from .constraints import Problem
from .quadratic import Quadratic

_FIRST_WORKING_SET = 60
_FIRST_HELPERS = 10
_MOST_NEWCOMERS = 40
_ROUNDS = 60
_ROUNDS_THAT_PRUNE = 8  # afterwards the set only grows, which rules out most cycles
_SLOPE_TOLERANCE = 1e-11
_SNAP = 1e-11


def solve_exactly(problem: Problem, snap: float = _SNAP) -> np.ndarray | None:
    """The optimal weights, or None if they could not be proved optimal (as when there are none).

    Weights of `problem.start` that are within `snap` of a kink start on it.
    """
    search = _Search(problem)
    if (search.low > search.high).any():
        return None
    weights, moving, rising = search.first_guess(snap)
    for round_number in range(_ROUNDS):
        solved = search.solve_pieces(weights, moving, rising)
        if solved is None and round_number == 0:
            for _ in search.widen(moving):
                if (solved := search.solve_pieces(weights, moving, rising)) is not None:
                    break
        if solved is None:
            return None
        before = weights
        weights, gain_rising, gain_falling = solved
        gain = np.maximum(gain_rising, gain_falling)
        if gain.max() <= _SLOPE_TOLERANCE * (1 + search.linear_size):
            return weights
        rising = np.where(weights == before, rising, weights < before)
        rising = np.where(gain > _SLOPE_TOLERANCE, gain_rising > gain_falling, rising)
        if round_number < _ROUNDS_THAT_PRUNE:
            moving = search.between_kinks(weights)
        eager = np.argsort(-gain, kind="stable")[: max(_MOST_NEWCOMERS, int(moving.sum()) // 2)]
        moving[eager] |= (search.low < search.high)[eager]
    return None


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.covariance, self.scale = problem.covariance, problem.scale
        self.linear = problem.linear * self.scale
        self.linear_size = float(np.abs(self.linear).max())
        self.low, self.high = problem.box
        size = len(self.low)
        totals, distances = problem.totals, problem.distances
        self.rows = np.array([total.coefficients for total in totals])
        self.row_low = np.array([total.low for total in totals] + [-np.inf] * len(distances))
        self.row_high = np.array(
            [total.high for total in totals] + [each.high / each.unit for each in distances]
        )
        self.centres = np.array([each.centre for each in distances]).reshape(-1, size)
        self.prices = (
            np.array([each.price * each.unit for each in distances]) * problem.cost_scale * self.scale
        )
        self.kinks = np.vstack([self.low, self.high, np.clip(self.centres, self.low, self.high)])

    def between_kinks(self, weights: np.ndarray) -> np.ndarray:
        return np.all(self.kinks != weights, axis=0)

    def first_guess(self, snap: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Starting weights, the stocks that may move from them, and in which direction."""
        start = self.problem.start
        if start is None:
            start = self.centres[-1] if len(self.centres) else np.zeros(len(self.low))
        weights = self._snapped(np.clip(start, self.low, self.high), snap)
        invested = abs(weights.sum() - 1) < 0.5
        slope = self._slope(weights if invested else np.full(len(weights), 1 / len(weights)))
        free = self.low < self.high
        order = np.argsort(np.where(free, slope, np.inf), kind="stable")
        room = np.cumsum(np.minimum(self.high - weights, 1)[order])
        count = max(_FIRST_WORKING_SET, int(np.searchsorted(room, 1.5 * (1 - weights.sum()))) + 1)

        moving = self.between_kinks(weights) | (weights != np.clip(0, self.low, self.high))
        rising = slope <= np.median(slope[moving]) if invested and moving.any() else free.copy()
        if invested:  # a sum that has drifted past its limit needs its stocks to move back
            sums, count_of_sums = self.rows @ weights, len(self.rows)
            gaps = np.clip(sums, self.row_low[:count_of_sums], self.row_high[:count_of_sums]) - sums
            push = gaps[1:] @ self.rows[1:]  # the first is the budget
            rising = np.where(np.abs(push) > _SNAP, push > 0, rising)
        rising |= weights == 0
        moving[order[:count]] = True
        return weights, moving & free, rising

    def widen(self, moving: np.ndarray) -> Iterator[None]:
        """At each step, add more stocks at both ends of each limited sum, as those moving cannot meet it."""
        free, slope = self.low < self.high, self.covariance.sum(axis=0)
        orders = [np.lexsort((slope, sign * row, ~free)) for row in self.rows for sign in (1, -1)]
        count = _FIRST_HELPERS
        while not moving[free].all():
            for order in orders:
                moving[order[:count]] = free[order[:count]]
            yield
            count *= 4

    def solve_pieces(
        self, weights: np.ndarray, moving: np.ndarray, rising: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The best weights on the chosen pieces, and what each stock would gain by rising or by falling."""
        index = np.flatnonzero(moving)
        if not len(index):
            return None
        here, kinks = weights[index], self.kinks[:, index]
        up = (rising[index] | (here <= self.low[index])) & (here < self.high[index])
        above = np.where(up, kinks > here, kinks >= here)
        piece_low = np.where(above, -np.inf, kinks).max(axis=0)
        piece_high = np.where(above, kinks, np.inf).min(axis=0)
        signs = np.where(self.centres[:, index] <= piece_low, 1.0, -1.0)

        rest = np.where(moving, 0.0, weights)
        rows = np.vstack([self.rows[:, index], signs])
        rest_distance = np.abs(rest - self.centres)[:, ~moving].sum(axis=1)
        taken = np.concatenate(
            [self.rows @ rest, rest_distance - (signs * self.centres[:, index]).sum(axis=1)]
        )
        row_low, row_high = self.row_low - taken, self.row_high - taken
        used = rows.any(axis=1)
        if (row_low[~used] > _SNAP).any() or (row_high[~used] < -_SNAP).any():
            return None

        solved = Quadratic(
            (self.covariance if moving.all() else self.covariance[index][:, index]) * self.scale,
            self._slope(rest)[index] + self.prices @ signs,
            rows[used],
            np.concatenate([piece_low, row_low[used]]),
            np.concatenate([piece_high, row_high[used]]),
        ).solve()
        if solved is None:
            return None
        multipliers = np.zeros(len(rows))
        solution, multipliers[used] = solved
        rest[index] = np.clip(solution, piece_low, piece_high)
        weights = self._snapped(rest, _SNAP)

        slope = self._slope(weights) + multipliers[: len(self.rows)] @ self.rows
        prices = self.prices + multipliers[len(self.rows) :]
        gain_rising = -(slope + prices @ np.where(weights >= self.centres, 1.0, -1.0))
        gain_falling = slope + prices @ np.where(weights > self.centres, 1.0, -1.0)
        return (
            weights,
            np.where(weights < self.high, gain_rising, -np.inf),
            np.where(weights > self.low, gain_falling, -np.inf),
        )

    def _slope(self, weights: np.ndarray) -> np.ndarray:
        held = np.flatnonzero(weights)
        sparse = len(held) < len(weights) // 4
        product = weights[held] @ self.covariance[held] if sparse else weights @ self.covariance
        return product * self.scale + self.linear

    def _snapped(self, weights: np.ndarray, reach: float) -> np.ndarray:
        for kink in self.kinks[::-1]:
            weights = np.where(np.abs(weights - kink) <= reach, kink, weights)
        return weights
