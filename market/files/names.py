"""The headers by which columns are recognised, best first."""

import re
from functools import lru_cache

from ...core.data_settings import DataSettings

NAMES = {
    role: names.split()
    for role, names in {
        "date": "date datetime tradedate tradingdate pricedate observationdate asof asofdate effectivedate "
        "dates datadate dlycaldt timestamp endofday datum fecha 日期",
        "ticker": "ticker symbol tickers symbols tickersymbol stocksymbol stockticker stockcode code tic ric "
        "permno instrument stock asset security securityid id member members constituent name 代码 股份代號",
        "adjusted": "adjclose adjustedclose closeadj closeadjusted adjprice adjustedprice adjcloseprice "
        "adjustedcloseprice adjustedclosingprice adjusted totalreturnindex",
        "close": "close closeprice closingprice closelast pxlast last lastprice price prices value level",
        "volume": "volume vol pxvolume volumes",
        "dividend": "dividends dividend divcash dividendamount exdividend",
        "split": "stocksplits splits split splitfactor splitratio splitcoefficient",
        "unused": "open high low capitalgains repaired change",
        "remark": "remarks remark notes comments comment source currency weekday",
        "returns": "totalreturn return returns ret dlyret dailyreturn monthlyreturn logreturn logreturns",
        "rate": "rate riskfree riskfreerate rf annualrate yield",
        "sector": "sector gicssector sectorname industry group",
        "start": "start startdate from fromdate datefrom added dateadded datefirstadded entry entrydate since",
        "end": "end enddate to todate dateto thru removed dateremoved deleted datedeleted left dateleft "
        "ending exit exitdate until",
        "member": "ismember member inindex included active",
        "shares": "shares quantity qty sharesheld numberofshares units position holding holdings",
        "side": "side longshort ls direction",
        "lot": "lot boardlot lotsize boardlotsize lots",
        "weight": "weight weights weighting indexweight benchmarkweight",
        "action": "action change event",
    }.items()
}
FIELDS = ("adjusted", "close", "volume", "dividend", "split", "returns", "unused")
"""The roles of the columns in a file of quotes."""
UNITS_IN_ONE = {"fraction": 1, "percent": 100, "bps": 10_000}

_ROLES = {name: role for role in reversed(NAMES) for name in NAMES[role]}
_UNITS = re.compile(r"\((?!adj).*?\)|\[.*?\]|(?<=[\W_])(?:pct|percent|bps|fraction|decimal|usd|hkd)$")


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    """A header without its case, punctuation and unit: adjclose for "Adj. Close (USD)"."""
    return re.sub(r"[\W_]", "", _UNITS.sub("", header.strip().lower()))


def role_of(header: str) -> str | None:
    return _ROLES.get(header_key(header))


def chosen_header(role: str, settings: DataSettings) -> str | None:
    """The header that the user named for a role under `[data.columns]`."""
    return getattr(settings.columns, role, None)


def positions_of(role: str, headers: list[str], settings: DataSettings) -> list[int]:
    """The columns with the best header for a role: the user's choice, else the first known name."""
    if chosen := chosen_header(role, settings):
        found = [i for i, header in enumerate(headers) if header.casefold() == chosen.strip().casefold()]
        # Every file shares the names of the two key columns, so a file may lack those.
        if found or role not in ("date", "ticker"):
            return found
    keys = [header_key(header) for header in headers]
    best = next((name for name in NAMES.get(role, ()) if name in keys), None)
    return [i for i, key in enumerate(keys) if key == best]


def unit_in(header: str) -> str | None:
    """The unit that a header states, if any."""
    words = set(re.findall(r"[a-z]+|%", header.lower()))
    if words & {"%", "pct", "percent", "percentage"}:
        return "percent"
    if "bps" in words or "(bp)" in header.lower():  # BP alone is a ticker.
        return "bps"
    return "fraction" if words & {"fraction", "decimal"} else None
