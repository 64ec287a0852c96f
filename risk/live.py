"""The tables and the guards of a live rebalance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from ..core.errors import GuardError
from ..core.strategy import GuardSettings
from ..portfolio.account import Account
from ..portfolio.assets import Event
from ..portfolio.constraints import TOLERANCE
from ..portfolio.methods import Estimate, Method
from ..portfolio.orders import Orders
from ..portfolio.plan import Plan
from .rebalance import LivePortfolio, analyse_rebalance
from .run_tables import decision_tables
from .track import Track


class StartingPoint(NamedTuple):
    """What the traded portfolio holds before the rebalance, and what was last published."""

    description: str
    weights: np.ndarray | None = None
    events: Sequence[Event] = ()
    account: Account | None = None
    previous_run: str | None = None
    previous_weights: pd.Series | None = None
    previous_forecast_vol: float | None = None


def check_guards(guards: GuardSettings, risk: pd.DataFrame, traded: str) -> None:
    figures = risk.set_index("method").loc[traded]
    for column, quantity in (("turnover", "turnover"), ("forecast_vol", "forecast volatility")):
        limit, value = getattr(guards, f"max_{column}"), figures[column]
        if limit is not None and value > limit + TOLERANCE:
            raise GuardError(
                f"Nothing was published: the {quantity} of {value:.2%} is above guards.max_{column}, {limit:.2%}."
            )


def live_tables(
    plan: Plan,
    traded: Method,
    tracks: Mapping[str, Track],
    estimates: Mapping[str, Estimate],
    start: StartingPoint,
    orders: Orders | None,
) -> dict[str, pd.DataFrame]:
    panel, market, today = plan.panel, plan.panel.market, plan.panel.last_row
    tables = decision_tables(plan, tracks, traded, np.array([today]), today)
    starting = pd.Series(
        0.0 if start.weights is None else start.weights, pd.Index(panel.tickers, name="ticker")
    )
    tables["starting_weights"] = starting.loc[starting != 0].reset_index(name="weight")
    if events := [*start.events, *(orders.events if orders else ())]:
        earlier = pd.DataFrame(events).assign(as_of=panel.dates[today], method=traded.label)
        tables["events"] = pd.concat([tables["events"], earlier], ignore_index=True)
    if orders is not None:
        tables["trades"] = orders.trades

    covariances = {}
    for method in plan.methods:
        if method.label in tracks and (matrix := estimates[method.label].covariance) is not None:
            tickers = pd.Index(panel.tickers[plan.window(method, today).columns], name="ticker")
            covariances[method.label] = pd.DataFrame(matrix, tickers, tickers.rename(None), copy=False)
    decision = tracks[traded.label].walk.steps[-1].decision
    live = LivePortfolio(
        as_of=cast(pd.Timestamp, panel.dates[today]),
        method=traded.label,
        weights=pd.Series(decision.weights, decision.tickers),
        covariances=covariances,
        history=market.returns.where(market.estimable),
        periods_per_year=panel.periods_per_year,
        sectors=market.sectors,
        benchmark_returns=market.benchmark,
        benchmark_weights=plan.benchmark_weights,
        starting_weights=None if start.weights is None else starting,
        previous_weights=start.previous_weights,
        previous_forecast_vol=start.previous_forecast_vol,
    )
    tables |= analyse_rebalance(live, tables)
    if traded.label in covariances:
        tables["covariance"] = covariances[traded.label].reset_index()
    return tables


def order_totals(plan: Plan, traded: Method, estimate: Estimate, orders: Orders) -> dict[str, float]:
    """The orders' totals, with the model volatility after rounding."""
    tickers = plan.panel.tickers[plan.window(traded, plan.panel.last_row).columns]
    after = orders.trades.set_index("ticker")["weight_after"].dropna()
    weights = np.concatenate([after.reindex(tickers, fill_value=0.0), after.drop(tickers, errors="ignore")])
    return orders.totals | {"rounded_vol": float(np.sqrt(weights @ estimate.times(weights)))}
