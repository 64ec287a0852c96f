"""How long work tells whoever started it how far it has come."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""Takes the name of a stage, the steps done and the steps in all."""

listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def report_progress(stage: str, done: int, total: int) -> None:
    if (notify := listener.get()) is not None:
        notify(stage, done, total)
