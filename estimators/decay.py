"""Exponential weights, and the data's frequency, which sets their half-lives."""

import numpy as np
import pandas as pd

TRADING_DAYS = 252.0

_USUAL_FREQUENCIES = np.array([TRADING_DAYS, 52.0, 12.0, 4.0, 1.0])
_BLOCK = 16


def infer_periods_per_year(dates: object) -> float:
    """The usual frequency nearest to that of a table's index. Without dates, the rows are trading days."""
    if not isinstance(dates, pd.DatetimeIndex) or len(dates) < 2:
        return TRADING_DAYS
    gap_days = np.median(np.diff(dates.values)) / np.timedelta64(1, "D")
    return float(_USUAL_FREQUENCIES[np.abs(np.log(_USUAL_FREQUENCIES * max(gap_days, 1) / 365)).argmin()])


def rows_for_days(half_life_days: float, periods_per_year: float) -> float:
    """The best half-life for tracking a random walk, in rows, grows as the root of the frequency."""
    return half_life_days * (periods_per_year / TRADING_DAYS) ** 0.5


def decay_weights(n_rows: int, half_life: float) -> np.ndarray:
    """They add up to 1, and the last row has the most."""
    weights = np.exp2(np.arange(1 - n_rows, 1) / half_life)
    return weights / weights.sum()


def running_means(values: np.ndarray, half_life: float) -> np.ndarray:
    """n + 1 exponentially weighted means. Row t is the mean before row t of `values` is seen.

    Row 0 looks ahead into the window, with the same half-life, as there is nothing before it.
    """
    keep, steps = 0.5 ** (1 / half_life), np.arange(_BLOCK)
    # One product advances the recursion by a block of rows.
    advance = np.column_stack(
        [keep ** (steps + 1), np.tril((1 - keep) * keep ** np.abs(steps[:, None] - steps))]
    )
    means = np.empty((len(values) + 1, *values.shape[1:]))
    means[0] = decay_weights(len(values), half_life)[::-1].copy() @ values
    means[1:] = values
    for start in range(0, len(values), _BLOCK):
        block = means[start : start + _BLOCK + 1]
        block[1:] = advance[: len(block) - 1, : len(block)] @ block
    return means
