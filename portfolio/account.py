"""Where a live rebalance starts: the user's actual positions, or the last published portfolio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from ..core.errors import InputError, list_some
from .assets import Event
from .ledger import Ledger
from .plan import Plan


@dataclass(frozen=True)
class Account:
    """Positions on the panel's last day. Arrays follow the panel's tickers."""

    shares: np.ndarray
    prices: np.ndarray
    cash: float
    unpriced: pd.Series
    """Shares by ticker of the holdings that cannot be valued."""

    @classmethod
    def build(cls, plan: Plan, holdings: pd.Series, cash: float) -> Self:
        if not math.isfinite(cash):
            raise InputError(f"The cash must be a number, not {cash}.")
        panel, held = plan.panel, plan.respelled(holdings)
        held = pd.Series(held[held != 0])
        prices = _last_prices(plan, short=held.reindex(panel.tickers).to_numpy(dtype=float) < 0)
        priced = held.index.isin(panel.tickers[~np.isnan(prices)])
        shares = pd.Series(held[priced]).reindex(panel.tickers, fill_value=0.0).to_numpy(dtype=float)
        account = cls(shares, np.nan_to_num(prices), cash, pd.Series(held[~priced]))
        if account.value <= 0:
            unknown = f" {list_some(account.unpriced.index)} have no prices." if len(account.unpriced) else ""
            raise InputError(
                f"The holdings and the cash are worth {account.value:,.2f}: nothing to invest.{unknown}"
            )
        return account

    @property
    def value(self) -> float:
        return float(self.shares @ self.prices + self.cash)

    @property
    def weights(self) -> np.ndarray | None:
        """None when there is only cash."""
        return self.shares * self.prices / self.value if self.shares.any() else None

    @property
    def events(self) -> list[Event]:
        detail = "has no recent price: it is neither valued nor traded"
        events = [Event("no price", f"The holding {ticker} {detail}") for ticker in self.unpriced.index]
        if not self.cash:
            detail = "none was given, so any balance or debt in the account is left out of weights and trades"
            events.append(Event("no cash", detail))
        return events


def drifted_weights(
    plan: Plan, opening: pd.Series, published: Sequence[tuple[date, pd.Series]]
) -> tuple[np.ndarray, list[Event]]:
    """The weights on the panel's last day, had each published portfolio been traded as a backfill would.

    `opening` are the weights held before the first. The events are those since the last.
    """
    panel, ledger = plan.panel, Ledger(plan.panel, plan.mandate, plan.lag)

    def on_panel(weights: pd.Series) -> np.ndarray:
        return plan.respelled(weights).reindex(panel.tickers, fill_value=0.0).to_numpy(dtype=float)

    rows = [max(0, panel.row_on(day)) for day, _ in published]
    ledger.open(rows[0], on_panel(opening))
    for row, (_, weights) in zip(rows, published, strict=True):
        frozen = (plan.window(plan.methods[0], row).halted | plan.user_frozen) & (ledger.holdings(row) != 0)
        ledger.order(row, np.arange(len(panel.tickers)), on_panel(weights), np.flatnonzero(frozen))
    drifted = np.asarray(ledger.holdings(panel.last_row))
    events = [
        Event("written off", f"{ticker} is no longer in the data, and counts as cash")
        for ticker in plan.respelled(published[-1][1]).index
        if ticker not in panel.column_of
    ]
    return drifted, events + [event for row, event in ledger.events if row > rows[-1]]


def _last_prices(plan: Plan, short: np.ndarray) -> np.ndarray:
    """Each stock's last valid price, unadjusted if the source has that. NaN once it would be written off."""
    panel, market = plan.panel, plan.panel.market
    assert market.closes is not None
    recent = slice(-plan.universe.write_off_rows, None)
    closes = market.closes.iloc[recent]
    # A move under review may be a bad price, or a split that the user's share count already reflects.
    # The worse reading cannot overstate the account, and so cannot size other positions beyond their caps.
    before_doubt = closes.mask(panel.under_review[-1] & ~panel.estimable[recent])
    readings = [each.ffill().to_numpy(dtype=float)[-1] for each in (closes, before_doubt)]
    prices = np.where(short, np.fmax(*readings), np.fmin(*readings))
    return np.where(np.isnan(panel.returns[-1]) & ~panel.members[-1], np.nan, prices)
