"""The risk-free return and the benchmark's return over each period."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.errors import InputError
from .validation.findings import WHOLE_MARKET, issue_table, run_starts

_OLDEST_RATE_DAYS = 95  # A monthly figure from a bulletin can be two months old before it is replaced.


@dataclass(frozen=True)
class RiskFree:
    returns: pd.Series | None
    issues: pd.DataFrame
    notes: tuple[str, ...]


def accrue_rates(annual_rates: pd.Series | None, dates: pd.DatetimeIndex) -> RiskFree:
    """Simple interest over each period's calendar days, at the rate that was known when it began.

    Before the first rate none was known, so none is earned. After the last, that one carries on.
    """
    if annual_rates is None:
        note = "There is no risk-free rate, so results are total returns and no Sharpe ratio is given."
        return RiskFree(None, issue_table(), (note,))
    rates = annual_rates.dropna().sort_index(kind="stable")
    known_days = pd.DatetimeIndex(rates.index).as_unit("ns").to_numpy()
    days, ends = dates.to_numpy(), dates[1:]
    if len(rates) and (known_days[0] > days[-1] or known_days[-1] < days[0] - np.timedelta64(366, "D")):
        raise InputError(
            f"The risk-free rates ({rates.index[0]:%Y-%m-%d} to {rates.index[-1]:%Y-%m-%d}) do not overlap "
            f"the prices ({dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d})."
        )
    known = np.searchsorted(known_days, days[:-1], side="right")
    accrued = np.append(0.0, rates.to_numpy(float))[known] * (np.diff(days) / np.timedelta64(365, "D"))
    ages = days[:-1] - np.append(days[-1], known_days)[known]

    records, notes = [], []
    for periods, check, text in (
        (known == 0, "missing_rate", "No risk-free rate was known yet, so zero is used"),
        (ages > np.timedelta64(_OLDEST_RATE_DAYS, "D"), "old_rate", "An outdated risk-free rate is used"),
    ):
        records += [(day, WHOLE_MARKET, check, "noted", day, f"{text}.") for day in ends[run_starts(periods)]]
        if periods.any():
            span = f"{ends[periods][0]:%Y-%m-%d} to {ends[periods][-1]:%Y-%m-%d}"
            notes.append(f"{text} for {periods.sum()} of {len(ends)} periods, from {span}.")
    return RiskFree(pd.Series(accrued, ends, name="risk_free"), issue_table(records), tuple(notes))


def benchmark_returns(levels: pd.Series | None, dates: pd.DatetimeIndex, daily: bool) -> pd.Series | None:
    """NaN where a level is missing. A weekly or monthly row may be stamped a few days after its close."""
    if levels is None:
        return None
    levels = levels.where(np.isfinite(levels) & (levels > 0)).dropna().sort_index()
    levels.index = pd.DatetimeIndex(levels.index).as_unit("ns")
    aligned = levels.reindex(dates, method="ffill", tolerance=pd.Timedelta(days=0 if daily else 4))
    return (aligned / aligned.shift() - 1).iloc[1:].rename("benchmark")
