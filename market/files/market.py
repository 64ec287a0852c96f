"""All the files of a strategy as one market, under the tickers that its prices have."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...core.data_settings import DataSettings, MarketName
from ...core.errors import InputError
from ..calendars import MARKETS
from ..data import RawMarket
from ..tickers import match_tickers
from .lists import read_sectors
from .membership import match_spells, read_membership
from .panels import read_panels
from .prices import read_prices, read_returns
from .series import read_benchmark, read_rates


def read_market_files(
    settings: DataSettings, market: MarketName | None, downloaded: RawMarket | None = None
) -> RawMarket:
    """The market in the settings' files. With no file of prices, each replaces its part of `downloaded`."""
    if market and not settings.timezone:
        settings = settings.model_copy(update={"timezone": MARKETS[market].timezone})
    raw = _with_prices(settings, market, downloaded)
    parts: dict[str, Any] = {}
    if path := settings.volumes:
        parts["volumes"] = _read_volumes(path, raw.prices, settings)
    if path := settings.sectors:
        parts["sectors"] = _match_sectors(read_sectors(path, settings), raw.prices.columns, settings)
    if path := settings.membership:
        spells = match_spells(read_membership(path, settings), raw.prices, settings.aliases)
        parts["membership"] = spells
        if spells["end"].isna().to_numpy().all():
            note = f"No stock ever leaves the index in {path.name}, so past results favour today's survivors."
            parts["notes"] = (*raw.notes, note)
    if path := settings.risk_free:
        parts["annual_rates"] = read_rates(path, settings)
    if path := settings.benchmark:
        parts["benchmark"] = read_benchmark(path, settings, market)
    return replace(raw, **parts)


def _with_prices(
    settings: DataSettings, market: MarketName | None, downloaded: RawMarket | None
) -> RawMarket:
    if settings.prices:
        return read_prices(settings.prices, settings)
    if settings.returns:
        return read_returns(settings.returns, settings, market)
    if downloaded is None:
        raise InputError("There are no prices. Set data.prices or data.returns to a file.")
    return downloaded


def _match_sectors(sectors: pd.Series, tickers: pd.Index, settings: DataSettings) -> pd.Series:
    """Sectors under the tickers that the prices have, and then those of stocks with no prices."""
    sources = match_tickers(tickers, sectors.index, settings.aliases)
    priced = sectors.reindex(list(sources.values())).set_axis(tickers).dropna()
    unpriced = sectors.drop([*sources, *sources.values()], errors="ignore")
    return pd.concat([priced, unpriced]).rename_axis("ticker")


def _read_volumes(path: Path, prices: pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    volumes = read_panels(path, "volumes", settings).frames["value"]
    sources = match_tickers(prices.columns, volumes.columns, settings.aliases)
    matched = volumes.reindex(index=prices.index, columns=list(sources.values()))
    if matched.isna().to_numpy().all():
        raise InputError(f"{path.name} has no volume for any ticker and date that has a price.")
    return matched.set_axis(prices.columns, axis=1)
