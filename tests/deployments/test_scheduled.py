from datetime import UTC, date, datetime
from pathlib import Path

import pytest
import yaml

from covpool.core.errors import GuardError, InputError, StaleDataError
from covpool.core.strategy_file import READY_STRATEGIES
from covpool.deployments.scheduled import scheduled_rebalance
from covpool.deployments.service import plan_service
from covpool.market.calendars import is_session
from covpool.storage.runs import Store
from support.operation import webhook
from support.strategies import MARKET, write_strategy

LISTED = MARKET.prices.loc[is_session("sp500", MARKET.prices.index)]


@pytest.fixture
def service(prefect_api, tmp_path, monkeypatch):
    """Runs the scheduled flow as if New York's evening of `day` were its scheduled time."""
    with webhook() as hook:

        def run(day, settings=None, prices=LISTED, holdings=None):
            chosen = {"market": "sp500", "estimation.methods": ["ledoit_wolf"], "alerts.webhook": hook.url}
            strategy = write_strategy(tmp_path, chosen | (settings or {}), prices)
            moment = datetime.fromisoformat(f"{day} 22:15").replace(tzinfo=UTC)
            monkeypatch.setattr("prefect.runtime.flow_run.get_scheduled_start_time", lambda: moment)
            state = scheduled_rebalance(
                strategy, str(tmp_path / "store"), holdings and str(holdings), return_state=True
            )
            state.result()
            return state.name

        run.alerts = hook.received
        run.latest = lambda: Store(tmp_path / "store").latest("small")
        yield run


def test_repeated_late_and_missed_runs(service):
    assert service("2024-03-29") == "Completed"  # Good Friday.
    assert service.latest().as_of == date(2024, 3, 28)
    assert [service("2024-03-29"), service("2024-04-15")] == ["NotDue", "NotDue"]
    assert service.alerts == []

    assert service("2024-06-04") == "Completed"
    assert service("2024-04-30") == "NotDue"
    assert service.latest().as_of == date(2024, 5, 31)
    assert [(alert["event"], alert["message"]) for alert in service.alerts] == [
        ("missed", "Skipped: 2024-04-30. 2024-05-31 was published late.")
    ]


@pytest.mark.parametrize(
    ("settings", "last_price", "error", "event"),
    [
        ({}, "2024-05-10", StaleDataError, "stale_data"),
        ({"guards.max_forecast_vol": 0.001}, None, GuardError, "guard"),
    ],
)
def test_a_stopped_publication_alerts_once(service, settings, last_price, error, event):
    with pytest.raises(error):
        service("2024-05-31", settings, LISTED.loc[:last_price])
    assert service.latest() is None
    assert [alert["event"] for alert in service.alerts] == [event]


def test_trades_are_not_made_twice_from_a_holdings_file_that_was_not_updated(service, tmp_path):
    held = tmp_path / "held.csv"
    held.write_text("ticker,shares\nSIM01,5000\nSIM02,5000\n")
    assert service("2024-04-30", holdings=held) == "Completed"
    assert service("2024-05-15", holdings=held) == "NotDue"
    with pytest.raises(StaleDataError, match=r"held\.csv has not been saved since the trades of 2024-04-30"):
        service("2024-05-31", holdings=held)
    assert (service.latest().as_of, service.alerts[-1]["event"]) == (date(2024, 4, 30), "stale_data")
    held.touch()
    assert service("2024-05-31", holdings=held) == "Completed"


def test_even_a_first_trade_list_at_old_prices_alerts(service, tmp_path):
    (tmp_path / "held.csv").write_text("ticker,shares\nSIM01,5000\nSIM02,5000\n")
    service("2024-05-20", holdings=tmp_path / "held.csv")
    (alert,) = service.alerts
    assert alert["event"] == "missed"
    assert alert["message"].startswith("2024-04-30 was published late. Its trades value today's holdings at")


def test_a_file_with_no_market_follows_its_own_rows(service):
    settings = {"market": None, "schedule.every": 50}
    assert service("2025-01-01", settings, MARKET.prices) == "Completed"
    assert service.latest().as_of == MARKET.prices.index[120::50][-1].date()
    assert service("2025-01-02", settings, MARKET.prices) == "NotDue"
    with pytest.raises(StaleDataError):
        service("2025-02-03", settings, MARKET.prices)


def test_prefect_yaml_declares_what_serve_deploys():
    declared = yaml.safe_load(READY_STRATEGIES["hsi"].with_name("prefect.yaml").read_text())["deployments"]
    served = [
        deployment
        for one in plan_service(["sp500", "hsi"], Path("store"), None, {})
        for deployment in one.deployments().values()
    ]
    assert [
        (one["name"], one["entrypoint"], one["parameters"]["strategy"], one.get("schedules", []))
        for one in declared
    ] == [
        (
            one.name,
            one.entrypoint,
            one.parameters["strategy"],
            [each.schedule.model_dump(include={"cron", "timezone"}) for each in one.schedules or ()],
        )
        for one in served
    ]


@pytest.mark.parametrize(
    ("sources", "cron", "holdings", "message"),
    [
        (["hsi", "hsi"], None, {}, "Two strategies are named 'hsi'"),
        (["hsi"], "at five", {}, "not a cron expression"),
        (["hsi"], None, {"his": Path("h.csv")}, "Did you mean 'hsi'"),
        (["hsi"], None, {"hsi": Path("absent.csv")}, "no holdings file absent.csv"),
    ],
)
def test_mistakes_are_refused_before_anything_is_served(sources, cron, holdings, message):
    with pytest.raises(InputError, match=message):
        plan_service(sources, Path("store"), cron, holdings)


@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [("hsi", "0700.HK,100", "board lots"), ("sp500", "KO,1\nCash,5000", "is cash")],
)
def test_holdings_that_no_rebalance_could_use_are_refused_at_the_start(tmp_path, name, rows, message):
    (tmp_path / "held.csv").write_text(f"ticker,shares\n{rows}\n")
    with pytest.raises(InputError, match=message):
        plan_service([name], Path("store"), None, {name: tmp_path / "held.csv"})
