"""Publish the portfolio to hold from one date on."""

from datetime import date
from typing import Any

import numpy as np
from prefect import flow

from ..core.result import RunResult
from ..core.strategy_file import load_strategy
from ..portfolio.live import LiveStep
from ..portfolio.orders import make_orders
from ..portfolio.strategy_plan import plan_strategy, record_rows, traded_method
from ..risk.calibration import RECORD_YEARS
from ..risk.live import check_guards, live_tables, order_totals
from ..storage.manifest import RunIdentity
from ..storage.runs import Store
from ..tasks.alerts import alert_on_failure
from ..tasks.estimation import estimation_workers, helper_processes, walk_methods
from ..tasks.live_inputs import fresh_market, read_positions, starting_point
from ..tasks.publication import conclude, publish_results
from .naming import run_name


@flow(flow_run_name=run_name, persist_result=False)
def rebalance(
    strategy: str | None,
    store: str,
    as_of: date | None = None,
    holdings: str | None = None,
    cash: float = 0.0,
    overrides: dict[str, Any] | None = None,
) -> RunResult:
    """The last step of the walk forward, from the actual holdings.

    Args:
        strategy: A TOML file, or sp500 or hsi.
        store: The folder for results.
        as_of: The day whose close decides. By default, the last closed session.
        holdings: A file with ticker and shares. By default, the last published portfolio.
        cash: The cash beside the holdings.
        overrides: Settings to replace, by dotted name.
    """
    with alert_on_failure(strategy or "", "rebalance"):
        settings, target = load_strategy(strategy, overrides), Store.created(store)
        positions, cash, lots = read_positions(settings, holdings, cash)
        (market, snapshot), tickers = fresh_market(settings, target, as_of)
        plan = plan_strategy(settings, market, tickers)
        traded, today = traded_method(settings, plan), plan.panel.last_row
        start = starting_point(settings, target, plan, positions, cash)
        dates = {"as_of": plan.panel.day(today)}
        inputs = positions, cash, lots, start.weights, start.previous_run
        identity = RunIdentity.of(settings, "rebalance", dates, market, plan, *inputs)
        run, walks = identity.run(target), None

        if run.exists:
            check_guards(settings.guards, run.table("risk"), traded.label)
        else:
            step = LiveStep(plan, traded, start.weights, start.account and start.account.value)
            with estimation_workers(settings.compute, helper_processes(settings.compute)) as workers:
                plan.check(np.array([today]), workers.on_this_machine)
                record = record_rows(plan, RECORD_YEARS, workers.on_this_machine).tolist()
                walks = walk_methods(plan, record, workers, target, step, essential=traded)

            decision = walks.tracks[traded.label].walk.steps[-1].decision
            orders = start.account and make_orders(
                plan, traded, decision, start.account, lots, settings.orders.min_trade
            )
            tables = live_tables(plan, traded, walks.tracks, step.estimates, start, orders)
            check_guards(settings.guards, tables["risk"], traded.label)
            run = publish_results(
                identity,
                target,
                plan,
                traded,
                walks,
                tables,
                orders and {"trades.csv": orders.to_csv()},
                snapshot=snapshot,
                previous_run=start.previous_run,
                starting_point=start.description,
                orders=orders and order_totals(plan, traded, step.estimates[traded.label], orders),
            )
        target.make_current(settings.name, run)
        return conclude(run, walks)
