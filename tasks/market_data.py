"""Tasks that fetch and validate market data."""

from datetime import UTC, date, datetime
from functools import partial
from typing import NamedTuple

from prefect import task
from prefect.cache_policies import NO_CACHE

from ..core.processes import Helpers
from ..core.progress import report_progress
from ..core.strategy import Strategy
from ..market.data import MarketData, RawMarket
from ..market.files import read_market_files
from ..market.load import validate_market
from ..storage.runs import Store
from .opaque import Opaque

_LARGE_PANEL = 1_000_000  # prices: their validation takes about as long as a helper's start


class Ingested(NamedTuple):
    market: MarketData
    snapshot: str | None
    """The id of the download. None for data from files."""


def ingest_market(
    strategy: Strategy, store: Store, needed_through: date | None = None, helpers: Helpers | None = None
) -> Ingested:
    """Download what is new, or read the files, and validate. `helpers` may start on the idle cores meanwhile."""
    report_progress("Reading market data", 0, 2)
    fetched = _fetch(Opaque(strategy), Opaque(store), needed_through)
    report_progress("Reading market data", 1, 2)
    raw, snapshot = fetched.take()
    if helpers and raw.prices.size >= _LARGE_PANEL:
        helpers.start()
    market = _validate(Opaque(raw), Opaque(strategy)).take()
    report_progress("Reading market data", 2, 2)
    return Ingested(market, snapshot)


@task(name="fetch", cache_policy=NO_CACHE, persist_result=False)
def _fetch(
    strategy: Opaque[Strategy], store: Opaque[Store], needed_through: date | None
) -> Opaque[tuple[RawMarket, str | None]]:
    settings = strategy.take()
    if settings.market is None or not settings.data.downloads:
        return Opaque((read_market_files(settings.data, settings.market), None))
    from ..storage.download import update_market  # only downloads need yfinance

    return Opaque(
        update_market(
            store.take().root,
            settings.market,
            settings.download,
            settings.data,
            now=datetime.now(UTC),
            needed_through=needed_through,
            progress=partial(report_progress, "Downloading prices"),
        )
    )


@task(name="validate", cache_policy=NO_CACHE, persist_result=False)
def _validate(raw: Opaque[RawMarket], strategy: Opaque[Strategy]) -> Opaque[MarketData]:
    settings = strategy.take()
    return Opaque(validate_market(raw.take(), settings.data, settings.market, settings.validation))
