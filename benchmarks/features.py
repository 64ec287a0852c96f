"""Every feature through the interface that users call, on small and large simulated markets."""

import argparse
import json
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from timing import median_seconds, peer_walk, run_command, serving, write_strategy

from covpool.core.data_settings import DataSettings
from covpool.core.errors import CovpoolError
from covpool.estimators import METHODS, make_estimator
from covpool.market.files import read_market_files
from covpool.market.simulation import simulate_market
from covpool.portfolio import backtest
from covpool.risk.report import render_report
from covpool.studies.catalogue import STUDIES

SIZES = {"20 x 1 year": (20, 252, 126), "500 x 8 years": (500, 2016, 756)}  # stocks, days, window
PEER_HAS = (
    "min_variance",
    "mean_variance",
    "target_return",
    "max_sharpe",
    "shorts",
    "sector caps",
    "cost penalty",
)

Timings = Iterator[tuple[str, str]]


def estimators(stocks: int, days: int, window: int) -> Timings:
    market = simulate_market(stocks, days, seed=7, ragged=False)
    for name in METHODS:
        fit = partial(make_estimator(name).fit, market.returns.iloc[-window:], sectors=market.sectors)
        try:
            yield f"fit `{name}`", f"{1e3 * median_seconds(fit):.1f} ms"
        except CovpoolError:
            yield f"fit `{name}`", "no answer"


def portfolios(stocks: int, days: int, window: int) -> Timings:
    """Time for each window, and in brackets how many times as long PyPortfolioOpt takes."""
    market, cap = simulate_market(stocks, days, seed=7, ragged=False), max(0.05, 3 / stocks)
    features: dict[str, dict[str, Any]] = {
        "min_variance": {},
        "mean_variance": {"objective": "mean_variance", "risk_aversion": 5, "means": "sample"},
        "target_return": {"objective": "target_return", "target_return": 0.1, "means": "sample"},
        "max_sharpe": {"objective": "max_sharpe", "means": "sample"},
        "min_tracking_error": {
            "objective": "min_tracking_error",
            "benchmark_weights": market.prices.iloc[0] ** 2,
        },
        "risk_parity": {"objective": "risk_parity"},
        "shorts": {"min_weight": -math.inf, "max_weight": math.inf},
        "gross leverage": {"min_weight": -cap, "max_gross": 1.6},
        "sector caps": {"max_sector_weight": 0.3},
        "turnover limit": {"max_turnover": 0.05},
        "cost penalty": {"cost_bps": 5, "cost_penalty": 0.1},
        "ragged universe": {"returns": simulate_market(stocks, days, seed=7).returns},
    }
    common = {
        "returns": market.returns,
        "window": window,
        "every": 21,
        "max_weight": cap,
        "sectors": market.sectors,
    }
    for name, settings in features.items():
        walk = partial(backtest, method="ledoit_wolf", **common | settings)
        windows, seconds, versus = len(walk().weights), median_seconds(walk), ""
        if name in PEER_HAS:
            task = {
                "window": window,
                "every": 21,
                "cap": cap,
                "feature": name,
                "sectors": market.sectors.tolist(),
            }
            versus = f" ({peer_walk('pyportfolioopt', market.returns, **task)[0] / seconds:.0f}x)"
        yield f"`backtest`, {name}", f"{1e3 * seconds / windows:.1f} ms{versus}"


def files(stocks: int, days: int, window: int) -> Timings:
    prices = simulate_market(stocks, days, seed=7).prices.round(4)
    long = pd.Series(prices.rename_axis(columns="ticker").stack(), name="price").dropna()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prices.to_parquet(folder / "wide.parquet")
        prices.to_csv(folder / "wide.csv")
        prices.to_csv(folder / "wide.csv.gz")
        prices.to_csv(folder / "european.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
        prices.to_excel(folder / "wide.xlsx")
        long.to_csv(folder / "long.csv")
        (folder / "folder").mkdir()
        for ticker, column in prices.items():
            column.dropna().rename("Adj Close").to_csv(folder / "folder" / f"{ticker}.csv")
        for path in sorted(folder.iterdir()):
            seconds = median_seconds(partial(read_market_files, DataSettings(prices=path), None))
            yield f"read `{path.name}`", f"{1e3 * seconds:.0f} ms"


@contextmanager
def strategy_folder(stocks: int, days: int, window: int) -> Iterator[tuple[Path, str]]:
    with tempfile.TemporaryDirectory() as name:
        simulate_market(stocks, days, seed=7).write(Path(name))
        data = 'data = { prices = "prices.parquet", sectors = "sectors.csv", risk_free = "rates.csv" }'
        yield Path(name), write_strategy(Path(name), "plan", data, f"estimation.window = {window}")


def commands(stocks: int, days: int, window: int) -> Timings:
    with strategy_folder(stocks, days, window) as (folder, strategy):
        for title, *arguments in (
            ("`ingest`", "ingest"),
            ("`backfill`, six methods", "backfill", "--end", "2024-11-29"),
            ("`backfill`, a month more", "backfill"),
            ("`backfill`, unchanged", "backfill"),
            (
                "`rebalance`, first, with trades",
                "rebalance",
                "--as-of",
                "2024-11-29",
                "--cash",
                1e7,
                "--store",
                "live",
            ),
            ("`rebalance`, a month later", "rebalance", "--as-of", "2024-12-31", "--store", "live"),
        ):
            yield title, f"{run_command(folder, *arguments, strategy).seconds:.1f} s"
        for kind in ("backfill", "rebalance"):
            path = max(folder.glob(f"*/plan/{kind}s/*"))
            tables = {each.stem: pd.read_parquet(each) for each in path.glob("*.parquet")}
            render = partial(render_report, json.loads((path / "manifest.json").read_text()), tables)
            yield f"the report of a {kind}", f"{1e3 * median_seconds(render):.0f} ms"


def ui(stocks: int, days: int, window: int) -> Timings:
    """From the request to the run's end, on a service that is up. The wait for its next poll varies."""
    with strategy_folder(stocks, days, window) as (folder, strategy), serving(folder, strategy) as start:
        yield "`backfill` from the UI, six methods", f"{median_seconds(partial(start, 'backfill'), 1):.1f} s"
        yield "`backfill` from the UI, unchanged", f"{median_seconds(partial(start, 'backfill'), 5):.1f} s"


def studies(stocks: int, days: int, window: int) -> Timings:
    """The small size is `--quick`, and the large one is the paper's."""
    options = ["--quick"] if days == 252 else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate_market(50, 492, seed=7, ragged=False).prices.to_parquet(folder / "hsi.parquet")
        monthly = simulate_market(68, 5700, seed=7, ragged=False).prices.resample("ME").last()
        monthly.to_parquet(folder / "monthly-portfolios.parquet")
        for key, study in STUDIES.items():
            prices = ["--prices", f"{key}.parquet"] if study.prices else []
            yield f"`study {key}`", f"{run_command(folder, 'study', key, *options, *prices).seconds:.1f} s"


GROUPS = {group.__name__: group for group in (estimators, portfolios, files, commands, ui, studies)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    print(f"| feature | {' | '.join(SIZES)} |\n|---|---|---|")
    for key in parser.parse_args().groups:
        for (title, small), (_, large) in zip(*(GROUPS[key](*size) for size in SIZES.values()), strict=True):
            print(f"| {title} | {small} | {large} |", flush=True)
