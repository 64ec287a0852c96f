"""A table as a file holds it, with what is needed to point at a cell in a message."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute

from ...core.data_settings import ColumnSettings, DataSettings
from ...core.errors import InputError, list_some
from .names import chosen_header, positions_of

pc: Any = pyarrow.compute  # Its functions are made at import, so type checkers cannot see them.

_PADDING = " \t\r\n\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
BLANKS = (
    *("", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n"),
    *("na", "n/a", "n.a.", "nd", "nan", "nat", "<na>", "null", "none", "#n/a", "#n/a n/a"),
)
"""How exports mark a missing value. A ticker is never compared with these."""


@dataclass(frozen=True)
class Table:
    name: str
    headers: list[str]
    columns: list[pa.ChunkedArray]
    """Text from a CSV file. Parquet files and spreadsheets keep their numbers."""
    lines: np.ndarray
    """Where each row is in the file, counted from 1."""
    key_column: int
    settings: DataSettings
    separator: str = ""
    ends_abruptly: bool = False
    """Whether the last row has no line break after it."""
    hides_percent_signs: bool = False
    """A workbook shows 0.04 as 4%, and only the number is read."""
    learned: dict[str, str | None] = field(default_factory=dict)
    """What the cells have shown of the file's conventions."""

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, role: str) -> int | None:
        """The column for a role, if there is one."""
        found = positions_of(role, self.headers, self.settings)
        for other in found[1:]:
            if not self.columns[other].equals(self.columns[found[0]]):
                names = list_some(repr(self.headers[i]) for i in found)
                raise InputError(f"{self.name} has several columns for the {role}: {names}. Keep one.")
        return found[0] if found else None

    def require(self, role: str) -> int:
        column = self.find(role)
        if column is None:
            raise self.lacks(role)
        return column

    def lacks(self, role: str) -> InputError:
        wanted = chosen_header(role, self.settings) or role
        setting = f", or set data.columns.{role}" if role in ColumnSettings.model_fields else ""
        return InputError(
            f"{self.name} has no {wanted!r} column, only {list_some(map(repr, self.headers), 8)}. "
            f"Rename the right one{setting}."
        )

    def text(self, column: int) -> pa.ChunkedArray:
        """A column as trimmed text, with "" for an empty cell."""
        return _as_text(self.columns[column])

    def words(self, column: int) -> np.ndarray:
        """A column of keywords, in lower case."""
        return np.array(pc.utf8_lower(self.text(column)).to_pylist(), str)

    def values(self, column: int) -> pa.ChunkedArray:
        """A column as trimmed text, with null wherever a value is marked as missing."""
        text = self.text(column)
        return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(BLANKS)), None, text)

    def distinct(self, column: int) -> tuple[pa.Array, np.ndarray]:
        """A column's different cells as text, and each row's position among them."""
        cells = self.columns[column].unique()
        return _as_text(cells), pc.index_in(self.columns[column], cells).to_numpy()

    def tickers(self, column: int) -> tuple[list[str], np.ndarray]:
        """A column's different tickers, and each row's position among them."""
        texts, codes = self.distinct(column)
        invalid = to_mask(pc.match_substring_regex(texts, r"^[-.?]*$|[\x00-\x1f]"))
        self.refuse(invalid[codes], column, "is not a ticker. Correct it, or remove the row.")
        return texts.to_pylist(), codes

    def keep(self, rows: np.ndarray) -> Self:
        """The table with only the rows that are true in a mask."""
        if rows.all():
            return self
        mask = pa.array(rows)
        return replace(
            self,
            columns=[column.filter(mask) for column in self.columns],
            lines=self.lines[rows],
            ends_abruptly=self.ends_abruptly and bool(rows[-1]),
        )

    def place(self, row: int) -> str:
        return f"{self.name}, {'line' if self.separator else 'row'} {self.lines[row]}"

    def error(self, row: int, column: int, problem: str) -> InputError:
        """An error that names a cell's line, ticker, column and value."""
        value = str(self.text(column)[row])
        tickers = positions_of("ticker", self.headers, self.settings)
        ticker = str(self.text(tickers[0])[row]) if tickers and tickers[0] != column else ""
        label = ", ".join(filter(None, [self.place(row), ticker, self.headers[column]]))
        return InputError(f"{label}: {value[:60]!r} {problem}")

    def refuse(self, bad: np.ndarray, column: int, problem: str) -> None:
        """Raise an error about the first row that is true in `bad`."""
        if bad.any():
            raise self.error(int(bad.argmax()), column, problem)


def _as_text(cells: pa.Array | pa.ChunkedArray) -> Any:
    return pc.utf8_trim(cells.cast(pa.string()), _PADDING).fill_null("")


def to_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow's booleans as NumPy's, with null as false."""
    return np.asarray(flags.fill_null(False), bool)
