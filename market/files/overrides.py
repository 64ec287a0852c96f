"""The user's own rulings on the data."""

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings
from ...core.errors import suggest
from .dates import read_dates
from .lists import DEFAULTS
from .reader import Source, read_table

_ACTIONS = ("keep", "drop", "exclude", "closed")


def read_overrides(source: Source, settings: DataSettings = DEFAULTS) -> pd.DataFrame:
    """Columns date, ticker, action. `exclude` may have NaT for its date, and `closed` has "" for its ticker."""
    table = read_table(source, "ticker", "overrides", settings, may_be_empty=True)
    date_column, action_column = table.require("date"), table.require("action")
    dates = read_dates(table, date_column, blanks=True)
    tickers = np.array(table.text(table.key_column).to_pylist(), str)
    actions = table.words(action_column)

    for row in np.flatnonzero(~np.isin(actions, _ACTIONS))[:1]:
        raise table.error(row, action_column, f"is not an action. {suggest(str(actions[row]), _ACTIONS)}")
    closed = actions == "closed"
    table.refuse(np.isnat(dates) & (actions != "exclude"), action_column, "needs a date.")
    table.refuse((tickers == "") & ~closed, action_column, "needs a ticker.")
    table.refuse(
        (tickers != "") & closed, action_column, "is for the whole exchange. Leave its ticker empty."
    )
    overrides = pd.DataFrame({"date": dates.astype("datetime64[us]"), "ticker": tickers, "action": actions})
    opposed = overrides.duplicated(["date", "ticker"]) & ~overrides.duplicated()
    table.refuse(opposed.to_numpy(), action_column, "contradicts an earlier row.")
    return overrides.drop_duplicates(ignore_index=True)
