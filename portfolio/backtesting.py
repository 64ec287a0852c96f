"""A walk forward in this process, with no Prefect and no store."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.limits import Limits
from ..core.machine import available_cores
from ..core.strategy import EstimationSettings, Every, ScheduleSettings
from ..core.strategy_file import parse_settings
from ..market.unvalidated import market_from_returns
from .allocation import as_mandate
from .decider import Decider, Workers
from .jobs import Job
from .methods import build_method
from .panel import Panel
from .plan import Plan
from .threads import one_blas_thread
from .walk import Walk


@dataclass(frozen=True)
class Backtest:
    weights: pd.DataFrame
    """Target weights, as_of by ticker."""
    returns: pd.Series
    """The drifting portfolio's returns, after costs."""
    gross_returns: pd.Series
    model_vol: pd.Series
    """Annualised, and not calibrated."""
    turnover: pd.Series
    """One-way, as decided: from the holdings on each as_of."""
    events: pd.DataFrame
    """Columns as_of, kind and detail: what was relaxed, frozen or written off."""


def backtest(
    returns: pd.DataFrame,
    method: Any = "adaptive",
    *,
    window: int | None = None,
    every: Every = "month",
    lag: int | None = None,
    limits: Limits | None = None,
    sectors: pd.Series | None = None,
    benchmark_weights: pd.Series | None = None,
    workers: int | None = None,
    **settings: Any,
) -> Backtest:
    """Estimate, optimise and trade on each scheduled date, from the first with a full window.

    `returns` are simple returns, date by ticker, with NaN for gaps. They are taken as they are, with no
    validation. `method` is a name in `METHODS`, "equal_weight" or a scikit-learn-style estimator.
    `settings` are further keys of a strategy's `[portfolio]` table, such as `cost_bps=5`.
    """
    schedule = parse_settings(ScheduleSettings, {"every": _plain(every), "lag": _plain(lag)})
    window = parse_settings(EstimationSettings, {"window": _plain(window)}).window
    panel = Panel(market_from_returns(returns, sectors))
    chosen = build_method(method, panel.periods_per_year, window=window)
    mandate = as_mandate(limits, **settings)
    plan = Plan(panel, mandate, [chosen], schedule.every, schedule.lag, benchmark_weights=benchmark_weights)
    rows = plan.schedule
    if not len(rows):
        raise InputError(f"The history is too short: no {every} ends after the first full window.")
    count = workers or available_cores()
    plan.check(rows, count)

    walk = Walk(plan)
    with one_blas_thread(), ThreadPoolExecutor(count) as pool:
        decider = Decider(plan, chosen, rows.tolist(), Workers(lambda job: pool.submit(Job.run, job), count))
        for row in decider.rows:
            walk.step(row, decider)
    walk.ledger.settle(panel.last_row)
    return _result(walk, returns.columns)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _result(walk: Walk, tickers: pd.Index) -> Backtest:
    panel, steps = walk.plan.panel, walk.steps
    as_of = panel.dates[[step.row for step in steps]].rename("as_of")
    weights = np.zeros((len(steps), len(panel.tickers)))
    for target, step in zip(weights, steps, strict=True):
        target[panel.columns_of(step.decision.tickers)] = step.decision.weights
    labelled = pd.DataFrame(weights, as_of, panel.tickers).reindex(columns=tickers.map(str), fill_value=0.0)
    days = walk.invested_rows(panel.last_row)
    return Backtest(
        weights=labelled.set_axis(tickers, axis=1),
        returns=pd.Series(walk.ledger.net[days], panel.dates[days], name="net"),
        gross_returns=pd.Series(walk.ledger.gross[days], panel.dates[days], name="gross"),
        model_vol=pd.Series([step.decision.model_vol for step in steps], as_of, name="model_vol"),
        turnover=pd.Series([step.turnover for step in steps], as_of, name="turnover"),
        events=pd.DataFrame(
            [(panel.dates[row], *event) for row, event in walk.events()], columns=["as_of", "kind", "detail"]
        ),
    )
