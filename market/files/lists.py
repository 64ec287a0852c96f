"""Tables with a row for each ticker: sectors, board lots and benchmark weights."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from ...core.errors import InputError
from ..tickers import ticker_key
from .dates import read_dates
from .names import unit_in
from .numbers import has_percent_signs, read_numbers
from .reader import Source, read_table
from .table import Table

DEFAULTS = DataSettings()

_CASH = re.compile(
    r"(?i)[$_\[]*(cash\b.*|cash_.*|.*\bcash|usd|hkd|(us|hk) dollars?|eur|gbp|(usd|hkd) curncy|\w+\*\*|pending activity)"
)
_WEIGHT_TOLERANCE = 0.05


def read_tickers(table: Table) -> list[str]:
    """Each row's ticker. Spellings of one ticker all become the first of them."""
    texts, codes = table.tickers(table.key_column)
    spellings: dict[str, str] = {}
    tickers = [spellings.setdefault(ticker_key(text), text) for text in texts]
    return [tickers[code] for code in codes]


def is_cash(table: Table) -> np.ndarray:
    """Which rows are cash. CASH and USD are real tickers too, which an alias to themselves declares."""
    stocks = {ticker_key(name) for name in table.settings.aliases}
    texts = table.text(table.key_column).to_pylist()
    return np.array([bool(_CASH.fullmatch(text)) and ticker_key(text) not in stocks for text in texts], bool)


def read_amounts(table: Table, column: int, *, percent: bool = False) -> tuple[Table, np.ndarray]:
    """A number for every row, and the table less a last row that only sums them."""
    amounts = read_numbers(table, column, counts=not percent, percent=percent)
    table.refuse(~np.isfinite(amounts), column, "is not a number. Fill it in, or remove the row.")
    is_total = (
        len(table) > 1
        and not str(table.text(table.key_column)[-1])
        and np.isclose(amounts[-1], amounts[:-1].sum())
    )
    keep = np.arange(len(table)) < len(table) - int(is_total)
    return table.keep(keep), amounts[keep]


def read_sectors(source: Source, settings: DataSettings = DEFAULTS) -> pd.Series:
    """Each ticker's sector. Where a ticker has several dated rows, the latest counts."""
    table = read_table(source, "ticker", "sectors", settings)
    column = table.require("sector")
    table = table.keep(table.values(column).is_valid().to_numpy())
    if not len(table):
        raise InputError(f"{table.name} has no sector for any ticker.")
    spellings: dict[str, str] = {}
    names = (" ".join(name.split()) for name in table.text(column).to_pylist())
    sectors = np.array([spellings.setdefault(_sector_key(name), name) for name in names], object)

    tickers, dated = pd.Series(read_tickers(table)), table.find("date")
    if dated is not None and not tickers.is_unique:
        days = pd.Series(read_dates(table, dated, blanks=True))
        latest = ~(days < days.groupby(tickers).transform("max")).to_numpy()
        table, sectors = table.keep(latest), sectors[latest]
    return _by_ticker(table, column, sectors, "sector").astype(str)


def _sector_key(name: str) -> str:
    """What the spellings of a sector share. Two spellings taken for two sectors would double its cap."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("&", "and")
    return re.sub(r"[\s.,_-]+(?=[a-z])|\.$", "", plain)


def read_lots(source: Source, settings: DataSettings = DEFAULTS) -> pd.Series:
    """Each ticker's board lot, in shares."""
    table = read_table(source, "ticker", "lots", settings)
    column = table.require("lot")
    table, lots = read_amounts(table, column)
    table.refuse((lots < 1) | (lots % 1 != 0), column, "is not a whole number of shares, of 1 or more.")
    return _by_ticker(table, column, lots.astype(int), "lot")


def read_weights(source: Source, settings: DataSettings = DEFAULTS) -> pd.Series:
    """A benchmark's weights as fractions. Cash is left out."""
    table = read_table(source, "ticker", "weights", settings)
    column = table.require("weight")
    table, weights = read_amounts(table, column, percent=True)
    stated = has_percent_signs(table, [column])
    total = weights.sum()
    scale = next(
        (scale for scale in ((100,) if stated else (1, 100)) if abs(total / scale - 1) <= _WEIGHT_TOLERANCE),
        None,
    )
    if scale is None:
        sign = "%" if stated or unit_in(table.headers[column]) == "percent" else ""
        raise InputError(
            f"The weights in {table.name} add up to {total:.4g}{sign}, not to 1 or 100%. "
            "List the whole benchmark, for one date."
        )
    stocks = ~is_cash(table)
    return add_up(table.keep(stocks), weights[stocks] / scale, "weight")


def add_up(table: Table, amounts: np.ndarray, name: str) -> pd.Series:
    """The sum of each ticker's rows, unless they are those of several dates."""
    codes, tickers = pd.factorize(pd.Index(read_tickers(table), dtype=str))
    dated = table.find("date")
    if dated is not None and len(tickers) < len(table) and len(table.distinct(dated)[0]) > 1:
        raise InputError(
            f"{table.name} has rows for several dates. Keep only the latest, or, "
            f"if the rows are lots that add up, rename {table.headers[dated]!r} to 'acquired'."
        )
    return pd.Series(np.bincount(codes, amounts), pd.Index(tickers, name="ticker"), float, name)


def _by_ticker(table: Table, column: int, values: np.ndarray, name: str) -> pd.Series:
    series = pd.Series(values, pd.Index(read_tickers(table), name="ticker"), name=name)
    if table.settings.duplicates == "error":
        differs = series.to_numpy() != series.groupby(level=0).transform("first").to_numpy()
        remedy = 'Remove one, or set data.duplicates to "first" or "last".'
        table.refuse(differs, column, f"is not the {name} that an earlier row gives. {remedy}")
    return series.loc[~series.index.duplicated("last" if table.settings.duplicates == "last" else "first")]
