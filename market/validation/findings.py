"""The log of what validation found and what it did about it."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

Action = Literal[
    "dropped", "corrected", "not_estimated", "review", "quarantined", "kept", "excluded", "noted"
]

ISSUE_TYPES = {
    "date": "datetime64[ns]",
    "ticker": "str",
    "check": "str",
    "action": "str",
    "known_on": "datetime64[ns]",
    "detail": "str",
}
WHOLE_MARKET = ""
"""The ticker of a finding that is about a date, not a stock."""


def issue_table(records: Iterable[tuple] = ()) -> pd.DataFrame:
    """Findings with the columns of `MarketData.issues`, from tuples in that order."""
    return typed_table(records, ISSUE_TYPES)


def typed_table(records: Iterable[tuple], types: dict[str, str]) -> pd.DataFrame:
    """A table whose columns have the same types whether or not it has rows."""
    columns = list(zip(*records, strict=True)) or [()] * len(types)
    typed = zip(types.items(), columns, strict=True)
    return pd.DataFrame({name: pd.array(list(values), dtype) for (name, dtype), values in typed})


def merge_issues(*tables: pd.DataFrame | None) -> pd.DataFrame:
    """One table, in an order that does not depend on how the findings were made."""
    given = [table.reindex(columns=list(ISSUE_TYPES)) for table in tables if table is not None and len(table)]
    if not given:
        return issue_table()
    issues = pd.concat([table.fillna({"ticker": WHOLE_MARKET}).astype(ISSUE_TYPES) for table in given])
    issues = issues.assign(known_on=issues["known_on"].fillna(issues["date"]))
    return issues.sort_values(["date", "ticker", "known_on", "check", "action", "detail"], ignore_index=True)


class Findings:
    """Collects findings about the cells of a panel, by position."""

    def __init__(self, dates: pd.Index, tickers: pd.Index) -> None:
        self._dates, self._tickers = dates.to_numpy(), tickers.to_numpy()
        self._records: list[tuple] = []

    def add(
        self, row: int, column: int, check: str, action: Action, detail: str, known_row: int | None = None
    ) -> None:
        known_on = self._dates[row if known_row is None else known_row]
        self._records.append((self._dates[row], self._tickers[column], check, action, known_on, detail))

    def add_runs(self, cells: np.ndarray, check: str, action: Action, detail: str) -> None:
        """One finding where each unbroken run of marked cells begins."""
        for row, column in np.argwhere(run_starts(cells)):
            self.add(row, column, check, action, detail)

    def table(self) -> pd.DataFrame:
        return issue_table(self._records)


def run_starts(cells: np.ndarray) -> np.ndarray:
    """The marked cells whose cell in the row before is not marked."""
    starts = cells.copy()
    starts[1:] &= ~cells[:-1]
    return starts
