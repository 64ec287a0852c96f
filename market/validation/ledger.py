"""Returns together with the history of what was known about them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from .findings import typed_table

REVISION_TYPES = {
    "date": "datetime64[ns]",
    "ticker": "str",
    "known_from": "datetime64[ns]",
    "known_until": "datetime64[ns]",
    "value": "float64",
    "estimable": "bool",
}


class Version(NamedTuple):
    known_row: int
    value: float
    estimable: bool


class Ledger:
    """`returns` and `estimable` hold each cell as it was read on its own day, until `close` is called."""

    def __init__(self, returns: np.ndarray, estimable: np.ndarray) -> None:
        self.returns, self.estimable = returns, estimable
        self._versions: defaultdict[tuple[int, int], dict[int, Version]] = defaultdict(dict)

    def revise(self, row: int, column: int, known_row: int, value: float, estimable: bool = False) -> None:
        """From `known_row` on, the cell reads differently. Of two revisions on one row, the later call wins."""
        self._versions[row, column][known_row] = Version(known_row, value, estimable)

    def history(self, row: int, column: int) -> list[Version]:
        first = Version(row, self.returns[row, column], self.estimable[row, column])
        return sorted({row: first, **self._versions[row, column]}.values())

    def close(self, dates: pd.Index, tickers: pd.Index) -> pd.DataFrame:
        """Puts each cell's last version in the arrays, and returns the earlier ones."""
        days, names, records = dates.to_numpy(), tickers.to_numpy(), []
        for row, column in sorted(self._versions):
            current, *later = self.history(row, column)
            for version in later:
                if not np.array_equal(version[1:], current[1:], equal_nan=True):
                    span = days[current.known_row], days[version.known_row]
                    records.append((days[row], names[column], *span, current.value, current.estimable))
                    current = version
            self.returns[row, column], self.estimable[row, column] = current.value, current.estimable
        return revision_table(records)


def revision_table(records: list[tuple]) -> pd.DataFrame:
    return typed_table(records, REVISION_TYPES)
