"""Daily bars and sectors from Yahoo Finance, through yfinance."""

import logging
import math
import re
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any, cast

import numpy as np
import pandas as pd
import yfinance
from curl_cffi import CurlOpt, requests
from yfinance.data import YfData
from yfinance.exceptions import YFPricesMissingError, YFRateLimitError

from ...core.download_settings import DownloadSettings
from .bars import drop_blank, no_bars
from .network import (
    NotFoundError,
    RequestError,
    ResultT,
    Retrier,
    mirror_address,
    status_error,
    through_mirror,
)

_PROFILE_URL = "https://query2.finance.yahoo.com/v10/finance/quoteSummary"
_SYMBOL = re.compile(r"[\w^][\w.&=-]{0,19}", re.ASCII)
_GICS_NAMES = {
    "Basic Materials": "Materials",
    "Consumer Cyclical": "Consumer Discretionary",
    "Consumer Defensive": "Consumer Staples",
    "Financial Services": "Financials",
    "Healthcare": "Health Care",
    "Technology": "Information Technology",
}


@dataclass(frozen=True)
class Reply:
    bars: pd.DataFrame
    """See `bars.COLUMNS`."""
    listed_on: date | None = None


class _Session(requests.Session):
    """Sends yfinance's requests to the mirror, if there is one, and keeps the statuses that it would drop."""

    def __init__(self) -> None:
        self._mirror = mirror_address()
        self._timed_out: set[str] = set()
        super().__init__(impersonate="chrome", curl_options={CurlOpt.NOPROXY: "*"} if self._mirror else None)

    def request(self, method: Any, url: str, *args: Any, **options: Any) -> Any:
        if self._mirror:
            options["allow_redirects"] = False
        # Prices need no cookie, yet yfinance would wait for one before each request, in one thread at a time.
        is_for_data = "/finance/" in url
        if url in self._timed_out and not is_for_data:
            raise requests.exceptions.Timeout(f"{url} timed out before")
        try:
            response = super().request(method, through_mirror(url, self._mirror), *args, **options)
        except requests.exceptions.Timeout:
            self._timed_out.add(url)
            raise
        # yfinance answers any error by getting a new cookie and asking again, which helps only with the rest.
        if response.status_code >= 500 or (response.status_code in (400, 404) and is_for_data):
            response.raise_for_status()
        return response


class Yahoo:
    """A client for one exchange. It raises NotFoundError only where Yahoo itself denies knowing a symbol."""

    def __init__(self, settings: DownloadSettings, timezone: str) -> None:
        self._session = _Session()
        self._timeout_seconds = settings.timeout_seconds
        self._timezone = timezone
        self._retrier = Retrier(settings)

    def stop(self) -> None:
        self._retrier.stop()

    def history(self, symbol: str, start: date, through: date) -> Reply:
        """The bars from `start` to `through`, both included."""
        return self._ask(symbol, lambda: self._history(symbol, start, through))

    def sector(self, symbol: str) -> str:
        """The company's sector under the nearest GICS name, or "" if Yahoo gives none."""

        def request() -> str:
            reply = YfData(session=self._session).get_raw_json(
                f"{_PROFILE_URL}/{symbol}", {"modules": "assetProfile"}, math.ceil(self._timeout_seconds)
            )
            return reply["quoteSummary"]["result"][0].get("assetProfile", {}).get("sector") or ""

        try:
            name = self._ask(symbol, request)
        except NotFoundError:
            return ""
        return _GICS_NAMES.get(name, name)

    def _history(self, symbol: str, start: date, through: date) -> Reply:
        ticker = yfinance.Ticker(symbol, session=self._session)
        # Spares a request for the time zone, whose reply yfinance would cache even if it were an error.
        ticker._tz = self._timezone
        try:
            # No end: a split as late as today has already changed the closes. It also avoids yfinance's cache.
            table = ticker.history(start=start, auto_adjust=False, keepna=True, timeout=self._timeout_seconds)
        except YFPricesMissingError:
            # Only a reply that describes the symbol says that it has no prices.
            if "symbol" not in ticker.get_history_metadata():
                raise
            return Reply(no_bars())
        listed = ticker.get_history_metadata().get("firstTradeDate")
        bars = drop_blank(_as_traded(table).loc[pd.Timestamp(start) : pd.Timestamp(through)])
        return Reply(bars, listed.date() if isinstance(listed, pd.Timestamp) else None)

    def _ask(self, symbol: str, request: Callable[[], ResultT]) -> ResultT:
        if not _SYMBOL.fullmatch(symbol):
            raise NotFoundError("not a symbol")

        def attempt() -> ResultT:
            try:
                return request()
            except Exception as error:  # yfinance lets out whatever a malformed reply causes.
                raise _explain(error) from error

        return self._retrier.run(attempt)


@contextmanager
def open_yahoo(settings: DownloadSettings, timezone: str) -> Generator[Yahoo]:
    """A client. For as long as it is open, yfinance raises its errors instead of logging them."""
    yahoo, debug, log = Yahoo(settings, timezone), yfinance.config.debug, logging.getLogger("yfinance")
    before = debug.hide_exceptions, log.disabled
    debug.hide_exceptions, log.disabled = False, True
    try:
        yield yahoo
    finally:
        yahoo.stop()
        debug.hide_exceptions, log.disabled = before


def _explain(error: Exception) -> RequestError:
    if isinstance(error, YFRateLimitError):
        return status_error(429)
    if isinstance(error, requests.exceptions.HTTPError) and error.response is not None:
        status, body = error.response.status_code, error.response.text
        # A proxy's or a mirror's own 404 page is a failure, not Yahoo's answer.
        if re.search(r'"code": ?"Not Found"|Data doesn\'t exist for startDate', body) and status < 500:
            return NotFoundError("Yahoo has no prices for it")
        return status_error(status)
    if isinstance(error, requests.exceptions.Timeout):
        return RequestError("timed out", transient=True)
    if isinstance(error, requests.exceptions.ConnectionError):
        return RequestError("no connection", transient=True)
    return RequestError(f"unusable reply ({type(error).__name__})", transient=True)


def _as_traded(table: pd.DataFrame) -> pd.DataFrame:
    """Undo Yahoo's restatement of closes, volumes and dividends for the splits that came after them."""
    splits = table["Stock Splits"].to_numpy(float)
    ratios = np.where(splits > 0, splits, 1.0)
    later_splits = np.append(np.cumprod(ratios[::-1])[::-1], 1.0)[1:]
    closes = table["Close"].to_numpy(float) * later_splits
    return pd.DataFrame(
        {
            "price": table["Adj Close"].to_numpy(float),
            "close": closes,
            "volume": np.where(np.isnan(closes), np.nan, table["Volume"].to_numpy(float) / later_splits),
            "dividend": table["Dividends"].to_numpy(float) * later_splits,
            "split": splits,
        },
        index=cast(pd.DatetimeIndex, table.index).tz_localize(None).normalize().as_unit("us").rename("date"),
    )
