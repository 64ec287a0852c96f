"""What a live rebalance starts from: fresh data, and the holdings."""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd

from ..core.errors import InputError, StaleDataError
from ..core.strategy import Strategy
from ..market.calendars import last_closed_session
from ..market.files import CASH_ROW, read_holdings, read_lots
from ..market.hindsight import known_on
from ..market.validation.freshness import check_fresh
from ..portfolio.account import Account, drifted_weights
from ..portfolio.plan import Plan
from ..risk.live import StartingPoint
from ..storage.runs import Run, Store
from .market_data import Ingested, ingest_market

_LAST_PUBLISHED = "last published portfolio"
# Far enough back that a move which was under review at a rebalance has been settled since.
_REPLAYED = timedelta(days=45)


def fresh_market(strategy: Strategy, store: Store, as_of: date | None) -> tuple[Ingested, list[str]]:
    """The data as known on `as_of`, by default today, if they are fit to trade on, and every date's tickers."""
    now = datetime.now(UTC)
    day = as_of or (date.today() if strategy.market is None else last_closed_session(strategy.market, now))
    market, snapshot = ingest_market(strategy, store, as_of)
    try:
        check_fresh(market, day, strategy.market, strategy.validation)
    except StaleDataError as error:
        raise StaleDataError(
            f"{error} For a past date, give --as-of." if as_of is None else str(error)
        ) from None
    return Ingested(known_on(market, day), snapshot), list(market.returns.columns)


def read_positions(
    strategy: Strategy, holdings: str | None, cash: float
) -> tuple[pd.Series | None, float, pd.Series | None]:
    """Shares by ticker, the cash, and board lots by ticker. Cash alone is an account with no positions."""
    if holdings is None and not cash:
        return None, cash, None
    if strategy.data.returns is not None:
        raise InputError("Trades need prices, and the strategy gives returns: set data.prices.")
    if strategy.market == "hsi" and strategy.orders.lots is None:
        raise InputError("Hong Kong orders need board lots: set orders.lots to a file with ticker and lot.")
    positions = pd.Series(dtype=float) if holdings is None else read_holdings(Path(holdings), strategy.data)
    if CASH_ROW in positions:
        if cash:
            raise InputError(f"The cash is given twice: as --cash, and in the row {CASH_ROW} of {holdings}.")
        cash = float(positions.pop(CASH_ROW))
    return (
        positions,
        cash,
        None if strategy.orders.lots is None else read_lots(strategy.orders.lots, strategy.data),
    )


def starting_point(
    strategy: Strategy, store: Store, plan: Plan, positions: pd.Series | None, cash: float
) -> StartingPoint:
    """The user's positions, or else the last portfolio published for an earlier date, or else cash."""
    today = date.fromisoformat(plan.panel.day(plan.panel.last_row))
    start, previous = StartingPoint("cash"), store.latest(strategy.name, before=today)
    if previous is not None:
        forecast = (
            previous.table("risk").set_index("method")["forecast_vol"].loc[previous.manifest["traded_method"]]
        )
        start = start._replace(
            previous_run=previous.path.name,
            previous_weights=_traded(previous),
            previous_forecast_vol=float(forecast),
        )
    if positions is not None:
        account = Account.build(plan, positions, cash)
        description = "holdings file" if len(positions) else "cash"
        return start._replace(
            description=description, weights=account.weights, events=account.events, account=account
        )
    if previous is None:
        return start

    chain: list[Run] = []
    for run in store.rebalances(strategy.name, before=today):
        chain.insert(0, run)
        if run.manifest["starting_point"] != _LAST_PUBLISHED or previous.as_of - run.as_of > _REPLAYED:
            break
    opening = pd.Series(chain[0].table("starting_weights").set_index("ticker")["weight"])
    weights, events = drifted_weights(plan, opening, [(run.as_of, _traded(run)) for run in chain])
    return start._replace(description=_LAST_PUBLISHED, weights=weights, events=events)


def _traded(run: Run) -> pd.Series:
    weights = run.table("weights").set_index(["method", "ticker"])["weight"]
    return pd.Series(weights.loc[run.manifest["traded_method"]])
