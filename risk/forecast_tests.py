"""Whether the forecasts of volatility, VaR and expected shortfall came true."""

import math

import numpy as np
from scipy.special import chdtrc, xlogy

from .performance import deviation, mean, ratio

FEWEST_PERIODS = 12


def bias(returns: np.ndarray, forecast: np.ndarray) -> float:
    """The standard deviation of each return over its one-period forecast volatility. 1 is right."""
    return deviation(_standardise(returns, forecast))


def bias_margin(returns: np.ndarray, forecast: np.ndarray) -> float:
    """Half the width of the 95% band around 1 in which the bias of a right forecast falls."""
    z = _standardise(returns, forecast)
    if len(z) < FEWEST_PERIODS:
        return math.nan
    squares = (z - z.mean()) ** 2
    kurtosis = ratio(np.mean(squares**2), squares.mean() ** 2)
    return 1.96 * float(np.sqrt(np.maximum(kurtosis - 1, 0) / (4 * len(z))))


def qlike(returns: np.ndarray, forecast: np.ndarray) -> float:
    """The mean of ln v + r^2 / v, for the one-period forecast variance v. Lower is better."""
    variance = np.where(forecast > 0, forecast**2, np.nan)
    return mean(np.log(variance) + returns**2 / variance)


def kupiec(breached: np.ndarray, expected_rate: float) -> float:
    """The p-value of Kupiec's (1995) test that breaches come at the expected rate."""
    if len(breached) < FEWEST_PERIODS:
        return math.nan
    count = breached.sum()
    expected = xlogy(count, expected_rate) + xlogy(len(breached) - count, 1 - expected_rate)
    return _likelihood_ratio_test(_best_log_likelihood(breached) - expected)


def christoffersen(breached: np.ndarray) -> float:
    """The p-value of Christoffersen's (1998) test that one breach does not foretell the next."""
    if len(breached) < FEWEST_PERIODS:
        return math.nan
    before, after = breached[:-1], breached[1:]
    apart = _best_log_likelihood(after[before]) + _best_log_likelihood(after[~before])
    return _likelihood_ratio_test(apart - _best_log_likelihood(after))


def var_backtest(
    returns: np.ndarray, var: np.ndarray, shortfall: np.ndarray, level: float
) -> dict[str, float]:
    """Breaches of a VaR at a confidence `level` such as 0.99. VaR and shortfall are positive losses."""
    known = ~np.isnan(var)
    losses, shortfall = -returns[known], shortfall[known]
    breached = losses > var[known]
    return {
        "periods": len(losses),
        "breaches": int(breached.sum()),
        "expected_breaches": (1 - level) * len(losses),
        "breach_rate": ratio(breached.sum(), len(losses)),
        "kupiec_p": kupiec(breached, 1 - level),
        "christoffersen_p": christoffersen(breached),
        "shortfall_ratio": ratio(losses[breached].sum(), shortfall[breached].sum()),
    }


def _standardise(returns: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    known = forecast > 0
    return returns[known] / forecast[known]


def _best_log_likelihood(breached: np.ndarray) -> float:
    counts = np.array([breached.sum(), (~breached).sum()])
    return float(xlogy(counts, counts / max(len(breached), 1)).sum())


def _likelihood_ratio_test(log_likelihood_gain: float) -> float:
    return float(chdtrc(1, max(2 * log_likelihood_gain, 0)))
