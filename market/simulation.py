"""A simulated equity market, for the demo, the tests and the benchmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SECTORS = ("Energy", "Financials", "Health", "Industrials", "Technology", "Utilities")
_TAIL_DEGREES = 5
_LATE_SHARE = 0.12
_DELISTED_SHARE = 0.08

_DEMO_STRATEGY = """\
name = "demo"
simulated = true

[data]
prices = "prices.parquet"
sectors = "sectors.csv"
membership = "members.csv"
risk_free = "rates.csv"

[estimation]
window = 504

[portfolio]
max_weight = 0.10
cost_bps = 5
"""


@dataclass(frozen=True)
class SimulatedMarket:
    prices: pd.DataFrame
    sectors: pd.Series
    membership: pd.DataFrame
    rates_percent: pd.Series

    @property
    def returns(self) -> pd.DataFrame:
        return (self.prices / self.prices.shift() - 1).iloc[1:]

    def write(self, folder: Path) -> None:
        """Save as prices.parquet, sectors.csv, members.csv and rates.csv."""
        folder.mkdir(parents=True, exist_ok=True)
        self.prices.reset_index().to_parquet(folder / "prices.parquet", index=False)
        self.sectors.to_csv(folder / "sectors.csv")
        self.membership.to_csv(folder / "members.csv", index=False)
        self.rates_percent.to_csv(folder / "rates.csv")


def simulate_market(
    stocks: int = 60, days: int = 2016, seed: int = 0, ragged: bool = True
) -> SimulatedMarket:
    """Weekday prices with a market, sectors, fat tails and volatility clustering.

    With `ragged`, some stocks list late and some delist.
    """
    rng = np.random.default_rng(seed)
    dates = pd.bdate_range(end="2024-12-31", periods=days, name="date")
    tickers = pd.Index([f"SIM{number:0{len(str(stocks))}}" for number in range(stocks)], name="ticker")
    sector = rng.permutation(stocks) % len(SECTORS)
    betas = np.linspace(1.25, 0.55, len(SECTORS))[sector] + rng.normal(0, 0.18, stocks)

    market = 0.0003 + 0.009 * _clustered_shocks(rng, days, 1)
    sector_moves = 0.006 * _clustered_shocks(rng, days, len(SECTORS))
    own_moves = rng.uniform(0.007, 0.018, stocks) * _clustered_shocks(rng, days, stocks)
    log_prices = np.cumsum(market * betas + sector_moves[:, sector] + own_moves, axis=0)
    prices = rng.uniform(20, 200, stocks) * np.exp(log_prices)

    fate = rng.random(stocks) if ragged else np.full(stocks, 0.5)
    first = np.where(fate < _LATE_SHARE, rng.integers(days // 10, days * 7 // 10, stocks), 0)
    last = np.where(fate > 1 - _DELISTED_SHARE, rng.integers(days // 3, days * 9 // 10, stocks), days)
    day = np.arange(days)[:, None]
    prices[(day < first) | (day >= last)] = np.nan
    ends = dates[np.minimum(last, days - 1)].where(last < days)

    rates = np.abs(2.5 + np.cumsum(rng.normal(0, 0.02, days))).round(2)
    return SimulatedMarket(
        prices=pd.DataFrame(prices, dates, tickers.rename(None)),
        sectors=pd.Series(np.array(SECTORS)[sector], tickers, name="sector"),
        membership=pd.DataFrame({"ticker": tickers, "start_date": dates[first], "end_date": ends}),
        rates_percent=pd.Series(rates, dates, name="rate_pct"),
    )


def write_demo(folder: Path) -> Path:
    """Save the demo's market and return the path of its strategy file."""
    simulate_market().write(folder)
    strategy = folder / "demo.toml"
    strategy.write_text(_DEMO_STRATEGY, encoding="utf-8")
    return strategy


def _clustered_shocks(rng: np.random.Generator, days: int, series: int) -> np.ndarray:
    """GARCH(1,1) with Student's t innovations and unit long-run variance."""
    shocks = rng.standard_t(_TAIL_DEGREES, (days, series)) * np.sqrt(1 - 2 / _TAIL_DEGREES)
    variance = np.ones(series)
    for today in shocks:
        today *= np.sqrt(variance)
        variance = 0.02 + 0.06 * today**2 + 0.92 * variance
    return shocks
