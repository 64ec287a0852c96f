"""Market data as they were known on an earlier day."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from .data import MarketData


def known_on(market: MarketData, day: date | pd.Timestamp | str | int) -> MarketData:
    """The data up to `day`, without anything that was learnt after it."""
    dated = isinstance(market.returns.index, pd.DatetimeIndex)
    cut = pd.Timestamp(day) if dated else day
    rows = int(np.count_nonzero(market.returns.index <= cut))
    first_seen = market.first_seen
    tickers = market.returns.columns if first_seen is None else first_seen.loc[first_seen <= cut].index

    def panel(table: pd.DataFrame) -> pd.DataFrame:
        return table.iloc[:rows].reindex(columns=tickers)

    def by_date(series: pd.Series | None) -> pd.Series | None:
        return None if series is None else series.iloc[:rows]

    def by_ticker(table: pd.Series | None) -> pd.Series | None:
        return None if table is None else table.reindex(tickers)

    returns, estimable = panel(market.returns), panel(market.estimable)
    revisions, issues = market.revisions, market.issues
    if len(revisions):
        standing = revisions.loc[(revisions["known_from"] <= cut) & (revisions["known_until"] > cut)]
        returns, estimable = _revised(returns, standing, "value"), _revised(estimable, standing, "estimable")
        revisions = revisions.loc[revisions["known_until"] <= cut].reset_index(drop=True)
    if len(issues):
        issues = issues.loc[~(issues["known_on"] > cut)].reset_index(drop=True)
    prices = market.prices.iloc[: rows + 1].reindex(columns=tickers)
    closes = None if market.closes is None else panel(market.closes)
    return replace(
        market,
        prices=prices if closes is None else adjusted_prices(returns, estimable, closes, prices.index),
        returns=returns,
        estimable=estimable,
        revisions=revisions,
        members=panel(market.members),
        under_review=panel(market.under_review),
        issues=issues,
        risk_free=by_date(market.risk_free),
        sectors=by_ticker(market.sectors),
        benchmark=by_date(market.benchmark),
        closes=closes,
        volumes=None if market.volumes is None else panel(market.volumes),
        coverage=None if market.coverage is None else market.coverage.iloc[:rows],
        first_seen=by_ticker(first_seen),
    )


def _revised(panel: pd.DataFrame, revisions: pd.DataFrame, field: str) -> pd.DataFrame:
    values = panel.to_numpy(copy=True)
    rows = panel.index.get_indexer(pd.Index(revisions["date"]))
    values[rows, panel.columns.get_indexer(pd.Index(revisions["ticker"]))] = revisions[field]
    return pd.DataFrame(values, panel.index, panel.columns, copy=False)


def adjusted_prices(
    returns: pd.DataFrame, estimable: pd.DataFrame, closes: pd.DataFrame, dates: pd.Index
) -> pd.DataFrame:
    """Prices on `dates` that compound as `returns` do, and end at each stock's last close."""
    levels = np.ones((len(dates), returns.shape[1]))
    levels[1:] += returns.to_numpy()
    priced = ~np.isnan(levels)
    levels[~priced] = 1.0
    np.cumprod(levels, axis=0, out=levels)
    priced[0] = False
    if len(returns):
        columns = np.arange(returns.shape[1])
        anchors = priced[1:] & closes.notna().to_numpy()
        last = len(returns) - 1 - anchors[::-1].argmax(axis=0)
        scale = closes.to_numpy()[last, columns] / levels[last + 1, columns]
        levels *= np.where(anchors.any(axis=0), scale, 1.0)
    priced[:-1] |= estimable.to_numpy(bool)  # A one-period return has a price on the row before it.
    levels[~priced] = np.nan
    return pd.DataFrame(levels, dates, returns.columns, copy=False)
