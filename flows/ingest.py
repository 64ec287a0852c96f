"""Fetch, validate and store market data."""

from typing import Any

from prefect import flow

from ..core.result import RunResult
from ..core.strategy_file import load_strategy
from ..storage.manifest import RunIdentity
from ..storage.runs import Store, market_tables
from ..tasks.alerts import alert_on_failure
from ..tasks.artifacts import publish_data_quality
from ..tasks.market_data import ingest_market
from ..tasks.opaque import Opaque
from ..tasks.publication import write_run
from .naming import run_name


@flow(flow_run_name=run_name, persist_result=False)
def ingest(strategy: str | None, store: str, overrides: dict[str, Any] | None = None) -> RunResult:
    """Store a strategy's validated prices, excess returns and data issues.

    Args:
        strategy: A TOML file, or sp500 or hsi.
        store: The folder for results.
        overrides: Settings to replace, by dotted name.
    """
    with alert_on_failure(strategy or "", "ingest"):
        settings, target = load_strategy(strategy, overrides), Store.created(store)
        market, snapshot = ingest_market(settings, target)
        identity = RunIdentity.of(
            settings, "ingest", {"end": f"{market.returns.index[-1]:%Y-%m-%d}"}, market, None
        )
        run = identity.run(target)
        if not run.exists:
            write_run(Opaque((run, identity.manifest(run, market, snapshot), market_tables(market), {})))
            target.drop_superseded_ingests(run)
        publish_data_quality(settings.name, market.issues)
        return RunResult(run.path)
