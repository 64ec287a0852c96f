"""From a strategy and its market data to the plan of a run, and the dates that the run covers."""

import math
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np

from ..core.errors import InputError
from ..core.strategy import BASELINE, Strategy
from ..market.data import MarketData
from ..market.files import read_weights
from .methods import Method, build_method
from .panel import Panel
from .plan import Plan


def plan_strategy(strategy: Strategy, market: MarketData, later_tickers: Sequence[str] = ()) -> Plan:
    """Limits may also name `later_tickers`, which data that were cut at a date do not have yet."""
    estimation, portfolio = strategy.estimation, strategy.portfolio
    methods = [
        build_method(
            method.name,
            market.periods_per_year,
            label=method.title,
            window=method.window or estimation.window,
            options=method.options,
            seed=estimation.seed,
        )
        for method in estimation.chosen
    ]
    notes = []
    if estimation.methods is None and market.sectors is None:
        skipped = [each.label for each in methods if each.needs_sectors and each.label != portfolio.method]
        methods = [method for method in methods if method.label not in skipped]
        notes += [f"There are no sectors, so {label} was left out." for label in skipped]
    if all(method.label != BASELINE for method in methods):
        rows = min(method.min_rows for method in methods)
        methods.append(Method(BASELINE, None, rows, rows))
    weights_file = portfolio.benchmark_weights
    return Plan(
        Panel(market),
        portfolio,
        methods,
        strategy.schedule.every,
        strategy.schedule.lag,
        strategy.market,
        None if weights_file is None else read_weights(weights_file, strategy.data),
        strategy.data.aliases,
        notes,
        later_tickers,
    )


def traded_method(strategy: Strategy, plan: Plan) -> Method:
    return next(method for method in plan.methods if strategy.portfolio.method in (None, method.label))


def backfill_rows(plan: Plan, start: date | None, end: date | None) -> tuple[np.ndarray, int]:
    """The scheduled rows between two dates, and the last row on which returns are counted."""
    panel = plan.panel
    if start and end and start > end:
        raise InputError(f"The start ({start}) is after the end ({end}).")
    first = 0 if start is None else panel.row_on(start - timedelta(days=1)) + 1
    last = panel.last_row if end is None else panel.row_on(end)
    rows = plan.schedule[(plan.schedule >= first) & (plan.schedule <= last)]
    if not len(rows):
        raise InputError(
            f"No rebalance falls between {start or 'the start'} and {end or 'the end'}: the history gives its first "
            f"full window on {panel.day(plan.first_row)} and ends on {panel.day(panel.last_row)}."
        )
    return rows, last


def record_rows(plan: Plan, years: float, workers: int) -> np.ndarray:
    """The scheduled rows before the last one that give a live run its track record."""
    today, year = plan.panel.last_row, round(plan.panel.periods_per_year)
    first = today - plan.lag - math.ceil(years * year)
    if plan.mandate.limits_trading:
        first -= first % year  # a start that seldom moves lets the next run reuse this chain of holdings
    rows = plan.schedule[plan.schedule < today]
    rows = rows[max(0, int(np.searchsorted(rows, first, side="right")) - 1) :]

    def workable(some: np.ndarray) -> bool:
        try:
            plan.check(some, workers)
            plan.check_groups(some)
        except InputError:
            return False
        return True

    # Limits that suit today's universe may not have suited an earlier, smaller one.
    if len(rows) and not workable(rows):
        return np.array([row for row in rows if workable(np.array([row]))], dtype=int)
    return rows
