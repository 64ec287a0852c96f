"""Finding or starting the Prefect server for a command. Importing this module does not import Prefect."""

import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from ..core.errors import CovpoolError, InputError

STOP_SECONDS = 300
FLUSH_SECONDS = 120
# Questions that each new client would ask, and whose answers are known for a server started from here.
_OWN_SERVER_CLIENT = {
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
    "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
}


def prefect_home() -> Path:
    """The folder of covpool's own server: its database and its log."""
    return Path(os.environ.get("PREFECT_HOME") or user_state_path("covpool")).expanduser().resolve()


class ServerProcess:
    """A Prefect server in a child process, which stops by itself when this process dies."""

    def __init__(self, home: Path, port: int | None = None) -> None:
        """With a port, the server has a UI and a scheduler. Without, it only records runs."""
        self._log = home / "covpool-server.log"
        arguments = [] if port is None else [str(port)]
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server_process", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=home,
                env={
                    **os.environ,
                    "PREFECT_HOME": str(home),
                    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
                },
                start_new_session=True,  # After Ctrl-C it must still record how the run ended.
            )

    def wait(self) -> str:
        """The API's address, once it answers."""
        assert self._process.stdout
        answer = self._process.stdout.readline().strip()
        if not answer.startswith("http://"):
            raise CovpoolError(f"The Prefect server did not start: {answer or 'it died'}. See {self._log}.")
        return answer

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """Let the server store what it has received, and end it."""
        try:
            self._process.communicate("stop\n", timeout=STOP_SECONDS)
        finally:
            self._process.kill()


@dataclass
class Session:
    """A command's connection to Prefect."""

    _cleanup: ExitStack
    api_url: str | None = None
    server: ServerProcess | None = None
    address_file: Path | None = None
    _ready: bool = False

    def wait(self) -> str:
        """Block until flows can be called, and return the API's address."""
        if self.api_url is None:
            assert self.server
            self.api_url = self.server.wait()
            if self.address_file:
                self.address_file.write_text(self.api_url)
        if not self._ready:
            variables = _client_variables(self.api_url) | (_OWN_SERVER_CLIENT if self.server else {})
            self._cleanup.enter_context(_environment(variables))
            if self.server is None and not api_answers(self.api_url):
                place = urlsplit(self.api_url).netloc.rpartition("@")[2] or self.api_url
                raise CovpoolError(
                    f"The Prefect server at {place} does not answer. Start it, or remove PREFECT_API_URL "
                    "from your environment and Prefect profile so that covpool uses its own."
                )
            self._cleanup.callback(flush_records)
            self._ready = True
        return self.api_url


@contextmanager
def prefect_session(serve_on: int | None = None) -> Iterator[Session]:
    """Connect to the user's server, else to a running `covpool serve`, else to a new one on 127.0.0.1.

    Returns at once: a new server starts in the background until `wait` is called. `serve_on` is the port
    for a lasting server, with its UI and scheduler, which other commands then find.
    """
    # Errors reach the user through the command, and logs reach the UI through a handler of their own.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as cleanup:
        session = Session(cleanup, _configured_api_url())
        if session.api_url is None:
            home = prefect_home()
            try:
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.environ["PREFECT_HOME"] = str(home)
                os.environ.pop("PREFECT_PROFILE", None)  # It names no server, and may name a database.
                _join_or_start(session, home, serve_on, cleanup)
            except OSError as error:
                raise CovpoolError(
                    f"Cannot keep Prefect's records in {home}: {error.strerror}. "
                    "Set PREFECT_HOME to a folder that can be written."
                ) from None
        yield session


def _join_or_start(session: Session, home: Path, port: int | None, cleanup: ExitStack) -> None:
    # The lock, which dies with its holder, tells a live address from one that a killed service left.
    lock, address = FileLock(home / "covpool-serve.lock"), home / "covpool-serve.url"
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        if port is not None:
            raise InputError(
                "Another `covpool serve` is running. Stop it, and give all the strategies to one command."
            ) from None
        with suppress(FileNotFoundError):  # It is still starting.
            session.api_url = address.read_text() or None
    else:
        cleanup.callback(lock.release)
        address.unlink(missing_ok=True)
        if port is None:
            lock.release()
    if session.api_url is None:
        session.server = ServerProcess(home, port)
        cleanup.callback(session.server.stop)
    if port is not None:
        session.address_file = address
        cleanup.callback(address.unlink, missing_ok=True)


def flush_records() -> None:
    """Send the task states and logs that Prefect still holds in this process."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (EventsWorker, APILogWorker):
        worker.drain_all(timeout=FLUSH_SECONDS, at_exit=False)


def api_answers(api_url: str) -> bool:
    """Whether this process can reach a Prefect server."""
    from prefect import get_client
    from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    with (
        temporary_settings({PREFECT_API_URL: api_url, PREFECT_CLIENT_MAX_RETRIES: 0}),
        get_client(sync_client=True) as client,
    ):
        return client.api_healthcheck() is None


def _configured_api_url() -> str | None:
    # Asking Prefect would put its import ahead of the server's start, instead of beside it.
    if url := os.environ.get("PREFECT_API_URL"):
        return url
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect")
    path = Path(os.environ.get("PREFECT_PROFILES_PATH") or home / "profiles.toml").expanduser()
    try:
        profiles = tomllib.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the Prefect profiles in {path}: {error}.") from None
    active = os.environ.get("PREFECT_PROFILE") or profiles.get("active")
    return profiles.get("profiles", {}).get(active, {}).get("PREFECT_API_URL") or None


def _client_variables(api_url: str) -> dict[str, str]:
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    direct = exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1", "localhost"]))
    return {"PREFECT_API_URL": api_url, "NO_PROXY": direct, "no_proxy": direct}


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for Prefect in this process and in its children."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        if context := sys.modules.get("prefect.context"):
            context.refresh_global_settings_context()

    before = {name: os.environ.get(name) for name in variables}
    apply(variables)
    try:
        yield
    finally:
        apply(before)
