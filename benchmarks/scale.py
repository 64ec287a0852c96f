"""Growth in time and memory up to 5,000 simulated stocks over 20 years, and with the number of windows."""

import argparse
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from panels import add_data_argument
from timing import run_command, write_strategy

from covpool.market.simulation import simulate_market


def more_stocks(folder: Path) -> None:
    print("| stocks | `ingest` | one window of the six default methods |\n|---|---|---|")
    for stocks in (500, 1250, 2500, 5000):
        simulate_market(stocks, 5040).write(folder)
        strategy = write_strategy(
            folder, "wide", 'data = { prices = "prices.parquet", sectors = "sectors.csv" }'
        )
        runs = (
            run_command(folder, "ingest", strategy),
            run_command(folder, "backfill", strategy, "--start", "2024-12-15"),
        )
        print(f"| {stocks} |", *(f"{run.seconds:.0f} s, {run.peak_gb:.1f} GB |" for run in runs), flush=True)


def more_windows(folder: Path, data: Path) -> None:
    print(
        "\n| daily rebalancing of the S&P | estimates | time and memory | tasks recorded |\n|---|---|---|---|"
    )
    strategy = write_strategy(
        folder,
        "daily",
        f'data.prices = "{(data / "sp500_daily_2005_2025.parquet").resolve()}"',
        'estimation.methods = ["ledoit_wolf", "rcme"]',
        "schedule.every = 1",
        "compute.windows_per_task = 4",
    )
    for start in ("2022-01-01", "2005-01-01"):
        home = folder / f"home{start}"
        prefix = ("env", f"PREFECT_HOME={home}")
        run = run_command(
            folder, "backfill", strategy, "--start", start, "--store", start, "--json", prefix=prefix
        )
        with closing(sqlite3.connect(home / "prefect.db")) as database:
            query = (
                "SELECT count(*) FROM task_run WHERE state_type = 'COMPLETED' AND task_key LIKE 'estimate%'"
            )
            (recorded,) = database.execute(query).fetchone()
        windows = run.result["computed"] // 2
        planned = 3 * -(-windows // 4)  # with the baseline; an unforeseen frozen holding adds a task
        cells = f"from {start[:4]}", run.result["computed"], f"{run.seconds:.0f} s, {run.peak_gb:.1f} GB"
        print("|", *(f"{cell} |" for cell in cells), f"{recorded}, for {planned} planned |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    with tempfile.TemporaryDirectory() as name:
        more_stocks(Path(name))
        more_windows(Path(name), parser.parse_args().data)
