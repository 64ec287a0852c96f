"""Finding a table's header among the titles and remarks above it."""

import re
from dataclasses import dataclass
from typing import Literal

from ...core.data_settings import DataSettings
from .names import FIELDS, positions_of, role_of

Key = Literal["date", "ticker"]
"""What the rows of a table are about: a time series has a date in each, a list has a ticker."""

HEAD_ROWS = 60
TOTAL = r"(?i)^(account |grand |portfolio |sub-?)?(totals?|sum|summe|average)( .*|:)?$"

_DATE = re.compile(
    r"\d{1,4}[-/. ]\w{1,9}[-/. ]+\d{1,4}|(19|20)\d\d[-M]?[01]\d|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)
_DECIMAL = re.compile(r"[-+$]?[\d,]*[.,]\d+")
_TICKER = re.compile(r"\^?[\w./:-]{1,12}( \w\w( Equity)?)?")


@dataclass(frozen=True)
class Header:
    names: list[str]
    """Two levels are joined as "ticker field"."""
    key_column: int
    first_row: int
    """The position of the first row below the header."""


def is_remark(cells: list[str]) -> bool:
    """Whether a row holds no data: it is empty, a comment, a footnote or a total."""
    filled = [cell for cell in cells if cell]
    if not filled or re.match(r"#(?![A-Z/]+[!?]?$)|sep=|\w[\w ]*: ", filled[0]) or re.match(TOTAL, filled[0]):
        return True
    return len(filled) == 1 and re.search(r"[a-z]{2}.*\s", filled[0]) is not None


def find_header(head: list[list[str]], key: Key, settings: DataSettings) -> Header | None:
    """The header among a file's first rows."""
    rows = {i: row for i, row in enumerate(head) if any(row) and not row[0].startswith(("# ", "sep="))}
    is_list = all(sum(map(bool, row)) == 1 for row in rows.values())
    named = [
        (i, columns[0])
        for i, row in rows.items()
        if (columns := positions_of(key, row, settings)) and not any(map(_DATE.match, row))
    ]
    if key == "ticker":
        named = [(i, column) for i, column in named if is_list or sum(map(bool, rows[i])) > 1]
        # A title such as "Name,Growth fund" has fewer known headers than the table.
        named.sort(key=lambda place: -sum(role_of(cell) is not None for cell in rows[place[0]]))
        return (
            Header(rows[named[0][0]], named[0][1], named[0][0] + 1) if named else _unnamed_list(rows, is_list)
        )

    order = list(rows)
    if not named:
        first_date = next((n for n, i in enumerate(order) if _DATE.match(rows[i][0]) and any(rows[i][1:])), 0)
        named = [(order[first_date - 1], 0)] if first_date else []
    if not named or any(map(_DECIMAL.fullmatch, rows[named[0][0]])):
        return None
    last, column = named[0]
    levels = [rows[i] for i in order if i <= last and (any(rows[i][1:]) or rows[i] is rows[order[0]])][-2:]
    names = join_levels(*levels) if len(levels) == 2 and column == 0 else None
    return Header(names or (rows[last] if any(rows[last][1:]) else levels[-1]), column, last + 1)


def _unnamed_list(rows: dict[int, list[str]], is_list: bool) -> Header | None:
    """A header with nothing above the tickers, as pandas writes, or bare tickers with no header."""
    for i, row in rows.items():
        if not row[0] and any(map(role_of, row)):
            return Header(row, 0, i + 1)
        if is_list and _TICKER.fullmatch(row[0]):
            return Header(["ticker"], 0, i)
    return None


def join_levels(upper: list[str], lower: list[str]) -> list[str] | None:
    """One row of names from yfinance's two, which hold the fields and the tickers in either order."""
    if len(upper) != len(lower) or not any(upper[1:2]):
        return None
    merged = list(upper)
    for i in range(2, len(merged)):  # A spreadsheet's merged cell has its text in the first column only.
        merged[i] = merged[i] or (merged[i - 1] if lower[i] else "")
    for fields, tickers in ((merged, lower), (lower, merged)):
        roles = {role_of(field) for field in fields[1:] if field}
        named = any(tickers[1:]) and (all(upper[1:]) or fields is merged or upper[0] in ("", "Ticker"))
        if named and roles - {"unused"} and roles <= set(FIELDS):
            pairs = zip(tickers[1:], fields[1:], strict=True)
            return ["date", *(f"{ticker} {field}".strip() for ticker, field in pairs)]
    return None
