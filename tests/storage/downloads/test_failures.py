"""Failed requests, delistings and reused symbols are told apart, and none costs a stored price."""

import threading
from datetime import date

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from covpool.core.errors import SourceError
from support.downloads import FIRST_DAY, downloading, findings
from support.source_world import Stock, generated_world, random_stock
from support.stand_in import yahoo_error

FAILURES = {
    "rate limit": (429, "Too Many Requests"),
    "server error": (500, yahoo_error(code="Internal Server Error", description="Oops")),
    "server error that says not found": (503, yahoo_error()),
    "time-out": (None, ""),
    "maintenance page": (200, "<html>Will be right back</html>"),
    "cut short": (200, '{"chart": {"result": [{"meta"'),
    "forbidden": (403, "<html>Blocked</html>"),
    "a proxy's 404": (404, "<html>Not Found</html>"),
    "empty reply": (200, '{"chart": {"result": null, "error": null}}'),
}


@pytest.mark.parametrize("status", [429, 500, None])
def test_a_passing_failure_is_retried(us, status):
    for pattern in ("chart/S01", "DTB3", "start_end"):
        us.server.fail(pattern, status, times=1 if status is None else 2)
    raw = us.update(timeout_seconds=1 if status is None else 30, retries=4)
    assert findings(raw) == []
    assert raw.prices.notna().all().all()
    assert us.server.charts().count("S01") > 1


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_request_is_no_delisting_and_erases_nothing(us, failure):
    before = us.update()
    us.server.fail("chart/S01", *FAILURES[failure])
    raw = us.update("2024-11-05", timeout_seconds=1 if failure == "time-out" else 30, retries=1)
    assert findings(raw) == [("S01", "download_failed")]
    assert "S01" in raw.notes[0]
    assert_frame_equal(raw.prices.iloc[:-1], before.prices, check_exact=True)
    assert raw.prices.iloc[-1].isna().sum() == 1

    us.server.faults.clear()
    raw = us.update()
    assert us.server.charts() == ["S01"]
    assert (findings(raw), raw.notes) == ([], ())
    assert raw.prices.notna().all().all()


def test_a_delisted_stock_keeps_its_prices_and_is_soon_left_alone(us):
    before = us.update()
    del us.world.stocks["S02"], us.world.current["S02"]
    raw = us.update("2024-11-05")
    assert raw.issues[["date", "ticker", "check", "known_on"]].to_numpy().tolist() == [
        [pd.Timestamp("2024-11-04"), "S02", "delisted", pd.Timestamp("2024-11-05")]
    ]
    assert_series_equal(raw.prices["S02"].dropna(), before.prices["S02"], check_exact=True)
    us.update("2024-11-15")
    later = us.update("2024-11-18")
    assert "S02" not in us.server.charts()
    assert_frame_equal(later.issues, raw.issues)


def test_a_long_dead_member_is_asked_for_once_and_again_if_it_rejoins(us):
    us.world.spells += [
        ("DEAD", date(2010, 1, 4), date(2024, 3, 1)),
        ("OLD", date(2001, 1, 2), date(2009, 1, 2)),
    ]
    assert findings(us.update()) == [("DEAD", "delisted")]
    assert (us.server.charts().count("DEAD"), us.server.charts().count("OLD")) == (1, 0)
    us.update("2024-11-05")
    assert "DEAD" not in us.server.charts()
    us.world.stocks["DEAD"] = random_stock(us.world.stocks["S00"].closes.index, 50)
    us.world.current["DEAD"] = "Energy"
    raw = us.update("2024-11-06")
    assert findings(raw) == []
    assert raw.prices["DEAD"].notna().all()


def test_a_member_that_yahoo_forgets_for_a_day_comes_back_whole(us):
    us.update()
    us.server.fail("chart/S01", 404, yahoo_error(), times=1)
    assert findings(us.update("2024-11-05")) == [("S01", "delisted")]
    raw = us.update("2024-11-06")
    assert findings(raw) == []
    assert raw.prices.notna().all().all()


def test_a_symbol_that_was_reused_before_the_first_download_is_left_out(us):
    us.world.spells.append(("WAS", date(2010, 1, 4), date(2024, 3, 1)))
    us.world.stocks["WAS"] = random_stock(us.world.stocks["S00"].closes["2024-06-03":].index, 50)
    raw = us.update()
    assert findings(raw) == [("WAS", "reused_ticker")]
    assert "WAS" not in raw.prices
    us.update("2024-11-05")
    assert "WAS" not in us.server.charts()


@pytest.mark.parametrize("listed_on", ["2024-01-02", "2024-11-20"])
@pytest.mark.parametrize("is_member", [True, False])
def test_another_company_is_never_spliced_onto_a_stored_one(us, listed_on, is_member):
    us.update("2024-11-01")
    if not is_member:
        del us.world.current["S01"]
    old = us.update("2024-11-04").prices["S01"]
    newcomer = us.world.stocks["S01"] = random_stock(us.world.stocks["S00"].closes[listed_on:].index, 50)
    raw = us.update("2024-11-22")

    name = "S01~2024-11-04" if is_member else "S01"
    assert findings(raw) == [(name, "reused_ticker")]
    assert_series_equal(raw.prices[name].dropna(), old, check_exact=True, check_names=False)
    if is_member:
        assert raw.closes["S01"].dropna().tolist() == pytest.approx(newcomer.closes[:"2024-11-22"].tolist())
        spells = raw.membership.set_index("ticker")
        assert spells.loc[name, "end"] == spells.loc["S01", "start"] == pd.Timestamp("2024-11-05")


def test_a_reply_that_lacks_the_history_is_a_failure_not_a_new_company(us):
    before = us.update()
    stock = us.world.stocks["S01"]
    us.world.stocks["S01"] = Stock(stock.closes.where(stock.closes.index >= "2024-11-22"))
    raw = us.update("2024-11-22")
    assert findings(raw) == [("S01", "download_failed")]
    assert_series_equal(raw.prices["S01"].dropna(), before.prices["S01"], check_exact=True)


@pytest.mark.parametrize("status", [429, 500])
def test_an_outage_ends_the_run_early_and_the_next_run_resumes(tmp_path, status):
    with downloading(tmp_path, generated_world("sp500", stocks=60, today=FIRST_DAY)) as us:
        us.server.fail("/chart/", status, after=20)
        with pytest.raises(SourceError, match=rf"41 of 61 tickers .*{status}.* resume"):
            us.update(concurrency=1)
        assert len(set(us.server.charts())) == 20 + 12
        assert not (us.store / "market/sp500/latest.json").exists()
        us.server.faults.clear()
        assert us.update().prices.notna().all().all()
        assert len(us.server.charts()) == 41


def test_yahoo_forgetting_every_symbol_is_an_outage(us):
    us.update()
    us.server.fail("/chart/", 404, yahoo_error())
    with pytest.raises(SourceError, match="too many to be delistings"):
        us.update("2024-11-05")
    us.server.faults.clear()
    assert findings(us.update()) == []


def test_no_more_requests_are_in_flight_than_allowed(us, monkeypatch):
    answer, gate, counts = us.server.answer, threading.Barrier(2), []
    in_flight = set()

    def answer_in_pairs(request):
        if "/chart/S" in request:
            in_flight.add(request)
            gate.wait(60)
            counts.append(len(in_flight))
            gate.wait(60)
            in_flight.remove(request)
        return answer(request)

    monkeypatch.setattr(us.server, "answer", answer_in_pairs)
    us.update(concurrency=2)
    assert counts == [2] * 6


@pytest.mark.parametrize(("pattern", "setting"), [("constituents", "membership"), ("hkma", "risk_free")])
def test_a_missing_list_or_rate_stops_a_first_download_but_not_a_later_one(hong_kong, pattern, setting):
    hong_kong.server.fail(pattern, 200, "<html>Sign in</html>")
    with pytest.raises(SourceError, match=rf"not in the expected format.*data\.{setting}"):
        hong_kong.update()
    hong_kong.server.faults.clear()
    before = hong_kong.update()
    hong_kong.server.fail(pattern, 503)
    raw = hong_kong.update("2024-11-05")
    assert findings(raw) == [("", "download_failed")]
    assert_frame_equal(raw.membership, before.membership)
    assert_series_equal(raw.annual_rates, before.annual_rates)


def test_a_failed_profile_is_reported_and_asked_for_again(hong_kong):
    hong_kong.world.stocks["0003.HK"].sector = None
    hong_kong.server.fail("quoteSummary/0002", 500)
    raw = hong_kong.update()
    assert (findings(raw), len(raw.sectors)) == ([("", "download_failed")], 4)
    hong_kong.server.faults.clear()
    raw = hong_kong.update()
    assert (findings(raw), raw.sectors["0002.HK"]) == ([], "Financials")
    assert sum("quoteSummary" in request for request in hong_kong.server.requests) == 1
