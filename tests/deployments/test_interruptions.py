"""Backfills that are killed, interrupted, out of space or short of a Dask worker."""

import json
import random
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from covpool.flows.backfill import backfill
from support import interruptions
from support.cli import COVPOOL, environment
from support.operation import (
    eventually,
    family,
    have_ended,
    own_home,
    read_api,
    read_database,
    running,
    webhook,
)
from support.strategies import weights, write_strategy

SETTINGS = {
    "estimation.methods": [{"name": interruptions.NAME, "label": "own"}],
    "schedule.every": 5,
    "compute.windows_per_task": 1,
}


@pytest.fixture(scope="module")
def undisturbed(prefect_api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return weights(backfill(write_strategy(folder, SETTINGS), str(folder / "store")).path)


@pytest.fixture
def job(tmp_path, undisturbed):
    strategy, store = write_strategy(tmp_path, SETTINGS), tmp_path / "store"
    return SimpleNamespace(
        command=[COVPOOL, "backfill", strategy, "--store", store, "--json"],
        env={"PYTHONPATH": interruptions.PYTHONPATH, interruptions.FOLDER_VARIABLE: tmp_path},
        days=undisturbed.index.unique("as_of"),
        published=lambda: list(store.glob("small/backfills/[!.]*")),
        again=lambda: backfill(strategy, str(store)),
    )


def assert_same(run_path, expected):
    pd.testing.assert_frame_equal(weights(run_path), expected, rtol=0, atol=1e-8)


def test_sigkill_alerts_leaves_no_server_and_the_next_run_resumes(job, undisturbed, tmp_path):
    home = tmp_path / "home"
    interruptions.plan_interruption(tmp_path, random.Random(1).choice(job.days[40:]), signal.SIGKILL)
    with webhook() as hook:
        env = job.env | own_home(home) | {"COVPOOL_WEBHOOK": hook.url}
        with running(job.command, env) as process:
            members = eventually(lambda: len(found := family(process)) == 3 and found)  # Watchdog and server.
            assert process.wait() == -signal.SIGKILL
        eventually(lambda: have_ended(members))
        assert not job.published()
        with running(job.command, env) as process:
            result = json.loads(process.communicate()[0])
    assert [alert["event"] for alert in hook.received] == ["crashed"]
    assert read_database(home, "select state_type from flow_run order by 1") == [("COMPLETED",), ("CRASHED",)]
    assert result["reused"] > 0
    assert result["computed"] + result["reused"] == len(job.days)
    assert_same(result["path"], undisturbed)


def test_ctrl_c_stops_quietly_and_the_next_run_resumes(job, undisturbed, tmp_path):
    interruptions.plan_interruption(tmp_path, job.days[15], signal.SIGINT)
    with running(job.command, job.env) as process:
        output, errors = process.communicate()
    assert (process.returncode, output) == (130, "")
    assert "Traceback" not in errors
    assert not job.published()
    result = job.again()
    assert result.reused > 0
    assert result.computed > 0
    assert_same(result.path, undisturbed)


def test_a_store_that_takes_no_more_bytes_is_a_short_error_and_the_next_run_resumes(job, undisturbed):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    with running(job.command, job.env | {"PYTHONDONTWRITEBYTECODE": 1}, preexec_fn=limit_files) as process:
        errors = process.communicate()[1]
    assert process.returncode == 1
    assert "Error: " in errors
    assert "Traceback" not in errors
    assert not job.published()
    assert_same(job.again().path, undisturbed)


def test_dask_gives_the_weights_of_threads_though_a_worker_is_killed(job, undisturbed, prefect_api, tmp_path):
    dask, contact = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
    interruptions.plan_interruption(tmp_path, job.days[20], signal.SIGKILL)
    with ExitStack() as stack:

        def start(*arguments):
            command = [dask, *arguments, *shared, "--no-dashboard"]
            env = job.env | {"PREFECT_API_URL": None}
            return stack.enter_context(running(command, env, stderr=None))

        start("scheduler", "--port", 0)
        workers = [start("worker", "--no-nanny", "--nthreads", 1) for _ in range(2)]
        address = json.loads(eventually(lambda: contact.exists() and contact.read_text()))["address"]
        command = [*map(str, job.command), "--dask", address]
        done = subprocess.run(command, env=environment(job.env), capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        assert {worker.poll() for worker in workers} == {-signal.SIGKILL, None}
    assert_same(json.loads(done.stdout)["path"], undisturbed)

    (run,) = [one for one in read_api(prefect_api, "flow_runs") if address in json.dumps(one["parameters"])]
    last = f"{job.days[-1]:%Y-%m-%d}"
    assert eventually(
        lambda: any(last in one["name"] for one in read_api(prefect_api, "task_runs", run["id"]))
    )
