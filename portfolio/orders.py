"""The trade list of a live rebalance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.errors import InputError, list_some
from ..market.tickers import match_tickers
from .account import Account
from .assets import Event
from .constraints import TOLERANCE
from .decision import Decision
from .limits import build_constraints, stock_caps
from .methods import Method
from .plan import Plan
from .rounding import Book, round_trades
from .universe import ELIGIBLE, REASONS, Window

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Orders:
    trades: pd.DataFrame
    totals: dict[str, float]
    events: list[Event]

    def to_csv(self) -> str:
        """The trades, with no text that a spreadsheet would run as a formula."""
        table = self.trades.copy()
        for column in ("ticker", "note"):
            table[column] = [
                f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text for text in table[column]
            ]
        return table.to_csv(index=False, float_format="%.12g", lineterminator="\n")


def make_orders(
    plan: Plan, method: Method, decision: Decision, account: Account, lots: pd.Series | None, min_trade: float
) -> Orders:
    """Every holding and every target has a row, also where nothing is traded."""
    panel = plan.panel
    window = plan.window(method, panel.last_row)
    targets = np.zeros(len(panel.tickers))
    targets[panel.columns_of(decision.tickers)] = decision.weights
    columns = np.flatnonzero((targets != 0) | (account.shares != 0))
    tickers, reasons = panel.tickers[columns], window.reasons[columns]
    book = Book(
        shares=account.shares[columns],
        prices=account.prices[columns],
        lots=_board_lots(plan, tickers, lots, needed=targets[columns] != 0),
        cash=account.cash,
        targets=targets[columns],
        caps=np.maximum(stock_caps(plan.mandate, tickers), targets[columns]),
        frozen=np.isin(tickers, decision.frozen),
        must_close=reasons != ELIGIBLE,
        cost_rate=plan.mandate.trade_cost,
        min_trade=min_trade,
    )
    if unpriced := list(tickers[book.prices <= 0]):
        raise InputError(
            f"There is no price to order {list_some(unpriced)} at. Exclude them, or add their prices."
        )
    trades = round_trades(book)
    after = (book.shares + trades) * book.prices / book.value
    missed = (trades == 0) & (np.abs(after - book.targets) > 1e-9)
    notes = np.select(
        [book.frozen, trades % book.lots != 0, book.must_close, missed],
        ["frozen", "closes an odd lot", np.array(REASONS)[reasons], "below a lot or the minimum trade"],
        "",
    )
    table = pd.DataFrame(
        {
            "ticker": tickers,
            "shares": trades,
            "price": book.prices,
            "value": trades * book.prices,
            "cost": book.cost_rate * np.abs(trades) * book.prices,
            "shares_before": book.shares,
            "shares_after": book.shares + trades,
            "weight_before": book.shares * book.prices / book.value,
            "target_weight": book.targets,
            "weight_after": after,
            "note": notes,
        }
    )
    rounded = np.zeros(len(panel.tickers))
    rounded[columns] = after
    events = _breaches(plan, window, account, targets, rounded)
    if panel.market.closes_are_adjusted:
        detail = "they are adjusted closes, which are right only if the data hold no later dividend or split"
        events.append(Event("order prices", detail))
    doubted = (book.shares != 0) & panel.under_review[-1, columns]
    for ticker, price in zip(tickers[doubted], book.prices[doubted], strict=True):
        detail = (
            f"{ticker} is valued at {price:,.2f}, the worse of its prices before and after its recent move"
        )
        events.append(Event("under review", detail))
    held = account.unpriced.to_numpy()
    kept = {"shares": 0.0, "value": 0.0, "cost": 0.0, "shares_before": held, "shares_after": held}
    left = pd.DataFrame(
        {"ticker": account.unpriced.index, **kept, "note": "no price: not valued and not traded"}
    )
    totals = {
        "value": book.value,
        "cash_before": book.cash,
        "cash_after": book.cash_after(trades),
        "costs": float(table["cost"].to_numpy().sum()),
        "rounding_distance": float(np.abs(after - book.targets).sum() / 2),
    }
    return Orders(pd.concat([table, left], ignore_index=True) if len(left) else table, totals, events)


def _breaches(
    plan: Plan, window: Window, account: Account, targets: np.ndarray, rounded: np.ndarray
) -> list[Event]:
    """The limits that the targets keep, and whole lots do not."""
    assets = plan.assets(window, account.weights, account.value)
    columns = plan.panel.columns_of(assets.tickers)
    return [
        Event("rounding", f"whole lots go beyond the limit on {limit.name} by {excess:.3%}")
        for limit in build_constraints(plan.mandate, assets)[0]
        if limit.family != "firm"
        and (excess := limit.excess(rounded[columns])) > max(limit.excess(targets[columns]), 0) + TOLERANCE
    ]


def _board_lots(plan: Plan, tickers: np.ndarray, lots: pd.Series | None, needed: np.ndarray) -> np.ndarray:
    given = {} if lots is None else {str(name): float(lot) for name, lot in lots.items()}
    spelling = match_tickers(given, plan.panel.column_of, plan.aliases)
    known = {spelling[name]: lot for name, lot in given.items()}
    hong_kong = [plan.market == "hsi" or ticker.upper().endswith(".HK") for ticker in tickers]
    if missing := [ticker for ticker in tickers[needed & hong_kong] if ticker not in known]:
        remedy = (
            "Set orders.lots to a file with ticker and lot" if lots is None else "Add them to the lots file"
        )
        raise InputError(
            f"Hong Kong orders need board lots, and there are none for {list_some(missing)}. {remedy}."
        )
    return np.array([known.get(ticker, 1.0) for ticker in tickers])
