"""The shares that a portfolio holds, as a broker or a spreadsheet lists them."""

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from .lists import DEFAULTS, add_up, is_cash, read_amounts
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
        sides = table.words(side)
        table.refuse(~np.isin(sides, _SHORT + _LONG), side, "is neither long nor short.")
        shares = np.where(np.isin(sides, _SHORT), -np.abs(shares), shares)
    else:
        _refuse_unnamed_sides(table, shares)
    return add_up(table, shares, "shares")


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
