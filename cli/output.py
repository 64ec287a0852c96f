"""What the command line shows: progress on standard error, the result on standard output."""

import json
import math
from collections.abc import Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from ..core.progress import listener
from ..core.result import RunResult

if TYPE_CHECKING:
    from ..storage.runs import Run

_COLUMNS = {
    "backfill": {
        "volatility": ("Volatility", ".2%"),
        "annual_return": ("Return", ".2%"),
        "sharpe": ("Sharpe", ".2f"),
        "max_drawdown": ("Drawdown", ".1%"),
        "turnover": ("Turnover", ".1%"),
        "bias": ("Bias", ".2f"),
    },
    "rebalance": {
        "forecast_vol": ("Forecast vol", ".2%"),
        "model_vol": ("Model vol", ".2%"),
        "var_99": ("VaR 99%", ".2%"),
        "names": ("Stocks", ".0f"),
        "turnover": ("Turnover", ".1%"),
    },
}


@contextmanager
def progress_bars() -> Generator[None]:
    """Bars on a terminal. In a log, a line at each tenth of a stage."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bars: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal
    ) as progress:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                bars[stage] = progress.add_task(stage)
            progress.update(bars[stage], completed=done, total=total)
            tenth = 10 * done // max(total, 1)
            if not console.is_terminal and tenths.get(stage) != tenth:
                tenths[stage] = tenth
                console.print(f"{stage}: {done}/{total}", markup=False, highlight=False)

        token = listener.set(show)
        try:
            yield
        finally:
            listener.reset(token)


def show_result(result: RunResult, as_json: bool) -> None:
    from ..storage.runs import Run

    run = Run(result.path)
    console = Console(stderr=as_json, markup=False, highlight=False, emoji=False, soft_wrap=True)
    manifest = run.manifest
    if manifest["simulated"]:
        console.print("The market is simulated: these are not real prices.")
    for note in manifest["notes"]:
        console.print(f"Note: {note}", style="dim")
    if manifest["kind"] == "rebalance":
        for event in run.table("events").to_dict("records"):
            if event["method"] == manifest["traded_method"]:
                console.print(f"{event['kind'].capitalize()}: {event['detail']}", style="yellow")
    if as_json:
        print(json.dumps({"path": str(result.path), "computed": result.computed, "reused": result.reused}))
    elif manifest["kind"] == "ingest":
        console.print(
            f"Validated to {manifest['end']}, with {len(run.table('data_issues'))} findings: {run.path}"
        )
    else:
        console.print(_comparison(run))
        console.print(f"Estimates: {result.computed} computed, {result.reused} reused")
        if manifest["orders"]:
            console.print(f"Trades: {run.path / 'trades.csv'}")
        console.print(f"Report: {run.path / 'report.html'}")


def _comparison(run: "Run") -> Table:
    manifest, summary = run.manifest, run.table("summary")
    if manifest["kind"] == "backfill":
        title = f"{manifest['name']}, {manifest['start']} to {manifest['end']}"
        caption = (
            "* traded. Annual, after costs. Turnover: one-way per rebalance. Bias: realised/forecast risk."
        )
    else:
        title = f"{manifest['name']}, as of {manifest['as_of']}"
        period = {252: "day", 365: "day", 52: "week", 12: "month"}.get(manifest["periods_per_year"], "row")
        calibrated = run.table("risk")["calibrated"].to_numpy().all()
        caption = f"* traded. Volatilities are annual; VaR is for one {period}." + (
            "" if calibrated else " The forecasts are uncalibrated."
        )
    columns = {
        key: look for key, look in _COLUMNS[manifest["kind"]].items() if summary[key].notna().to_numpy().any()
    }
    table = Table(
        title=Text(title), caption=caption, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )
    table.add_column("Method", overflow="fold")
    for heading, _ in columns.values():
        table.add_column(heading, justify="right")
    for row in summary.to_dict("records"):
        cells = (
            "" if math.isnan(row[key]) else format(row[key], style) for key, (_, style) in columns.items()
        )
        table.add_row(
            Text(row["method"] + (" *" if row["method"] == manifest["traded_method"] else "")), *cells
        )
    return table
