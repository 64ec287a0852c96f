"""Which rows of a panel are trading days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.data_settings import MarketName
from ..calendars import MARKETS, TRADING_DAYS, is_session, periods_per_year
from .findings import WHOLE_MARKET, issue_table
from .panels import Cadence, is_repeat, log_moves, trailing_count
from .suite import SUITE, unexpected

DECLARED_CLOSURE = "declared_closure"
FEW_PRICES = "few_prices"
RECENT_ROWS = 21
_FEWEST_FOR_REPEATS = 5  # Fewer stocks than this can all stand still by chance.


@dataclass(frozen=True)
class TradingDays:
    kept: np.ndarray
    issues: pd.DataFrame
    notes: tuple[str, ...]


def priced_share(priced: np.ndarray) -> np.ndarray:
    """For each row, the stocks with a price as a share of those that had one recently."""
    return priced.sum(axis=1) / np.maximum(1, np.count_nonzero(trailing_count(priced, RECENT_ROWS), axis=1))


def is_thin(priced: np.ndarray) -> np.ndarray:
    """Rows on which almost nothing is priced, by the suite's threshold but without running it."""
    return priced_share(priced) < SUITE["priced_share"]["min_value"]


def find_trading_days(
    prices: np.ndarray, dates: pd.DatetimeIndex, market: MarketName | None, closures: pd.DatetimeIndex
) -> TradingDays:
    """Drops rows on which the exchange was closed, almost nothing is priced or almost nothing moved."""
    priced = np.isfinite(prices) & (prices > 0)
    counts = priced.sum(axis=1)
    repeats = is_repeat(log_moves(np.where(priced, prices, np.nan))).sum(axis=1)
    repeated_share = np.where(counts >= _FEWEST_FOR_REPEATS, repeats / np.maximum(counts, 1), 0.0)
    # A weekly or monthly row may be stamped with any day of its period.
    by_calendar = market is not None and periods_per_year(dates) >= TRADING_DAYS
    due = is_session(market, dates) if by_calendar else np.ones(len(dates), bool)
    closed, thin, repeated = unexpected(
        sessions=due.astype(int), priced_share=priced_share(priced), repeated_share=repeated_share
    )

    # The user's declarations hold from the start, even for days that the data have not reached.
    records = [
        (day, WHOLE_MARKET, DECLARED_CLOSURE, "dropped", dates[0], "The overrides file declares a closure.")
        for day in closures
    ]
    kept = ~dates.isin(closures)
    for failed, check, detail in (
        (closed, "closed_day", "The exchange was closed."),
        (counts == 0, "empty_day", "No stock has a price."),
        (thin, FEW_PRICES, "Almost no stock has a price."),
        (repeated, "repeated_day", "Almost every price repeats the one before."),
    ):
        records += [(day, WHOLE_MARKET, check, "dropped", day, detail) for day in dates[failed & kept]]
        kept &= ~failed

    notes = ()
    if market is not None and (lively := np.sum(closed & ~thin & (repeats < counts / 2))) > 5:
        notes = (
            f"Prices moved on {lively} days when {MARKETS[market].calendar} was closed, and those rows were "
            "dropped. Check the market and the dates.",
        )
    return TradingDays(kept, issue_table(records), notes)


def find_holes(dates: pd.DatetimeIndex, cadence: Cadence) -> tuple[np.ndarray, pd.DataFrame]:
    """The rows that follow a stretch with no rows at all, whose returns are not one period's."""
    days = np.diff(dates.to_numpy(), prepend=dates.to_numpy()[:1]) / np.timedelta64(1, "D")
    longest_days = max(11.0, 1.6 * 365 / cadence.periods_per_year)  # Holidays close some exchanges for ten.
    (holes,) = unexpected(periods_spanned=days / longest_days)
    return holes, issue_table(
        (
            day,
            WHOLE_MARKET,
            "missing_rows",
            "not_estimated",
            day,
            f"The row before is {span:.0f} days earlier.",
        )
        for day, span in zip(dates[holes], days[holes], strict=True)
    )
