"""Which rebalances a schedule owes at a given moment, and whether the user's files have kept up."""

from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
from tzlocal import get_localzone_name

from ..core.data_settings import MarketName
from ..core.errors import StaleDataError
from ..core.strategy import Strategy
from ..market.calendars import MARKETS, is_period_end, last_closed_session, schedule_rows, sessions
from ..storage.runs import Run

SETTLING = timedelta(minutes=30)
"""How long after the close its prices count as final."""
SILENCE = timedelta(days=7)
"""How overdue a file's next row may be, where no calendar tells holidays from a feed that has stopped."""


def timezone_name(market: MarketName | None) -> str:
    """The exchange's zone, or else the machine's."""
    return MARKETS[market].timezone if market else get_localzone_name() or "UTC"


def last_day(market: MarketName | None, moment: datetime) -> date:
    """The newest date that a run at `moment` may decide on."""
    if market is None:
        return moment.astimezone(ZoneInfo(timezone_name(None))).date()
    return last_closed_session(market, moment - SETTLING)


def is_late(market: MarketName | None, due: date, moment: datetime) -> bool:
    """Whether a later session has closed by `moment` or, with no calendar, a week has passed."""
    return due + (timedelta() if market else SILENCE) < last_day(market, moment)


def may_be_due(strategy: Strategy, published: date | None, through: date) -> bool:
    """False where the calendar alone shows that nothing is owed, so that no data need be loaded."""
    market, every = strategy.market, strategy.schedule.every
    if market is None or published is None:
        return True
    days = sessions(market, published + timedelta(days=1), through)
    return any(isinstance(every, int) or is_period_end(market, day, every) for day in days.date)


def due_dates(
    strategy: Strategy, dates: pd.DatetimeIndex, first_row: int, published: date | None, through: date
) -> list[date]:
    """The backfill's dates after `published` and up to `through`, given the `dates` of the returns.

    Sessions that the data lack at their end still count, so that stale data fail a run rather than skip it.
    """
    if strategy.market is not None:
        awaited = sessions(strategy.market, dates.date[-1] + timedelta(days=1), through)
        dates = pd.DatetimeIndex(dates.append(awaited))
    rows = schedule_rows(dates, first_row, strategy.schedule.every, strategy.market)
    return [day for day in dates.date[rows] if (published or date.min) < day <= through]


def check_still_updated(dates: pd.DatetimeIndex, through: date) -> None:
    """Refuse a file, with no calendar, that has stopped growing."""
    previous, last = dates.date[-2:]
    if through > last + (last - previous) + SILENCE:
        raise StaleDataError(f"The prices end on {last}, and it is now {through}. Update the file.")


def check_holdings_updated(holdings: Path, latest: Run) -> None:
    """Refuse a holdings file that is older than the last trades, since its orders would repeat them."""
    trades = latest.path / "trades.parquet"
    if not (trades.is_file() and holdings.is_file()):
        return
    if (
        holdings.stat().st_mtime < trades.stat().st_mtime
        and latest.table("trades")["shares"].to_numpy().any()
    ):
        raise StaleDataError(
            f"{holdings} has not been saved since the trades of {latest.as_of} were published. "
            "Update it or, if none of them was made, save it again as it is."
        )
