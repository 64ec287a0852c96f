"""Speed against skfolio and PyPortfolioOpt, on the same data in the same run.

The job is Ledoit-Wolf on 756 days of the S&P panel, then long-only minimum variance with a 5% cap.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from panels import Panel, add_data_argument, sp500
from threadpoolctl import threadpool_limits
from timing import median_seconds, peer_walk, run_command, write_strategy

from covpool.core.strategy import DEFAULT_METHODS
from covpool.estimators import make_estimator
from covpool.portfolio import backtest

WINDOW, CAP = 756, 0.05
JOB = {"window": WINDOW, "cap": CAP}


class Row(NamedTuple):
    measure: str
    value: float
    required: float | None = None
    goal: float | None = None
    higher_is_better: bool = False

    def meets(self, target: float | None) -> bool:
        return target is None or (self.value >= target if self.higher_is_better else self.value <= target)

    def __str__(self) -> str:
        targets = (
            "" if each is None else f"{each:g} {'met' if self.meets(each) else 'MISSED'}"
            for each in (self.required, self.goal)
        )
        return f"| {self.measure} | {self.value:.3g} | {' | '.join(targets)} |"


def fit_costs(panel: Panel) -> Iterator[Row]:
    """One fit in calls of eigh at the same size, both on one thread: the median over five windows."""
    with threadpool_limits(1):
        for method in DEFAULT_METHODS:
            costs = []
            for end in np.linspace(WINDOW, len(panel.returns), 5).astype(int):
                window = panel.returns.iloc[end - WINDOW : end]
                sample = np.cov(window, rowvar=False)
                fit = median_seconds(lambda: make_estimator(method).fit(window, sectors=panel.sectors))  # noqa: B023
                costs.append(fit / median_seconds(lambda: np.linalg.eigh(sample)))  # noqa: B023
            targets = (100, 40) if method == "hbcme" else (20, 8)
            yield Row(f"one `{method}` fit, in calls of `eigh`", float(np.median(costs)), *targets)


def best_pyportfolioopt(panel: Panel) -> dict[str, object]:
    """Its solver, its BLAS threads, and daily or annual units, on which OSQP's stopping rule depends."""
    options = product(("OSQP", "CLARABEL"), (1, None), (1, 252))
    settings = [dict(zip(("solver", "threads", "frequency"), each, strict=True)) for each in options]
    return min(
        settings, key=lambda each: peer_walk("pyportfolioopt", panel.returns, every=420, **JOB, **each)[0]
    )


def against_peers(panel: Panel, folder: Path) -> Iterator[Row]:
    returns, best = panel.returns, best_pyportfolioopt(panel)

    def walk() -> object:
        return backtest(returns, "ledoit_wolf", window=WINDOW, every=21, lag=0, max_weight=CAP)

    weights = backtest(returns, "ledoit_wolf", window=WINDOW, every=21, lag=0, max_weight=CAP).weights
    ours = median_seconds(walk, 5)
    skfolio = min(peer_walk("skfolio", returns, every=21, jobs=jobs, **JOB)[0] for jobs in (1, 2))
    pypfopt, theirs = peer_walk("pyportfolioopt", returns, every=21, **JOB, **best)
    for name, seconds in (("skfolio", skfolio), ("PyPortfolioOpt", pypfopt), ("`backtest`", ours)):
        yield Row(f"{name}, ms for each of {len(weights)} monthly windows", 1e3 * seconds / len(weights))
    last = weights.loc[returns.index[range(WINDOW, len(returns), 21)[-1] - 1]]
    yield Row("largest gap to PyPortfolioOpt's last weights", float(np.abs(last - theirs).max()))
    yield Row("`backtest`, times the fastest peer's speed", min(skfolio, pypfopt) / ours, 10, 20, True)

    common = ['data.prices = "prices.parquet"', f"portfolio.max_weight = {CAP}"]
    weekly = write_strategy(
        folder, "weekly", *common, 'estimation.methods = ["ledoit_wolf"]', "schedule.every = 5"
    )
    cold = np.median(
        [run_command(folder, "backfill", weekly, "--store", f"weekly{n}").seconds for n in range(3)]
    )
    loop = peer_walk("pyportfolioopt", returns, every=5, **JOB, **best)[0]
    yield Row("weekly `covpool backfill` from a cold start, seconds", float(cold))
    yield Row("the same, times the speed of PyPortfolioOpt's bare loop", loop / float(cold), 3, 5, True)

    monthly = write_strategy(folder, "monthly", *common, 'data.sectors = "sectors.csv"')
    first, again = (run_command(folder, "backfill", monthly, "--json") for _ in range(2))
    yield Row("monthly backfill with six methods, seconds", first.seconds)
    yield Row("the same, over skfolio's time for one method", first.seconds / skfolio, goal=1)
    yield Row("the same, peak GB with its server", first.peak_gb, 2)
    yield Row("the same again, estimates computed", again.result["computed"], 0)
    if shutil.which("taskset"):
        one = run_command(folder, "backfill", monthly, "--store", "one-core", prefix=("taskset", "-c", "0"))
        yield Row("the same, speed on all cores over one", one.seconds / first.seconds, 1.7, None, True)
    yield Row(
        "`covpool --help`, seconds",
        float(np.median([run_command(folder, "--help").seconds for _ in range(5)])),
        0.5,
    )


def report(data: Path) -> bool:
    """Print the table. True if every required figure is met."""
    panel, met = sp500(data), True
    print("| measure | value | required | goal |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, prices = Path(name), 100 * (1 + panel.returns).cumprod()
        prices.loc[prices.index[0] - np.timedelta64(1, "D")] = 100.0
        prices.sort_index().to_parquet(folder / "prices.parquet")
        panel.sectors.to_csv(folder / "sectors.csv")
        for rows in (fit_costs(panel), against_peers(panel, folder)):
            for row in rows:
                print(row, flush=True)
                met &= row.meets(row.required)
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    sys.exit(not report(parser.parse_args().data))
