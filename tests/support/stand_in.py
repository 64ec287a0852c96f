"""A loopback server that stands in for Yahoo, the lists of members, FRED and the HKMA."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pandas as pd

CRUMB = "stand-in-crumb"
HKMA_LARGEST_PAGE = 100


@dataclass
class Fault:
    pattern: str
    status: int | None
    body: bytes | str
    times: float
    after: int
    headers: dict


class StandIn(ThreadingHTTPServer):
    """Answers `/<host>/<path>` from `world`, which a test may change between requests."""

    request_queue_size = 64

    def __init__(self, world):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.world = world
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []
        self.hanging = threading.Event()
        self.closing = threading.Event()
        self.lock = threading.Lock()

    def fail(self, pattern, status, body="", times=np.inf, after=0, headers=None):
        """Answer requests that match `pattern` with this status and body. A status of None never answers."""
        self.faults.append(Fault(pattern, status, body, times, after, headers or {}))

    def charts(self):
        """The symbols whose prices were asked for, in order."""
        return [found[1] for request in self.requests if (found := re.search(r"/chart/([^?]+)", request))]

    def handle_error(self, request, client_address):
        """A client that is killed or times out breaks its connection, which is expected."""

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            for fault in self.faults:
                if fault.times > 0 and re.search(fault.pattern, request):
                    fault.after -= 1
                    if fault.after < 0:
                        fault.times -= 1
                        return fault.status, fault.body, fault.headers
        url = urlsplit(request)
        for pattern, route in _ROUTES.items():
            if found := re.fullmatch(pattern, url.path):
                return *route(self.world, dict(parse_qsl(url.query)), *found.groups()), {}
        return 404, "<html>Not found</html>", {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, headers = self.server.answer(unquote(self.path))
        if status is None:
            self.server.hanging.set()
            self.server.closing.wait()
            self.close_connection = True
            return
        content = body if isinstance(body, bytes) else body.encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *args):
        pass


@contextmanager
def serving(world):
    server = StandIn(world)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        server.server_close()


def yahoo_error(kind="chart", code="Not Found", description="No data found, symbol may be delisted"):
    return json.dumps({kind: {"result": None, "error": {"code": code, "description": description}}})


def _chart(world, query, symbol):
    if symbol not in world.stocks:
        return 404, yahoo_error()
    stock = world.stocks[symbol]
    bars, dividends = stock.restated(world.today)
    opens = (bars.index + pd.Timedelta(hours=9.5)).tz_localize(world.timezone).as_unit("s").asi8
    first, last = int(query["period1"]), int(query["period2"])
    if not len(opens) or last < opens[0]:
        description = f"Data doesn't exist for startDate = {first}, endDate = {last}"
        return 400, yahoo_error(code="Bad Request", description=description)
    meta = {
        "currency": "HKD" if world.market == "hsi" else "USD",
        "symbol": symbol,
        "instrumentType": "INDEX" if symbol.startswith("^") else "EQUITY",
        "firstTradeDate": int(opens[0]),
        "exchangeTimezoneName": world.timezone,
        "priceHint": 2,
        "validRanges": ["1d", "5d", "max"],
    }
    asked = (opens >= first) & (opens < last)
    result = {"meta": meta, "indicators": {"quote": [{}]}}
    if asked.any():
        bars = bars[asked]
        stamps = dict(zip(bars.index, opens[asked].tolist(), strict=True))
        closes, adjusted = (_nullable(bars[name].to_numpy(np.float32)) for name in ("close", "adjclose"))
        quote = dict.fromkeys(["open", "high", "low", "close"], closes)
        result["timestamp"] = list(stamps.values())
        result["indicators"] = {
            "quote": [{**quote, "volume": _nullable(bars["volume"].to_numpy())}],
            "adjclose": [{"adjclose": adjusted}],
        }
        paid = {day: {"amount": round(amount, 6)} for day, amount in dividends.items()}
        split = {day: {"numerator": ratio, "denominator": 1} for day, ratio in stock.splits.items()}
        result["events"] = {
            kind: {
                stamps[day]: {"date": stamps[day], **event} for day, event in events.items() if day in stamps
            }
            for kind, events in {"dividends": paid, "splits": split}.items()
        }
    return 200, json.dumps({"chart": {"result": [result], "error": None}})


def _nullable(values):
    return np.where(np.isnan(values), None, values.astype(float)).tolist()


def _profile(world, query, symbol):
    if query.get("crumb") != CRUMB:
        return 401, yahoo_error("finance", "Unauthorized", "Invalid Crumb")
    sector = world.stocks[symbol].sector if symbol in world.stocks else None
    if sector is None:
        return 404, yahoo_error("quoteSummary", description=f"Quote not found for symbol: {symbol}")
    return 200, json.dumps(
        {"quoteSummary": {"result": [{"assetProfile": {"sector": sector}}], "error": None}}
    )


def _sp500_today(world, query):
    table = pd.DataFrame({"Symbol": list(world.current), "GICS Sector": list(world.current.values())})
    return 200, table.to_csv(index=False)


def _sp500_history(world, query):
    return 200, pd.DataFrame(world.spells, columns=["ticker", "start_date", "end_date"]).to_csv(index=False)


def _hsi_list(world, query, year, month):
    if year is None:
        names = list(world.current)
    elif date(2023, 7, 1) <= (day := date(int(year), int(month), 1)) <= world.today:
        names = world.members_on(day)
    else:
        return 404, "<html>Not found</html>"
    return 200, pd.DataFrame({"Symbol": names, "Name": "A company"}).to_csv(index=False)


def _fred(world, query):
    rates = world.rates_percent[query["cosd"] : str(world.today - timedelta(days=1))]
    return 200, rates.rename("DTB3").rename_axis("observation_date").to_csv()


def _hkma(world, query):
    """Newest first, in pages, and only up to the last month's end."""
    published = world.today.replace(day=1) - timedelta(days=1)
    rates = world.rates_percent[query["from"] : min(query["to"], str(published))][::-1]
    page = rates.iloc[int(query["offset"]) :].iloc[: min(int(query["pagesize"]), HKMA_LARGEST_PAGE)]
    records = [
        {"end_of_day": f"{day:%Y-%m-%d}", "ir_overnight": 9.9, "ir_1m": rate}
        for day, rate in zip(page.index, _nullable(page.to_numpy()), strict=True)
    ]
    header = {"success": True, "err_code": "0000", "err_msg": "No error found"}
    return 200, json.dumps({"header": header, "result": {"datasize": len(records), "records": records}})


def _consent(world, query):
    return 200, '<form><input name="csrfToken" value="token"><input name="sessionId" value="session"></form>'


_ROUTES = {
    r"/query2.finance.yahoo.com/v8/finance/chart/(.+)": _chart,
    r"/query2.finance.yahoo.com/v10/finance/quoteSummary/(.+)": _profile,
    r"/query[12].finance.yahoo.com/v1/test/getcrumb": lambda world, query: (200, CRUMB),
    r"/(?:guce|consent).yahoo.com/.*": _consent,
    r"/raw.githubusercontent.com/datasets/s-and-p-500-companies/main/data/constituents.csv": _sp500_today,
    r"/raw.githubusercontent.com/fja05680/sp500/master/sp500_ticker_start_end.csv": _sp500_history,
    r"/yfiua.github.io/index-constituents/(?:(\d{4})/(\d\d)/)?constituents-hsi.csv": _hsi_list,
    r"/fred.stlouisfed.org/graph/fredgraph.csv": _fred,
    r"/api.hkma.gov.hk/public/.*/hk-interbank-ir-daily": _hkma,
}
