"""Reading a snapshot as market data."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.data_settings import MarketName
from ..core.errors import InputError, list_some
from ..market.data import RawMarket
from ..market.sources.bars import drop_blank
from ..market.sources.coverage import MEMBERS, RATES, REPLACED_MARK, SECTORS, Coverage
from ..market.sources.members import INDEX_SYMBOLS
from ..market.validation.findings import WHOLE_MARKET, issue_table
from ..market.validation.freshness import DOWNLOAD_FAILED
from .snapshots import Snapshot, open_snapshot

_PARTS = (MEMBERS, RATES, SECTORS)
_GONE_DETAILS = {
    "delisted": "Yahoo has no prices under this symbol. Any that were stored are kept.",
    "reused": "The symbol now means another company, whose prices are not used.",
    "replaced": "The symbol now means another company. This one's prices are kept under this name.",
}


def load_snapshot(store: Path, market: MarketName, snapshot_id: str) -> RawMarket:
    """Everything that a snapshot holds, as it was downloaded.

    `closes` are the prices at which the stock traded on each day: Yahoo's restatement for later splits is
    undone, for volumes and dividends too. A split therefore shows in `closes`, and in `events`.
    """
    snapshot = open_snapshot(store, market, snapshot_id)
    items = dict.fromkeys(snapshot.coverage(), date.max)
    return separate_replaced(read_market(snapshot, market, items, date.min))


def read_market(snapshot: Snapshot, market: MarketName, wanted: Mapping[str, date], start: date) -> RawMarket:
    """The wanted tickers and parts from `start` on. Each ticker maps to the day on which it left the index."""
    coverage = {
        item: state
        for item, state in snapshot.coverage().items()
        if item.partition(REPLACED_MARK)[0] in wanted
    }
    strangers = {item for item, state in coverage.items() if state.listed_after(wanted.get(item, date.max))}
    stored = snapshot.read("bars")
    assert stored is not None, "a snapshot is published only with prices"
    rows = drop_blank(stored)
    rows = rows.loc[rows["date"].to_numpy() >= np.datetime64(start)]
    index_symbol = INDEX_SYMBOLS[market]
    levels = rows.loc[rows["ticker"] == index_symbol].set_index("date")["close"].dropna()
    rows = rows.loc[rows["ticker"].isin(list(coverage.keys() - strangers - {index_symbol}))]
    if rows.empty:
        raise InputError(f"The snapshot {snapshot.id} has no prices for these members from {start} on.")

    prices, closes, volumes = _panels(rows, ["price", "close", "volume"])
    events = rows.loc[(rows["dividend"] > 0) | (rows["split"] > 0), ["date", "ticker", "dividend", "split"]]
    spells = snapshot.read("membership") if MEMBERS in coverage else None
    known = snapshot.sectors() if SECTORS in coverage else {}
    sectors = {
        name: sector for name in prices if (sector := known.get(str(name).partition(REPLACED_MARK)[0]))
    }
    failed = [item for item, state in coverage.items() if state.error and not state.gone]
    note = f"The latest download failed for {list_some(failed)}, so the data may be incomplete."
    return RawMarket(
        prices=prices,
        closes=closes,
        volumes=volumes,
        events=events.astype({"ticker": str}).sort_values(["date", "ticker"], ignore_index=True),
        membership=spells,
        sectors=pd.Series(sectors, name="sector").rename_axis("ticker") if sectors else None,
        annual_rates=snapshot.rates() if RATES in coverage else None,
        benchmark=levels.rename(index_symbol) if index_symbol in coverage and len(levels) else None,
        issues=_issues(coverage, strangers, wanted, prices, snapshot.through),
        notes=(note,) if failed else (),
    )


def separate_replaced(raw: RawMarket) -> RawMarket:
    """Give a company whose symbol another has taken the membership up to its last day."""
    spells = raw.membership
    formers = sorted(name for name in map(str, raw.prices.columns) if REPLACED_MARK in name)
    if spells is None or not formers:
        return raw
    for former in formers:
        symbol, _, last_day = former.partition(REPLACED_MARK)
        cut = pd.Timestamp(last_day) + pd.Timedelta(days=1)
        is_early = (spells["ticker"] == symbol) & ~(spells["start"] >= cut)
        early = spells.loc[is_early]
        before = early.assign(ticker=former, end=early["end"].where(early["end"] < cut, cut))
        after = early.loc[~(early["end"] <= cut)].assign(start=cut)
        spells = pd.concat([spells.loc[~is_early], before, after], ignore_index=True)
    return replace(raw, membership=spells)


def _panels(rows: pd.DataFrame, columns: list[str]) -> list[pd.DataFrame]:
    day_codes, days = pd.factorize(rows["date"], sort=True)
    ticker_codes, tickers = pd.factorize(rows["ticker"], sort=True)
    index, names = pd.DatetimeIndex(days, name="date"), pd.Index(list(tickers), name="ticker")
    panels = []
    for column in columns:
        values = np.full((len(names), len(index)), np.nan)
        values[ticker_codes, day_codes] = rows[column].to_numpy()
        panels.append(pd.DataFrame(values.T, index, names, copy=False))
    return panels


def _issues(
    coverage: Mapping[str, Coverage],
    strangers: set[str],
    wanted: Mapping[str, date],
    prices: pd.DataFrame,
    through: date,
) -> pd.DataFrame:
    records = []
    for item, state in coverage.items():
        left_on = min(wanted.get(item, through), state.gone_since or through)
        if item in strangers:
            records.append(
                (left_on, item, "reused_ticker", "noted", state.first_price, _GONE_DETAILS["reused"])
            )
        elif state.gone:
            day = (prices[item].last_valid_index() if item in prices else None) or left_on
            check = "delisted" if state.gone == "delisted" else "reused_ticker"
            records.append((day, item, check, "noted", state.gone_since, _GONE_DETAILS[state.gone]))
        elif state.error:
            ticker = WHOLE_MARKET if item in _PARTS else item
            detail = f"The request for {item} failed: {state.error}. What was stored is kept."
            records.append((through, ticker, DOWNLOAD_FAILED, "noted", through, detail))
    return issue_table(
        [
            (pd.Timestamp(day), *texts, pd.Timestamp(known_on), detail)
            for day, *texts, known_on, detail in records
        ]
    )
