from datetime import UTC, date, datetime

import pandas as pd
import pytest

from covpool.core.errors import StaleDataError
from covpool.core.strategy import Strategy
from covpool.deployments.due import check_still_updated, due_dates, last_day, may_be_due
from covpool.market.calendars import sessions

day = date.fromisoformat


def strategy(market, every="month"):
    return Strategy(name="x", market=market, data={"prices": "p.csv"}, schedule={"every": every})


def owed(market, data_end, published, through, every="month"):
    dates = sessions(market, day("2023-01-02"), day(data_end))
    found = due_dates(strategy(market, every), dates, 20, published and day(published), day(through))
    return [str(one) for one in found]


@pytest.mark.parametrize(
    ("market", "utc", "expected"),
    [
        ("sp500", "2024-01-31 22:15", "2024-01-31"),
        ("sp500", "2024-02-01 03:00", "2024-01-31"),  # Still January in New York.
        ("sp500", "2024-07-31 21:15", "2024-07-31"),  # Summer time.
        ("sp500", "2024-07-31 20:05", "2024-07-30"),  # The close is not final yet.
        ("sp500", "2024-11-29 22:15", "2024-11-29"),  # A half day.
        ("sp500", "2024-03-29 21:15", "2024-03-28"),  # Good Friday.
        ("hsi", "2024-12-31 09:25", "2024-12-31"),  # A half day.
        ("hsi", "2025-01-31 09:25", "2025-01-28"),  # Lunar New Year.
    ],
)
def test_the_date_comes_from_the_scheduled_time_at_the_exchange(market, utc, expected):
    assert last_day(market, datetime.fromisoformat(utc).replace(tzinfo=UTC)) == day(expected)


def test_a_month_whose_last_weekday_is_closed_is_due_the_day_before():
    assert owed("sp500", "2024-03-27", "2024-02-29", "2024-03-27") == []
    assert owed("sp500", "2024-03-28", "2024-02-29", "2024-03-28") == ["2024-03-28"]
    assert owed("sp500", "2024-04-01", "2024-03-28", "2024-04-01") == []


def test_a_late_run_ignores_newer_data():
    assert owed("sp500", "2024-05-10", "2024-02-29", "2024-03-28") == ["2024-03-28"]


def test_dates_missed_while_down_are_all_owed():
    assert owed("hsi", "2024-04-03", "2024-01-31", "2024-04-03") == ["2024-02-29", "2024-03-28"]


def test_stale_data_do_not_hide_a_due_date():
    assert owed("sp500", "2024-04-15", "2024-03-28", "2024-04-30") == ["2024-04-30"]


def test_a_sudden_closure_on_the_last_day_moves_the_date_once_trading_resumes():
    dates = sessions("hsi", day("2024-01-02"), day("2024-08-01")).drop(pd.Timestamp("2024-07-31"))
    assert due_dates(strategy("hsi"), dates, 20, day("2024-06-28"), day("2024-08-01")) == [day("2024-07-30")]


def test_a_number_counts_from_the_first_full_window():
    assert owed(None, "2023-02-28", None, "2023-03-31", every=10) == [
        "2023-01-30",
        "2023-02-13",
        "2023-02-27",
    ]


@pytest.mark.parametrize("every", ["month", "week", 7])
@pytest.mark.parametrize("market", ["sp500", "hsi"])
def test_a_service_that_runs_daily_trades_on_the_dates_of_the_backfill(market, every):
    dates, chosen = sessions(market, day("2024-01-02"), day("2024-06-28")), strategy(market, every)
    published = []
    for row, today in enumerate(dates.date):
        last = published[-1] if published else None
        if may_be_due(chosen, last, today):
            found = due_dates(chosen, dates[: row + 1], 20, last, today)
            assert found in ([], [today])
            published += found
    assert len(published) >= 6
    assert published == due_dates(chosen, dates, 20, None, day("2024-06-28"))


def test_the_calendar_spares_loading_data_on_an_ordinary_day():
    assert not may_be_due(strategy("sp500"), day("2024-02-29"), day("2024-03-27"))


@pytest.mark.parametrize(("step", "fresh", "stale"), [("B", "02-07", "02-09"), ("ME", "03-04", "03-15")])
def test_a_file_with_no_calendar_is_stale_once_its_next_row_is_a_week_overdue(step, fresh, stale):
    dates = pd.date_range(end="2024-01-31", periods=10, freq=step)
    check_still_updated(dates, day(f"2024-{fresh}"))
    with pytest.raises(StaleDataError, match="end on 2024-01-31"):
        check_still_updated(dates, day(f"2024-{stale}"))
