"""The walk forward that `backtest`, a backfill and a live rebalance all take."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .assets import Event
from .decision import Decision
from .ledger import Ledger
from .plan import Plan


@dataclass(frozen=True)
class Step:
    row: int
    decision: Decision
    traded: float
    """The sum of absolute changes from the drifted holdings."""
    from_cash: bool

    @property
    def turnover(self) -> float:
        """One-way. The first purchase is not turnover."""
        return np.nan if self.from_cash else self.traded / 2


class Walk:
    """One method's decisions so far, and their account."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.ledger = Ledger(plan.panel, plan.mandate, plan.lag)
        self.steps: list[Step] = []
        self._model_vols = np.empty(len(plan.panel.dates))

    def step(self, row: int, decide: Callable[[int, np.ndarray | None], Decision]) -> Step:
        """Decide on a row, from the walk's own drifted holdings."""
        holdings = self.ledger.holdings(row)
        return self.record(row, decide(row, holdings), holdings)

    def record(self, row: int, decision: Decision, holdings: np.ndarray | None) -> Step:
        panel = self.plan.panel
        columns = panel.columns_of(decision.tickers)
        change = np.zeros(len(panel.tickers)) if holdings is None else -holdings
        change[columns] += decision.weights
        self.ledger.order(row, columns, decision.weights, panel.columns_of(decision.frozen))
        self._model_vols[len(self.steps)] = decision.model_vol
        self.steps.append(Step(row, decision, float(np.abs(change).sum()), holdings is None))
        return self.steps[-1]

    def invested_rows(self, until: int) -> slice:
        """The rows up to `until` on which the portfolio earned a return."""
        return slice(min(self.steps[0].row + self.plan.lag, until) + 1, until + 1)

    def standardised_returns(self, until: int) -> np.ndarray:
        """Each period's gross return over the model volatility then in force, as the ledger knows them now."""
        rows = self.invested_rows(until)
        model_vols = self._model_vols[self.ledger.order_in_force[rows]]
        return self.ledger.gross[rows] / model_vols * np.sqrt(self.plan.panel.periods_per_year)

    def events(self) -> list[tuple[int, Event]]:
        """The decisions' events and the ledger's, each under the row of the decision that it belongs to."""
        rows = [step.row for step in self.steps]
        events = [(step.row, event) for step in self.steps for event in step.decision.events]
        events += [
            (rows[max(0, bisect_left(rows, row + (not self.plan.lag)) - 1)], each)
            for row, each in self.ledger.events
        ]
        return sorted(events, key=lambda pair: pair[0])
