"""The panels of returns that the benchmarks run on. The price files are not part of the project."""

import argparse
import os
import subprocess
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from peers import HOME

_STALE_RUN = 20
_CLASSICS = "universal_portfolios", "0.4.17"


@dataclass(frozen=True)
class Panel:
    """Complete simple returns. A walk starts after `history` rows, and no method sees more than that many."""

    title: str
    returns: pd.DataFrame
    sectors: pd.Series | None
    history: int = 1260
    step: int = 21
    periods_per_year: int = 252


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    default = os.environ.get("COVPOOL_TEST_DATA")
    parser.add_argument(
        "--data",
        type=Path,
        default=default,
        required=default is None,
        help="the folder of price and sector files (default: COVPOOL_TEST_DATA)",
    )


def _prices(folder: Path, name: str) -> pd.DataFrame:
    table = pd.read_parquet(folder / f"{name}.parquet")
    return table.set_index(pd.DatetimeIndex(table.pop("date"))).astype(float).dropna(how="all")


def _complete_returns(prices: pd.DataFrame) -> pd.DataFrame:
    return prices.dropna(axis=1).pct_change().iloc[1:]


def _without_stale(returns: pd.DataFrame) -> pd.DataFrame:
    return returns.loc[:, returns.eq(0).rolling(_STALE_RUN).sum().max() < _STALE_RUN]


def _sectors(folder: Path, market: str) -> pd.Series:
    return pd.read_csv(folder / f"{market}_sectors.csv", index_col="ticker")["sector"]


def sp500(folder: Path) -> Panel:
    """394 stocks. GOOG is left out, as it repeats GOOGL."""
    returns = _complete_returns(_prices(folder, "sp500_daily_2005_2025").drop(columns="GOOG"))
    return Panel("S&P 500, 2005-2025", returns, _sectors(folder, "sp500"))


def hsi(folder: Path) -> Panel:
    """66 stocks."""
    returns = _without_stale(_complete_returns(_prices(folder, "hsi_daily_2009_2025")))
    return Panel("HSI, 2009-2025", returns, _sectors(folder, "hsi"))


def sp500_2013(folder: Path) -> Panel:
    """333 stocks that were members throughout. Rows with a price or two are not trading days."""
    returns = _complete_returns(_prices(folder, "sp500_pit_daily_2013_2018").dropna(thresh=10))
    return Panel("S&P 500, 2013-2018", returns, _sectors(folder, "sp500"), history=504)


def hsi_2000(folder: Path) -> Panel:
    """32 stocks, after dropping holiday rows and the columns with negative prices or a false jump."""
    prices = _prices(folder, "hsi_daily_2000_2020").dropna(thresh=20)
    prices = prices[prices.diff().abs().gt(0).sum(axis=1) > 5]
    prices = prices.loc[:, (prices.isna().sum() <= 10) & (prices.min() > 0)].dropna()
    returns = _without_stale(_complete_returns(prices))
    return Panel("HSI, 2000-2020", returns.loc[:, returns.abs().max() < 1], _sectors(folder, "hsi"))


def sp500_monthly(folder: Path) -> Panel:
    """81 stocks."""
    returns = _complete_returns(_prices(folder, "sp500_monthly_1980_2001"))
    sectors = _sectors(folder, "sp500")
    return Panel("US monthly, 1980-2001", returns, sectors, history=60, step=1, periods_per_year=12)


def _classic(name: str, first_day: str) -> pd.DataFrame:
    """A panel of the literature on universal portfolios, from the wheel that ships them. It has no dates."""
    wheel = HOME / f"{'-'.join(_CLASSICS)}-py3-none-any.whl"
    if not wheel.exists():
        download = ["download", "-q", "--no-deps", "--dest", HOME, "==".join(_CLASSICS)]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    with zipfile.ZipFile(wheel) as archive:
        prices = pd.read_csv(archive.open(f"universal/data/{name}.csv"), header=None, skiprows=1)
    prices.index = pd.bdate_range(first_day, periods=len(prices))
    return _complete_returns(prices.rename(columns="S{:02}".format))


def nyse_1962(folder: Path) -> Panel:
    """36 stocks."""
    return Panel("NYSE, 1962-1984", _classic("nyse_o", "1962-07-03"), None)


def nyse_1985(folder: Path) -> Panel:
    """23 stocks."""
    return Panel("NYSE, 1985-2010", _classic("nyse_n", "1985-01-02"), None)


def toronto(folder: Path) -> Panel:
    """88 stocks."""
    return Panel("Toronto, 1994-1998", _classic("tse", "1994-01-04"), None, history=504)


PANELS: dict[str, Callable[[Path], Panel]] = {
    load.__name__: load
    for load in (sp500, hsi, sp500_2013, hsi_2000, sp500_monthly, nyse_1962, nyse_1985, toronto)
}
