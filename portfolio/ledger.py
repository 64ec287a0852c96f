"""Accounting for a drifting portfolio: lagged trades, costs, frozen stocks and write-offs."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ..core.errors import CovpoolError, list_some
from ..core.strategy import Mandate
from .assets import Event
from .panel import Cells, Panel


class _Order(NamedTuple):
    row: int
    """The trade is at this row's close."""
    columns: np.ndarray
    weights: np.ndarray
    kept: np.ndarray
    """Columns that the decision froze."""


class _State(NamedTuple):
    row: int
    weights: np.ndarray
    silent: np.ndarray
    """For each held stock, the rows since its last price."""
    orders_done: int


class Ledger:
    """One portfolio's account, always as it was known on the last day asked about.

    When a finding revises past returns, the account is replayed from before them. So decisions never see
    hindsight, and the account at the end has all of it. Cash earns the risk-free rate. A trade's cost
    is charged to the first day after it.
    """

    def __init__(self, panel: Panel, mandate: Mandate, lag: int) -> None:
        self.panel, self.mandate, self.lag = panel, mandate, lag
        days = len(panel.dates) + 1
        self.gross, self.borrowing, self.trade_costs = np.zeros(days), np.zeros(days), np.zeros(days)
        self.turnover = np.full(days, np.nan)
        """One-way, as traded, on the day that bears its cost. The first purchase is not turnover."""
        self.order_in_force = np.full(days, -1)
        self.events: list[tuple[int, Event]] = []
        self._orders: list[_Order] = []
        self._states: list[_State] = []
        self._known_at = -1
        self._first_doubt = days

    @property
    def net(self) -> np.ndarray:
        return self.gross - self.borrowing - self.trade_costs * (1 + self.gross - self.borrowing)

    def open(self, row: int, weights: np.ndarray) -> None:
        """Start with these weights at a row's close."""
        held, silent = np.flatnonzero(weights), np.zeros(len(weights), dtype=np.int32)
        priced = ~np.isnan(self.panel.returns[row::-1, held])
        silent[held] = np.where(priced.any(axis=0), priced.argmax(axis=0), row + 1)
        self._states = [_State(row, weights, silent, 0)]

    def order(self, row: int, columns: np.ndarray, weights: np.ndarray, kept: np.ndarray) -> None:
        """Trade to these weights `lag` rows after `row`."""
        if not self._states:
            self.open(row, np.zeros(len(self.panel.tickers)))
        self._orders.append(_Order(row + self.lag, columns, weights, kept))

    def holdings(self, row: int) -> np.ndarray | None:
        """The drifted weights at a row's close, as known then. None before the first order."""
        if not self._states:
            return None
        self._advance(row, known_at=row, doubting=True)
        if self._orders and self._orders[-1].row > row:
            return self._target(self._orders[-1])
        return self._states[-1].weights

    def settle(self, row: int) -> None:
        """Close the account at a row, with all hindsight."""
        self._advance(row, known_at=self.panel.last_row, doubting=False)

    def _advance(self, row: int, known_at: int, doubting: bool) -> None:
        changed = min(self.panel.earliest_revised(self._known_at, known_at), self._first_doubt)
        rows = [state.row for state in self._states]
        valid = max(1, bisect_left(rows, changed))
        del self._states[valid:]
        while self.events and self.events[-1][0] > self._states[-1].row:
            self.events.pop()
        self._known_at, self._first_doubt = known_at, len(self.gross)
        cells = self.panel.before_revision(known_at)
        doubted = self.panel.under_review[known_at] & doubting
        for stop in [*rows[valid:], row]:
            if stop > self._states[-1].row:
                self._states.append(self._roll(self._states[-1], stop, cells, doubted))

    def _roll(self, state: _State, stop: int, cells: Cells, doubted: np.ndarray) -> _State:
        while True:
            upcoming = self._orders[state.orders_done] if state.orders_done < len(self._orders) else None
            if upcoming is not None and upcoming.row == state.row:
                state = self._trade(state, upcoming, cells, doubted)
            elif state.row == stop:
                return state
            else:
                state = self._drift(
                    state, stop if upcoming is None else min(stop, upcoming.row), cells, doubted
                )

    def _returns(
        self, start: int, stop: int, columns: np.ndarray, cells: Cells, doubted: np.ndarray
    ) -> np.ndarray:
        returns, estimable = self.panel.known_returns(start, stop, columns, cells)
        if doubted[columns].any():
            # Until a move is settled, the stock is valued at its price before it.
            unsettled = doubted[columns] & ~estimable & ~np.isnan(returns)
            if unsettled.any():
                returns[unsettled] = np.nan
                self._first_doubt = min(self._first_doubt, start)
        return returns

    def _target(self, order: _Order) -> np.ndarray:
        target = np.zeros(len(self.panel.tickers))
        target[order.columns] = order.weights
        return target

    def _trade(self, state: _State, order: _Order, cells: Cells, doubted: np.ndarray) -> _State:
        row, held, target = state.row, state.weights, self._target(order)
        involved = np.flatnonzero((held != 0) | (target != 0))
        unpriced = involved[np.isnan(self._returns(row, row + 1, involved, cells, doubted)[0])]
        if len(unpriced) or len(order.kept):
            stuck = np.union1d(unpriced, order.kept)
            tradable = 1 - target[stuck].sum()
            # The others make room for what cannot be sold. What cannot be bought stays in cash.
            planned = 1 - target[order.kept].sum()
            if min(tradable, planned) > 1e-9:
                target *= min((1 - held[stuck].sum()) / tradable, (1 - held[order.kept].sum()) / planned)
            target[stuck] = held[stuck]
            if missed := list(self.panel.tickers[np.setdiff1d(unpriced, order.kept)]):
                self._record(row, "not traded", f"{list_some(missed)} had no price on {self.panel.day(row)}")
        traded = np.abs(target - held).sum()
        self.trade_costs[row + 1] = self.mandate.trade_cost * traded
        self.turnover[row + 1] = traded / 2 if state.orders_done else np.nan
        return _State(row, target, np.where(held != 0, state.silent, 0), state.orders_done + 1)

    def _drift(self, state: _State, stop: int, cells: Cells, doubted: np.ndarray) -> _State:
        days = slice(state.row + 1, stop + 1)
        held = np.flatnonzero(state.weights)
        weights, silent = np.zeros_like(state.weights), np.zeros_like(state.silent)
        returns = self._returns(days.start, days.stop, held, cells, doubted)
        written_off = np.zeros(len(held), dtype=bool)
        for place in np.flatnonzero(np.isnan(returns).any(axis=0)):
            silent[held[place]], written_off[place] = self._bridge_gaps(returns[:, place], held[place], state)

        positions = np.cumprod(1 + returns, axis=0) * state.weights[held]
        cash = (1 - state.weights.sum()) * np.cumprod(1 + self.panel.risk_free[days])
        value = positions.sum(axis=1) + cash
        if value.min() <= 0:
            day = self.panel.day(days.start + int(np.argmax(value <= 0)))
            raise CovpoolError(
                f"The portfolio lost all its value on {day}. Limit its leverage with max_gross."
            )
        opening = np.concatenate([[1.0], value[:-1]])
        self.gross[days] = value / opening - 1
        self.order_in_force[days] = state.orders_done - 1
        if self.mandate.borrow_bps:
            shorts = -np.vstack([state.weights[held], positions[:-1]]).clip(max=0).sum(axis=1) / opening
            self.borrowing[days] = shorts * self.mandate.borrow_bps / 1e4 / self.panel.periods_per_year
        weights[held] = np.where(written_off, 0.0, positions[-1] / value[-1])
        return _State(stop, weights, silent, state.orders_done)

    def _bridge_gaps(self, returns: np.ndarray, column: int, state: _State) -> tuple[int, bool]:
        """Fill one stock's gaps in place. Returns its silent rows at the end, and whether it was written off."""
        days = slice(state.row + 1, state.row + 1 + len(returns))
        missing, count = np.isnan(returns), np.arange(len(returns))
        silent = count - np.maximum.accumulate(np.where(missing, -1 - state.silent[column], count))
        gone = missing & (
            (silent >= self.panel.rows_in(self.mandate.write_off_days)) | ~self.panel.members[days, column]
        )
        returns[missing] = 0.0
        if not gone.any():
            return int(silent[-1]), False
        first = int(gone.argmax())
        returns[first:] = self.panel.risk_free[days][first:]
        returns[first] = -self.mandate.haircut if state.weights[column] > 0 else 0.0
        row = days.start + first
        detail = f"{self.panel.tickers[column]} turned into cash at its last price on {self.panel.day(row)}"
        self._record(row, "written off", detail)
        return 0, True

    def _record(self, row: int, kind: str, detail: str) -> None:
        entry = (row, Event(kind, detail))
        if entry not in self.events:
            self.events.append(entry)
            self.events.sort()
