"""Exchange calendars, the frequency of a series of dates, and the rows on which a schedule falls."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from ..core.data_settings import MarketName
from ..core.errors import InputError

Period = Literal["month", "week"]

TRADING_DAYS = 252
_PERIOD_CODES = {"month": "M", "week": "W"}
_CONVENTIONS = {7: 52, 14: 26, 30.4: 12, 91.3: 4, 182.6: 2, 365.2: 1}  # By the days between rows.


@dataclass(frozen=True)
class Market:
    calendar: str
    timezone: str
    currency: str
    close: time
    """When closing prices are set on a full day. Hong Kong's closing auction ends at 16:10."""


MARKETS: dict[MarketName, Market] = {
    "sp500": Market("XNYS", "America/New_York", "USD", time(16, 0)),
    "hsi": Market("XHKG", "Asia/Hong_Kong", "HKD", time(16, 10)),
}


@cache
def _open_days(market: MarketName | None) -> np.busdaycalendar:
    if market is None:
        return np.busdaycalendar()
    from exchange_calendars.exchange_calendar_xhkg import XHKGExchangeCalendar
    from exchange_calendars.exchange_calendar_xnys import XNYSExchangeCalendar

    # A calendar's business-day offset holds all its holidays, however short its own range is.
    exchange = {"XNYS": XNYSExchangeCalendar, "XHKG": XHKGExchangeCalendar}[MARKETS[market].calendar]
    return exchange(start="2020-01-01", end="2020-01-31").day.calendar


def is_session(market: MarketName | None, dates: pd.DatetimeIndex) -> np.ndarray:
    """For each date, whether the exchange was due to open. With no market, whether it is a weekday."""
    return np.is_busday(dates.to_numpy().astype("datetime64[D]"), busdaycal=_open_days(market))


def sessions(market: MarketName | None, start: date, end: date) -> pd.DatetimeIndex:
    """The sessions from `start` to `end`, both included. With no market, the weekdays."""
    days = pd.date_range(start, end, normalize=True, name="date")
    return days[is_session(market, days)]


def last_closed_session(market: MarketName, now: datetime) -> date:
    """The latest session that is over. A `now` with no time zone is the machine's local time.

    A half day counts as over only at the usual close, which errs on the safe side.
    """
    local = now.astimezone(ZoneInfo(MARKETS[market].timezone))
    day = local.date() - timedelta(days=local.time() < MARKETS[market].close)
    return sessions(market, day - timedelta(days=31), day).date[-1]


def is_period_end(market: MarketName | None, day: date, every: Period) -> bool:
    """Whether `day` is the last session of its month, or of its week from Monday to Sunday."""
    return list(_sessions_left(market, day, every).date) == [date(day.year, day.month, day.day)]


def _sessions_left(market: MarketName | None, day: date, every: Period) -> pd.DatetimeIndex:
    return sessions(market, day, _last_day(day, every))


def _last_day(day: date, every: Period) -> date:
    days_left = 6 - day.weekday() if every == "week" else monthrange(day.year, day.month)[1] - day.day
    return day + timedelta(days=days_left)


def periods_per_year(dates: pd.Index) -> float:
    """The conventional number of rows in a year. Rows that are numbered, not dated, are trading days.

    Only the first rows are read, so that later ones never change the answer.
    """
    if not isinstance(dates, pd.DatetimeIndex) or len(dates) < 2:
        return float(TRADING_DAYS)
    first = dates[:60]
    step_days = float(np.median(np.diff(first.to_numpy()) / np.timedelta64(1, "D")))
    if step_days < 0.9:
        raise InputError("The rows are less than a day apart. Give one close a day, a week or a month.")
    if step_days < 4.5:
        return 365.0 if np.mean(first.day_of_week >= 5) > 0.25 else float(TRADING_DAYS)
    return float(_CONVENTIONS[min(_CONVENTIONS, key=lambda days: abs(np.log(days / step_days)))])


def require_one_frequency(dates: pd.Index) -> None:
    """Refuses dates that go from monthly to daily, say, since no one annualisation fits them."""
    early, late = periods_per_year(dates), periods_per_year(dates[-60:])
    if not 0.6 < early / late < 1.7:
        raise InputError(
            f"The data start with {early:g} rows a year and end with {late:g}. Keep one frequency throughout."
        )


def schedule_rows(
    dates: pd.Index, first_row: int, every: Period | int, market: MarketName | None
) -> np.ndarray:
    """The positions in `dates`, from `first_row` on, at which a schedule rebalances.

    A number counts rows from `first_row`. A month or a week falls on its last row, and the final row
    counts only if no more rows of its period are due.
    """
    if not isinstance(every, str):
        return np.arange(first_row, len(dates), every)
    if not isinstance(dates, pd.DatetimeIndex):
        raise InputError(f"every = {every!r} needs rows with dates. Set it to a number of rows.")
    if dates.empty:
        return np.arange(0)
    days = dates.tz_localize(None).normalize()
    periods = days.to_period(_PERIOD_CODES[every])
    rows = np.flatnonzero(np.append(periods[1:] != periods[:-1], _period_is_over(days, every, market)))
    return rows[rows >= first_row]


def _period_is_over(days: pd.DatetimeIndex, every: Period, market: MarketName | None) -> bool:
    last, frequency = days.date[-1], periods_per_year(days)
    if frequency <= 12:
        return True
    if frequency == TRADING_DAYS:
        return not (_sessions_left(market, last, every).date > last).any()
    return last + timedelta(days=round(365 / frequency)) > _last_day(last, every)
