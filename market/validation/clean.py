"""The checks on single stocks, in their order.

Every step reads a cell's own row and earlier ones only. What is learnt later goes into the ledger as a
revision, with the row on which it was learnt.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...core.errors import InputError, list_some
from ...core.validation_settings import ValidationSettings
from .diagnosis import KnownSplit
from .dividends import repair_dividends
from .findings import Findings
from .jumps import JumpReview
from .ledger import Ledger
from .moves import measure_moves
from .overrides import Overrides
from .panels import Cadence, count_since, is_repeat, log_moves, previous, rows_skipped, trailing_count
from .prices import drop_impossible, drop_stale, quarantine_erratic, strike_wild_moves
from .suite import unexpected, unexpected_cells
from .user_checks import apply_expectations


@dataclass(frozen=True)
class Quotes:
    """A source's data on the trading days. The arrays are date by ticker."""

    dates: pd.DatetimeIndex
    tickers: pd.Index
    prices: np.ndarray
    closes: np.ndarray | None
    volumes: np.ndarray | None
    events: pd.DataFrame
    """Columns row, column, dividend, split."""
    holes: np.ndarray
    """Rows that follow a stretch with no rows."""
    cadence: Cadence


@dataclass(frozen=True)
class Cleaned:
    returns: np.ndarray
    estimable: np.ndarray
    under_review: np.ndarray
    priced: np.ndarray
    """Whether the price was taken as valid on its own day."""
    revisions: pd.DataFrame


def clean(quotes: Quotes, overrides: Overrides, settings: ValidationSettings, findings: Findings) -> Cleaned:
    prices, cadence = quotes.prices.copy(), quotes.cadence
    review_rows = cadence.rows(settings.review_days)

    drop_impossible(prices, findings)
    table = pd.DataFrame(prices, quotes.dates, quotes.tickers, copy=False)
    unwanted, doubted = apply_expectations(settings.expectations, table, quotes.volumes, findings)
    prices[unwanted & ~overrides.kept] = np.nan
    under_review = trailing_count(doubted & ~overrides.kept, review_rows) > 0

    quarantined = quarantine_erratic(prices, overrides.kept, cadence, findings)
    quoted = ~np.isnan(prices)
    repeats = is_repeat(log_moves(prices)) & ~overrides.kept
    fewest_repeats = cadence.rows(settings.stale_days, at_least=min(3, settings.stale_days))
    once_believed = drop_stale(prices, repeats, quotes.volumes, fewest_repeats, findings)
    _repair_dividends(prices, quotes, overrides, findings)

    ledger, restarts = _open_ledger(prices, quoted, quarantined, quotes, overrides, findings)
    decided = restarts | overrides.kept | overrides.dropped
    moves = log_moves(prices)
    moves[repeats] = np.nan
    unit_unknown = np.zeros(prices.shape, bool)
    JumpReview(
        prices=prices,
        moves=measure_moves(moves, quotes.holes, cadence),
        volumes=quotes.volumes,
        splits=_listed_splits(quotes.events),
        exempt=decided,
        quarantined=quarantined,
        cadence=cadence,
        review_rows=review_rows,
        ledger=ledger,
        findings=findings,
        under_review=under_review,
        unit_unknown=unit_unknown,
    ).run()
    for row, column, known_row in once_believed:
        ledger.revise(row, column, known_row, np.nan)
    strike_wild_moves(ledger, quarantined, overrides.kept, cadence)

    revisions = ledger.close(quotes.dates, quotes.tickers)
    _gate(ledger.returns, quotes.tickers)
    priced = ~np.isnan(prices) & ~unit_unknown
    return Cleaned(ledger.returns, ledger.estimable, under_review | quarantined, priced, revisions)


def _repair_dividends(prices: np.ndarray, quotes: Quotes, overrides: Overrides, findings: Findings) -> None:
    events = quotes.events
    if quotes.closes is None or not events["dividend"].to_numpy().any():
        return
    cells = events["row"].to_numpy(), events["column"].to_numpy()
    dividends, exempt = np.zeros(prices.shape), overrides.kept.copy()
    np.add.at(dividends, cells, events["dividend"].to_numpy())
    # On the day of a split it is not clear which shares a dividend is stated for.
    np.logical_or.at(exempt, cells, events["split"].to_numpy() > 0)
    repair_dividends(prices, quotes.closes, dividends, exempt, findings)


def _listed_splits(events: pd.DataFrame) -> dict[int, list[KnownSplit]]:
    splits: dict[int, list[KnownSplit]] = {}
    listed = events[(events["split"] > 0) & (events["split"] != 1)]
    for row, column, ratio in sorted(zip(listed["row"], listed["column"], listed["split"], strict=True)):
        splits.setdefault(column, []).append(KnownSplit(row, row, ratio))
    return splits


def _open_ledger(
    prices: np.ndarray,
    quoted: np.ndarray,
    quarantined: np.ndarray,
    quotes: Quotes,
    overrides: Overrides,
    findings: Findings,
) -> tuple[Ledger, np.ndarray]:
    """Each return as it reads on its own day, and the cells at which a stock starts afresh."""
    returns = previous(prices)
    np.divide(prices, returns, out=returns)
    returns -= 1
    earned = ~np.isnan(returns)
    skipped = rows_skipped(~np.isnan(prices))
    resumed = earned & (skipped > 0) & ~overrides.kept

    # A year with no quote at all is an exit and a re-entry, or a reused code: no holder earned that move.
    days = np.float32(quotes.cadence.days)
    restarts = unexpected_cells(resumed, missing_days=rows_skipped(quoted).astype(np.float32) * days)
    restarts[1:] |= resumed[1:] & (count_since(quarantined, earned)[:-1] > 0)
    gaps = unexpected_cells(resumed, gap_days=skipped.astype(np.float32) * days)
    for row, column in np.argwhere(gaps | restarts):
        detail = f"A move of {returns[row, column]:+.1%} spans {skipped[row, column] + 1} rows."
        findings.add(row, column, "gap", "dropped" if restarts[row, column] else "not_estimated", detail)

    struck = earned & (restarts | overrides.dropped)
    returns[struck] = 0.0
    one_period = (earned & ~resumed & ~quotes.holes[:, None]) | (earned & overrides.kept)
    return Ledger(returns, one_period & ~struck), restarts


def _gate(returns: np.ndarray, tickers: pd.Index) -> None:
    """The last check: nothing impossible leaves validation, whatever the overrides say."""
    extremes = np.concatenate([np.fmin.reduce(returns), np.fmax.reduce(returns)])
    (failed,) = unexpected(growth=1 + extremes)
    if failed.any():
        names = list_some(tickers.to_numpy()[failed.reshape(2, -1).any(axis=0)])
        raise InputError(f"Impossible returns remain in {names}. Correct the prices or the overrides.")
