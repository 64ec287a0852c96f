"""How many injected defects validation catches, and how often it is wrong about untouched real panels.

python benchmarks/defects.py DATA_FOLDER          detection rates and false alarms
python benchmarks/defects.py DATA_FOLDER --cost   CPU time and peak memory, up to 5,000 x 5,000
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from covpool.core.data_settings import DataSettings, MarketName
from covpool.market.data import MarketData, RawMarket
from covpool.market.load import load_market
from covpool.market.prepare import prepare_market
from covpool.market.simulation import simulate_market

PANELS: dict[str, MarketName] = {"sp500_daily_2005_2025": "sp500", "hsi_daily_2009_2025": "hsi"}
DEFECTS_PER_KIND = 300
SLOT_ROWS = 150  # Defects in one stock are about this far apart.


@dataclass
class Site:
    """Where one defect goes. The arrays are one stock's, and are changed in place."""

    prices: np.ndarray
    closes: np.ndarray
    row: int
    rng: np.random.Generator
    dividend: float = 0.0
    split: float = 0.0

    def either_way(self, *factors: float) -> float:
        return float(self.rng.choice(factors)) ** self.rng.choice([-1, 1])

    def scale(self, factor: float, rows: int | None = None) -> int:
        span = slice(self.row, None if rows is None else self.row + rows)
        self.prices[span] *= factor
        self.closes[span] *= factor
        return rows or 0


def impossible(site: Site) -> int:
    return site.scale(site.rng.choice([0.0, -1.0, np.inf]), 1)


def spike(low: float, high: float, longest: int) -> Callable[[Site], int]:
    def inject(site: Site) -> int:
        factor = np.exp(site.rng.uniform(np.log(low), np.log(high)))
        return site.scale(site.either_way(factor), int(site.rng.integers(1, longest + 1)))

    return inject


def split(*ratios: float, listed: bool = False) -> Callable[[Site], int]:
    def inject(site: Site) -> int:
        ratio = site.either_way(*ratios)
        site.split = ratio if listed else 0.0
        return site.scale(1 / ratio)

    return inject


def stray(site: Site) -> int:
    site.scale(np.nan, 20)
    site.prices[site.row + 10] = site.prices[site.row - 1] * site.either_way(site.rng.uniform(3, 50))
    return 20


def dividend(site: Site) -> int:
    """The close falls by the dividend, and the adjusted close is adjusted not at all, or twice."""
    share = site.rng.uniform(0.005, 0.08)
    site.dividend = share * site.closes[site.row - 1]
    site.closes[site.row :] *= 1 - share
    site.prices[site.row :] *= site.either_way(1 - share)
    return 0


def stale(site: Site) -> int:
    rows = int(site.rng.integers(5, 40))
    site.prices[site.row : site.row + rows] = site.prices[site.row - 1]
    return rows


KINDS: dict[str, Callable[[Site], int]] = {
    "zero, negative or infinite price": impossible,
    "stray price in a gap, 3 to 50 times": stray,
    "spike of a day, 1.2 to 1.5 times": spike(1.2, 1.5, 1),
    "spike of 1 to 3 days, 1.5 to 20 times": spike(1.5, 20, 3),
    "change of unit, 100 times": split(100),
    "split that the source lists, 5:4 to 20:1": split(1.25, 1.5, 2, 3, 4, 10, 20, listed=True),
    "split that it does not, 3:1 to 20:1": split(3, 4, 5, 10, 20),
    "the same, 2:1": split(2),
    "the same, 3:2": split(1.5),
    "dividend of 0.5% to 8%, missed or doubled": dividend,
    "stale run of 5 to 39 days": stale,
    "gap of 5 to 59 days": lambda site: site.scale(np.nan, int(site.rng.integers(5, 60))),
}
"""Each injects a defect and returns the number of rows that it spoils before the next good price."""


def clean_part(market: MarketData) -> pd.DataFrame:
    """The stocks that have a valid price on every trading day."""
    return market.prices.dropna(axis=1)


def detection(prices: pd.DataFrame, inject: Callable[[Site], int], seed: int) -> tuple[float, float]:
    """The shares of defects that were removed, and that were either removed or put under review.

    Removed means that no spoilt row is estimable, and that holders earn the true return to within 0.1%.
    """
    rng = np.random.default_rng(seed)
    true, spoilt, closes = (prices.to_numpy(copy=True) for _ in range(3))
    slots = np.arange(SLOT_ROWS, len(prices) - SLOT_ROWS, SLOT_ROWS)
    defects, events = [], []
    for place in np.sort(rng.choice(len(slots) * prices.shape[1], DEFECTS_PER_KIND, replace=False)):
        column, slot = divmod(place, len(slots))
        site = Site(spoilt[:, column], closes[:, column], slots[slot] + rng.integers(60), rng)
        defects.append((site.row, column, inject(site)))
        events.append((prices.index[site.row], prices.columns[column], site.dividend, site.split))
    raw = RawMarket(
        pd.DataFrame(spoilt, prices.index, prices.columns),
        closes=pd.DataFrame(closes, prices.index, prices.columns),
        events=pd.DataFrame(events, columns=["date", "ticker", "dividend", "split"]),
    )
    market = prepare_market(raw)
    returns, estimable, reviewed = (
        panel.reindex(prices.index).to_numpy(float)
        for panel in (market.returns, market.estimable, market.under_review)
    )
    removed, noticed = [], []
    for row, column, rows in defects:
        span = slice(row, row + rows + 1), column
        error = np.nanprod(1 + returns[span]) / (true[row + rows, column] / true[row - 1, column]) - 1
        hidden = not rows or (np.isnan(returns[span][:-1]).all() and not estimable[span].any())
        removed.append(abs(error) < 1e-3 and hidden)
        noticed.append(removed[-1] or reviewed[span].any())
    return float(np.mean(removed)), float(np.mean(noticed))


def report_detection(folder: Path) -> None:
    markets = {
        name: load_market(DataSettings(prices=folder / f"{name}.parquet"), market)
        for name, market in PANELS.items()
    }
    panels = [clean_part(market) for market in markets.values()]
    print("Removed, then removed or reviewed, in", " and ".join(map(str, (panel.shape for panel in panels))))
    for seed, (kind, inject) in enumerate(KINDS.items()):
        shares = (detection(panel, inject, seed) for panel in panels)
        print(f"| {kind} |", " | ".join(f"{removed:.1%} | {noticed:.1%}" for removed, noticed in shares), "|")

    markets["simulated"] = prepare_market(RawMarket(simulate_market(500, 5000).prices))
    for name, market in markets.items():
        print(f"\n{name}, untouched: {market.returns.count().sum():,} returns")
        print("most stocks under review at once:", market.under_review.sum(axis=1).max())
        print(market.issues.groupby(["check", "action"]).size().to_string())
        changed = market.issues["check"].isin(["spike", "split", "unit_change", "level_shift", "stray_price"])
        for issue in market.issues[changed].itertuples():
            print(f"  {issue.date:%Y-%m-%d} {issue.ticker}: {issue.detail}")


def cost(path: Path) -> str:
    start = time.process_time()
    market = load_market(DataSettings(prices=path), "sp500")
    seconds = time.process_time() - start
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return f"{market.prices.shape}: {seconds:.1f} s of CPU, peak {peak_bytes / 1e9:.2f} GB"


def report_cost(folder: Path) -> None:
    """Each size is read in a new process, so the time includes importing great-expectations."""
    prices = pd.read_parquet(folder / "sp500_daily_2005_2025.parquet").set_index("date")
    with TemporaryDirectory() as scratch:
        for copies in (1, 4, 10):
            path = Path(scratch) / f"{copies}.parquet"
            pd.concat([prices.add_suffix(f"X{copy}") for copy in range(copies)], axis=1).to_parquet(path)
            with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                print(pool.submit(cost, path).result())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "folder", type=Path, help="holds " + " and ".join(f"{name}.parquet" for name in PANELS)
    )
    parser.add_argument("--cost", action="store_true")
    arguments = parser.parse_args()
    (report_cost if arguments.cost else report_detection)(arguments.folder)
