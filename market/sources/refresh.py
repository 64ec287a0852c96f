"""Bringing one ticker up to date."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Literal

import pandas as pd

from .bars import changed_rows, continues, link, no_bars, priced_days, same_company
from .coverage import REPLACED_MARK, Coverage
from .network import NotFoundError, RequestError

if TYPE_CHECKING:
    from .yahoo import Yahoo

_OVERLAP_BARS = 20
_LATE_BAR_WAIT = timedelta(days=7)


@dataclass(frozen=True)
class Refreshed:
    """The changes to one ticker, and to the company that it replaced, if any."""

    rows: dict[str, pd.DataFrame]
    coverage: dict[str, Coverage]


@dataclass(frozen=True)
class TickerUpdate:
    symbol: str
    stored: pd.DataFrame
    coverage: Coverage
    start: date
    through: date
    member_until: date
    """The day on which it last left the index, or `date.max` for a member."""

    def fetch(self, yahoo: "Yahoo") -> Refreshed:
        """Ask for the new days and an overlap. Raises RequestError, having changed nothing."""
        days = priced_days(self.stored)
        try:
            if len(days) and self.coverage.start <= self.start:
                # A late dividend or a correction shows on the overlap. If its first day is not as stored,
                # the revision may reach further back, and only the whole history will do.
                recent = yahoo.history(self.symbol, days.date[-_OVERLAP_BARS:][0], self.through).bars
                if continues(self.stored, recent):
                    return self._updated(link(self.stored, recent))
            reply = yahoo.history(self.symbol, self._first_day, self.through)
        except NotFoundError:
            return self._gone("delisted")

        offered = priced_days(reply.bars)
        if offered.empty:
            if len(days) and self.member_until > self.through:
                raise RequestError("the reply has no prices")
            return self._gone("delisted")
        if days.empty:
            return self._updated(reply.bars)

        same = same_company(self.stored, reply.bars)
        if same:
            return self._updated(link(self.stored, reply.bars))
        if same is None and (reply.listed_on is None or reply.listed_on <= days.date[-1]):
            raise RequestError("the reply does not overlap the stored prices")
        if self.member_until <= max(days.date[-1], offered.date[0]):
            return self._gone("reused")
        return self._replaced(reply.bars, days.date[-1])

    @property
    def _first_day(self) -> date:
        return min(self.start, self.coverage.start)

    def _updated(self, bars: pd.DataFrame) -> Refreshed:
        # A bar that is missing at the end may only be late, so the next run asks again.
        days = priced_days(bars).date
        through = days[-1] if self.through - days[-1] < _LATE_BAR_WAIT else self.through
        coverage = Coverage(self._first_day, through, first_price=days[0])
        return Refreshed({self.symbol: changed_rows(self.stored, bars)}, {self.symbol: coverage})

    def _gone(self, how: Literal["delisted", "reused"]) -> Refreshed:
        coverage = replace(
            self.coverage,
            through=self.through,
            gone=how,
            gone_since=self.coverage.gone_since or self.through,
            error=None,
        )
        return Refreshed({self.symbol: no_bars()}, {self.symbol: coverage})

    def _replaced(self, bars: pd.DataFrame, last_day: date) -> Refreshed:
        """The symbol is a member and means another company, so the old one moves to a name of its own."""
        former = f"{self.symbol}{REPLACED_MARK}{last_day}"
        current = self._updated(bars)
        coverage = replace(
            self.coverage, through=last_day, gone="replaced", gone_since=self.through, error=None
        )
        return Refreshed({**current.rows, former: self.stored}, {**current.coverage, former: coverage})
