"""The papers' walk forward on a user's prices: no lag, no costs, and weights that do not drift."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.data_settings import DataSettings
from ..core.limits import Limits
from ..market.data import MarketData
from ..market.load import load_market
from ..portfolio.backtesting import backtest


@dataclass(frozen=True)
class Outcome:
    """One method's walk."""

    returns: pd.Series
    """Out of sample, and in excess of the risk-free rate where there is one."""
    rebalances: int
    relaxed: int
    """The rebalances at which the optimiser gave way on a limit, or fell back to minimum variance."""


def read_prices(prices: Path, risk_free: Path | None = None) -> MarketData:
    """Validated returns, on the file's own calendar."""
    return load_market(DataSettings(prices=prices, risk_free=risk_free), market=None)


def walk(
    market: MarketData, stocks: pd.Index, method: Any, window: int, every: int, limits: Limits
) -> Outcome:
    """Rebalance every so many rows, from the first with a full window."""
    estimable = market.excess_returns.loc[:, stocks]
    result = backtest(estimable, method, window=window, every=every, lag=0, limits=limits, workers=1)
    # `backtest` lets holdings drift. The papers apply the same weights to every row of a period.
    weights = result.weights.reindex(estimable.index).ffill().shift(1).dropna()
    returns = (weights * market.returns.loc[weights.index, stocks]).sum(axis=1)
    if market.risk_free is not None:
        returns -= market.risk_free.loc[returns.index]
    relaxed = result.events.query("kind in ('relaxed', 'fallback')")
    return Outcome(returns, len(result.weights), len(set(relaxed["as_of"])))


def describe(path: Path, market: MarketData, stocks: pd.Index) -> str:
    """A sentence on the data that a study used."""
    first, last = (f"{day:%Y-%m-%d}" for day in market.returns.index[[0, -1]])
    return (
        f"{path.name}: {len(stocks)} stocks, {len(market.returns)} returns from {first} to {last}, "
        f"after validation (findings: {len(market.issues)})."
    )
