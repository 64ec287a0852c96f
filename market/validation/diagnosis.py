"""Telling spikes, splits and changes of unit from real moves, using only what is known on a given row."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .panels import Cadence

SETTLE_DAYS = 3
SPIKE_DAYS = 5
SPLIT_EVENT_DAYS = 21

# Three-for-two is left out: real falls of a third are far more common than such splits are missed.
_SPLIT_RATIOS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50], float)
_UNIT_RATIOS = np.array([100, 1000, 10_000], float)
_IMPOSSIBLE = np.log(8)
_HALT_ROWS = 3


class Verdict(NamedTuple):
    check: str
    factor: float | None = 1.0
    """The part of the price's change that is not real. None if no part of it can be believed."""
    certain: bool = False


class KnownSplit(NamedTuple):
    row: int
    known_row: int
    ratio: float
    inferred: bool = False
    """Seen only in the prices. It can explain a jump back, as when a split is misdated, and nothing else."""


UNEXPLAINED = Verdict("large_move")


@dataclass
class Stock:
    """One ticker's columns of `Moves`, with its volumes and the splits that its source lists."""

    own: np.ndarray
    usual: np.ndarray
    skipped: np.ndarray
    prices: np.ndarray
    volumes: np.ndarray | None
    cadence: Cadence
    splits: list[KnownSplit] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.move_rows = np.flatnonzero(~np.isnan(self.own))

    def moves_after(self, row: int, count: int) -> np.ndarray:
        start = np.searchsorted(self.move_rows, row, side="right")
        return self.move_rows[start : start + count]

    def price_before(self, row: int) -> int:
        return int(np.flatnonzero(~np.isnan(self.prices[:row]))[-1])

    def reversal(self, row: int) -> int | None:
        """The row on which one jump takes the price back to where it was before `row`, if there is one."""
        size, usual = abs(self.own[row]), self.usual[row]
        plausible = size < 1.0
        if plausible and (self._traded_heavily(row, 1.0) or self._follows_turmoil(row)):
            return None
        # Given a few days, real moves of a moderate size are often undone.
        reach = self.cadence.rows(SPIKE_DAYS) if size > 0.25 and size > 10 * usual else 1
        net = self.own[row]
        for count, later in enumerate(self.moves_after(row, reach), start=2):
            net += self.own[later]
            noise = min(0.3 * size, max(3 * usual * np.sqrt(count), 0.1 * size))
            if abs(net) <= noise and abs(self.own[later]) > 0.6 * size:
                return int(later)
            if plausible and abs(self.own[later]) > 4 * usual:  # Real news leaves a stock unsettled.
                break
        return None

    def diagnose(self, row: int, now: int) -> Verdict:
        """What the move on `row` appears to be, on row `now`."""
        move = float(self.own[row])
        size, sign = abs(move), 1 if move > 0 else -1
        if ratio := self.listed_split(row, now):
            return Verdict("split", ratio**sign, certain=True)
        if size > self.cadence.jump(np.log(2)) and np.count_nonzero(~np.isnan(self.prices[:row])) == 1:
            return Verdict("stray_price", None, certain=True)
        ratio, miss = _nearest(_UNIT_RATIOS, size)
        if miss < self.cadence.jump(0.25):
            return Verdict("unit_change", ratio**sign)
        ratio, miss = _nearest(_SPLIT_RATIOS, size)
        if self._looks_like_split(row, now, ratio**sign, miss):
            return Verdict("split", ratio**sign)
        # A company can lose nine tenths in a day, but it does not gain eightfold.
        after_gap = np.isnan(self.prices[row - 1]) and self.skipped[row] >= _HALT_ROWS
        if move > _IMPOSSIBLE or size > np.log(30 if after_gap else 200):
            return Verdict("level_shift", None)
        return UNEXPLAINED

    def listed_split(self, row: int, now: int) -> float | None:
        """The size of a nearby known split that explains the move, whichever way it was misapplied."""
        size = abs(self.own[row])
        for split in self.splits:
            expected = abs(np.log(split.ratio))
            # A small split is no larger than a real move, so its date has to match.
            reach = self.cadence.rows(SPLIT_EVENT_DAYS) if expected > 0.35 else 0
            if abs(split.row - row) > reach or split.known_row > now:
                continue
            if split.inferred and self.own[split.row] * self.own[row] >= 0:
                continue
            noise = np.inf if split.row == row else max(5 * self.usual[row], expected / 8)
            if abs(size - expected) < min(expected / 3, noise):
                return max(split.ratio, 1 / split.ratio)
        return None

    def _looks_like_split(self, row: int, now: int, factor: float, miss: float) -> bool:
        """A round ratio, far beyond the stock's usual moves, with none of the turmoil that follows news."""
        size, usual = abs(np.log(factor)), self.usual[row]
        if size < 14 * usual or self.skipped[row] >= _HALT_ROWS or self._traded_heavily(row, factor):
            return False
        settled_row = row + self.cadence.rows(SETTLE_DAYS)
        aftermath = np.abs(self.own[row + 1 : min(now, settled_row) + 1])
        aftermath = aftermath[aftermath < size / 2]  # A second jump is judged by itself.
        if len(aftermath) and aftermath.mean() > max(2.5 * usual, 0.035):
            return False
        calm = now >= settled_row and len(aftermath) > 0
        if factor > 1 and now >= settled_row and self._pinned(row, settled_row):
            return False
        return miss < min(4 * usual, (0.085 if calm else 0.045) * min(size, 1.5))

    def _pinned(self, row: int, last_row: int) -> bool:
        """Whether the price all but stood still afterwards, as it does under a cash takeover bid."""
        drift = np.abs(np.log(self.prices[row + 1 : last_row + 1] / self.prices[row]))
        return bool(np.all(drift < self.usual[row] / 4))

    def _follows_turmoil(self, row: int) -> bool:
        return bool(abs(self.own[row - 1]) > max(4 * self.usual[row], abs(self.own[row]) / 3))

    def _traded_heavily(self, row: int, factor: float) -> bool:
        """Whether volume leapt as it does on news, beyond what more shares in issue would explain."""
        if self.volumes is None:
            return False
        recent = self.volumes[max(0, row - 21) : row]
        recent = recent[recent > 0]
        return len(recent) >= 5 and self.volumes[row] > 4 * max(1, 1 / factor) * np.median(recent)


def _nearest(ratios: np.ndarray, size: float) -> tuple[float, float]:
    misses = np.abs(np.log(ratios) - size)
    return float(ratios[misses.argmin()]), float(misses.min())
