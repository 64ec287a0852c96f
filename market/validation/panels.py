"""Operations on date-by-ticker arrays. None of them lets a row see a later one."""

from dataclasses import dataclass

import numpy as np

from ..calendars import TRADING_DAYS


@dataclass(frozen=True)
class Cadence:
    """Converts thresholds that are stated for daily data to the data's own frequency."""

    periods_per_year: float

    @property
    def days(self) -> float:
        """Trading days in one row."""
        return max(1.0, TRADING_DAYS / self.periods_per_year)

    def rows(self, days: int, at_least: int = 1) -> int:
        return max(at_least, round(days / self.days))

    def jump(self, daily_size: float) -> float:
        """The size of an equally rare jump: twice as large in a month, since jumps do not add up as noise does."""
        return daily_size * self.days**0.23


def previous(values: np.ndarray) -> np.ndarray:
    """For each cell, the last value above it that is not NaN."""
    result = np.full_like(values, np.nan)
    for row in range(1, len(values)):
        result[row] = np.where(np.isnan(values[row - 1]), result[row - 1], values[row - 1])
    return result


def log_moves(prices: np.ndarray) -> np.ndarray:
    """The log change since the previous price, in single precision: enough to judge it by."""
    ratios = previous(prices)
    with np.errstate(over="ignore", divide="ignore"):
        return np.log(np.divide(prices, ratios, out=ratios), out=ratios).astype(np.float32)


def is_repeat(moves: np.ndarray) -> np.ndarray:
    """Unchanged prices. Sources that adjust in single precision leave a little noise in them."""
    return np.abs(moves) < 3e-7


def count_since(counted: np.ndarray, resets: np.ndarray) -> np.ndarray:
    """For each cell, the counted cells up to and including it since the last reset."""
    counts = np.zeros(counted.shape, np.int32)
    running = np.zeros(counted.shape[1], np.int32)
    for row in range(len(counted)):
        counts[row] = running = np.where(resets[row], 0, running + counted[row])
    return counts


def rows_skipped(present: np.ndarray) -> np.ndarray:
    """For each cell, the unbroken run of absent cells just above it."""
    skipped = np.zeros(present.shape, np.int32)
    skipped[1:] = count_since(~present[:-1], present[:-1])
    return skipped


def trailing_count(cells: np.ndarray, rows: int) -> np.ndarray:
    """The marked cells among the last `rows`, this one included."""
    counts = np.cumsum(cells, axis=0, dtype=np.int32)
    counts[rows:] -= counts[:-rows].copy()
    return counts
