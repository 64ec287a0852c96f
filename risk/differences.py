"""Whether two methods' volatilities or Sharpe ratios differ by more than noise.

These are Ledoit and Wolf's tests (2008, 2011): the delta method on (r1, r2, r1^2, r2^2) with a HAC
covariance. The gradient is applied before the HAC step, which gives the same standard error from one
series per method. The HAC estimate is the equal-weighted cosine one of Lazarus, Lewis, Stock and Watson
(2018), in place of Ledoit and Wolf's kernel: it is never negative, and its t distribution suits short runs.
"""

import math

import numpy as np
import pandas as pd
from scipy.fft import dct
from scipy.special import stdtr, stdtrit

FEWEST_PERIODS = 36
SIGNIFICANCE = 0.05
_ROUNDING = 1e-7
"""Methods that agree to the solver's tolerance hold the same portfolio: there is nothing to test."""

_COLUMNS = ["measure", "method", "other", "periods", "estimate", "low", "high", "p_value", "p_holm"]


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, which bound the chance of any false finding in the family."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def compare_methods(returns: pd.DataFrame, excess: pd.DataFrame, periods_per_year: float) -> pd.DataFrame:
    """Each method against each other one, on the dates that all of them share.

    Both arguments are date by method. The estimate is the method's volatility over the other's
    (`volatility_ratio`), or its annual Sharpe ratio less the other's (`sharpe_difference`), with a
    95% interval. Holm's family is one method's comparisons on one measure.
    """
    rows = []
    for measure, panel in (("volatility_ratio", returns), ("sharpe_difference", excess)):
        panel = panel.dropna()
        panel = panel.loc[:, panel.max() > panel.min()]
        if len(panel) < FEWEST_PERIODS:
            continue
        values = panel.to_numpy()
        means, deviations = values.mean(axis=0), values.std(axis=0, ddof=1)
        z = (values - means) / deviations
        if measure == "volatility_ratio":
            estimates, influence, to_units = np.log(deviations), z**2 / 2, np.exp
        else:
            sharpe, annual = means / deviations, math.sqrt(periods_per_year)
            estimates, influence, to_units = annual * sharpe, annual * (z - sharpe * z**2 / 2), np.positive
        for first, second, interval, *p_values in _differences(estimates, influence):
            pair = panel.columns[first], panel.columns[second]
            rows.append((measure, *pair, len(panel), *to_units(interval), *p_values))
    types = dict(zip(_COLUMNS, ["str"] * 3 + ["int64"] + ["float64"] * 5, strict=True))
    return pd.DataFrame(rows, columns=_COLUMNS).astype(types)


def _differences(estimates: np.ndarray, influence: np.ndarray) -> list[tuple]:
    """For each ordered pair of columns: both indices, (difference, low, high), p and Holm's p."""
    periods, count = influence.shape
    # Far fewer terms than the paper's 0.4 T^(2/3), since a gap between two variances can last for months.
    freedom = int(np.cbrt(periods))
    # Term 0 is the mean, so the influence series need no centring.
    cosines = np.asarray(dct(influence, axis=0, norm="ortho"))[1 : freedom + 1]
    critical = stdtrit(freedom, 1 - SIGNIFICANCE / 2)
    rows = []
    for first in range(count):
        others = np.delete(np.arange(count), first)
        gaps = estimates[first] - estimates[others]
        errors = np.sqrt(np.mean((cosines[:, [first]] - cosines[:, others]) ** 2, axis=0) / periods)
        p_values = 2 * stdtr(freedom, -np.abs(gaps) / np.maximum(errors, _ROUNDING))
        p_values[np.abs(gaps) < _ROUNDING] = 1
        intervals = gaps[:, None] + critical * np.outer(errors, [0, -1, 1])
        rows += zip([first] * len(others), others, intervals, p_values, holm(p_values), strict=True)
    return rows
