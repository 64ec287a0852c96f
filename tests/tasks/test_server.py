import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from covpool.core.errors import CovpoolError
from covpool.tasks.server import ServerProcess, prefect_session
from covpool.tasks.server_process import create_database
from support.cli import environment
from support.operation import (
    family,
    listening_hosts,
    own_home,
    python,
    read_database,
    refusing_port,
    running,
    webhook,
)

BURST = """
from covpool.tasks.server import prefect_session
with prefect_session() as session:
    from prefect import flow, get_run_logger, task

    @flow
    def burst():
        get_run_logger().info("for the UI")
        task(lambda number: number).map(range(150)).result()

    session.wait()
    print("ready", flush=True)
    input()
    burst()
"""


def test_two_first_commands_at_once_keep_every_task_run_in_private(tmp_path):
    """They also leave Prefect's own folder alone, say nothing, and keep away from the proxy."""
    with webhook() as proxy:
        address = proxy.url.rpartition("/")[0]
        env = {
            **own_home(None),
            "HOME": tmp_path,
            "XDG_STATE_HOME": tmp_path,
            "NO_PROXY": None,
            "no_proxy": None,
        }
        env |= dict.fromkeys(["http_proxy", "https_proxy", "HTTP_PROXY", "ALL_PROXY"], address)
        with (
            running(python(BURST), env, stdin=subprocess.PIPE) as first,
            running(python(BURST), env, stdin=subprocess.PIPE) as second,
        ):
            for process in (first, second):
                assert process.stdout.readline() == "ready\n"
                assert listening_hosts(family(process)) == {"127.0.0.1"}
            for process in (first, second):
                print(file=process.stdin, flush=True)
            assert [first.communicate(), second.communicate()] == [("", "")] * 2
    (home,) = [path.parent for path in tmp_path.rglob("prefect.db")]
    assert home.name == "covpool"
    assert not (tmp_path / ".prefect").exists()
    assert read_database(home, "select state_type, count(*) from task_run group by 1") == [("COMPLETED", 300)]
    assert read_database(home, "select count(*) from log where message = 'for the UI'") == [(2,)]


def test_the_import_is_light_and_switches_telemetry_off():
    code = """
import os, sys, covpool.tasks.server
assert not {"prefect", "pandas", "numpy"} & set(sys.modules)
from prefect.settings import get_current_settings
settings = get_current_settings()
assert not settings.server.analytics_enabled and not settings.cloud.enable_orchestration_telemetry
assert os.environ["DO_NOT_TRACK"] == "1"
"""
    switches = [name for name in os.environ if "TELEMETRY" in name or "ANALYTICS" in name or "TRACK" in name]
    subprocess.run(python(code), env=environment(dict.fromkeys(switches)), check=True)


def test_a_profile_that_names_a_server_is_used_and_left_alone(prefect_api, tmp_path, monkeypatch):
    profiles = tmp_path / "profiles.toml"
    text = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{prefect_api}"\n'
    profiles.write_text(text)
    with monkeypatch.context() as patch:
        patch.setenv("PREFECT_PROFILES_PATH", str(profiles))
        patch.delenv("PREFECT_API_URL")
        with prefect_session() as session:
            assert (session.wait(), session.server) == (prefect_api, None)
        assert "PREFECT_API_URL" not in os.environ
    with prefect_session():  # Makes Prefect read the restored variables.
        assert profiles.read_text() == text


def test_a_server_that_does_not_answer_is_a_short_error_without_its_password():
    code = "from covpool.tasks.server import *\nwith prefect_session() as session: session.wait()"
    with refusing_port() as port:
        env = {"PREFECT_API_URL": f"http://team:hidden@127.0.0.1:{port}/api"}
        with running(python(code), env) as process:
            last_line = process.communicate()[1].splitlines()[-1]
    assert f"CovpoolError: The Prefect server at 127.0.0.1:{port} does not answer" in last_line
    assert "hidden" not in last_line


def test_a_port_in_use_is_a_short_error(tmp_path):
    with webhook() as other:
        server = ServerProcess(tmp_path, httpx.URL(other.url).port)
        with pytest.raises(CovpoolError, match="Address already in use"):
            server.wait()
        server.stop()


@pytest.mark.parametrize("header", [{"Origin": "https://example.invalid"}, {"Host": "example.invalid"}])
def test_pages_of_other_sites_cannot_use_the_api(prefect_api, header):
    own_page = {"Origin": prefect_api.removesuffix("/api")}
    assert httpx.post(f"{prefect_api}/flows/count", headers=own_page, timeout=60).status_code == 200
    assert httpx.post(f"{prefect_api}/flows/count", headers=header, timeout=60).status_code == 403


def test_requests_to_start_a_run_succeed_once_each_when_they_collide(prefect_api):
    later = {"state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2099-01-01T00:00:00Z"}}}
    with httpx.Client(base_url=prefect_api, timeout=60) as api, ThreadPoolExecutor(2) as pool:
        flow = api.post("/flows/", json={"name": "collisions"}).json()["id"]
        deployment = api.post("/deployments/", json={"name": "collisions", "flow_id": flow}).json()["id"]
        path = f"/deployments/{deployment}/create_flow_run"
        assert set(pool.map(lambda _: api.post(path, json=later).status_code, range(6))) == {201}
        assert api.post("/flow_runs/count", json={"flows": {"id": {"any_": [flow]}}}).json() == 6
        assert api.post(path, json={"state": "no state"}).status_code == 422
        api.delete(f"/flows/{flow}")


def test_the_ready_made_database_equals_the_one_that_prefect_builds(tmp_path):
    code = """
import asyncio, os
from prefect.server.database import provide_database_interface
asyncio.run(provide_database_interface().create_db())
os._exit(0)
"""
    dumps = []
    for name in ("built", "ready"):
        (home := tmp_path / name).mkdir()
        if name == "ready":
            create_database(home / "prefect.db")
        subprocess.run(python(code), env=environment(own_home(home)), check=True)
        with closing(sqlite3.connect(home / "prefect.db")) as database:
            # A migration writes a table's constraints in no fixed order.
            dumps.append(
                sorted(sorted(line.strip(", \t") for line in sql.splitlines()) for sql in database.iterdump())
            )
    assert dumps[0] == dumps[1]
