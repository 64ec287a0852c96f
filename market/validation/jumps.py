"""Following each suspect move from the day it happens until it is explained, reverts or settles."""

from dataclasses import dataclass

import numpy as np

from .diagnosis import SETTLE_DAYS, SPLIT_EVENT_DAYS, UNEXPLAINED, KnownSplit, Stock, Verdict
from .findings import Findings
from .ledger import Ledger
from .moves import Moves
from .panels import Cadence


@dataclass
class JumpReview:
    """Writes its verdicts to the ledger, the findings and `under_review`, each on the row it is reached."""

    prices: np.ndarray
    moves: Moves
    volumes: np.ndarray | None
    splits: dict[int, list[KnownSplit]]
    exempt: np.ndarray
    """Moves that the user or another check has already decided."""
    quarantined: np.ndarray
    cadence: Cadence
    review_rows: int
    ledger: Ledger
    findings: Findings
    under_review: np.ndarray
    unit_unknown: np.ndarray
    """Closes that may be a hundred times too high or low, and so must not value a holding."""

    def run(self) -> None:
        for column in {*np.flatnonzero(self.moves.suspect.any(axis=0)).tolist(), *self.splits}:
            self._review_stock(column)

    def _review_stock(self, column: int) -> None:
        stock = Stock(
            self.moves.own[:, column],
            self.moves.usual[:, column],
            self.moves.skipped[:, column],
            self.prices[:, column],
            None if self.volumes is None else self.volumes[:, column],
            self.cadence,
            list(self.splits.get(column, ())),
        )
        suspect = self.moves.suspect[:, column].copy()
        for split in stock.splits:  # A small split is not suspect by its size alone.
            suspect[split.row] |= abs(stock.own[split.row]) > min(4 * stock.usual[split.row], 0.17)
        stops = np.append(np.flatnonzero(self.quarantined[:, column]), len(self.prices))
        spike_ends: list[int] = []
        for row in np.flatnonzero(suspect & ~self.exempt[:, column]).tolist():
            if row in spike_ends:
                continue
            # Nothing more is said about a move once it lies inside a spike or its stock is quarantined.
            stop = min([stops[np.searchsorted(stops, row)], *(end for end in spike_ends if end > row)])
            end = stock.reversal(row)
            if end is not None and end < stop and not self.exempt[end, column]:
                self._follow(stock, column, row, end)
                self._drop_spike(column, row, end)
                spike_ends.append(end)
            else:
                self._follow(stock, column, row, stop)

    def _follow(self, stock: Stock, column: int, row: int, stop: int) -> None:
        """Records what the move was taken for on each row before `stop` that can bring new evidence."""
        settled_row = row + self.cadence.rows(SETTLE_DAYS)
        last_event_row = row + self.cadence.rows(SPLIT_EVENT_DAYS)
        event_rows = [split.known_row for split in stock.splits if row < split.known_row <= last_event_row]
        large = self.moves.large[row, column]
        review_end = min(stop, max(settled_row, row + self.review_rows)) if large else row
        last = None if large else UNEXPLAINED
        for now in sorted({row, settled_row, *event_rows}):
            if now >= stop:
                break
            verdict = stock.diagnose(row, now)
            if not large and not verdict.certain:
                continue
            self._revise(column, row, now, verdict, settled=now >= settled_row)
            if verdict != last:
                self._report(stock, column, row, now, verdict)
            last = verdict
            if now == row and verdict.check in ("unit_change", "level_shift"):
                self.unit_unknown[row:review_end, column] = True
            if verdict.certain:
                review_end = min(review_end, now)
                break
            if now == settled_row and verdict.check == "split" and verdict.factor:
                stock.splits.append(KnownSplit(row, now, verdict.factor, inferred=True))
        self.under_review[row:review_end, column] = True

    def _revise(self, column: int, row: int, now: int, verdict: Verdict, settled: bool) -> None:
        observed, one_period = self.ledger.returns[row, column], bool(self.ledger.estimable[row, column])
        if verdict == UNEXPLAINED:
            self.ledger.revise(row, column, now, observed, one_period and settled)
        elif verdict.factor is None:
            self.ledger.revise(row, column, now, np.nan if verdict.check == "stray_price" else 0.0)
        else:
            growth = self._growth(column, row) / verdict.factor
            self.ledger.revise(row, column, now, growth - 1, one_period and verdict.certain)

    def _growth(self, column: int, row: int, start: int | None = None) -> float:
        """The price on `row` over the last one before `start`, which defaults to `row`."""
        earlier = self.prices[: row if start is None else start, column]
        return self.prices[row, column] / earlier[~np.isnan(earlier)][-1]

    def _report(self, stock: Stock, column: int, row: int, now: int, verdict: Verdict) -> None:
        moved = f"The price moved by {self._growth(column, row) - 1:+.1%}"
        if verdict == UNEXPLAINED:
            detail = f"{moved}. The return stays, unless a later finding says otherwise."
            self.findings.add(row, column, verdict.check, "review", detail, now)
        elif verdict.check == "stray_price":
            detail = f"{moved} after this, its first price."
            self.findings.add(stock.price_before(row), column, verdict.check, "dropped", detail, now)
        elif verdict.factor is None:
            self.findings.add(row, column, verdict.check, "dropped", f"{moved}, which is not credible.", now)
        else:
            source = "a known split" if verdict.certain else "its size"
            detail = f"{moved}. Going by {source}, a factor of {verdict.factor:.4g} was taken out."
            self.findings.add(row, column, verdict.check, "corrected", detail, now)

    def _drop_spike(self, column: int, row: int, end: int) -> None:
        for inside in range(row, end):
            self.ledger.revise(inside, column, end, np.nan)
        self.ledger.revise(end, column, end, self._growth(column, end, start=row) - 1)
        detail = f"The price moved by {self._growth(column, row) - 1:+.1%} and then jumped back."
        self.findings.add(row, column, "spike", "dropped", detail, end)
