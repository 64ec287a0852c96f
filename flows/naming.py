"""Run names for Prefect's UI."""

from pathlib import Path

from prefect.runtime import flow_run

from ..core.errors import CovpoolError
from ..core.strategy_file import load_strategy


def run_name() -> str:
    """The strategy, the flow and the dates, such as `sp500 backfill from 2020-01-01 to 2020-12-31`."""
    parameters = flow_run.get_parameters()
    try:
        name = load_strategy(parameters["strategy"], parameters.get("overrides")).name
    except CovpoolError:  # the flow's body reports it
        name = Path(parameters["strategy"] or "").stem
    start, end = parameters.get("start"), parameters.get("end")
    words = [
        name,
        flow_run.get_flow_name(),
        parameters.get("as_of"),
        start and f"from {start}",
        end and f"to {end}",
    ]
    return " ".join(str(word) for word in words if word)
