"""Prices, with the closes, volumes and events beside them, and prices made from returns."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings, MarketName
from ...core.errors import InputError, list_some
from ..calendars import TRADING_DAYS, periods_per_year, sessions
from ..data import RawMarket
from .names import UNITS_IN_ONE, header_key
from .panels import Panels, read_panels
from .series import rates_among

# The median size of a stock's daily return is about 0.01, or 1 in percent. Between these it is unclear.
_LARGEST_FRACTION, _SMALLEST_PERCENT = 0.05, 0.15
_LEFT_AFTER_TOTAL_LOSS = 1e-9  # A price of zero would be dropped as a defect, and the loss with it.


def read_prices(path: Path, settings: DataSettings) -> RawMarket:
    panels = read_panels(path, "prices", settings)
    prices, closes = panels.frames["value"], panels.frames.get("close")
    values = _sample(prices)
    if len(values) >= 20 and np.mean(values < 0) > 0.25 and np.median(np.abs(values)) < 10:
        raise InputError(
            f"{path.name} holds returns, not prices, to judge by its signs. Give it as data.returns."
        )
    notes = [*panels.notes, *_check_for_rates(panels, "prices")]
    if panels.unadjusted:
        notes.append(
            f"{path.name} has closes but no adjusted closes for {list_some(sorted(panels.unadjusted))}. "
            "Unless the source adjusted them, their returns leave out dividends."
        )
    events = _list_events(panels)
    if closes is not None:
        lone = list(closes.columns[closes.isna().all()])
        closes = closes.fillna(prices[lone])
        if events is not None:  # With one series for both, each dividend would seem to be unadjusted.
            events.loc[events["ticker"].isin(lone), "dividend"] = 0.0
    return RawMarket(prices, closes, panels.frames.get("volume"), events, notes=tuple(notes))


def _check_for_rates(panels: Panels, kind: str) -> list[str]:
    """A file of rates alone is refused. A rate among stocks gets a note, as a membership list may leave it out."""
    rates = rates_among(panels)
    if len(rates) == panels.frames["value"].shape[1]:
        raise InputError(
            f"{panels.name} holds interest rates ({list_some(rates)}), not {kind}. Give it as data.risk_free."
        )
    if not rates:
        return []
    return [f"{panels.name} seems to hold interest rates ({list_some(rates)}), which are read as stocks."]


def _list_events(panels: Panels) -> pd.DataFrame | None:
    if not panels.frames.keys() & {"dividend", "split"}:
        return None
    prices = panels.frames["value"]
    dividends, splits = (
        panels.frames[role].fillna(0).to_numpy() if role in panels.frames else np.zeros(prices.shape)
        for role in ("dividend", "split")
    )
    splits = np.where(splits == 1, 0.0, splits)
    rows, columns = np.nonzero((dividends != 0) | (splits != 0))
    return pd.DataFrame(
        {
            "date": prices.index[rows],
            "ticker": prices.columns[columns],
            "dividend": dividends[rows, columns],
            "split": splits[rows, columns],
        }
    )


def read_returns(path: Path, settings: DataSettings, market: MarketName | None) -> RawMarket:
    """Returns as a price index, which is 1 on the row before each ticker's first return."""
    panels = read_panels(path, "returns", settings)
    returns = panels.frames["value"]
    notes = (*panels.notes, *_check_for_rates(panels, "returns"))
    values = returns.to_numpy() / UNITS_IN_ONE[_returns_unit(panels, settings)]
    named_log = all("logreturn" in header_key(header) for header in panels.headers.values())
    growth = np.exp(values) if named_log or settings.returns_unit == "log" else 1 + values
    for row, column in np.argwhere((growth < 0) | np.isinf(growth))[:1]:
        raise InputError(
            f"{path.name}: {returns.columns[column]} has the impossible return {returns.iat[row, column]} on "
            f"{returns.index[row]:%Y-%m-%d}. Correct it, or check data.returns_unit."
        )

    dates = pd.DatetimeIndex(returns.index)
    if not np.isnan(growth[0]).all():
        growth = np.vstack([np.full(growth.shape[1], np.nan), growth])
        dates = dates.insert(0, _date_before(dates, market))
    missing = np.isnan(growth)
    prices = np.where(missing, np.nan, np.nancumprod(np.maximum(growth, _LEFT_AFTER_TOTAL_LOSS), axis=0))
    listed = np.flatnonzero(~missing.all(axis=0))
    prices[missing.argmin(axis=0)[listed] - 1, listed] = 1.0
    return RawMarket(pd.DataFrame(prices, dates, returns.columns), notes=notes)


def _returns_unit(panels: Panels, settings: DataSettings) -> str:
    """The unit of simple and log returns alike."""
    if panels.percent_signs:
        return "percent"
    if settings.returns_unit in ("fraction", "percent"):
        return settings.returns_unit
    if len(units := set(panels.units.values())) == 1 and (unit := units.pop()):
        return unit
    returns = panels.frames["value"]
    values = _sample(returns)
    typical = float(np.median(np.abs(values))) if len(values) else 0.0
    daily = typical * np.sqrt(periods_per_year(returns.index) / TRADING_DAYS)
    if daily < _LARGEST_FRACTION or (settings.returns_unit == "log" and daily <= _SMALLEST_PERCENT):
        return "fraction"
    if not (values < 0).any():
        raise InputError(
            f"{panels.name} has no negative value, so it seems to hold prices. Give it as data.prices, "
            "or set data.returns_unit."
        )
    if daily > _SMALLEST_PERCENT:
        return "percent"
    raise InputError(
        f"{panels.name} has returns of about {typical:.2g}, which may be fractions or percent. "
        'Set data.returns_unit to "fraction" or "percent".'
    )


def _sample(panel: pd.DataFrame) -> np.ndarray:
    """The finite values, other than zero, of up to about a hundred tickers."""
    values = panel.iloc[:, np.argsort(panel.columns)[:: 1 + panel.shape[1] // 100]].to_numpy()
    return values[np.isfinite(values) & (values != 0)]


def _date_before(dates: pd.DatetimeIndex, market: MarketName | None) -> datetime:
    """The date on which the first row's period began."""
    first, frequency = dates.to_pydatetime()[0], periods_per_year(dates)
    if frequency == TRADING_DAYS:
        return sessions(market, first - timedelta(days=30), first - timedelta(days=1)).to_pydatetime()[-1]
    if frequency > 12:
        return first - timedelta(days=round(365 / frequency))
    earlier = first - pd.DateOffset(months=round(12 / frequency))
    return earlier + pd.offsets.MonthEnd(0) if first.day > 24 else earlier
