"""Keeps every test away from the developer's own Prefect profile and covpool state."""

import os
import shutil
import tempfile

import pytest

import covpool.tasks  # noqa: F401  Switches telemetry off.


def pytest_configure(config):
    for name in list(os.environ):
        is_setting = name.startswith(("PREFECT_", "COVPOOL_")) and name != "COVPOOL_TEST_DATA"
        if is_setting and "ANALYTICS" not in name and "TELEMETRY" not in name:
            del os.environ[name]
    folder = tempfile.mkdtemp(prefix="covpool-tests-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["PREFECT_HOME"] = f"{folder}/prefect"
    os.environ["XDG_STATE_HOME"] = f"{folder}/state"
    # A flow called without `prefect_api` fails at once instead of starting Prefect's own slow server.
    os.environ["PREFECT_SERVER_EPHEMERAL_ENABLED"] = "false"


@pytest.fixture(scope="session")
def prefect_api():
    """The address of a real server, which flows called here and `covpool` subprocesses both use."""
    from covpool.tasks.server import prefect_session

    with prefect_session() as session:
        yield session.wait()
