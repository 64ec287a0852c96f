"""The `covpool` command. Everything heavy is imported by the command that needs it."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from ..core.errors import CovpoolError, InputError
from .options import DEFAULT_STORE, JsonOption, StoreOption
from .serve import serve
from .study import study

app = typer.Typer(
    help="Covariance estimates, portfolio weights and risk reports for equity portfolios.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _date(description: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help=description)


def _setting(description: str, *names: str) -> Any:
    return typer.Option(*names, help=description, rich_help_panel="In place of the strategy's settings")


StrategyArgument = Annotated[
    str | None, typer.Argument(metavar="STRATEGY", help="A TOML file, or sp500 or hsi.", show_default=False)
]
PricesOption = Annotated[Path | None, _setting("Prices: a file or a folder. With it, no strategy is needed.")]
DaskOption = Annotated[str | None, _setting("A Dask scheduler's address, or 'local'.")]
WorkersOption = Annotated[int | None, _setting("Estimates at once. By default, one for each core.")]


@app.command()
def demo(store: StoreOption = DEFAULT_STORE, as_json: JsonOption = False) -> None:
    """Backfill a simulated market, offline."""
    from ..market.simulation import write_demo
    from ..storage.runs import Store
    from .runs import run_flow

    strategy = write_demo(Store.created(store).root / "demo" / "inputs")
    run_flow("backfill", str(strategy), store, as_json, {})


@app.command()
def ingest(
    strategy: StrategyArgument = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    prices: PricesOption = None,
) -> None:
    """Fetch, validate and store the market data."""
    from .runs import run_flow

    run_flow("ingest", strategy, store, as_json, {"data.prices": prices})


@app.command()
def backfill(
    strategy: StrategyArgument = None,
    start: Annotated[datetime | None, _date("The earliest rebalance.")] = None,
    end: Annotated[datetime | None, _date("The last day.")] = None,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    prices: PricesOption = None,
    sectors: Annotated[Path | None, _setting("A file of sectors by ticker.")] = None,
    risk_free: Annotated[Path | None, _setting("A file of risk-free rates.")] = None,
    method: Annotated[list[str] | None, _setting("A method to run. Repeat it for several.")] = None,
    window: Annotated[int | None, _setting("Rows of returns for each estimate.")] = None,
    max_weight: Annotated[float | None, _setting("The cap on each stock, as a fraction.")] = None,
    dask: DaskOption = None,
    workers: WorkersOption = None,
) -> None:
    """Rebalance on every scheduled date of the past, and compare the methods."""
    from .runs import run_flow

    overrides = {
        "data.prices": prices,
        "data.sectors": sectors,
        "data.risk_free": risk_free,
        "estimation.methods": method or None,
        "portfolio.method": method[0] if method else None,
        "estimation.window": window,
        "portfolio.max_weight": max_weight,
        "compute.dask": dask,
        "compute.workers": workers,
    }
    run_flow(
        "backfill", strategy, store, as_json, overrides, start=start and start.date(), end=end and end.date()
    )


@app.command()
def rebalance(
    strategy: StrategyArgument = None,
    as_of: Annotated[datetime | None, _date("The day whose close decides. By default, the latest.")] = None,
    holdings: Annotated[
        Path | None, typer.Option(help="A file of positions, with ticker and shares.")
    ] = None,
    cash: Annotated[float, typer.Option(help="The cash beside the holdings.")] = 0.0,
    store: StoreOption = DEFAULT_STORE,
    as_json: JsonOption = False,
    prices: PricesOption = None,
    lots: Annotated[Path | None, _setting("A file of board lots, with ticker and lot.")] = None,
    dask: DaskOption = None,
    workers: WorkersOption = None,
) -> None:
    """Publish the weights, the risk report and, with holdings or cash, the trades."""
    from .runs import run_flow

    overrides = {"data.prices": prices, "orders.lots": lots, "compute.dask": dask, "compute.workers": workers}
    run_flow(
        "rebalance",
        strategy,
        store,
        as_json,
        overrides,
        as_of=as_of and as_of.date(),
        holdings=holdings,
        cash=cash,
    )


app.command()(serve)
app.command()(study)


def main() -> None:
    """Exit status: 0 done, 2 bad input or settings, 1 anything else."""
    try:
        app()
    except (CovpoolError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
