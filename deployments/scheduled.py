"""The flow that a schedule starts: it rebalances if a date is due."""

from datetime import UTC, date, datetime
from pathlib import Path
from typing import cast

import pandas as pd
from filelock import FileLock
from prefect import State, flow, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed

from ..core.errors import list_some
from ..core.strategy import Strategy
from ..core.strategy_file import load_strategy
from ..flows.naming import run_name
from ..flows.rebalance import rebalance
from ..portfolio.strategy_plan import plan_strategy
from ..storage.runs import Store
from ..tasks.alerts import Alerts, alert_on_failure
from ..tasks.market_data import ingest_market
from .due import check_holdings_updated, check_still_updated, due_dates, is_late, last_day, may_be_due


@flow(flow_run_name=run_name, persist_result=False)
def scheduled_rebalance(strategy: str, store: str, holdings: str | None = None) -> State:
    """Publish the newest date that is due at the run's scheduled time, unless the store has it.

    Args:
        strategy: A TOML file, or sp500 or hsi.
        store: The folder for results.
        holdings: A file with ticker and shares, and a row $CASH. By default, the last published portfolio.
    """
    with alert_on_failure(strategy, "scheduled rebalance"):
        settings, target = load_strategy(strategy), Store.created(store)
        through = last_day(settings.market, flow_run.get_scheduled_start_time())
        # Runs that were late start together. In turn, each sees what the one before has published.
        with FileLock(target.root / settings.name / ".schedule.lock"):
            latest = target.latest(settings.name)
            owed = _owed(settings, target, latest and latest.as_of, through)
            if not owed:
                return Completed(name="NotDue", message=f"Nothing is due up to {through}.")
            if holdings and latest:
                check_holdings_updated(Path(holdings), latest)
            rebalance(strategy, store, as_of=owed[-1], holdings=holdings)
        # A first run has skipped nothing, but its trades can be as old as any.
        if latest or holdings:
            _report_missed(settings, owed if latest else owed[-1:], has_trades=bool(holdings))
        return Completed(message=f"Published the rebalance of {owed[-1]}.")


def _owed(strategy: Strategy, store: Store, published: date | None, through: date) -> list[date]:
    if not may_be_due(strategy, published, through):
        return []
    market = ingest_market(strategy, store, through).market
    dates = cast(pd.DatetimeIndex, market.returns.index)
    owed = due_dates(strategy, dates, plan_strategy(strategy, market).first_row, published, through)
    if strategy.market is None and not owed:
        check_still_updated(dates, through)
    return owed


def _report_missed(strategy: Strategy, owed: list[date], *, has_trades: bool) -> None:
    *skipped, newest = owed
    sentences = [f"Skipped: {list_some(skipped)}."] if skipped else []
    if is_late(strategy.market, newest, datetime.now(UTC)):
        sentences.append(f"{newest} was published late.")
        if has_trades:
            sentences.append(
                "Its trades value today's holdings at that day's prices: run a rebalance for today instead."
            )
    elif skipped:
        sentences.append(f"{newest} is now published.")
    if message := " ".join(sentences):
        get_run_logger().warning(message)
        Alerts.of(strategy, "scheduled rebalance").send("missed", message)
