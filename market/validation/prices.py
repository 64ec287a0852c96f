"""Prices that are not prices: impossible values, erratic series and stale runs."""

import numpy as np

from .findings import Findings, run_starts
from .ledger import Ledger
from .panels import Cadence, count_since, log_moves, trailing_count
from .suite import unexpected_cells

QUARANTINE_DAYS = 63
WILD_MOVE = 0.5
_THIN_SHARE = 0.3  # A stock whose price repeats this often is thinly traded, or moves in coarse ticks.
_THIN_DAYS = 126


def drop_impossible(prices: np.ndarray, findings: Findings) -> None:
    """Blanks zero, negative and infinite prices, in place."""
    failed = unexpected_cells((prices < 1e-6) | (prices > 1e9), price=prices)
    if not failed.any():
        return
    for name, cells in (("zero", prices == 0), ("negative", prices < 0), ("infinite", prices > 0)):
        findings.add_runs(failed & cells, "invalid_price", "dropped", f"The price is {name} from this day.")
    prices[failed] = np.nan


def quarantine_erratic(
    prices: np.ndarray, kept: np.ndarray, cadence: Cadence, findings: Findings
) -> np.ndarray:
    """Blanks a stock's prices, in place, while it has had too many wild moves lately. Returns those cells."""
    wild = (np.abs(log_moves(prices)) > cadence.jump(WILD_MOVE)) & ~kept
    counts = trailing_count(wild, _quarantine_rows(cadence))
    quarantined = unexpected_cells(counts > 2, wild_moves=counts)
    detail = "Too many wild moves: the stock's prices are ignored until they calm down."
    findings.add_runs(quarantined, "erratic_prices", "quarantined", detail)
    prices[quarantined] = np.nan
    return quarantined


def strike_wild_moves(ledger: Ledger, quarantined: np.ndarray, kept: np.ndarray, cadence: Cadence) -> None:
    """Once a stock is quarantined, the wild moves that led there are no longer believed."""
    for start, column in np.argwhere(run_starts(quarantined)):
        for row in range(max(0, start - _quarantine_rows(cadence)), start):
            growth = 1 + ledger.history(row, column)[-1].value
            if not kept[row, column] and abs(np.log(max(growth, 1e-300))) > cadence.jump(WILD_MOVE):
                ledger.revise(row, column, start, 0.0)


def _quarantine_rows(cadence: Cadence) -> int:
    return cadence.rows(QUARANTINE_DAYS, at_least=12)


def drop_stale(
    prices: np.ndarray, repeats: np.ndarray, volumes: np.ndarray | None, fewest: int, findings: Findings
) -> list[tuple[int, int, int]]:
    """Blanks each run of repeated prices, in place, from the day on which it is long enough to be stale.

    Returns the (row, column, known row) of the runs' earlier prices, which were believed until then.
    """
    moved = ~np.isnan(prices) & ~repeats
    lengths = count_since(repeats, moved)
    earlier_repeats = trailing_count(repeats, _THIN_DAYS) - lengths
    patient = earlier_repeats > _THIN_SHARE * _THIN_DAYS
    if volumes is not None:
        patient |= volumes > 0
    limits = np.where(patient, np.float32(2 * fewest), np.float32(fewest))
    if volumes is not None:
        limits[volumes == 0] = 1
    shares = np.divide(lengths, limits, out=limits, dtype=np.float32)
    failed = unexpected_cells(repeats & (shares > 0.5), repeats_over_limit=shares)

    failures = count_since(failed, moved)
    believed = []
    for known_row, column in np.argwhere(failed & (failures == 1)):
        rows = np.flatnonzero(repeats[: known_row + 1, column])[-lengths[known_row, column] :]
        detail = f"The price stays at {prices[known_row, column]:.6g}, and is ignored until it moves."
        findings.add(rows[0], column, "stale_price", "dropped", detail, known_row)
        believed += [(row, column, known_row) for row in rows[:-1]]
    prices[repeats & (failures > 0)] = np.nan
    return believed
