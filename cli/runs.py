"""Running a flow from the command line."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.machine import prepare_for_arrays
from ..core.result import MethodsFailedError
from ..core.strategy_file import load_strategy, name_after
from ..tasks.alerts import alert_on_failure
from ..tasks.preflight import check_before_start
from ..tasks.server import prefect_session
from .output import progress_bars, show_result


def run_flow(
    name: str, strategy: str | None, store: Path, as_json: bool, overrides: dict[str, Any], **parameters: Any
) -> None:
    """Check the settings, start a server if none is configured, run the flow and show what it made."""
    prices = overrides.get("data.prices")
    if strategy is None and prices is None:
        raise InputError("Give a strategy (a TOML file, sp500 or hsi), or a file of prices with --prices.")
    overrides = {key: _absolute(value) for key, value in overrides.items() if value is not None}
    if strategy is None and prices is not None:
        overrides["name"] = name_after(prices.resolve())
    parameters = {key: _absolute(value) for key, value in parameters.items()}

    # Helper processes would otherwise import the user's own random.py, say, from the working folder.
    os.environ["PYTHONSAFEPATH"] = "1"
    with alert_on_failure(strategy or overrides["name"], name):
        check_before_start(load_strategy(strategy, overrides))
        with progress_bars(), prefect_session() as session:
            # These imports take as long as the server's start, and run beside it.
            with prepare_for_arrays():
                flow = getattr(import_module(f"..flows.{name}", __package__), name)
                import_module("great_expectations")
            session.wait()
            try:
                result, failure = (
                    flow(strategy, _absolute(store), overrides=overrides or None, **parameters),
                    None,
                )
            except MethodsFailedError as error:
                result, failure = error.result, error
        assert result is not None
        show_result(result, as_json)
        if failure is not None:
            raise failure


def _absolute(value: Any) -> Any:
    return str(value.expanduser().resolve()) if isinstance(value, Path) else value
