"""Who was in the index on each date, and which sector each stock is in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.errors import InputError, list_some
from .data import MarketData
from .validation.days import RECENT_ROWS
from .validation.panels import trailing_count

_FEWEST_MATCHED = 0.1
_NEARLY_ALL_PRICED = 0.98


@dataclass(frozen=True)
class Membership:
    members: np.ndarray
    """Date by ticker."""
    count: np.ndarray
    """By date, with the members that have no prices."""
    notes: tuple[str, ...]


def membership_on(spells: pd.DataFrame | None, dates: pd.DatetimeIndex, quoted: pd.DataFrame) -> Membership:
    """Members by date. `quoted` says where the source gave a price. With no list, a stock joins then."""
    if spells is None:
        members = np.logical_or.accumulate(quoted.to_numpy(), axis=0)
        still_quoted = trailing_count(quoted.to_numpy(), RECENT_ROWS) > 0
        note = "With no membership list every priced stock is a member, so results may flatter survivors."
        return Membership(members, still_quoted.sum(axis=1), (note,))

    listed = pd.Index(spells["ticker"].unique())
    _require_match("membership list", listed, quoted.columns)
    starts, ends = pd.DatetimeIndex(spells["start"]), pd.DatetimeIndex(spells["end"])
    first_rows = np.where(starts.isna(), 0, np.searchsorted(dates.to_numpy(), starts.to_numpy()))
    end_rows = np.where(ends.isna(), len(dates), np.searchsorted(dates.to_numpy(), ends.to_numpy()))
    notes = []
    if starts.to_numpy().min() > dates.to_numpy()[0]:  # Not so if any is blank, since NaT compares false.
        first_rows[starts == starts.min()] = 0
        notes.append(
            f"The membership list starts on {starts.min():%Y-%m-%d}. Its first members stand in for earlier "
            "dates, which flatters survivors."
        )
    if ends.to_numpy().max() <= dates.to_numpy()[-1]:
        end_rows[ends == ends.max()] = len(dates)
        notes.append(
            f"The membership list ends on {ends.max():%Y-%m-%d}. Its last members are used after that."
        )

    inside = np.zeros((len(dates), len(listed) + 1), bool)  # The spare column is for tickers not in the list.
    for column, first, end in zip(
        listed.get_indexer(pd.Index(spells["ticker"])), first_rows, end_rows, strict=True
    ):
        inside[first:end, column] = True
    return Membership(inside[:, listed.get_indexer(quoted.columns)], inside.sum(axis=1), tuple(notes))


def survivorship_notes(
    market: MarketData, start: str | None = None, end: str | None = None
) -> tuple[str, ...]:
    """A caveat if listed members lack prices from `start` to `end`, both included."""
    if market.coverage is None or not market.has_member_list:
        return ()
    coverage = market.coverage.loc[start:end].query("members > 0")
    shares = coverage["priced"] / coverage["members"]
    if shares.empty or shares.to_numpy().mean() > _NEARLY_ALL_PRICED:
        return ()
    first, last = (f"{day:%Y-%m-%d}" for day in shares.index[[0, -1]])
    if first == last:
        return (f"On {last}, only {shares.min():.0%} of the index's members have a price.",)
    return (
        f"From {first} to {last}, {shares.mean():.0%} of the index's members have a price, and on "
        f"{shares.idxmin():%Y-%m-%d} only {shares.min():.0%}. "
        "Where the missing ones are those that failed, returns are flattered.",
    )


def sectors_of(sectors: pd.Series | None, tickers: pd.Index) -> tuple[pd.Series | None, tuple[str, ...]]:
    """The tickers' sectors, with a note on those that have none."""
    if sectors is None:
        return None, ()
    sectors = sectors.dropna()
    if sectors.index.has_duplicates:
        raise InputError(f"The sectors list {list_some(sectors.index[sectors.index.duplicated()])} twice.")
    _require_match("sectors", sectors.index, tickers)
    missing = tickers.difference(sectors.index)
    notes = (f"No sector is given for {list_some(missing)}.",) if len(missing) else ()
    return sectors.reindex(tickers), notes


def _require_match(name: str, listed: pd.Index, tickers: pd.Index) -> None:
    matched = len(listed.intersection(tickers))
    if matched <= _FEWEST_MATCHED * min(len(listed), len(tickers)):
        raise InputError(
            f"Only {matched} tickers of the {name} ({list_some(listed, 3)}) are among the prices' "
            f"({list_some(tickers, 3)}). Check that both are for one market and spell tickers alike."
        )
