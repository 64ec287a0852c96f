"""Today's weights on past returns."""

import math

import numpy as np
import pandas as pd

from .performance import trailing_periods, trailing_rms

LEAST_COVERAGE = 0.5
"""A period is replayed only if stocks with a return of their own make up this much of the gross weight."""
WORST_COUNT = 5
_FEWEST_FOR_BETA = 20


def replay(
    weights: pd.Series, history: pd.DataFrame, benchmark: pd.Series | None, periods_per_year: float
) -> dict[str, pd.DataFrame]:
    """The tables `replay` (every period, at constant weights) and `worst_periods`."""
    held = history.reindex(columns=weights.index).astype(float)
    size = weights.abs().to_numpy()
    covered = pd.Series(held.notna().to_numpy() @ size / (size.sum() or 1), index=held.index)
    held, covered = held.loc[covered >= LEAST_COVERAGE], covered.loc[covered >= LEAST_COVERAGE]
    stocks = pd.DataFrame(_fill_gaps(held.to_numpy()), index=held.index, columns=held.columns)
    index = pd.Series(np.nan, index=held.index) if benchmark is None else benchmark.reindex(held.index)
    dates = pd.DatetimeIndex(held.index)

    worst = [_worst("period", np.arange(len(dates)), stocks, weights, index, covered)]
    if periods_per_year > 20:
        months = dates.to_numpy().astype("datetime64[M]")
        worst.append(_worst("month", months, stocks, weights, index, covered))

    returns = stocks.to_numpy() @ weights.to_numpy()
    volatility = trailing_rms(returns, trailing_periods(periods_per_year)) * math.sqrt(periods_per_year)
    path = {
        "date": dates,
        "portfolio": returns,
        "benchmark": index.to_numpy(dtype=float),
        "covered": covered.to_numpy(),
        "realised_vol": volatility,
    }
    return {"replay": pd.DataFrame(path), "worst_periods": pd.concat(worst, ignore_index=True)}


def _fill_gaps(returns: np.ndarray) -> np.ndarray:
    """A missing return becomes the stock's beta times the mean return of the other holdings.

    A zero would make a recent listing look as if it had sat out every past crash.
    """
    seen = ~np.isnan(returns)
    if seen.all():
        return returns
    known = np.where(seen, returns, 0)
    market = known.sum(axis=1) / seen.sum(axis=1)
    variation = market**2 @ seen
    enough = (seen.sum(axis=0) >= _FEWEST_FOR_BETA) & (variation > 0)
    betas = np.divide(market @ known, variation, out=np.ones(len(variation)), where=enough)
    return np.where(seen, returns, np.maximum(np.outer(market, betas), -1))


def _worst(
    horizon: str,
    labels: np.ndarray,
    stocks: pd.DataFrame,
    weights: pd.Series,
    benchmark: pd.Series,
    covered: pd.Series,
) -> pd.DataFrame:
    """The worst spans of equal labels, for a portfolio bought at a span's start and held to its end."""
    _, starts, lengths = np.unique(labels, return_index=True, return_counts=True)
    gains = (np.multiply.reduceat(1 + stocks.to_numpy(), starts) - 1) * weights.to_numpy()
    totals = gains.sum(axis=1)
    worst = np.argsort(totals, kind="stable")[:WORST_COUNT]
    culprits = np.array([gains[span].argmin() for span in worst], dtype=int)
    return pd.DataFrame(
        {
            "horizon": horizon,
            "start": stocks.index[starts[worst]],
            "end": stocks.index[(starts + lengths - 1)[worst]],
            "portfolio": totals[worst],
            "benchmark": np.multiply.reduceat(1 + benchmark.to_numpy(dtype=float), starts)[worst] - 1,
            "covered": (np.add.reduceat(covered.to_numpy(), starts) / lengths)[worst],
            "worst_ticker": stocks.columns[culprits],
            "worst_contribution": gains[worst, culprits],
        }
    )
