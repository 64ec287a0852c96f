"""Whether data are recent and complete enough to trade on."""

from datetime import date, timedelta
from typing import cast

import pandas as pd

from ...core.data_settings import MarketName
from ...core.errors import StaleDataError, list_some
from ...core.validation_settings import ValidationSettings
from ..calendars import TRADING_DAYS, sessions
from ..data import MarketData
from ..hindsight import known_on
from .days import DECLARED_CLOSURE, FEW_PRICES
from .findings import WHOLE_MARKET
from .panels import Cadence

DOWNLOAD_FAILED = "download_failed"
_RECENT_DAYS = 63


def check_fresh(
    data: MarketData, as_of: date, market: MarketName | None, settings: ValidationSettings
) -> None:
    """Raises StaleDataError if the data end too long before `as_of`, or price too few of the members."""
    known = known_on(data, as_of)
    if known.returns.empty:
        raise StaleDataError(f"The prices start after {as_of:%Y-%m-%d}.")
    last_day = pd.DatetimeIndex(known.returns.index).date[-1]
    _check_age(known, last_day, cast(date, pd.Timestamp(as_of).date()), market, settings.max_age_days)
    _check_coverage(known, data.issues, last_day, settings.min_priced)


def _check_age(data: MarketData, last_day: date, as_of: date, market: MarketName | None, most: int) -> None:
    due = sessions(market, last_day + timedelta(days=1), as_of)
    if data.periods_per_year < TRADING_DAYS:  # The next row is not due until its period is over.
        due = due[due >= pd.Timestamp(last_day) + pd.Timedelta(days=round(365 / data.periods_per_year))]
    missed = due[~due.isin(_dates_of(data.issues, DECLARED_CLOSURE))]
    remedy = "Update the prices, or declare a closure in the overrides file."
    if len(missed) > most:
        raise StaleDataError(
            f"The prices end on {last_day}, {len(missed)} trading days too early for {as_of}. {remedy}"
        )
    if len(partial := missed[missed.isin(_dates_of(data.issues, FEW_PRICES))]):
        raise StaleDataError(f"Almost no stock has a price on {partial[-1]:%Y-%m-%d}. {remedy}")


def _dates_of(issues: pd.DataFrame, check: str) -> pd.Series:
    return issues.loc[issues["check"] == check, "date"]


def _check_coverage(data: MarketData, issues: pd.DataFrame, last_day: date, min_priced: float) -> None:
    """Members that never had prices are the source's known limit. Those that lost them are a failure."""
    priced = (data.returns if data.closes is None else data.closes).notna()
    recent = priced.iloc[-1 - Cadence(data.periods_per_year).rows(_RECENT_DAYS) :].any()
    members = data.members.iloc[-1]
    failures = issues.loc[(issues["check"] == DOWNLOAD_FAILED) & (issues["date"] >= pd.Timestamp(last_day))]
    failed = set(failures["ticker"]) - {*members.index[~members], WHOLE_MARKET}
    expected = set(members.index[members & recent]) | failed
    missing = sorted(expected - set(priced.columns[priced.iloc[-1]]))
    allowed = max(round((1 - min_priced) * len(expected), 6), min_priced < 1)  # One bad ticker stops nothing.
    if len(missing) > allowed or len(missing) == len(expected):
        raise StaleDataError(
            f"Only {len(expected) - len(missing)} of {len(expected)} members have a price on {last_day}. "
            f"Missing: {list_some(missing)}. Update the prices, or lower validation.min_priced."
        )
