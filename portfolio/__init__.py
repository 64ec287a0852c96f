"""Limits, optimisers, walk-forward accounting and trades."""

from ..core.limits import Group, Limits, Range
from ..core.strategy import Mandate
from .allocation import Allocation, efficient_frontier, optimise
from .backtesting import Backtest, backtest

__all__ = [
    "Allocation",
    "Backtest",
    "Group",
    "Limits",
    "Mandate",
    "Range",
    "backtest",
    "efficient_frontier",
    "optimise",
]
