"""What a live rebalance starts from: fresh data, and the holdings."""

from datetime import UTC, date, datetime
from pathlib import Path

import pandas as pd

from ..core.errors import InputError, StaleDataError
from ..core.strategy import Strategy
from ..market.calendars import last_closed_session
from ..market.files import read_holdings, read_lots
from ..market.hindsight import known_on
from ..market.validation.freshness import check_fresh
from ..portfolio.account import Account, drifted_weights
from ..portfolio.plan import Plan
from ..risk.live import StartingPoint
from ..storage.runs import Store
from .market_data import Ingested, ingest_market


def fresh_market(strategy: Strategy, store: Store, as_of: date | None) -> Ingested:
    """The data as known on `as_of`, by default today, if they are fit to trade on."""
    now = datetime.now(UTC)
    day = as_of or (date.today() if strategy.market is None else last_closed_session(strategy.market, now))
    market, snapshot = ingest_market(strategy, store, as_of)
    try:
        check_fresh(market, day, strategy.market, strategy.validation)
    except StaleDataError as error:
        raise StaleDataError(
            f"{error} For a past date, give --as-of." if as_of is None else str(error)
        ) from None
    return Ingested(known_on(market, day), snapshot)


def read_positions(
    strategy: Strategy, holdings: str | None, cash: float
) -> tuple[pd.Series | None, pd.Series | None]:
    """Shares and board lots by ticker. Cash alone is an account with no positions."""
    if holdings is None and not cash:
        return None, None
    if strategy.data.returns is not None:
        raise InputError("Trades need prices, and the strategy gives returns: set data.prices.")
    if strategy.market == "hsi" and strategy.orders.lots is None:
        raise InputError(
            "Hong Kong orders need board lots: give a file with ticker and lot as --lots or orders.lots."
        )
    positions = pd.Series(dtype=float) if holdings is None else read_holdings(Path(holdings), strategy.data)
    return positions, None if strategy.orders.lots is None else read_lots(strategy.orders.lots, strategy.data)


def starting_point(
    strategy: Strategy, store: Store, plan: Plan, positions: pd.Series | None, cash: float
) -> StartingPoint:
    """The user's positions, or else the last portfolio published for an earlier date, or else cash."""
    start = StartingPoint("cash")
    previous = store.latest(strategy.name, before=date.fromisoformat(plan.panel.day(plan.panel.last_row)))
    if previous is not None:
        method = previous.manifest["traded_method"]
        weights = pd.Series(previous.table("weights").set_index(["method", "ticker"])["weight"].loc[method])
        forecast = float(previous.table("risk").set_index("method")["forecast_vol"].loc[method])
        drifted, events = drifted_weights(plan, weights, previous.as_of)
        start = StartingPoint(
            "last published portfolio", drifted, events, None, previous.path.name, weights, forecast
        )
    if positions is None:
        return start
    account = Account.build(plan, positions, cash)
    description = "holdings file" if len(positions) else "cash"
    return start._replace(
        description=description, weights=account.weights, events=account.events, account=account
    )
