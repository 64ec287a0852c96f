"""From target weights to trades in whole lots that the cash can pay for."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError


@dataclass(frozen=True)
class Book:
    """The stocks that are held or wanted, in one order."""

    shares: np.ndarray
    prices: np.ndarray
    lots: np.ndarray
    cash: float
    targets: np.ndarray
    caps: np.ndarray
    frozen: np.ndarray
    must_close: np.ndarray
    """Holdings outside the universe, which are sold however small they are."""
    cost_rate: float
    min_trade: float

    @property
    def value(self) -> float:
        return float(self.shares @ self.prices + self.cash)

    def cash_after(self, trades: np.ndarray) -> float:
        return float(self.cash - trades @ self.prices - self.cost_rate * np.abs(trades) @ self.prices)


def round_trades(book: Book) -> np.ndarray:
    """Signed shares to trade. Only the closing of a whole position can be an odd lot."""
    wanted = _exact_trades(book)
    closing = (book.targets == 0) & ~book.frozen
    lot_values = book.lots * book.prices
    fewest = np.ceil(book.min_trade / lot_values - 1e-9)
    exact = np.where(closing, 0.0, wanted / book.lots)
    most = np.floor((book.caps * book.value / book.prices - book.shares) / book.lots + 1e-9)
    least = np.where(book.targets > 0, np.ceil(-book.shares / book.lots - 1e-9), -np.inf)

    def shares(lots: np.ndarray, close_all: bool = False) -> np.ndarray:
        worthwhile = close_all | book.must_close | (np.abs(book.shares) * book.prices >= book.min_trade)
        return np.where(closing, -book.shares * worthwhile, lots * book.lots) + 0.0

    def allowed(lots: np.ndarray) -> np.ndarray:
        lots = np.maximum(np.minimum(lots, most), least)
        return np.where((np.abs(lots) < fewest) | closing | book.frozen, 0.0, lots)

    # Sales go to the nearest lot. Purchases share what that raises, and then what is left, a lot at a time.
    lots = allowed(np.where(exact < 0, np.round(exact), np.floor(exact + 1e-9)))
    # Covering a short in a stock that is to be held long counts with the sales: it is not scaled down.
    required = np.minimum(lots, np.maximum(least, 0))
    if in_debt := book.cash_after(shares(required)) < 0:
        # With cash to repay, every sale rounds up, and small ones are made too.
        required = np.maximum(np.minimum(np.floor(exact), 0), least)
        lots = np.where(required < 0, required, np.maximum(lots, required))
    spendable = book.cash_after(shares(required, close_all=in_debt))
    if spendable < 0:
        raise InputError(f"Selling whole lots leaves the cash at {spendable:,.2f}. Add cash.")
    lot_costs = lot_values * (1 + book.cost_rate) * (1 + 1e-12)
    further = lots - required
    if (asked := further @ lot_costs) > spendable:
        lots = np.where(further > 0, allowed(required + np.floor(further * spendable / asked)), lots)
    spendable -= np.maximum(lots - required, 0) @ lot_costs
    one_more = allowed(lots + 1) == lots + 1
    for stock in np.argsort((lots - exact) * lot_values, kind="stable"):
        if (
            lots[stock] >= 0
            and exact[stock] - lots[stock] > 0.5
            and one_more[stock]
            and lot_costs[stock] <= spendable
        ):
            lots[stock] += 1
            spendable -= lot_costs[stock]
    return shares(lots, close_all=in_debt)


def _exact_trades(book: Book) -> np.ndarray:
    """Fractional trades to the targets, with the costs taken out of the purchases."""
    trades = np.where(book.frozen, 0.0, book.targets * book.value / book.prices - book.shares)
    trades[np.abs(trades) * book.prices < 1e-9 * book.value] = 0.0
    shortfall = -book.cash_after(trades)
    purchases = np.maximum(trades, 0) * (book.targets != 0)
    spent = purchases @ book.prices * (1 + book.cost_rate)
    if shortfall > 0 and spent > 0:
        trades -= purchases * min(1.0, shortfall / spent)
        shortfall -= spent
    if shortfall > 0:
        sellable = np.maximum(book.shares + trades, 0) * ~book.frozen
        trades -= sellable * min(1.0, shortfall / (sellable @ book.prices * (1 - book.cost_rate) or 1.0))
    return trades
