from datetime import UTC, date, datetime

import exchange_calendars
import pandas as pd
import pytest

from covpool.core.errors import InputError
from covpool.market.calendars import (
    MARKETS,
    is_period_end,
    last_closed_session,
    periods_per_year,
    schedule_rows,
    sessions,
)


@pytest.mark.parametrize("market", MARKETS)
def test_sessions_equal_those_of_a_calendar_built_for_the_whole_range(market):
    calendar = exchange_calendars.get_calendar(MARKETS[market].calendar, "1980-01-01", "2035-12-31")
    assert list(sessions(market, date(1980, 1, 1), date(2035, 12, 31))) == list(calendar.sessions)


@pytest.mark.parametrize(
    ("market", "now", "expected"),
    [
        ("sp500", (2024, 7, 8, 19, 59), date(2024, 7, 5)),
        ("sp500", (2024, 7, 8, 20, 0), date(2024, 7, 8)),
        ("sp500", (2024, 1, 9, 20, 30), date(2024, 1, 8)),
        ("hsi", (2024, 2, 14, 8, 5), date(2024, 2, 9)),
        ("hsi", (2024, 2, 14, 23, 0), date(2024, 2, 14)),
    ],
)
def test_the_last_closed_session(market, now, expected):
    assert last_closed_session(market, datetime(*now, tzinfo=UTC)) == expected


@pytest.mark.parametrize("every", ["month", "week"])
def test_a_holiday_moves_the_end_of_a_period(every):
    ends = [day for day in range(26, 32) if is_period_end("sp500", date(2024, 3, day), every)]
    assert ends == [28]


def scheduled(dates, every, market=None, first_row=0):
    return list(dates[schedule_rows(dates, first_row, every, market)].strftime("%m-%d"))


def test_the_last_row_counts_only_if_its_period_is_over():
    dates = sessions("sp500", date(2024, 1, 1), date(2024, 3, 28))
    assert scheduled(dates, "month", "sp500") == ["01-31", "02-29", "03-28"]
    assert scheduled(dates, "month") == scheduled(dates[:-1], "month", "sp500") == ["01-31", "02-29"]
    assert scheduled(dates.drop("2024-02-29"), "month", first_row=21) == ["02-28"]
    assert scheduled(dates, "week", "sp500")[-2:] == ["03-22", "03-28"]


def test_weekly_and_monthly_rows_may_fall_on_any_day():
    assert scheduled(pd.date_range("2024-01", periods=3, freq="MS"), "month") == ["01-01", "02-01", "03-01"]
    mondays = pd.date_range("2024-01-01", "2024-02-26", freq="W-MON")
    assert scheduled(mondays, "month", "sp500") == ["01-29", "02-26"]
    assert scheduled(mondays[:-1], "month") == ["01-29"]
    assert len(scheduled(mondays, "week")) == len(mondays)


def test_numbered_rows_need_a_numeric_schedule():
    assert schedule_rows(pd.RangeIndex(12), 3, 4, None).tolist() == [3, 7, 11]
    with pytest.raises(InputError, match="needs rows with dates"):
        schedule_rows(pd.RangeIndex(12), 3, "month", None)


@pytest.mark.parametrize(
    ("frequency", "expected"), [("B", 252), ("D", 365), ("W", 52), ("BME", 12), ("QS", 4), ("YE", 1)]
)
def test_the_frequency_snaps_to_a_convention(frequency, expected):
    dates = pd.date_range("1950", periods=100, freq=frequency)
    assert {periods_per_year(dates[:rows]) for rows in (10, 45, 100)} == {expected}
