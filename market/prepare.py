"""From a source's data to validated returns."""

import numpy as np
import pandas as pd

from ..core.data_settings import MarketName
from ..core.errors import InputError, list_some
from ..core.validation_settings import ValidationSettings
from .calendars import TRADING_DAYS, periods_per_year, require_one_frequency
from .data import MarketData, RawMarket
from .hindsight import adjusted_prices
from .membership import membership_on, sectors_of
from .rates import accrue_rates, benchmark_returns
from .validation.clean import Quotes, clean
from .validation.days import find_holes, find_trading_days
from .validation.findings import Findings, merge_issues
from .validation.overrides import declared_closures, place_overrides
from .validation.panels import Cadence

DEFAULT_SETTINGS = ValidationSettings()


def prepare_market(
    raw: RawMarket,
    market: MarketName | None = None,
    settings: ValidationSettings = DEFAULT_SETTINGS,
    overrides: pd.DataFrame | None = None,
) -> MarketData:
    """Validates prices, and aligns members, sectors and rates with them.

    `overrides` has the columns date, ticker and action: keep, drop, exclude or closed.
    """
    given = _in_order(raw.prices, "prices")
    if len(given) < 2 or given.columns.empty:
        raise InputError("The prices need at least two dates and one ticker.")
    days = find_trading_days(
        given.to_numpy(), pd.DatetimeIndex(given.index), market, declared_closures(overrides)
    )
    given = given.loc[days.kept]
    given = given.loc[:, given.notna().any()]
    if len(given) < 2:
        raise InputError("Fewer than two trading days have valid prices. Check the prices and the market.")
    dates, tickers, quoted = pd.DatetimeIndex(given.index), given.columns, given.notna()
    require_one_frequency(dates)
    cadence = Cadence(periods_per_year(dates))
    sectors, sector_notes = sectors_of(raw.sectors, tickers)
    membership = membership_on(raw.membership, dates, quoted)
    risk_free = accrue_rates(raw.annual_rates, dates)

    findings = Findings(dates, tickers)
    holes, hole_issues = find_holes(dates, cadence)
    quotes = Quotes(
        dates=dates,
        tickers=tickers,
        prices=np.ascontiguousarray(given),
        closes=_aligned(raw.closes, given, "closes"),
        volumes=_aligned(raw.volumes, given, "volumes"),
        events=_placed_events(raw.events, dates, tickers),
        holes=holes,
        cadence=cadence,
    )
    placed = place_overrides(overrides, given, _named_tickers(raw), findings)
    cleaned = clean(quotes, placed, settings, findings)

    def panel(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values[1:], dates[1:], tickers, copy=False)

    returns, estimable = panel(cleaned.returns), panel(cleaned.estimable)
    closes = panel(_order_prices(quotes, cleaned.priced))
    counts = {"members": membership.count, "priced": (membership.members & cleaned.priced).sum(axis=1)}
    return MarketData(
        prices=adjusted_prices(returns, estimable, closes, dates),
        returns=returns,
        estimable=estimable,
        revisions=cleaned.revisions,
        members=panel(membership.members & ~placed.excluded),
        under_review=panel(cleaned.under_review),
        issues=merge_issues(raw.issues, days.issues, hole_issues, risk_free.issues, findings.table()),
        periods_per_year=cadence.periods_per_year,
        risk_free=risk_free.returns,
        sectors=sectors,
        benchmark=benchmark_returns(raw.benchmark, dates, cadence.periods_per_year >= TRADING_DAYS),
        closes=closes,
        closes_are_adjusted=raw.closes is None,
        volumes=None if quotes.volumes is None else panel(quotes.volumes),
        coverage=pd.DataFrame(counts, dates).iloc[1:],
        has_member_list=raw.membership is not None,
        notes=(*raw.notes, *days.notes, *membership.notes, *sector_notes, *risk_free.notes),
        first_seen=pd.Series(dates[quoted.to_numpy().argmax(axis=0)], tickers, name="first_seen"),
    )


def _in_order(panel: pd.DataFrame, name: str) -> pd.DataFrame:
    dates = pd.DatetimeIndex(
        pd.DatetimeIndex(panel.index).tz_localize(None).normalize().to_numpy("datetime64[ns]")
    )
    tickers = panel.columns.astype(str)
    for labels, kind in (
        (dates.strftime("%Y-%m-%d") if dates.has_duplicates else dates, "date"),
        (tickers, "ticker"),
    ):
        if labels.has_duplicates:
            raise InputError(
                f"The {name} repeat a {kind}: {list_some(labels[labels.duplicated()].unique())}."
            )
    labelled = pd.DataFrame(panel.to_numpy(float), dates.rename("date"), tickers.rename("ticker"), copy=False)
    return labelled.sort_index().sort_index(axis=1)


def _aligned(panel: pd.DataFrame | None, prices: pd.DataFrame, name: str) -> np.ndarray | None:
    return None if panel is None else np.ascontiguousarray(_in_order(panel, name).reindex_like(prices))


def _placed_events(events: pd.DataFrame | None, dates: pd.DatetimeIndex, tickers: pd.Index) -> pd.DataFrame:
    """Each event on the first trading day from its date on."""
    if events is None:
        events = pd.DataFrame(columns=["date", "ticker", "dividend", "split"])
    rows = np.searchsorted(dates.to_numpy(), pd.DatetimeIndex(events["date"]).to_numpy())
    amounts = events.reindex(columns=["dividend", "split"]).astype(float).fillna(0.0)
    placed = amounts.assign(row=rows, column=tickers.get_indexer(pd.Index(events["ticker"])))
    return placed.loc[(rows < len(dates)) & (placed["column"] >= 0)]


def _named_tickers(raw: RawMarket) -> set[str]:
    tables = [table for table in (raw.membership, raw.issues) if table is not None]
    return {*raw.prices.columns.astype(str), *(name for table in tables for name in table["ticker"].dropna())}


def _order_prices(quotes: Quotes, priced: np.ndarray) -> np.ndarray:
    closes = quotes.prices if quotes.closes is None else quotes.closes
    return np.where(priced & np.isfinite(closes) & (closes > 0), closes, np.nan)
