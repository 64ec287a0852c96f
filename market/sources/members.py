"""The public lists of index members, turned into spells."""

from collections.abc import Iterator
from datetime import date, timedelta
from io import StringIO

import numpy as np
import pandas as pd

from ...core.data_settings import MarketName
from ..tickers import company_tickers, renames_of, yahoo_symbol
from .network import NotFoundError, RequestError, Web

INDEX_SYMBOLS: dict[MarketName, str] = {"sp500": "^GSPC", "hsi": "^HSI"}

_SP500_TODAY = "https://raw.githubusercontent.com/datasets/s-and-p-500-companies/main/data/constituents.csv"
_SP500_HISTORY = "https://raw.githubusercontent.com/fja05680/sp500/master/sp500_ticker_start_end.csv"
_HSI_SITE = "https://yfiua.github.io/index-constituents"
_HSI_FIRST_LIST = date(2023, 7, 1)
_SMALLEST_SHARE_OF_MEMBERS = 0.8

DatedList = tuple[date, set[str]]


def symbol_on(ticker: str, day: date, market: MarketName) -> str:
    """Yahoo's symbol today for the company that `ticker` meant on `day`."""
    if market == "hsi":
        return yahoo_symbol(ticker, market)
    return yahoo_symbol(company_tickers(ticker, day)[0], market)


def fetch_sp500_sectors(web: Web) -> dict[str, str]:
    """The GICS sectors of today's members."""
    table = web.get(_SP500_TODAY, lambda text: _read(text, "Symbol", "GICS Sector"))
    return {yahoo_symbol(ticker, "sp500"): sector for ticker, sector in table.to_numpy()}


def extend_spells(
    web: Web, market: MarketName, spells: pd.DataFrame | None, known_through: date, today: date
) -> pd.DataFrame:
    """Spells (ticker, start, end) brought up to `today`, with nothing changed up to `known_through`.

    The history fills the days between. It lags, so the current list counts from `today`.
    """
    if market == "sp500":
        lists = [*_sp500_lists(web, known_through), (today, set(fetch_sp500_sectors(web)))]
    else:
        lists = [*_hsi_lists(web, known_through, today), (today, _hsi_list(web, _HSI_SITE))]
    *history, current = lists

    rows = [] if spells is None else spells.to_numpy().tolist()
    closed = [row for row in rows if not pd.isna(row[2])]
    joined = {ticker: start for ticker, start, end in rows if pd.isna(end)}
    for day, members in [*(dated for dated in history if dated[0] < today), current]:
        if len(members) < max(1, _SMALLEST_SHARE_OF_MEMBERS * len(joined)):
            if day == today:
                raise RequestError(f"the current list has only {len(members)} members")
            continue
        closed += [(ticker, joined.pop(ticker), pd.Timestamp(day)) for ticker in joined.keys() - members]
        joined |= dict.fromkeys(members - joined.keys(), pd.Timestamp(day))
    table = pd.DataFrame(
        [*closed, *((ticker, start, pd.NaT) for ticker, start in joined.items())],
        columns=["ticker", "start", "end"],
    )
    table = table.astype({"start": "datetime64[us]", "end": "datetime64[us]"})
    return table.sort_values(["ticker", "start"], ignore_index=True)


def _read(text: str, *columns: str) -> pd.DataFrame:
    table = pd.read_csv(StringIO(text), dtype=str, keep_default_na=False).loc[:, list(columns)]
    return table.loc[table[columns[0]] != ""]


def _sp500_lists(web: Web, after: date) -> Iterator[DatedList]:
    def parse(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tickers, starts, ends = _read(text, "ticker", "start_date", "end_date").to_numpy().T
        return tickers, starts.astype("datetime64[D]"), ends.astype("datetime64[D]")

    tickers, starts, ends = web.get(_SP500_HISTORY, parse)
    symbols = {ticker: yahoo_symbol(ticker, "sp500") for ticker in tickers if not renames_of(ticker)}
    for day in np.union1d(starts, ends[~np.isnat(ends)]):
        if day.item() > after:
            members = tickers[(starts <= day) & ~(ends <= day)]
            yield day.item(), {symbols.get(name) or symbol_on(name, day.item(), "sp500") for name in members}


def _hsi_lists(web: Web, after: date, today: date) -> Iterator[DatedList]:
    """The site keeps the list as it stood on the first of each month."""
    for day in pd.date_range(max(after + timedelta(days=1), _HSI_FIRST_LIST), today, freq="MS").date:
        try:
            yield day, _hsi_list(web, f"{_HSI_SITE}/{day:%Y/%m}")
        except NotFoundError:
            continue


def _hsi_list(web: Web, folder: str) -> set[str]:
    table = web.get(f"{folder}/constituents-hsi.csv", lambda text: _read(text, "Symbol"))
    return {yahoo_symbol(ticker, "hsi") for ticker in table["Symbol"]}
