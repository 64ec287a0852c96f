"""How far each ticker, list and rate has been downloaded."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

MEMBERS = "index members"
RATES = "risk-free rate"
SECTORS = "sectors"
REPLACED_MARK = "~"
"""Joins a symbol and a last day into the name of a company whose symbol another has taken."""

_RECHECK_GONE_AFTER = timedelta(days=90)
_GONE_FOR_GOOD_AFTER = timedelta(days=7)


@dataclass(frozen=True)
class Coverage:
    start: date = date.max
    through: date = date.min
    """The source has been heard on every session from `start` to this one."""
    first_price: date | None = None
    gone: Literal["delisted", "reused", "replaced"] | None = None
    """Yahoo dropped the symbol, or gave it to another company, which may have replaced this in the index."""
    gone_since: date | None = None
    """The session on which that was first seen."""
    error: str | None = None
    """Why the latest request failed."""

    def covers(self, start: date, through: date) -> bool:
        return self.start <= start and self.through >= through

    def listed_after(self, member_until: date) -> bool:
        """Whether the prices begin only after the member left, and so are not the member's."""
        return self.first_price is not None and self.first_price >= member_until

    def is_due(self, start: date, through: date, member_until: date) -> bool:
        """Whether to ask for a ticker. One that has left both Yahoo and the index is asked for rarely."""
        if self.gone_since is None:
            return self.start > start or (self.through < through and not self.listed_after(member_until))
        # A stock that has only just vanished may still be held, and may come back.
        just_vanished = self.first_price is not None and self.through < self.gone_since + _GONE_FOR_GOOD_AFTER
        if just_vanished or member_until > self.through:
            return self.through < through
        return self.through + _RECHECK_GONE_AFTER < through
