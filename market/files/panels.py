"""Date-by-ticker panels from a file or a folder of files, in any layout."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from ...core.errors import InputError
from ..tickers import ticker_key
from .dates import read_dates
from .layouts import Layout, find_layout
from .limits import check_cells
from .names import role_of, unit_in
from .numbers import has_percent_signs, read_numbers
from .reader import read_table
from .table import Table

_MAY_BE_PERCENT = ("returns", "risk_free")
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".parquet", ".pq", ".xlsx")


@dataclass(frozen=True)
class _Quotes:
    """One ticker's rows in one file."""

    file: str
    ticker: str
    days: np.ndarray
    lines: np.ndarray
    values: dict[str, np.ndarray]


@dataclass
class Panels:
    name: str
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By role, all with the same dates and tickers. "value" is what the files were read for."""
    headers: dict[str, str] = field(default_factory=dict)
    """The header above each ticker's values."""
    percent_signs: bool = False
    units: dict[str, str | None] = field(default_factory=dict)
    """The unit that each ticker's header states, where that can be believed."""
    unadjusted: set[str] = field(default_factory=set)
    """The tickers whose values are plain closes."""
    notes: list[str] = field(default_factory=list)


def read_panels(path: Path, kind: str, settings: DataSettings) -> Panels:
    """`kind` is the setting that names the file: prices, returns, volumes, benchmark or risk_free."""
    panels = Panels(path.name)
    quotes, signs = [], set()
    for file in _files_in(path):
        table = read_table(file, "date", kind, settings, may_be_empty=file != path)
        if not len(table):
            panels.notes.append(f"{table.name} has no rows.")
            continue
        layout = find_layout(table, kind)
        values = [roles["value"] for _, roles in layout.columns]
        signs.add(kind in _MAY_BE_PERCENT and has_percent_signs(table, values))
        for found, header in _read_quotes(table, layout, kind):
            quotes.append(found)
            panels.headers[found.ticker] = header
            panels.units[found.ticker] = _stated_unit(table, header)
            if _is_unadjusted(table, header):
                panels.unadjusted.add(found.ticker)
        panels.notes += _check_last_cell(table, layout)
    if not quotes:
        raise InputError(f"{path.name} has no CSV, Parquet or xlsx file with rows of {kind}.")
    if len(signs) > 1:
        raise InputError(f"Only some files in {path.name} have % signs. Write them all in one unit.")
    panels.percent_signs = signs.pop()
    panels.frames = _assemble(path.name, quotes, settings)
    if not panels.frames["value"].notna().to_numpy().any():
        raise InputError(f"{path.name} has dates but no values.")
    return panels


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Systems and open workbooks leave hidden files and lock files.
    files = (file for file in path.iterdir() if not file.name.startswith((".", "~$")))
    return sorted(file for file in files if file.suffix.lower() in _SUFFIXES)


def _read_quotes(table: Table, layout: Layout, kind: str) -> Iterator[tuple[_Quotes, str]]:
    days = read_dates(table, table.key_column)
    for ticker, roles in layout.columns:
        header = table.headers[roles["value"]]
        values = {
            role: read_numbers(
                table, column, counts=role == "volume" or kind == "volumes", percent=kind in _MAY_BE_PERCENT
            )
            for role, column in roles.items()
        }
        if layout.ticker_column is None:
            yield _Quotes(table.name, ticker, days, table.lines, values), header
            continue
        tickers, codes = table.tickers(layout.ticker_column)
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        for name, rows in zip(tickers, groups, strict=True):
            own = {role: column[rows] for role, column in values.items()}
            yield _Quotes(table.name, name, days[rows], table.lines[rows], own), header


def _stated_unit(table: Table, header: str) -> str | None:
    unit = unit_in(header)
    return None if unit == "percent" and table.hides_percent_signs else unit


def _is_unadjusted(table: Table, header: str) -> bool:
    """Whether values are plain closes. yfinance's history, known by its splits, adjusts its Close."""
    is_close = "close" in header.lower() or (role_of(header) == "close" and "Open" in table.headers)
    return is_close and "adj" not in header.lower() and "Stock Splits" not in table.headers


def _check_last_cell(table: Table, layout: Layout) -> list[str]:
    """A file that stops within its last number still parses. A missing line break is the only sign."""
    last = len(table.columns) - 1
    if (
        not table.ends_abruptly
        or len(table) < 2
        or all(roles["value"] != last for _, roles in layout.columns)
    ):
        return []
    above, cell = table.text(last)[-2:].to_pylist()
    if len(cell) >= len(above):
        return []
    digits_above = len(above.replace(",", ".").partition(".")[0])
    is_same_ticker = layout.ticker_column is None or len(table.text(layout.ticker_column)[-2:].unique()) == 1
    if cell.isdigit() and is_same_ticker and len(cell) < digits_above and cell[0] == above[0]:
        raise table.error(
            len(table) - 1, last, "looks cut short. If it is whole, end the line with a line break."
        )
    return [f"{table.name} ends with no line break, so check that its last value, {cell!r}, is whole."]


def _assemble(name: str, quotes: list[_Quotes], settings: DataSettings) -> dict[str, pd.DataFrame]:
    distinct_days = {id(found.days): found.days for found in quotes}.values()
    days = np.sort(pd.unique(np.concatenate(list(distinct_days)).view(np.int64))).view("datetime64[D]")
    spellings: dict[str, str] = {}
    for found in quotes:
        spellings.setdefault(ticker_key(found.ticker), found.ticker)
    check_cells(name, len(days), len(spellings))

    positions = {key: position for position, key in enumerate(spellings)}
    roles = {role for found in quotes for role in found.values}
    grids = {role: np.full((len(spellings), len(days)), np.nan) for role in roles}
    for found in quotes:
        rows = np.searchsorted(days.view(np.int64), found.days.view(np.int64))
        for role, values in found.values.items():
            target = grids[role][positions[ticker_key(found.ticker)]]
            conflict = _fill(target, rows, values, keep_first=settings.duplicates == "first")
            if conflict and role == "value" and settings.duplicates == "error":
                row, other = conflict
                raise InputError(
                    f"{found.file}, line {found.lines[row]}: {found.ticker} has two values for "
                    f"{found.days[row]}, {values[row]} and {other}. "
                    'Remove one, or set data.duplicates to "first" or "last".'
                )
    index, columns = (
        pd.DatetimeIndex(days.astype("datetime64[us]"), name="date"),
        pd.Index(spellings.values()),
    )
    return {role: pd.DataFrame(grid.T, index, columns, copy=False) for role, grid in grids.items()}


def _fill(
    target: np.ndarray, rows: np.ndarray, values: np.ndarray, keep_first: bool
) -> tuple[int, float] | None:
    """Write values to their rows. Returns the position of one that clashes with another, and the other."""
    given = np.flatnonzero(~np.isnan(values))
    rows, values = rows[given], values[given]
    before = target[rows]
    if keep_first:
        target[rows[::-1]] = np.where(np.isnan(before), values, before)[::-1]
        return None
    target[rows] = values
    others = np.where(np.isnan(before) | (before == values), target[rows], before)
    clashes = np.flatnonzero(others != values)
    return (int(given[clashes[0]]), float(others[clashes[0]])) if len(clashes) else None
