"""Finding a table's header among the titles and remarks above it."""

import re
from dataclasses import dataclass
from typing import Literal

from ...core.data_settings import DataSettings
from .names import FIELDS, positions_of, role_of

Key = Literal["date", "ticker"]
"""What the rows of a table are about: a time series has a date in each, a list has a ticker."""

HEAD_ROWS = 60
TOTAL = (
    r"^(?:(?i:(?:account |grand |portfolio |sub-?)?totals?(?: .*|:)?)|Sum|Summe|Average)$"  # SUM is a ticker.
)
PROSE = r"[a-z]{2}.*\s.{2}|^\W+$"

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
    if not filled or re.match(rf"#(?![A-Z/0]+[!?]?$)|sep=|[A-Z][a-z][\w ]*: |{TOTAL}", filled[0]):
        return True
    return len(filled) == 1 and re.search(PROSE, filled[0]) is not None


def find_header(head: list[list[str]], key: Key, settings: DataSettings) -> Header | None:
    """The header among a file's first rows."""
    rows = {i: row for i, row in enumerate(head) if any(row) and not row[0].startswith(("# ", "sep="))}
    named = [
        (i, columns[0])
        for i, row in rows.items()
        if not any(map(_DATE.match, row)) and (columns := positions_of(key, row, settings))
    ]
    return _list_header(rows, named) if key == "ticker" else _series_header(rows, named)


def _series_header(rows: dict[int, list[str]], named: list[tuple[int, int]]) -> Header | None:
    """The first row that names the date, or else the row above the first date."""
    order = list(rows)
    if not named:
        first_date = next((n for n, i in enumerate(order) if _DATE.match(rows[i][0]) and any(rows[i][1:])), 0)
        named = [(order[first_date - 1], 0)] if first_date else []
    if not named or any(map(_DECIMAL.fullmatch, rows[named[0][0]])):
        return None
    last, column = named[0]
    levels = [rows[i] for i in order if i <= last and (any(rows[i][1:]) or rows[i] is rows[order[0]])][-2:]
    names = join_levels(*levels) if len(levels) == 2 and column == 0 else None
    if names is None and not any(rows[last][1:]):  # pandas puts the index's name on a row of its own.
        names = [rows[last][0], *levels[-1][1:]]
    return Header(names or rows[last], column, last + 1)


def _list_header(rows: dict[int, list[str]], named: list[tuple[int, int]]) -> Header | None:
    filled = {i: sum(map(bool, row)) for i, row in rows.items()}
    is_list = sum(count == 1 for count in filled.values()) > len(rows) / 2
    if is_list:  # Further down, RIC and TIC are tickers.
        named = [(i, c) for i, c in named if i == min(rows) or not re.fullmatch("[A-Z]{,4}", rows[i][c])]
    else:
        named = [(i, c) for i, c in named if filled[i] > 1]
    if named:
        # A title such as "Name,Growth fund" has fewer known headers than the table.
        i, column = max(named, key=lambda place: sum(role_of(cell) is not None for cell in rows[place[0]]))
        return Header(rows[i], column, i + 1)
    # pandas writes nothing above its index, and a bare list of tickers has no header at all.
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
        is_title = tickers is merged and upper[0] and role_of(upper[0]) != "ticker"  # As in "Currency,USD".
        if any(tickers[1:]) and not is_title and roles - {"unused"} and roles <= set(FIELDS):
            pairs = zip(tickers[1:], fields[1:], strict=True)
            return ["date", *(f"{ticker} {field}".strip() for ticker, field in pairs)]
    return None
