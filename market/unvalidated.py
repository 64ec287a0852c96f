"""Market data from returns that the caller vouches for."""

import numpy as np
import pandas as pd

from ..core.errors import InputError, list_some
from .calendars import periods_per_year, require_one_frequency
from .data import MarketData
from .membership import sectors_of
from .validation.days import is_thin
from .validation.findings import issue_table
from .validation.ledger import revision_table

STILL_DAYS = 20
"""A price that has not moved for so many trading days is taken to be carried forward."""


def market_from_returns(returns: pd.DataFrame, sectors: pd.Series | None = None) -> MarketData:
    """Takes simple returns as they are, by date or row number and by ticker. NaN means no price.

    So does a return that has been zero for STILL_DAYS rows.
    Rows on which almost nothing is priced are dropped.
    """
    returns = _in_order(returns)
    values = returns.to_numpy()
    _refuse_impossible(values, returns.columns)
    priced = ~np.isnan(values)
    if not priced.all():
        kept = ~is_thin(priced)
        returns, priced = _without_rows(returns, kept), priced[kept]
        values = returns.to_numpy()
    dates, tickers = returns.index, returns.columns
    require_one_frequency(dates)
    if (carried := _carried_forward(values)) is not None:
        returns, priced = returns.mask(carried), priced & ~carried

    def panel(cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(cells, dates, tickers, copy=False)

    return MarketData(
        prices=_growth(values, priced, _with_row_before(dates), tickers),
        returns=returns,
        estimable=panel(priced),
        revisions=revision_table([]),
        members=panel(np.ones(values.shape, bool)),
        under_review=panel(np.zeros(values.shape, bool)),
        issues=issue_table(),
        periods_per_year=periods_per_year(dates),
        sectors=sectors_of(sectors, tickers)[0],
    )


def _carried_forward(values: np.ndarray) -> np.ndarray | None:
    """The zeros that extend a long run of zeros, if there are any."""
    if len(values) < STILL_DAYS:
        return None
    zero = values == 0
    suspects = zero[STILL_DAYS - 1 :].copy()
    for back in range(1, STILL_DAYS):
        suspects &= zero[STILL_DAYS - 1 - back : len(zero) - back]
        if not suspects.any():
            return None
    return np.pad(suspects, ((STILL_DAYS - 1, 0), (0, 0)))


def _in_order(returns: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(returns, pd.DataFrame) or returns.empty:
        raise InputError(
            "The returns must be a DataFrame with a row for each date and a column for each ticker."
        )
    returns = returns.set_axis(_row_labels(returns.index))
    for labels, kind in ((returns.index, "date"), (returns.columns, "ticker")):
        if labels.has_duplicates:
            raise InputError(
                f"The returns repeat a {kind}: {list_some(labels[labels.duplicated()].unique())}."
            )
    if texts := [
        name for name, dtype in zip(returns, returns.dtypes, strict=True) if dtype.kind not in "fiu"
    ]:
        raise InputError(f"The returns of {list_some(texts)} are not numbers. Dates belong in the index.")
    values = returns.astype(float).to_numpy()
    return pd.DataFrame(values, returns.index, returns.columns, copy=False).sort_index().sort_index(axis=1)


def _row_labels(index: pd.Index) -> pd.Index:
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp(how="end").normalize()
    if index.dtype.kind in "iu":
        return index
    try:
        dates = index if isinstance(index, pd.DatetimeIndex) else pd.to_datetime(index, format="ISO8601")
    except (ValueError, TypeError):
        dates = None
    if dates is None or dates.hasnans:
        raise InputError("The index must hold dates, such as 2024-01-31, or whole numbers.")
    return dates


def _refuse_impossible(values: np.ndarray, tickers: pd.Index) -> None:
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    if np.isnan(lowest).all():
        raise InputError("The returns are all missing.")
    if (infinite := np.isinf(lowest) | np.isinf(highest)).any():
        raise InputError(f"The returns of {list_some(tickers[infinite])} are infinite on some dates.")
    if (ruined := lowest < -1).any():
        raise InputError(
            f"The returns of {list_some(tickers[ruined])} go below -100%. Give simple returns as fractions."
        )
    never_fall = np.flatnonzero((lowest > 0) & (highest > 0.5))
    if prices := [tickers[column] for column in never_fall if np.sum(values[:, column] > 0) >= 10]:
        raise InputError(
            f"The values of {list_some(prices)} look like prices. Give returns: prices.pct_change()."
        )


def _without_rows(returns: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    """Drops rows. The few returns on them were earned, so each joins its stock's next one."""
    values = returns.to_numpy(copy=True)
    for row, column in np.argwhere(~np.isnan(values) & ~kept[:, None]):
        for later in row + np.flatnonzero(kept[row:] & ~np.isnan(values[row:, column]))[:1]:
            values[later, column] += values[row, column] * (1 + values[later, column])
    return pd.DataFrame(values[kept], returns.index[kept], returns.columns, copy=False)


def _with_row_before(index: pd.Index) -> pd.Index:
    one = pd.Timedelta(days=1) if isinstance(index, pd.DatetimeIndex) else 1
    labels = index if isinstance(index, pd.DatetimeIndex) else index.astype(int)
    step = labels[1:2] - labels[:1] if len(labels) > 1 else one
    return (labels[:1] - step).append(labels)


def _growth(values: np.ndarray, priced: np.ndarray, dates: pd.Index, tickers: pd.Index) -> pd.DataFrame:
    levels = np.ones((len(values) + 1, values.shape[1]), order="F")
    np.add(values, 1.0, out=levels[1:], where=priced)
    np.cumprod(levels, axis=0, out=levels)
    levels[1:][~priced] = np.nan
    return pd.DataFrame(levels, dates, tickers, copy=False)
