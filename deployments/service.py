"""The deployments of each strategy, and the service that runs them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, cast

from prefect import Flow, get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from ..core.data_settings import MarketName
from ..core.errors import CovpoolError, InputError, suggest
from ..core.strategy import Strategy
from ..core.strategy_file import READY_STRATEGIES, load_strategy
from ..flows.backfill import backfill
from ..flows.ingest import ingest
from ..flows.rebalance import rebalance
from ..market.calendars import MARKETS
from ..storage.runs import Store
from ..tasks.alerts import alert_on_failure
from ..tasks.live_inputs import read_positions
from ..tasks.server import Session
from .due import timezone_name
from .scheduled import scheduled_rebalance

INGEST_DELAY = timedelta(minutes=45)
REBALANCE_DELAY = timedelta(minutes=75)
CLOSE_WITHOUT_MARKET = time(18, 0)
HEALTH_SECONDS = 1
POLL_SECONDS = 1  # A run that is started in the UI waits for the next poll. Prefect's default is 10.


@dataclass(frozen=True)
class Served:
    """A strategy in service. Runs read its file afresh, so only its name and market are fixed here."""

    source: str
    strategy: Strategy
    store: Path
    schedule: Schedule
    holdings: Path | None = None

    def deployments(self) -> dict[Flow[..., Any], RunnerDeployment]:
        holdings = {"holdings": str(self.holdings)} if self.holdings else {}
        return {
            ingest: self._deploy(ingest, after_close(self.strategy.market, INGEST_DELAY)),
            scheduled_rebalance: self._deploy(scheduled_rebalance, self.schedule, **holdings),
            rebalance: self._deploy(rebalance, None, **holdings),
            backfill: self._deploy(backfill),
        }

    def _deploy(
        self, flow: Flow[..., Any], schedule: Schedule | None = None, **more: str
    ) -> RunnerDeployment:
        return RunnerDeployment.from_flow(
            flow,
            name=self.strategy.name,
            schedule=schedule,
            parameters={"strategy": self.source, "store": str(self.store), **more},
            tags=["covpool"],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )


def after_close(market: MarketName | None, delay: timedelta) -> Schedule:
    """Each weekday, `delay` after the exchange's usual close. With no market, each evening."""
    start = datetime.combine(date.min, MARKETS[market].close if market else CLOSE_WITHOUT_MARKET) + delay
    return Cron(f"{start.minute} {start.hour} * * {'1-5' if market else '*'}", timezone=timezone_name(market))


def plan_service(
    sources: Sequence[str], store: Path, cron: str | None, holdings: Mapping[str, Path]
) -> list[Served]:
    """Check the strategies, with every path made absolute. `holdings` is by strategy name."""
    served: dict[str, Served] = {}
    for source in sources:
        strategy = load_strategy(source)
        name, market = strategy.name, strategy.market
        if name in served:
            raise InputError(f"Two strategies are named {name!r}. Give each its own name.")
        try:
            schedule = (
                Cron(cron, timezone=timezone_name(market)) if cron else after_close(market, REBALANCE_DELAY)
            )
        except ValueError:
            raise InputError(f"{cron!r} is not a cron expression, such as '30 19 * * 1-5'.") from None
        # Links stay as they are, since a user may point one at each new file.
        place = source if source in READY_STRATEGIES else str(_absolute(Path(source)))
        positions = _absolute(holdings[name]) if name in holdings else None
        served[name] = Served(place, strategy, _absolute(store), schedule, positions)
    for name, path in holdings.items():
        if name not in served:
            raise InputError(f"There are holdings for {name!r}, which is not served. {suggest(name, served)}")
        if not _absolute(path).is_file():
            raise InputError(f"There is no holdings file {path}.")
        # What no rebalance could read is refused now, and not on the evening that one is due.
        read_positions(served[name].strategy, str(_absolute(path)), cash=0.0)
    return list(served.values())


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def run_service(served: Sequence[Served], session: Session, announce: Callable[[str], None]) -> None:
    """Run the schedules until Ctrl-C or SIGTERM. `announce` gets the UI's address when all is ready."""
    api_url = session.wait()
    runner = Runner(name="covpool", query_seconds=POLL_SECONDS)
    for one in served:
        _register(runner, one)
    watched = next((one for one in served if one.strategy.alerts.webhook), served[0]).strategy
    with alert_on_failure(watched, "service"):
        announce(api_url.removesuffix("/api"))
        asyncio.run(_run(runner, session.server.is_alive if session.server else lambda: True))


def _register(runner: Runner, served: Served) -> None:
    ids = {flow: runner.add_deployment(deployment) for flow, deployment in served.deployments().items()}
    # A strategy that has run before may have missed a date while the service was down.
    if Store(served.store).latest(served.strategy.name):
        with get_client(sync_client=True) as client:
            client.create_flow_run_from_deployment(cast(Any, ids[scheduled_rebalance]))


async def _run(runner: Runner, server_is_alive: Callable[[], bool]) -> None:
    running = asyncio.create_task(runner.start())
    while not (await asyncio.wait([running], timeout=HEALTH_SECONDS))[0]:
        if not server_is_alive():
            raise CovpoolError("The Prefect server died. Start `covpool serve` again.")
    running.result()
