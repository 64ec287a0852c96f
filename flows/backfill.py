"""Walk every method forward over history, and compare them."""

from contextlib import ExitStack
from datetime import date
from typing import Any

from prefect import flow

from ..core.result import RunResult
from ..core.strategy_file import load_strategy
from ..portfolio.strategy_plan import backfill_rows, plan_strategy, traded_method
from ..risk.backfill import analyse_backfill
from ..risk.run_tables import decision_tables, returns_table
from ..storage.manifest import RunIdentity
from ..storage.runs import Store
from ..tasks.alerts import alert_on_failure
from ..tasks.estimation import estimation_workers, helper_processes, walk_methods
from ..tasks.market_data import ingest_market
from ..tasks.publication import conclude, publish_results, refuse_total_failure
from .naming import run_name


@flow(flow_run_name=run_name, persist_result=False)
def backfill(
    strategy: str | None,
    store: str,
    start: date | None = None,
    end: date | None = None,
    overrides: dict[str, Any] | None = None,
) -> RunResult:
    """Rebalance on every scheduled date of the past, with every method.

    Args:
        strategy: A TOML file, or sp500 or hsi.
        store: The folder for results.
        start: The earliest rebalance. By default, the first date with a full window.
        end: The last day. By default, the last in the data.
        overrides: Settings to replace, by dotted name.
    """
    with alert_on_failure(strategy or "", "backfill"), ExitStack() as stack:
        settings, target = load_strategy(strategy, overrides), Store.created(store)
        helpers = stack.enter_context(helper_processes(settings.compute))
        market, snapshot = ingest_market(settings, target, end, helpers)
        plan = plan_strategy(settings, market)
        traded = traded_method(settings, plan)
        rows, last_row = backfill_rows(plan, start, end)
        dates = {"start": plan.panel.day(rows[0]), "end": plan.panel.day(last_row)}
        identity = RunIdentity.of(settings, "backfill", dates, market, plan)
        if identity.run(target).exists:
            return conclude(identity.run(target))

        with estimation_workers(settings.compute, helpers) as workers:
            plan.check(rows, workers.on_this_machine)
            walks = walk_methods(plan, rows.tolist(), workers, target)
        refuse_total_failure(plan, walks)

        tables = {"returns": returns_table(plan, walks.tracks, last_row)}
        tables |= decision_tables(plan, walks.tracks, traded, rows, last_row)
        tables |= analyse_backfill(tables, market.periods_per_year)
        return conclude(
            publish_results(identity, target, plan, traded, walks, tables, snapshot=snapshot), walks
        )
