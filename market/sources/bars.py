"""One stock's daily bars, and joining a new download to the stored ones without disturbing them.

Yahoo rescales all earlier adjusted closes at each dividend and split. The stored `price` keeps its first scale
instead, and new days are chained onto it, so the returns of stored days stay the same to the last bit.
"""

import numpy as np
import pandas as pd

COLUMNS = ["price", "close", "volume", "dividend", "split"]
"""`price` is an adjusted close. `close`, `volume` and `dividend` are in the shares of their own day."""

# Yahoo sends single-precision prices, and rounds volumes and dividends again after a split.
_PRICE_ROUNDING = 1e-5
_ROUNDING = np.array([_PRICE_ROUNDING, _PRICE_ROUNDING, 1e-3, 1e-3, 1e-9])
_SAME_STOCK_RETURN_GAP = 1e-3


def no_bars() -> pd.DataFrame:
    return pd.DataFrame(columns=COLUMNS, index=pd.DatetimeIndex([], name="date").as_unit("us"), dtype=float)


def drop_blank(bars: pd.DataFrame) -> pd.DataFrame:
    """Without the rows that have neither a price nor an event."""
    price, close, dividend, split = (
        bars[name].to_numpy() for name in ("price", "close", "dividend", "split")
    )
    filled = ~np.isnan(price) | ~np.isnan(close) | (dividend > 0) | (split > 0)
    return bars if filled.all() else bars.loc[filled]


def priced_days(bars: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(bars.index[_is_priced(bars.to_numpy())])


def continues(stored: pd.DataFrame, fresh: pd.DataFrame) -> bool:
    """Whether a short download can be linked: its first shared close, and most others, are as stored."""
    old, new = _shared_closes(stored, fresh)
    same = _agree(old, new, _PRICE_ROUNDING)
    return bool(same.size and same[0] and same.mean() >= 0.5)


def same_company(stored: pd.DataFrame, fresh: pd.DataFrame) -> bool | None:
    """Whether two histories move alike, whatever their scales. None if they share too few days to tell."""
    old, new = _shared_closes(stored, fresh)
    if len(old) < 3:
        return True if continues(stored, fresh) else None
    moves = np.diff(np.log([old, new]))
    gaps = np.abs(moves[0] - moves[1])[moves.any(axis=0)]
    return not gaps.size or bool(np.median(gaps) < _SAME_STOCK_RETURN_GAP)


def link(stored: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """The stored bars, extended and corrected by fresh ones that share a priced day with them.

    A stored value changes only where the source moved it by more than rounding, and never into a gap.
    """
    days = stored.index.union(fresh.index)
    old, new = (bars.reindex(days).to_numpy(copy=True) for bars in (stored, fresh))
    shared = np.flatnonzero(_is_priced(old) & _is_priced(new))
    first, last = shared[0], shared[-1]
    adjusted = new[:, 0].copy()
    new[:, 0] *= old[first, 0] / adjusted[first]
    new = np.where(_agree(old, new, _ROUNDING), old, new)
    new[last + 1 :, 0] = adjusted[last + 1 :] * (new[last, 0] / adjusted[last])

    # A late dividend lifts all later prices, so a stored day that is now missing must be lifted too.
    unrevised = shared[new[shared, 1] == old[shared, 1]]
    lifts = np.append(1.0, new[unrevised, 0] / old[unrevised, 0])
    old[:, 0] *= lifts[np.searchsorted(unrevised, np.arange(len(days)))]
    # A null bar says nothing, not even that a stored event is withdrawn.
    events = new[:, 3:]
    events[np.isnan(adjusted)[:, None] & (old[:, 3:] > 0) & (events == 0)] = np.nan
    return pd.DataFrame(np.where(np.isnan(new), old, new), index=days, columns=COLUMNS)


def changed_rows(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """The rows that turn `before` into `after` when laid over it. A blank row removes one."""
    days = before.index.union(after.index)
    old, new = before.reindex(days), after.reindex(days)
    return new.loc[~_agree(old.to_numpy(), new.to_numpy(), 0.0).all(axis=1)]


def _is_priced(values: np.ndarray) -> np.ndarray:
    usable = np.isfinite(values[:, :2]) & (values[:, :2] > 0)
    return usable[:, 0] & usable[:, 1]


def _shared_closes(stored: pd.DataFrame, fresh: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    days = priced_days(stored).intersection(priced_days(fresh))
    return stored["close"].reindex(days).to_numpy(), fresh["close"].reindex(days).to_numpy()


def _agree(old: np.ndarray, new: np.ndarray, tolerance: float | np.ndarray) -> np.ndarray:
    return np.isclose(new, old, rtol=tolerance, atol=0.0, equal_nan=True)
