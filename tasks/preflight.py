"""Checks of a strategy that need neither its data nor a server."""

from pathlib import Path

from ..core.errors import InputError
from ..core.strategy import Strategy


def check_before_start(strategy: Strategy) -> None:
    """Refuse a missing file, or an estimator's unknown option."""
    for table in ("data", "portfolio", "orders"):
        for key, value in getattr(strategy, table):
            if isinstance(value, Path) and not value.exists():
                raise InputError(f"{table}.{key}: there is no file {value}.")
    for method in strategy.estimation.chosen:
        if method.options or ":" in method.name:
            from ..portfolio.methods import build_estimator  # a second of imports, which plain names spare

            build_estimator(method.name, method.options)
