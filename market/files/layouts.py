"""Which column holds what, in a wide table, a long one, one ticker's or one of yfinance's."""

import re
from dataclasses import dataclass

from ...core.errors import InputError, list_some
from .names import FIELDS, NAMES, chosen_header, header_key, role_of
from .table import Table, pc

_VALUE_ROLES = {
    "prices": ("price", "adjusted", "close"),
    "returns": ("returns",),
    "volumes": ("volume",),
    "benchmark": ("benchmark", "adjusted", "close"),
    "risk_free": ("rate", "adjusted", "close"),
}
_BESIDE_PRICES = ("close", "volume", "dividend", "split")
_REAL_TICKERS = ("LOW", "OPEN")
_TICKER = re.compile(r"[A-Z]{1,5}([._-][A-Z])?|\d+\.HK")
_FILE_NAME_EXTRAS = re.compile(
    r"(?i)(\.(csv|tsv|txt|xlsx|parquet|pq|gz))+$|\s*\(\d+\)(?=\.)|(_us)?_[dwm](?=\.)"
    r"|[ _-](historical[ _]data|history|prices|daily|data)(?=\.)"
)


@dataclass(frozen=True)
class Layout:
    columns: list[tuple[str, dict[str, int]]]
    """For each ticker, its columns by role. The role "value" is what the file was read for."""
    ticker_column: int | None = None
    """In a long table, where the tickers are. There is then one entry in `columns`, for them all."""


def find_layout(table: Table, kind: str) -> Layout:
    setting = _VALUE_ROLES[kind][0]
    if kind in ("prices", "returns") and chosen_header(setting, table.settings):
        table.require(setting)
    if kind == "risk_free" and "mktrf" in map(header_key, table.headers):
        raise InputError(
            f"{table.name} is a file of Fama-French factors, whose RF is the return of a day or a month. "
            "Give a rate per year, such as FRED's DTB3."
        )
    others = _named_columns(table)
    roles = _find_roles(table, kind)
    ticker_column = _find_tickers(table)
    if ticker_column is not None:
        rest = [i for i in others if i != ticker_column]
        if not roles and len(rest) == 1 and role_of(table.headers[rest[0]]) not in set(FIELDS) - {"close"}:
            roles = {"value": rest[0]}
        if not roles:
            raise table.lacks(setting)
        return Layout([("", roles)], ticker_column)

    headers = [table.headers[i] for i in others]
    if roles:
        tickers = [header for header in headers if _TICKER.fullmatch(header) and not role_of(header)]
        if len(tickers) > len(headers) / 2 and not chosen_header(setting, table.settings):
            raise InputError(
                f"{table.name} has {table.headers[roles['value']]!r} beside {list_some(tickers)}. Remove it if "
                f"those are tickers, or else name it in data.columns.{setting}."
            )
        return Layout([(_FILE_NAME_EXTRAS.sub("", table.name), roles)])
    if (
        sum(role_of(header) in FIELDS and header not in _REAL_TICKERS for header in headers)
        > len(headers) / 2
    ):
        raise table.lacks(setting)
    if not others:
        raise InputError(f"{table.name} has dates but no values.")
    for i, header in enumerate(table.headers):
        if not header and i > table.key_column and table.values(i).null_count < len(table):
            raise InputError(f"{table.name} has values but no ticker in column {i + 1}.")
    return Layout(
        _by_ticker_and_field(table, others, kind) or [(table.headers[i], {"value": i}) for i in others]
    )


def _find_tickers(table: Table) -> int | None:
    """The column of tickers in a long table. In a wide one, RIC and TIC are stocks with prices below."""
    column = table.find("ticker")
    if column is None or not _TICKER.fullmatch(table.headers[column]):
        return column
    has_prices = pc.any(pc.match_substring_regex(table.text(column), r"\d[.,]\d")).as_py()
    return None if has_prices or table.values(column).null_count == len(table) else column


def _named_columns(table: Table) -> list[int]:
    """All but the dates, remarks, and the row numbers that pandas and R write before them."""
    counters = ("", "index", "level0", "row")
    return [
        i
        for i, header in enumerate(table.headers)
        if header and i != table.key_column and role_of(header) != "remark"
        if i > table.key_column or header_key(header) not in counters
    ]


def _find_roles(table: Table, kind: str) -> dict[str, int]:
    value = next((column for role in _VALUE_ROLES[kind] if (column := table.find(role)) is not None), None)
    if value is None:
        return {}
    beside = {role: table.find(role) for role in _BESIDE_PRICES} if kind == "prices" else {}
    return {"value": value, **{role: i for role, i in beside.items() if i is not None and i != value}}


def _by_ticker_and_field(table: Table, columns: list[int], kind: str) -> list[tuple[str, dict[str, int]]]:
    """The columns of a table whose headers hold both, as in "AAPL Adj Close" or "Close_AAPL"."""
    wanted = [name for role in _VALUE_ROLES[kind] for name in NAMES.get(role, ())]
    for field_first in (False, True):
        splits = {i: _split_header(table.headers[i], field_first) for i in columns}
        tickers: dict[str, dict[str, int]] = {}
        for i, split in splits.items():
            if split and tickers.setdefault(split[0], {}).setdefault(split[1], i) != i:
                raise InputError(f"{table.name} has the column {table.headers[i]!r} twice. Keep one.")
        # A field that is not known, as in "AAPL VWAP", must at least belong to one of the tickers.
        unknown = (table.headers[i] for i, split in splits.items() if not split)
        owns = str.endswith if field_first else str.startswith
        has_values = any(name in fields for fields in tickers.values() for name in wanted)
        if not has_values or not all(owns(header, tuple(tickers)) for header in unknown):
            continue
        layout = []
        for ticker, fields in tickers.items():
            value = next((fields[name] for name in wanted if name in fields), None)
            if value is None:
                raise InputError(f"{table.name} has columns for {ticker}, but none with its {kind}.")
            beside = {str(role_of(name)): i for name, i in fields.items() if i != value and kind == "prices"}
            layout.append(
                (ticker, {"value": value, **{r: i for r, i in beside.items() if r in _BESIDE_PRICES}})
            )
        return layout
    return []


def _split_header(header: str, field_first: bool) -> tuple[str, str] | None:
    """The ticker and the field's key. The longest field wins, so that "Adj Close" is not read as "Close"."""
    cuts = [cut.span() for cut in re.finditer(r"[ ._:|-]+", header)]
    for start, end in reversed(cuts) if field_first else cuts:
        ticker, field = (header[end:], header[:start]) if field_first else (header[:start], header[end:])
        if role_of(field) in FIELDS:
            return ticker, header_key(field)
    return None
