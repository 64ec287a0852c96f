"""The child process that runs Prefect's server on 127.0.0.1.

It prints the API's address when it is ready, or else why it failed, and stops when its standard input ends.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

import uvicorn
from filelock import FileLock
from starlette.types import ASGIApp

from .server_requests import local_pages_only, retry_when_busy

ORPHAN_SECONDS = 2  # Time for a killed command's watchdog to report the crash.

SETTINGS = {
    # A full batch is written while new events wait in a queue that drops its overflow, and shutdown writes
    # one batch only. So no batch ever fills: everything that has arrived is written each second.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "500",
    "PREFECT_SERVER_DATABASE_TIMEOUT": "60",  # Two commands at once share the database.
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_UI_API_URL": "/api",
}
RECORDING_ONLY = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    # The event feed repeats the runs' states, and storing it would more than double the cost of a task.
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
}


def create_database(path: Path) -> None:
    """Run Prefect's migrations in memory. Through its asynchronous driver they take twice as long."""
    from alembic.runtime.environment import EnvironmentContext
    from alembic.runtime.migration import MigrationStep
    from alembic.script import ScriptDirectory
    from prefect.server.database import provide_database_interface
    from prefect.server.database.alembic_commands import alembic_config
    from sqlalchemy import create_engine

    config, prefect_database = alembic_config(), provide_database_interface()
    scripts = ScriptDirectory.from_config(config)
    scripts.version_locations = [str(prefect_database.orm.versions_dir)]
    steps = [
        MigrationStep.upgrade_from_script(scripts.revision_map, each) for each in scripts.walk_revisions()
    ]
    with (
        create_engine("sqlite://").connect() as connection,
        EnvironmentContext(config, scripts, fn=lambda *_: steps[::-1]) as migration,
    ):
        migration.configure(
            connection, target_metadata=prefect_database.Base.metadata, transaction_per_migration=True
        )
        migration.run_migrations()
        draft = path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
    draft.replace(path)


class Server(uvicorn.Server):
    """Prefect's application, tied to the life of the parent process."""

    def __init__(self, port: int | None) -> None:
        self._port = port
        self._migrating = threading.Lock()
        config = uvicorn.Config(
            self._create_app, factory=True, log_level="warning", lifespan="on", timeout_graceful_shutdown=10
        )
        super().__init__(config)

    def _create_app(self) -> ASGIApp:
        from prefect.server.api.server import create_app

        return local_pages_only(retry_when_busy(create_app(ephemeral=self._port is None)))

    def follow_parent(self) -> None:
        if not sys.stdin.readline() and self.started:
            time.sleep(ORPHAN_SECONDS)
        if not self.started:
            with self._migrating:
                os._exit(0)
        self.should_exit = True

    async def _migrate(self, home: Path) -> None:
        from prefect.server.database import provide_database_interface

        with FileLock(home / "covpool-migration.lock"), self._migrating:
            database = provide_database_interface()
            is_default = str(home / "prefect.db") in database.database_config.connection_url
            if is_default and not (home / "prefect.db").exists():
                create_database(home / "prefect.db")
            else:
                await database.create_db()

    async def startup(self, sockets: Any = None) -> None:
        await self._migrate(Path(os.environ["PREFECT_HOME"]))
        await super().startup(sockets)
        gc.freeze()
        gc.enable()
        if self.started:
            print(f"http://127.0.0.1:{sockets[0].getsockname()[1]}/api", flush=True)


def main(port: int | None) -> None:
    gc.disable()  # Collections during Prefect's import take long and find nothing.
    settings = {**SETTINGS, **(RECORDING_ONLY if port is None else {})}
    settings["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(Path(os.environ["PREFECT_HOME"], "ui"))
    fixed = {
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
        "PREFECT_SERVER_CSRF_PROTECTION_ENABLED": "false",
    }
    os.environ.update({**settings, **os.environ, **fixed})
    server = Server(port)
    threading.Thread(target=server.follow_parent, daemon=True).start()
    asyncio.run(server.serve([socket.create_server(("127.0.0.1", port or 0))]))


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]) if sys.argv[1:] else None)
    except Exception as error:
        print(str(error).partition("\n")[0], flush=True)
        traceback.print_exc()
    os._exit(0)  # The database is closed, and unloading Prefect's modules would keep the command waiting.
