"""Running a flow from the command line."""

import ctypes
import gc
import platform
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.result import MethodsFailedError
from ..core.strategy_file import load_strategy, name_after
from ..tasks.alerts import alert_on_failure
from ..tasks.preflight import check_before_start
from ..tasks.server import prefect_session
from .output import progress_bars, show_result

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3  # from malloc.h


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
        gc.disable()  # collections during the imports take a second and find nothing
        check_before_start(load_strategy(strategy, overrides))
        with progress_bars(), prefect_session() as session:
            # These imports take as long as the server's start, and run beside it.
            flow = getattr(import_module(f"..flows.{name}", __package__), name)
            import_module("great_expectations")
            _keep_freed_memory()
            gc.freeze()
            gc.enable()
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


def _keep_freed_memory() -> None:
    """glibc gives each freed matrix back to the system, and faulting the next one in stalls every thread."""
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((_M_TRIM_THRESHOLD, 256), (_M_TOP_PAD, 64), (_M_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)


def _absolute(value: Any) -> Any:
    return str(value.expanduser().resolve()) if isinstance(value, Path) else value
