"""Running a flow from the command line."""

from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.result import MethodsFailedError
from ..core.strategy import Strategy
from ..core.strategy_file import load_strategy, name_after
from ..tasks.alerts import alert_on_failure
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

    with alert_on_failure(strategy or overrides["name"], name):
        _check_settings(load_strategy(strategy, overrides))
        with progress_bars(), prefect_session() as session:
            # These imports take as long as the server's start, and run beside it.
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


def _check_settings(strategy: Strategy) -> None:
    for table in ("data", "portfolio", "orders"):
        for key, value in getattr(strategy, table):
            if isinstance(value, Path) and not value.exists():
                raise InputError(f"{table}.{key}: there is no file {value}.")
    if strategy.estimation.methods is not None:
        from ..portfolio.methods import build_estimator

        for method in strategy.estimation.methods:
            build_estimator(method.name, method.options)


def _absolute(value: Any) -> Any:
    return str(value.expanduser().resolve()) if isinstance(value, Path) else value
