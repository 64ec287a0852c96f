"""What a series of returns earned and risked. A figure that the data cannot give is NaN."""

import math

import numpy as np


def ratio(numerator: float, denominator: float) -> float:
    """The quotient, or NaN where the denominator is not positive."""
    return float(numerator / denominator) if denominator > 0 else math.nan


def mean(values: np.ndarray) -> float:
    """The mean of the values that are not NaN."""
    known = values[~np.isnan(values)]
    return ratio(known.sum(), len(known))


def deviation(values: np.ndarray) -> float:
    """The sample standard deviation. Exactly 0 for a constant, where rounding would leave a trace."""
    if len(values) < 2:
        return math.nan
    return float(values.std(ddof=1)) if np.ptp(values) else 0.0


def growth(returns: np.ndarray) -> np.ndarray:
    """The value of 1 after each period. A portfolio that has lost everything stays at 0."""
    return np.cumprod(np.maximum(1 + returns, 0))


def drawdown(returns: np.ndarray) -> np.ndarray:
    """The loss since the highest value so far, the starting one included, as a positive fraction."""
    value = growth(returns)
    return 1 - value / np.maximum.accumulate(np.maximum(value, 1))


def performance(
    returns: np.ndarray, risk_free: np.ndarray, periods_per_year: float, years: float
) -> dict[str, float]:
    """Annual volatility, total and compound annual return, Sharpe ratio and deepest drawdown.

    The Sharpe ratio uses the periods that have a risk-free return.
    """
    excess = (returns - risk_free)[~np.isnan(risk_free)]
    value, deepest = (growth(returns)[-1], drawdown(returns).max()) if len(returns) else (math.nan, math.nan)
    return {
        "volatility": deviation(returns) * math.sqrt(periods_per_year),
        "total_return": value - 1,
        "annual_return": value ** (1 / (years or 1)) - 1,
        "sharpe": ratio(mean(excess), deviation(excess)) * math.sqrt(periods_per_year),
        "max_drawdown": deepest,
    }


def against_benchmark(
    returns: np.ndarray, benchmark: np.ndarray, periods_per_year: float
) -> dict[str, float]:
    """Beta and annual tracking error, over the periods that have a benchmark return."""
    known = ~np.isnan(benchmark)
    returns, benchmark = returns[known], benchmark[known]
    if len(returns) < 3:
        return {"beta": math.nan, "tracking_error": math.nan}
    return {
        "beta": ratio(np.cov(returns, benchmark)[0, 1], deviation(benchmark) ** 2),
        "tracking_error": deviation(returns - benchmark) * math.sqrt(periods_per_year),
    }


def trailing_periods(periods_per_year: float) -> int:
    """The window of a trailing volatility: a quarter, or 12 periods if that is more."""
    return max(round(periods_per_year / 4), 12)


def trailing_rms(values: np.ndarray, periods: int) -> np.ndarray:
    """The root mean square of each value and those before it. NaN until there are `periods` of them."""
    result = np.full(len(values), np.nan)
    if len(values) >= periods:
        result[periods - 1 :] = np.sqrt(np.convolve(values**2, np.ones(periods) / periods, mode="valid"))
    return result
