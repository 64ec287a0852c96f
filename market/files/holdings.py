"""The shares that a portfolio holds, as a broker or a spreadsheet lists them."""

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from ...core.errors import InputError
from .lists import DEFAULTS, is_cash, read_amounts, read_tickers
from .reader import Source, read_table
from .table import Table

_SHORT, _LONG = ("short", "s", "sell"), ("long", "l", "buy", "b", "")


def read_holdings(source: Source, settings: DataSettings = DEFAULTS) -> pd.Series:
    """Shares by ticker, negative for a short position. Rows of one ticker are its lots, and add up."""
    table = read_table(source, "ticker", "holdings", settings, may_be_empty=True)
    column = table.require("shares")
    table.refuse(
        is_cash(table), table.key_column, "is cash, not a stock. Remove the row, and give it as --cash."
    )
    table, shares = read_amounts(table, column)
    if (side := table.find("side")) is not None:
        sides = np.array([text.lower() for text in table.text(side).to_pylist()], str)
        table.refuse(~np.isin(sides, _SHORT + _LONG), side, "is neither long nor short.")
        shares = np.where(np.isin(sides, _SHORT), -np.abs(shares), shares)
    lots = pd.Series(shares, pd.Index(read_tickers(table), dtype=str, name="ticker"), name="shares")
    _refuse_history(table, lots.index)
    return lots.groupby(level=0, sort=False).sum()


def _refuse_history(table: Table, tickers: pd.Index) -> None:
    """Statements of several days would add up to several times the position."""
    column = table.find("date")
    if column is not None and not tickers.is_unique and len(table.distinct(column)[0]) > 1:
        raise InputError(
            f"{table.name} has holdings for several dates. Keep only the latest, or, "
            f"if the rows are lots, rename {table.headers[column]!r} to 'acquired'."
        )
