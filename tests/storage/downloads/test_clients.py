"""The real yfinance client on Yahoo's recorded replies, the mirror, and the back-off."""

import json
from contextlib import closing
from datetime import date

import pandas as pd
import pytest
import yfinance

from covpool.core.download_settings import DownloadSettings
from covpool.core.errors import InputError
from covpool.market.sources.network import NotFoundError, RequestError, Retrier, Web, status_error
from covpool.market.sources.yahoo import open_yahoo
from support.real_data import real_data
from support.stand_in import serving


def recorded(downloads, name, status=200, timezone="America/New_York"):
    downloads.server.fail("/chart/", status, real_data(f"yahoo_chart/{name}.json").read_bytes())
    with open_yahoo(DownloadSettings(retries=0), timezone) as yahoo:
        return yahoo.history("ANY", date(2000, 1, 3), date(2026, 1, 2))


def test_a_recorded_split_is_undone(us):
    bars = recorded(us, "NVDA_2021_split").bars
    assert bars.loc["2021-07-20", "split"] == 4
    assert bars.loc["2021-07-19", "close"] / bars.loc["2021-07-20", "close"] == pytest.approx(4.036, abs=1e-3)
    assert bars["price"].pct_change().abs().max() < 0.15


def test_recorded_events_and_the_listing_date_are_read(us):
    reply = recorded(us, "AAPL_2020_split_dividend")
    assert (reply.bars.loc["2020-08-31", "split"], reply.bars.loc["2020-11-06", "dividend"]) == (4, 0.205)
    assert reply.listed_on == date(1980, 12, 12)


def test_dates_are_the_exchanges_own(us):
    bars = recorded(us, "ALL.AX_utc_date_trap", timezone="Australia/Sydney").bars
    stamps = json.loads(real_data("yahoo_chart/ALL.AX_utc_date_trap.json").read_text())
    assert pd.to_datetime(stamps["chart"]["result"][0]["timestamp"], unit="s").day_of_week.max() == 6
    assert bars.index.day_of_week.max() == 4


def test_a_recorded_empty_range_has_no_bars(us):
    assert recorded(us, "AAPL_empty_range_1m").bars.empty


@pytest.mark.parametrize(
    ("name", "status"), [("error_404_not_found", 404), ("error_400_before_listing", 400)]
)
def test_recorded_denials_are_not_failures(us, name, status):
    with pytest.raises(NotFoundError):
        recorded(us, name, status)
    assert yfinance.config.debug.hide_exceptions


@pytest.mark.parametrize("status", [429, 500])
def test_prices_arrive_without_a_cookie_or_a_crumb(us, status):
    us.server.fail("getcrumb|consent|fc.yahoo", status)
    us.server.fail("/chart/S00", 401, times=1)
    assert us.update().prices.notna().all().all()


def test_a_cookie_server_that_never_answers_is_waited_for_once(us):
    us.server.fail("getcrumb|consent|fc.yahoo", None)
    us.server.fail("/chart/S00", 401, times=1)
    assert us.update(timeout_seconds=1, retries=4).prices.notna().all().all()
    handshakes = [line for line in us.server.requests if "yahoo" in line and "/chart/" not in line]
    assert 0 < len(handshakes) == len(set(handshakes))


def test_the_mirror_is_reached_directly_and_its_redirects_are_not_followed(us, monkeypatch):
    with serving(us.world) as elsewhere:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere.address)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        us.update()
        us.server.fail("chart/S01|DTB3", 302, headers={"Location": elsewhere.address})
        assert len(us.update("2024-11-05").issues) == 2
        assert elsewhere.requests == []


def test_without_a_mirror_the_proxy_variables_apply(us, monkeypatch):
    monkeypatch.delenv("COVPOOL_MIRROR")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", us.server.address)
    with serving(us.world) as origin, closing(Web(DownloadSettings(retries=0))) as web:
        us.server.fail(origin.address, 200, "from the proxy")
        assert web.get(f"{origin.address}/list.csv", str) == "from the proxy"


def test_a_malformed_mirror_is_refused(us, monkeypatch):
    monkeypatch.setenv("COVPOOL_MIRROR", us.server.address.removeprefix("http://"))
    with pytest.raises(InputError, match="COVPOOL_MIRROR must start with http"):
        us.update()


def waits_of(monkeypatch, errors, requests=1):
    """The pauses, in whole seconds, of requests that meet these errors and then succeed."""
    retrier, waits, errors = Retrier(DownloadSettings()), [], iter(errors)
    monkeypatch.setattr(retrier, "_sleep", waits.append)
    monkeypatch.setattr("covpool.market.sources.network.time", type("Clock", (), {"monotonic": lambda: 0.0}))

    def request():
        if error := next(errors, None):
            raise error

    for _ in range(requests):
        retrier.run(request)
    return [wait for wait in waits if wait > 0]


def test_waits_double_and_a_rate_limit_also_holds_up_other_requests(monkeypatch):
    assert waits_of(monkeypatch, [status_error(503)] * 4, requests=2) == [2, 4, 8, 16]
    assert waits_of(monkeypatch, [status_error(429, "45")], requests=2) == [2, 45, 45]
    with pytest.raises(RequestError, match="403"):
        waits_of(monkeypatch, [status_error(403)])
