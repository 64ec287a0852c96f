"""Market data as arrays, readable as they were known on any day."""

from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..market.data import MarketData


class Cells(NamedTuple):
    """Cells that read differently before a later finding."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    estimable: np.ndarray

    def where(self, mask: np.ndarray) -> "Cells":
        return Cells(*(part[mask] for part in self))

    def patch(self, block: np.ndarray, first_row: int, columns: np.ndarray, values: np.ndarray) -> None:
        """Write `values` into a block that holds consecutive rows of the sorted `columns`."""
        if len(self.rows) and len(columns):
            places = np.searchsorted(columns, self.columns).clip(max=len(columns) - 1)
            rows = self.rows - first_row
            inside = (columns[places] == self.columns) & (rows >= 0) & (rows < len(block))
            block[rows[inside], places[inside]] = values[inside]


class Panel:
    """Rows are trading days and columns are the sorted tickers."""

    def __init__(self, market: MarketData) -> None:
        self.market = market
        self.dates = market.returns.index
        self.tickers = np.array([str(ticker) for ticker in market.returns.columns], dtype=object)
        self.column_of = {ticker: column for column, ticker in enumerate(self.tickers)}
        self.periods_per_year = market.periods_per_year
        self.returns = market.returns.to_numpy(dtype=float)
        self.estimable = market.estimable.to_numpy(dtype=bool)
        self.members = market.members.to_numpy(dtype=bool)
        self.under_review = market.under_review.to_numpy(dtype=bool)
        rates = market.risk_free
        self.risk_free = np.zeros(len(self.dates)) if rates is None else rates.to_numpy(dtype=float)
        sectors = market.sectors
        self.sectors = (
            None if sectors is None else sectors.reindex(market.returns.columns).to_numpy(dtype=object)
        )

        # Column-major, so that a window of some stocks is a few contiguous copies.
        self.excess = np.subtract(self.returns, self.risk_free[:, None], order="F")
        self.excess[~self.estimable] = np.nan

        revisions = market.revisions
        self._revised = Cells(
            self._rows_of(revisions["date"].to_numpy()),
            market.returns.columns.get_indexer(pd.Index(revisions["ticker"])),
            revisions["value"].to_numpy(dtype=float),
            revisions["estimable"].to_numpy(dtype=bool),
        )
        self._known_from = self._rows_of(revisions["known_from"].to_numpy())
        self._known_until = self._rows_of(revisions["known_until"].to_numpy())

    @cached_property
    def sector_names(self) -> set[str]:
        return set() if self.sectors is None else {name for name in self.sectors if isinstance(name, str)}

    @property
    def last_row(self) -> int:
        return len(self.dates) - 1

    def row_on(self, day: date) -> int:
        """The last row on or before a day, or -1."""
        return int(np.searchsorted(self.dates.to_numpy(), np.datetime64(day), side="right")) - 1

    def _rows_of(self, dates: np.ndarray) -> np.ndarray:
        return np.asarray(self.dates.searchsorted(dates) if len(dates) else [], dtype=int)

    def columns_of(self, tickers: np.ndarray | list[str]) -> np.ndarray:
        return np.array([self.column_of[ticker] for ticker in tickers], dtype=int)

    def day(self, row: int) -> str:
        """A row's date, for messages."""
        return str(self.dates[row]).removesuffix(" 00:00:00")

    def rows_in(self, trading_days: int) -> int:
        """So many trading days, in rows of this panel."""
        return int(np.ceil(trading_days * min(1.0, self.periods_per_year / 252)))

    def before_revision(self, known_at: int) -> Cells:
        """The cells that read differently on row `known_at` than in hindsight."""
        return self._revised.where((self._known_from <= known_at) & (known_at < self._known_until))

    def earliest_revised(self, after: int, until: int) -> int:
        """The first row whose reading changed between two days, or else the row after `until`."""
        changed = ((after < self._known_until) & (self._known_until <= until)) | (
            (after < self._known_from) & (self._known_from <= until)
        )
        return int(self._revised.rows[changed].min(initial=until + 1))

    def known_returns(
        self, start: int, stop: int, columns: np.ndarray, cells: Cells
    ) -> tuple[np.ndarray, np.ndarray]:
        """Total returns of some rows and sorted columns, and which are estimable, with `cells` put back."""
        returns, estimable = self.returns[start:stop, columns], self.estimable[start:stop, columns]
        cells.patch(returns, start, columns, cells.values)
        cells.patch(estimable, start, columns, cells.estimable)
        return returns, estimable
