"""Alerts to a webhook: one for each run that fails or crashes, however it was started."""

import html
import json
import logging
import os
import subprocess
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ..core.errors import CovpoolError, GuardError, InputError, StaleDataError
from ..core.strategy import Strategy
from ..core.strategy_file import READY_STRATEGIES, name_after, read_toml
from . import watchdog
from .watchdog import Request

Event = Literal["failed", "crashed", "stale_data", "guard", "missed"]

_HEADLINES: dict[Event, str] = {
    "failed": "failed",
    "crashed": "crashed",
    "stale_data": "found stale data",
    "guard": "was stopped by a guard",
    "missed": "was missed",
}
_KILLED = "Its process was killed, or ran out of memory."


@dataclass(frozen=True)
class Alerts:
    """Where news of one action on one strategy goes."""

    strategy: str
    action: str
    webhook: str | None

    @classmethod
    def of(cls, strategy: str | Path | Strategy, action: str) -> "Alerts":
        """A strategy file is read without validation, so that a mistake in it is reported too."""
        webhook = None
        if isinstance(strategy, Strategy):
            name, secret = strategy.name, strategy.alerts.webhook
            webhook = secret.get_secret_value() if secret else None
        else:
            path = READY_STRATEGIES.get(str(strategy), Path(strategy).expanduser())
            name = name_after(path)
            with suppress(InputError, KeyError, TypeError):
                values = read_toml(path)
                name = str(values.get("name", name))
                webhook = str(values["alerts"]["webhook"])
        return cls(name, action, webhook or os.environ.get("COVPOOL_WEBHOOK"))

    def requests(self, event: Event, message: str) -> list[Request]:
        if not self.webhook:
            return []
        summary = f"covpool: the {self.action} of {self.strategy} {_HEADLINES[event]}. {message}"
        body = {
            "text": html.escape(summary, quote=False),  # Chat services read <...> as a link or a mention.
            "event": event,
            "strategy": self.strategy,
            "action": self.action,
            "message": message,
        }
        return [{"url": self.webhook, "body": body}]

    def send(self, event: Event, message: str) -> None:
        for request in self.requests(event, message):
            if problem := watchdog.post(request):
                logging.getLogger(__name__).critical("The alert did not reach the webhook: %s.", problem)


@dataclass(frozen=True)
class _Watch:
    process: "subprocess.Popen[str]"
    on_death: tuple[Request, ...] = ()

    def arm(self) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            print(json.dumps(self.on_death), file=self.process.stdin, flush=True)


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


@contextmanager
def alert_on_failure(strategy: str | Path | Strategy, action: str) -> Iterator[None]:
    """Alert if the block raises or its process dies. Where blocks are nested, the outermost one alerts.

    Inside a flow, a death also marks the flow run as crashed. Ctrl-C sends nothing.
    """
    if _watch.get() is not None:
        with _on_death(_mark_crashed()):
            yield
        return
    alerts = Alerts.of(strategy, action)
    with _watchdog(), _on_death(_mark_crashed() + alerts.requests("crashed", _KILLED)):
        try:
            yield
        except Exception as error:
            alerts.send(*_describe(error))
            raise
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            alerts.send("crashed", f"It was stopped from outside ({type(error).__name__}).")
            raise


def _describe(error: Exception) -> tuple[Event, str]:
    if isinstance(error, StaleDataError):
        return "stale_data", str(error)
    if isinstance(error, GuardError):
        return "guard", str(error)
    return "failed", str(error) if isinstance(error, CovpoolError) else f"{type(error).__name__}: {error}"


@contextmanager
def _watchdog() -> Iterator[None]:
    command = [sys.executable, "-P", "-m", watchdog.__name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True) as process:
        token = _watch.set(_Watch(process))
        try:
            yield
        finally:
            _watch.reset(token)


@contextmanager
def _on_death(requests: list[Request]) -> Iterator[None]:
    outer = _watch.get()
    assert outer
    inner = replace(outer, on_death=(*requests, *outer.on_death))
    token = _watch.set(inner)
    inner.arm()
    try:
        yield
    finally:
        outer.arm()
        _watch.reset(token)


def _flow_run_id() -> Any:
    # Outside a flow Prefect may not be imported yet, and importing it here would delay the command.
    context = sys.modules.get("prefect.context")
    run = context and context.FlowRunContext.get()
    return run and run.flow_run.id


def _mark_crashed() -> list[Request]:
    if not (flow_run_id := _flow_run_id()):
        return []
    from prefect.settings import get_current_settings

    api, headers = get_current_settings().api, {}
    if api.auth_string:
        headers["Authorization"] = f"Basic {b64encode(api.auth_string.get_secret_value().encode()).decode()}"
    elif api.key:
        headers["Authorization"] = f"Bearer {api.key.get_secret_value()}"
    body = {"state": {"type": "CRASHED", "message": _KILLED}}
    return [{"url": f"{api.url}/flow_runs/{flow_run_id}/set_state", "body": body, "headers": headers}]
