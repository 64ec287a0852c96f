"""A daily run fetches little, leaves the past alone, and ends where a fresh download would."""

import re
from datetime import date, time

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from support.downloads import downloading, findings, returns_of
from support.source_world import generated_world


def assert_like_fresh(raw, downloads):
    fresh = downloads.fresh()
    assert_frame_equal(returns_of(raw), returns_of(fresh), rtol=0, atol=5e-7)
    assert_frame_equal(raw.closes, fresh.closes, rtol=5e-7)
    assert_frame_equal(raw.volumes, fresh.volumes, rtol=1e-5)
    assert_frame_equal(raw.events, fresh.events, rtol=1e-4)


def first_days_asked(downloads):
    seconds = re.findall(r"period1=(\d+)", " ".join(downloads.server.requests))
    return pd.to_datetime(list(map(int, seconds)), unit="s")


@pytest.mark.parametrize("market", ["us", "hong_kong"])
def test_a_dividend_and_a_split_leave_stored_days_the_same_to_the_bit(market, request):
    downloads = request.getfixturevalue(market)
    payer, splitter, *_ = downloads.world.stocks.values()
    payer.pay("2024-11-05", 0.03)
    splitter.split("2024-11-05", 7)
    before = downloads.update()
    after = downloads.update("2024-11-05")

    assert len(downloads.server.charts()) == 7
    assert first_days_asked(downloads).min() > pd.Timestamp("2024-10-01")
    assert downloads.progress[-1] == (7, 7)
    for panel in ("prices", "closes", "volumes"):
        assert_frame_equal(getattr(after, panel).iloc[:-1], getattr(before, panel), check_exact=True)
    assert_like_fresh(after, downloads)


def test_closes_volumes_and_dividends_are_those_of_their_own_day(us):
    stock = us.world.stocks["S00"]
    stock.split("2024-06-03", 4)
    stock.split("2024-09-03", 0.1)
    raw = us.update()
    np.testing.assert_allclose(raw.closes["S00"], stock.closes[:"2024-11-04"], rtol=2e-7)
    np.testing.assert_allclose(raw.volumes["S00"], stock.volume)
    events = raw.events.query("ticker == 'S00'").set_index("date")
    assert events["dividend"][lambda paid: paid > 0].to_dict() == pytest.approx(stock.dividends, rel=1e-4)
    assert events["split"][lambda ratios: ratios > 0].to_dict() == stock.splits
    assert returns_of(raw)["S00"].abs().max() < 0.1


@pytest.mark.parametrize("at", [time(9), time(12), time(16, 5)])
def test_an_unfinished_day_is_not_stored_though_its_split_is_undone(us, at):
    us.world.stocks["S00"].split("2024-11-05", 2)
    raw = us.update("2024-11-05", at=at)
    assert raw.prices.index[-1] == raw.benchmark.index[-1] == pd.Timestamp("2024-11-04")
    assert raw.closes["S00"].iloc[-1] == pytest.approx(us.world.stocks["S00"].closes["2024-11-04"])
    assert not raw.events["split"].any()
    assert_like_fresh(us.update(), us)


def test_nothing_is_requested_when_the_store_is_complete(hong_kong):
    first = hong_kong.update("2024-11-08")
    snapshot = hong_kong.snapshot
    for day, needed in [("2024-11-08", None), ("2024-11-10", None), ("2024-12-02", date(2024, 11, 9))]:
        again = hong_kong.update(day, needed_through=needed)
        assert (hong_kong.server.requests, hong_kong.snapshot) == ([], snapshot)
        assert_frame_equal(again.prices, first.prices, check_exact=True)


def test_a_corrected_bar_changes_only_its_own_price(us):
    before = us.update()
    us.world.stocks["S01"].closes["2024-10-30"] *= 1.02
    after = us.update("2024-11-05")
    changed = (after.prices.iloc[:-1] != before.prices).stack()
    assert list(changed[changed].index) == [(pd.Timestamp("2024-10-30"), "S01")]
    assert_like_fresh(after, us)


def test_a_late_dividend_is_picked_up_even_beside_a_bar_that_turned_null(us):
    stock = us.world.stocks["S01"]
    before = us.update()
    stock.pay("2024-10-28", 0.02)
    expected = returns_of(us.fresh())
    stock.closes["2024-10-31"] = np.nan
    after = us.update("2024-11-05")
    assert_frame_equal(after.prices[:"2024-10-25"], before.prices[:"2024-10-25"], check_exact=True)
    assert_frame_equal(returns_of(after).iloc[:-1], expected, rtol=0, atol=5e-7)


def test_a_null_bar_is_a_gap_and_is_asked_for_again(us):
    closes = us.world.stocks["S02"].closes
    price, closes["2024-11-04"] = closes["2024-11-04"], np.nan
    assert us.update().prices.iloc[-1].isna().tolist() == [False, False, True, False, False, False]
    closes["2024-11-04"] = price
    raw = us.update()
    assert [request for request in us.server.requests if "yahoo" not in request] == []
    assert us.server.charts() == ["S02"]
    assert_like_fresh(raw, us)


def test_a_revision_that_reaches_beyond_the_overlap_brings_the_whole_history(us):
    stock = us.world.stocks["S03"]
    stock.split("2024-10-31", 3)
    late_split = stock.splits.copy()
    stock.splits.clear()
    assert returns_of(us.update())["S03"].min() < -0.6
    stock.splits.update(late_split)
    stock.closes[:"2024-10-15"] *= 1.01
    raw = us.update("2024-11-05")
    assert us.server.charts().count("S03") == 2
    assert findings(raw) == []
    assert_frame_equal(returns_of(raw), returns_of(us.fresh()), rtol=0, atol=5e-7)


def test_an_earlier_start_extends_the_history_and_a_later_one_needs_no_request(us):
    short = us.update(start=date(2024, 6, 3))
    long = us.update()
    assert_frame_equal(long.prices["2024-06-03":], short.prices, check_exact=True)
    assert long.annual_rates.index[0] < long.prices.index[0]
    assert_frame_equal(us.update(start=date(2024, 6, 3)).prices, short.prices, check_exact=True)
    assert us.server.requests == []
    assert_like_fresh(long, us)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_events_and_revisions_ends_like_a_fresh_download(tmp_path, seed):
    rng = np.random.default_rng(seed)
    world = generated_world("sp500", stocks=2)
    days = world.stocks["S00"].closes["2024-10-15":].index
    with downloading(tmp_path, world) as downloads:
        for row in np.sort(rng.choice(np.arange(4, len(days)), 8, replace=False)):
            stock, day = world.stocks[rng.choice(["S00", "S01"])], days[row - rng.integers(4)]
            match rng.integers(3):
                case 0:
                    stock.pay(day, rng.uniform(0.001, 0.1))
                case 1 if day not in stock.splits and day not in stock.dividends:
                    stock.split(day, float(rng.choice([0.2, 1.5, 3])))
                case _:
                    stock.closes[day] *= rng.uniform(0.9, 1.1)
            raw = downloads.update(str(days[row].date()))
        assert_frame_equal(returns_of(raw), returns_of(downloads.fresh()), rtol=0, atol=1e-5)
