"""Index membership as spells, from spells, dated lists or one plain list."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from itertools import pairwise

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from ...core.errors import InputError
from ..tickers import company_tickers, match_tickers, renames_of, ticker_key
from .dates import read_dates
from .lists import DEFAULTS, read_tickers
from .reader import Source, read_table
from .table import Table

_ALWAYS = datetime(1900, 1, 1)
"""The start of a spell that has none."""
_NEVER = datetime(2200, 1, 1)
_DATE = re.compile(r"\d{1,4}[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{2,4}|(\d\d? [A-Za-z]+|[A-Za-z]+ \d\d?,) \d{4}$")
_REMOVAL = re.compile(r"(?i)remov(e|ed|al)|delet(e|ed|ion)|drop(ped)?")
_LISTED_TICKER = r"""[^,;\s'"\[\]]+(?: [^,;\s'"\[\]]+)*"""  # It may hold spaces, as BRK B does.
_YES, _NO = ("1", "1.0", "true", "yes", "y"), ("0", "0.0", "false", "no", "n", "")


def read_membership(source: Source, settings: DataSettings = DEFAULTS) -> pd.DataFrame:
    """Spells: ticker, start, end. A stock is a member from start until before end, which may be NaT."""
    table = read_table(source, "ticker", "membership", settings)
    start, end, dated = table.find("start"), table.find("end"), table.find("date")
    if start is None and end is None and dated is not None:
        return _merge(_from_snapshots(table, dated))
    if start is None and (dated is not None or end is not None):
        start = dated if dated is not None else table.require("start")
    if end is None:
        _refuse_unnamed_dates(table, start, dated)
    starts, ends = (
        pd.Series(
            pd.NaT if own is None else read_dates(table, own, blanks=True, beside=other), range(len(table))
        )
        .astype("datetime64[us]")
        .fillna(default)
        .clip(upper=_NEVER)
        for own, other, default in ((start, end, _ALWAYS), (end, start, _NEVER))
    )
    if end is not None:
        table.refuse((ends < starts).to_numpy(), end, "is before the start of its spell.")
    is_member = _is_member(table)
    if not is_member.all() and not (is_member & (ends < _NEVER)).any() and (ends[~is_member] < _NEVER).any():
        raise InputError(
            f"{table.name} marks every spell that has ended as no member, which would leave only survivors. "
            f"If {table.headers[table.require('member')]!r} says who is a member today, remove that column."
        )
    spells = pd.DataFrame({"ticker": read_tickers(table), "start": starts, "end": ends})
    spells = _merge(spells.loc[is_member])
    if spells.empty:
        raise InputError(f"{table.name} has no member on any date.")
    return spells


def _refuse_unnamed_dates(table: Table, *named: int | None) -> None:
    """With its dates under an unknown header, a spell would never end."""
    for column, header in enumerate(table.headers):
        if column not in named and any(map(_DATE.match, table.distinct(column)[0].to_pylist())):
            raise InputError(
                f"{table.name} has dates under {header!r}. Name that column start, end or date, or remove it."
            )


def _lists_changes(table: Table) -> bool:
    if (action := table.find("action")) is not None and not re.search(r"\d", str(table.text(action)[0])):
        return True
    others = set(range(len(table.columns))) - {table.key_column}
    return any(
        _REMOVAL.fullmatch(cell) for column in others for cell in table.distinct(column)[0].to_pylist()
    )


def _is_member(table: Table) -> np.ndarray:
    column = table.find("member")
    if column is None or column == table.key_column:
        for other, header in enumerate(table.headers):
            cells = {cell.lower() for cell in table.distinct(other)[0][:5].to_pylist()}
            if cells in ({"0", "1"}, {"0.0", "1.0"}, {"false", "true"}) and header:
                raise InputError(
                    f"{table.name} has flags under {header!r}. If they say who is a member, "
                    "rename the column to 'member'. Otherwise remove it."
                )
        return np.ones(len(table), bool)
    flags = table.words(column)
    table.refuse(~np.isin(flags, _YES + _NO), column, "is neither yes nor no.")
    return np.isin(flags, _YES)


def _from_snapshots(table: Table, column: int) -> pd.DataFrame:
    """Each date's list holds until the next. A cell may hold a whole list."""
    if _lists_changes(table):
        raise InputError(f"{table.name} lists changes. Give spells (ticker, start, end) or full dated lists.")
    rows = pd.DataFrame(
        {"start": read_dates(table, column).astype("datetime64[us]"), "ticker": read_tickers(table)}
    )
    days = np.unique(rows["start"])
    rows = rows.loc[_is_member(table)]
    if rows["ticker"].str.contains("[,;]").any():
        rows = rows.assign(ticker=rows["ticker"].str.findall(_LISTED_TICKER)).explode("ticker").dropna()
    if len(days) > 1 and rows["ticker"].is_unique:
        raise InputError(
            f"{table.name} has each ticker once, so its dates are not those of full lists. "
            f"If they are the days on which the stocks joined, rename {table.headers[column]!r} to 'start'."
        )
    following = np.append(days[1:], np.datetime64(_NEVER))
    return rows.assign(end=following[np.searchsorted(days, rows["start"])])


def _merge(spells: pd.DataFrame) -> pd.DataFrame:
    """Sorted spells, with those of one ticker that touch or overlap made one."""
    spells = spells.loc[spells["start"] < spells["end"]].sort_values(["ticker", "start"], ignore_index=True)
    reached = spells.groupby("ticker")["end"].cummax().groupby(spells["ticker"]).shift()
    groups = (~(spells["start"] <= reached)).cumsum()
    merged = spells.groupby(groups).agg(
        ticker=("ticker", "first"), start=("start", "min"), end=("end", "max")
    )
    merged["end"] = merged["end"].where(merged["end"] < _NEVER)
    return merged.astype({"ticker": str, "start": "datetime64[us]", "end": "datetime64[us]"}).reset_index(
        drop=True
    )


def match_spells(spells: pd.DataFrame, prices: pd.DataFrame, aliases: Mapping[str, str]) -> pd.DataFrame:
    """The spells under the tickers that the prices have. Members with no prices keep their own."""
    spelled = match_tickers(spells["ticker"], prices.columns, aliases)
    columns = {ticker_key(ticker): ticker for ticker in prices.columns}
    settled = {ticker_key(name) for pair in aliases.items() for name in pair}
    rows = []
    for ticker, start, end in zip(
        spells["ticker"], spells["start"], spells["end"].fillna(_NEVER), strict=True
    ):
        if ticker_key(ticker) in settled or not renames_of(ticker):
            rows.append((spelled[ticker], start, end))
        else:
            rows += _follow_renames(ticker, start, end, prices, columns)
    return _merge(pd.DataFrame(rows, columns=["ticker", "start", "end"]))


def _follow_renames(
    ticker: str, start: datetime, end: datetime, prices: pd.DataFrame, columns: dict[str, str]
) -> Iterator[tuple[str, datetime, datetime]]:
    """A spell cut at each change of ticker, each part under the company's ticker with the most prices then.

    A panel may use today's ticker throughout or the ticker of each day, and so may the list of members.
    """
    changes = [datetime.combine(rename.day, time()) for rename in renames_of(ticker)]
    for since, until in pairwise([start, *(day for day in changes if start < day < end), end]):
        # An undated list speaks of today's companies, whoever had their tickers before.
        keys = company_tickers(ticker, date.max if start == _ALWAYS else since.date())
        priced = [columns[key] for key in (ticker_key(ticker), *keys) if key in columns]
        during = (prices.index >= since) & (prices.index < until)
        counts = {name: int(prices[name].loc[during].count()) for name in priced}
        yield max(counts, key=counts.__getitem__, default=ticker), since, until
