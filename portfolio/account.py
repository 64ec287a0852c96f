"""Where a live rebalance starts: the user's actual positions, or the last published portfolio."""

import math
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
        panel, prices = plan.panel, _last_prices(plan)
        held = plan.respelled(holdings)
        held = pd.Series(held[held != 0])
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
        return [Event("no price", f"The holding {ticker} {detail}") for ticker in self.unpriced.index]


def drifted_weights(plan: Plan, published: pd.Series, as_of: date) -> tuple[np.ndarray, list[Event]]:
    """A published portfolio on the panel's last day, taking it to have been traded after the usual lag."""
    panel, today = plan.panel, plan.panel.last_row
    weights = plan.respelled(published)
    events = [
        Event("written off", f"{ticker} is no longer in the data, and counts as cash")
        for ticker in weights.index
        if ticker not in panel.column_of
    ]
    ledger = Ledger(panel, plan.mandate, plan.lag)
    ledger.open(
        min(panel.row_on(as_of) + plan.lag, today),
        weights.reindex(panel.tickers, fill_value=0.0).to_numpy(dtype=float),
    )
    return np.asarray(ledger.holdings(today)), events + [event for _, event in ledger.events]


def _last_prices(plan: Plan) -> np.ndarray:
    """Each stock's last valid price, unadjusted if the source has that. NaN once it would be written off."""
    panel, market = plan.panel, plan.panel.market
    assert market.closes is not None
    recent = slice(-plan.universe.write_off_rows, None)
    unsettled = panel.under_review[-1] & ~panel.estimable[recent]
    return market.closes.iloc[recent].mask(unsettled).ffill().to_numpy(dtype=float)[-1]
