"""The user's own decisions about single returns, tickers and days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.errors import InputError, suggest
from .findings import Findings


@dataclass(frozen=True)
class Overrides:
    """Marked cells of the price panel."""

    kept: np.ndarray
    dropped: np.ndarray
    excluded: np.ndarray


def declared_closures(overrides: pd.DataFrame | None) -> pd.DatetimeIndex:
    days = [] if overrides is None else overrides.loc[overrides["action"] == "closed", "date"]
    return pd.DatetimeIndex(days).unique()


def place_overrides(
    overrides: pd.DataFrame | None, prices: pd.DataFrame, known_tickers: set[str], findings: Findings
) -> Overrides:
    """Finds each override's cells. One that matches nothing is refused, since it is probably a slip."""
    placed = Overrides(*np.zeros((3, *prices.shape), bool))
    if overrides is None:
        return placed
    dates, tickers = prices.index.to_numpy(), prices.columns.tolist()
    chosen = overrides[overrides["action"] != "closed"]
    for day, ticker, action in zip(chosen["date"], chosen["ticker"], chosen["action"], strict=True):
        if ticker not in known_tickers:
            raise InputError(
                f"The overrides name {ticker!r}, which has no prices. {suggest(ticker, known_tickers)}"
            )
        row = 0 if pd.isna(day) else int(np.searchsorted(dates, np.datetime64(day)))
        if ticker not in tickers or row == len(dates):
            continue
        column = tickers.index(ticker)
        if action == "exclude":
            placed.excluded[row:, column] = True
            row += int(np.argmax(np.append(prices[ticker].notna().to_numpy()[row:], True)))
            if row < len(dates):
                findings.add(row, column, "override", "excluded", "The overrides file excludes this stock.")
        elif dates[row] != day or pd.isna(prices.iat[row, column]):
            raise InputError(
                f"The overrides say to {action} {ticker} on {str(day)[:10]}, when it has no price."
            )
        else:
            cells, done = (placed.kept, "kept") if action == "keep" else (placed.dropped, "dropped")
            cells[row, column] = True
            findings.add(row, column, "override", done, f"The overrides file says to {action} this return.")
    return placed
