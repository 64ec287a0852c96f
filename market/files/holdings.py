"""The shares that a portfolio holds, as a broker or a spreadsheet lists them."""

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from .lists import DEFAULTS, add_up, is_cash, read_amounts
from .reader import Source, read_table
from .table import Table

CASH_ROW = "$CASH"
"""Unlike CASH and USD it is no stock's ticker, so its `shares` can only be an amount."""

_SHORT, _LONG = ("short", "s", "sell"), ("long", "l", "buy", "b", "")


def read_holdings(source: Source, settings: DataSettings = DEFAULTS) -> pd.Series:
    """Shares by ticker, negative for a short position. Rows of one ticker are its lots, and add up.

    Any cash is under `CASH_ROW`.
    """
    table = read_table(source, "ticker", "holdings", settings, may_be_empty=True)
    column = table.require("shares")
    is_amount = table.words(table.key_column) == CASH_ROW.lower()
    remedy = f"Name the row {CASH_ROW} with the amount as its shares, or remove it and give --cash."
    table.refuse(is_cash(table) & ~is_amount, table.key_column, f"is cash, not a stock. {remedy}")
    table, shares = read_amounts(table, column)
    if (side := table.find("side")) is not None:
        sides = table.words(side)
        table.refuse(~np.isin(sides, _SHORT + _LONG), side, "is neither long nor short.")
        shares = np.where(np.isin(sides, _SHORT), -np.abs(shares), shares)
    else:
        _refuse_unnamed_sides(table, shares)
    return add_up(table, shares, "shares").rename(lambda name: CASH_ROW if name.upper() == CASH_ROW else name)


def _refuse_unnamed_sides(table: Table, shares: np.ndarray) -> None:
    """A short position would pass for a long one. But Short may also be a tax term, and Sell a rating."""
    for column in set(range(len(table.columns))) - {table.key_column}:
        cells = table.words(column)
        if np.isin(cells, _SHORT + _LONG).all():
            table.refuse(
                np.isin(cells, ("short", "sell")) & (shares > 0),
                column,
                "may mark a short position. If it does, rename the column to 'side'. Otherwise remove the column.",
            )
