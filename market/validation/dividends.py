"""Adjusted closes that disagree with the source's own closes and dividends."""

import numpy as np

from .findings import Findings
from .panels import previous
from .suite import SUITE, unexpected

_NEARBY_ROWS = 5
_LARGE_YIELD = 0.1
_TOLERANCE = SUITE["dividend_error"]["max_value"]


def repair_dividends(
    prices: np.ndarray, closes: np.ndarray, dividends: np.ndarray, exempt: np.ndarray, findings: Findings
) -> None:
    """Rescales prices, in place, from each ex-date whose adjustment does not match the dividend.

    A source may reinvest at the previous close less the dividend, as Yahoo does, or at the ex-date's
    close. Either passes.
    """
    closes = np.where(np.isnan(prices) | ~np.isfinite(closes) | (closes <= 0), np.nan, closes)
    factors = prices / closes
    steps = np.log(factors / previous(factors))
    rows, columns, amounts = _on_priced_rows(dividends, steps, exempt)
    before, after, applied = previous(closes)[rows, columns], closes[rows, columns], steps[rows, columns]

    # A large dividend that the close did not fall by is itself wrong, often by a factor of 100.
    paid = amounts / before
    unreal = (paid >= 1) | ((paid > _LARGE_YIELD) & (1 - after / before < paid / 4))
    due = -np.log1p(-np.where(unreal, 0.0, paid))
    errors = np.minimum(np.abs(applied - due), np.abs(applied - np.log1p(amounts / after)))
    errors[unreal] = np.where(applied > _LARGE_YIELD, applied, 0.0)[unreal]
    (failed,) = unexpected(dividend_error=errors)

    for index in np.flatnonzero(failed):
        row, column, shortfall = rows[index], columns[index], due[index] - applied[index]
        stray = np.where(dividends[:, column] > 0, np.nan, steps[:, column])
        misdated = np.flatnonzero(np.abs(stray - shortfall) < min(_TOLERANCE, abs(shortfall) / 4))
        misdated = misdated[(misdated != row) & (np.abs(misdated - row) <= _NEARBY_ROWS)]
        if (misdated < row).any():
            detail = "The dividend was adjusted for a few days early."
            findings.add(row, column, "dividend", "noted", detail)
            continue
        prices[row:, column] *= np.exp(shortfall)
        detail = (
            f"A dividend of {amounts[index]:.6g} was adjusted by {applied[index]:.2%}, not {due[index]:.2%}."
        )
        findings.add(row, column, "dividend", "corrected", detail)
        for late in misdated[:1]:
            prices[late:, column] /= np.exp(stray[late])
            findings.add(
                late, column, "dividend", "corrected", "A dividend was adjusted for a few days late."
            )


def _on_priced_rows(
    dividends: np.ndarray, steps: np.ndarray, exempt: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each dividend at the first row, from its ex-date on, that has a return."""
    due = np.zeros_like(dividends)
    waiting = np.zeros(dividends.shape[1])
    started = np.zeros(dividends.shape[1], bool)
    for row, priced in enumerate(~np.isnan(steps)):
        started |= priced
        waiting = np.where(started, waiting + dividends[row], 0.0)
        due[row], waiting = np.where(priced, waiting, 0.0), np.where(priced, 0.0, waiting)
    rows, columns = np.nonzero((due > 0) & ~exempt)
    return rows, columns, due[rows, columns]
