"""`covpool serve`: the Prefect server, its UI and the schedules."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .options import DEFAULT_STORE, StoreOption


def serve(
    strategies: Annotated[list[str], typer.Argument(help="TOML files, or sp500 and hsi for the ready ones.")],
    store: StoreOption = DEFAULT_STORE,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 picks a free one.")] = 4200,
    cron: Annotated[
        str | None,
        typer.Option(
            help="When to look for a due rebalance, in the exchange's time. Default: after the close."
        ),
    ] = None,
    holdings: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE", help="A strategy's positions, in a file that you keep current."),
    ] = None,
) -> None:
    """Run the daily ingest and the scheduled rebalances, with Prefect's UI, until Ctrl-C."""
    from ..core.strategy_file import load_strategy
    from ..tasks.preflight import check_before_start
    from ..tasks.server import prefect_session

    if any("=" not in pair for pair in holdings or ()):
        raise typer.BadParameter("write the strategy's name, '=' and the file.", param_hint="--holdings")
    files = {name: Path(file) for name, file in (pair.split("=", 1) for pair in holdings or ())}
    for strategy in strategies:
        check_before_start(load_strategy(strategy))
    with suppress(KeyboardInterrupt), prefect_session(serve_on=port) as session:
        from ..deployments.service import plan_service, run_service

        served = plan_service(strategies, store, cron, files)

        def announce(address: str) -> None:
            for one in served:
                when = f"'{one.schedule.cron}' in {one.schedule.timezone}"
                typer.echo(f"{one.strategy.name}: looks for a due rebalance at {when}", err=True)
            typer.echo(f"Serving at {address}. Ctrl-C stops.", err=True)

        run_service(served, session, announce)
