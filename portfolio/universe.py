"""Which stocks can be estimated and traded on a date, and their window of returns."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..market.unvalidated import STILL_DAYS
from .panel import Cells, Panel

RECENT_DAYS = 3
"""A stock with no price for more trading days than this is not bought."""
_NEARLY_WHOLE = 0.9

REASONS = (
    "eligible",
    "not listed yet",
    "excluded by the strategy",
    "not a member of the index",
    "no recent price",
    "too short a history",
    "price does not move",
    "a recent move is under review",
)
ELIGIBLE, UNLISTED = 0, 1


@dataclass(frozen=True)
class Window:
    """The rows from `start` to `row` of the stocks that get an estimate, as known on `row`."""

    start: int
    row: int
    columns: np.ndarray
    """Eligible stocks, and those that could be frozen in a portfolio, so that holdings never change an estimate."""
    reasons: np.ndarray
    """For each ticker of the panel, an index into REASONS."""
    halted: np.ndarray
    """For each ticker of the panel, whether a holding would be frozen."""
    revised: Cells
    """Their values are excess returns, or NaN."""

    def returns(self, excess: np.ndarray, first_row: int = 0) -> np.ndarray:
        """A copy of the window, from rows of `Panel.excess` that begin at `first_row`."""
        block = excess[self.start - first_row : self.row + 1 - first_row].T[self.columns].T
        self.revised.patch(block, self.start, self.columns, self.revised.values)
        return block


class Universe:
    """Rule 3 of the design: a member that traded recently and has a year of returns is eligible."""

    def __init__(self, panel: Panel, write_off_days: int, excluded: np.ndarray, tracked: np.ndarray) -> None:
        self.panel, self.excluded, self.tracked = panel, excluded, tracked
        self.write_off_rows = panel.rows_in(write_off_days)
        self.recent_rows = int(RECENT_DAYS * panel.periods_per_year / 252)
        self.still_rows = max(panel.rows_in(STILL_DAYS), 6)
        self._windows: dict[tuple[int, int], Window] = {}

    def window(self, row: int, length: int) -> Window:
        key = (max(0, row + 1 - length), row)
        if key not in self._windows:
            self._windows[key] = self._select(*key)
        return self._windows[key]

    def rows_needed(self, length: int) -> int:
        return min(round(self.panel.periods_per_year), math.ceil(_NEARLY_WHOLE * length))

    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Running counts of estimable, priced and moving days, which answer for any window at once."""
        returns = self.panel.returns
        flags = (self.panel.estimable, ~np.isnan(returns), np.abs(returns) > 0)
        kind = np.min_scalar_type(-len(returns) - 1)
        counts = np.zeros((3, len(returns) + 1, returns.shape[1]), dtype=kind)
        counts[:, 1:] = flags
        for row in range(len(returns)):  # several times faster than cumsum down the columns
            counts[:, row + 1] += counts[:, row]
        return counts[0], counts[1], counts[2]

    def _select(self, start: int, row: int) -> Window:
        panel = self.panel
        cells = panel.before_revision(row)
        hindsight = panel.returns[cells.rows, cells.columns]
        estimable, priced, moving = self._counts
        corrections = (
            cells.estimable.astype(int) - panel.estimable[cells.rows, cells.columns],
            np.isnan(hindsight).astype(int) - np.isnan(cells.values),
            (np.abs(cells.values) > 0).astype(int) - (np.abs(hindsight) > 0),
        )

        def count(running: np.ndarray, correction: np.ndarray, rows: int) -> np.ndarray:
            first = max(0, row + 1 - rows)
            total = running[row + 1] - running[first]
            if len(correction):
                total = total + np.bincount(cells.columns, correction * (cells.rows >= first), len(total))
            return total

        def priced_within(rows: int) -> np.ndarray:
            return count(priced, corrections[1], rows) > 0

        length = row + 1 - start
        enough = count(estimable, corrections[0], length) >= self.rows_needed(length)
        still = count(moving, corrections[2], min(self.still_rows, length)) == 0
        member, review = panel.members[row], panel.under_review[row]
        tests = [
            ~priced_within(row + 1),
            self.excluded,
            ~member,
            ~priced_within(self.recent_rows + 1),
            ~enough,
            still,
            review,
        ]
        reasons = np.zeros(len(member), dtype=np.int8)
        for reason, failed in reversed(list(enumerate(tests, start=1))):
            reasons[failed] = reason

        lively = count(moving, corrections[2], length) > 1
        modelled = (
            member & enough & lively & priced_within(self.write_off_rows) & (~self.excluded | self.tracked)
        )
        reasons[(reasons == ELIGIBLE) & ~modelled] = REASONS.index("price does not move")
        cells = cells.where(cells.rows >= start)
        excess = np.where(cells.estimable, cells.values - panel.risk_free[cells.rows], np.nan)
        halted = ~priced_within(1) | still | review
        return Window(start, row, np.flatnonzero(modelled), reasons, halted, cells._replace(values=excess))
