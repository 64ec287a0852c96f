"""What an optimiser is told about the stocks, and what it tells back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Event(NamedTuple):
    """Something that was relaxed, frozen or replaced, for the run's record."""

    kind: str
    detail: str


@dataclass(frozen=True)
class Assets:
    """The stocks of one optimisation. Every array is in the order of `tickers`."""

    tickers: np.ndarray
    sectors: np.ndarray | None = None
    barred: np.ndarray | None = None
    """True where a stock may not be bought or kept."""
    halted: np.ndarray | None = None
    """True where a holding cannot be traded."""
    holdings: np.ndarray | None = None
    """Drifted weights. None when the portfolio starts from cash."""
    daily_value: np.ndarray | None = None
    """Typical value traded in a day, as a fraction of the portfolio's."""
    benchmark: np.ndarray | None = None
    rebalances_per_year: float = 12.0

    def among(self, names: tuple[str, ...]) -> np.ndarray:
        if not names:
            return np.zeros(len(self.tickers), dtype=bool)
        wanted = set(names)
        return np.array([ticker in wanted for ticker in self.tickers])

    @property
    def held(self) -> np.ndarray:
        return np.zeros(len(self.tickers)) if self.holdings is None else self.holdings
