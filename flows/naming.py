"""Run names for Prefect's UI."""

from pathlib import Path

from prefect.runtime import flow_run

from ..core.errors import CovpoolError
from ..core.strategy_file import load_strategy


def run_name() -> str:
    """The strategy, the flow, the dates and the traded method: `sp500 rebalance 2024-12-31 (adaptive)`."""
    parameters, kind = flow_run.get_parameters(), flow_run.get_flow_name()
    try:
        strategy = load_strategy(parameters["strategy"], parameters.get("overrides"))
        name, method = strategy.name, strategy.portfolio.method or strategy.estimation.chosen[0].title
    except CovpoolError:  # the flow's body reports it
        name, method = Path(parameters["strategy"] or "").stem, None
    if kind == "backfill":
        dates = f"{parameters.get('start') or 'first date'} to {parameters.get('end') or 'last date'}"
    else:
        dates = parameters.get("as_of") or flow_run.get_scheduled_start_time().date()
    return f"{name} {kind} {dates}" + (f" ({method})" if method and kind != "ingest" else "")
