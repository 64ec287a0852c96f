"""One real service, whose schedule fires once for a sound strategy and once for a broken one."""

import json
import re
import shutil
import signal
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from covpool.storage.runs import Store
from support.cli import COVPOOL, run_covpool
from support.operation import (
    SECRET,
    eventually,
    family,
    have_ended,
    listening_hosts,
    own_home,
    read_api,
    running,
    webhook,
)
from support.strategies import table, write_strategy

pytestmark = pytest.mark.timeout(900)


def finished_run(api_url, name):
    def find():
        runs = read_api(api_url, "flow_runs")
        return [run for run in runs if run["name"].startswith(name) and run["end_time"]]

    return eventually(find, seconds=400)[0]


def fires_in_a_moment(api_url, deployment):
    """Move a schedule so that it fires once, soon. False if the scheduler was too busy to notice in time."""
    start = datetime.now(UTC) + timedelta(seconds=4)
    yearly = {"schedule": {"interval": 365 * 86_400, "anchor_date": start.isoformat()}}
    place = f"{api_url}/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"
    reply = httpx.patch(place, json=yearly, timeout=60)
    if reply.status_code == httpx.codes.SERVICE_UNAVAILABLE:  # Prefect's request to try again.
        return False
    reply.raise_for_status()
    eventually(lambda: datetime.now(UTC) > start + timedelta(seconds=1))
    return any(
        run["deployment_id"] == deployment["id"]
        and datetime.fromisoformat(run["expected_start_time"]) <= start
        for run in read_api(api_url, "flow_runs")
    )


def schedule_soon(api_url):
    for deployment in read_api(api_url, "deployments"):
        if deployment["entrypoint"].endswith("scheduled_rebalance"):
            assert deployment["schedules"][0]["schedule"]["cron"] == "0 0 1 1 *"
            eventually(partial(fires_in_a_moment, api_url, deployment))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    (folder / "held.csv").write_text("ticker,shares\nSIM01,5000\nSIM02,5000\n")
    env = own_home(folder / "home") | {
        "PREFECT_RUNNER_POLL_FREQUENCY": 1,
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": 1,
        # The daily ingest, at 18:45 on the machine's clock, must not fire during the test.
        "TZ": "Asia/Tokyo" if datetime.now(UTC).hour == 18 else "UTC",
    }
    with webhook() as hook:
        common = {"estimation.methods": ["ledoit_wolf"], "alerts.webhook": hook.url}
        write_strategy(folder / "sound", common)
        write_strategy(folder / "broken", common | {"name": "broken", "data.prices": "garbled.csv"})
        (folder / "broken" / "garbled.csv").write_text("date,A,B\n2024-01-02,1,2\n2024-01-03,1,two\n")
        command = [COVPOOL, "serve", "sound/strategy.toml", "broken/strategy.toml", "--port", 0]
        command += ["--cron", "0 0 1 1 *", "--holdings", "small=held.csv"]
        with running(command, env, cwd=folder) as process:
            address = next(
                found[1] for line in process.stderr if (found := re.search(r"at (http\S+)\.", line))
            )
            schedule_soon(f"{address}/api")
            yield SimpleNamespace(
                folder=folder, env=env, address=address, api=f"{address}/api", hook=hook, process=process
            )


def check_the_scheduled_run(service):
    scheduled = finished_run(service.api, "small scheduled-rebalance")
    assert (scheduled["auto_scheduled"], scheduled["state_type"]) == (True, "COMPLETED")
    published = Store(service.folder / "covpool-store").latest("small")
    assert str(published.as_of) == "2024-12-31"
    assert table(published.path, "weights").groupby("method")["weight"].sum().tolist() == pytest.approx(
        [1, 1]
    )

    run = finished_run(service.api, "small rebalance 2024-12-31")
    # The server writes task runs once a second, so they can appear after their flow has ended.
    tasks = partial(read_api, service.api, "task_runs", run["id"])
    eventually(lambda: any(re.match(r"ledoit_wolf.*2024-12-31", task["name"]) for task in tasks()), 30)
    artifacts = read_api(service.api, "artifacts", run["id"])
    assert {artifact["key"] or artifact["data"] for artifact in artifacts} == {
        100,
        *(
            f"small-{key}"
            for key in ("data-quality", "methods", "largest-positions", "largest-trades", "risk")
        ),
    }
    return run, {artifact["key"]: artifact["id"] for artifact in artifacts}


def check_the_alert(service):
    failed = finished_run(service.api, "broken scheduled-rebalance")
    assert failed["state_type"] == "FAILED"
    alert, late = sorted(service.hook.received, key=lambda alert: alert["strategy"])
    assert (late["event"], late["strategy"]) == ("missed", "small")  # Its prices end in 2024.
    assert (alert["event"], alert["strategy"]) == ("failed", "broken")
    assert "garbled.csv" in alert["message"]
    shown = [read_api(service.api, kind) for kind in ("flow_runs", "deployments", "logs", "artifacts")]
    assert SECRET not in json.dumps(shown)


def check_the_ui(service, run, artifact_ids):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(lambda url: not url.startswith((service.address, "data:")), lambda route: route.abort())
        page.goto(f"{service.address}/runs/flow-run/{run['id']}")
        expect(page.get_by_text(run["name"]).first).to_be_visible(timeout=120_000)
        page.goto(f"{service.address}/artifacts/artifact/{artifact_ids['small-risk']}")
        expect(page.get_by_alt_text("Risk")).to_have_js_property("complete", True, timeout=120_000)
        assert page.get_by_alt_text("Risk").evaluate("image => image.naturalWidth") > 0


def check_other_commands(service):
    done = run_covpool("ingest", "sound/strategy.toml", cwd=service.folder, env=service.env)
    assert done.returncode == 0, done.stderr
    assert finished_run(service.api, "small ingest")["deployment_id"] is None
    second = run_covpool("serve", "sound/strategy.toml", "--port", 0, cwd=service.folder, env=service.env)
    assert second.returncode == 2
    assert "Another `covpool serve` is running" in second.stderr


def test_the_service_from_start_to_stop(service):
    """One test, so that parallel test workers do not each start a service."""
    run, artifact_ids = check_the_scheduled_run(service)
    check_the_alert(service)
    if shutil.which("chromium"):
        check_the_ui(service, run, artifact_ids)
    check_other_commands(service)

    members = family(service.process)
    assert listening_hosts(members) == {"127.0.0.1"}
    service.process.send_signal(signal.SIGTERM)
    output, errors = service.process.communicate()
    assert (service.process.returncode, output) == (0, "")
    assert "Traceback" not in errors
    eventually(lambda: have_ended(members))
    assert len(service.hook.received) == 2
