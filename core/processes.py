"""Helper processes, for work that would otherwise queue for this interpreter's lock."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from importlib import import_module
from typing import Self, TypeVar

import psutil
from loky import ProcessPoolExecutor
from loky.process_executor import TerminatedWorkerError

from .errors import CovpoolError
from .machine import available_memory, prepare_for_arrays

ResultT = TypeVar("ResultT")

# A helper spends a second on imports, which a shorter run would not win back.
WORTHWHILE_SECONDS = 2.0
# Twice what its imports take, so that helpers leave at least half of the memory to the work.
_BYTES_PER_HELPER = 3e8


class HelperLostError(CovpoolError):
    """It takes all helpers with it, so it is no failure of the call that meets it."""


class Helpers:
    """Threads call `run`, up to one more of them than there are helpers. One call at a time runs here.

    The helpers start at `start`, or once the calls have taken a while. Until they have imported `module`,
    all calls run here.
    """

    def __init__(self, count: int, module: str) -> None:
        self._count, self._module = min(count, int(available_memory() / _BYTES_PER_HELPER)), module
        self._here, self._starting = threading.Lock(), threading.Lock()
        self._seconds = 0.0
        self._pool: ProcessPoolExecutor | None = None
        self._ready: Future[None] = Future()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._starting:
            self._count = 0
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)

    def run(self, call: Callable[[], ResultT]) -> ResultT:
        is_first = self._here.acquire(blocking=False)
        if not is_first and self._pool is not None and self._ready.done():
            try:
                return self._pool.submit(call).result()
            except TerminatedWorkerError:
                raise HelperLostError(
                    "A helper process was killed, perhaps for lack of memory. Run again, with a lower "
                    "compute.workers if so: what was finished is kept."
                ) from None
        began = time.perf_counter()
        try:
            return call()
        finally:
            if is_first:
                self._here.release()
            self._seconds += time.perf_counter() - began
            if self._seconds >= WORTHWHILE_SECONDS:
                self.start()

    def start(self) -> None:
        with self._starting:
            if self._count and self._pool is None:
                self._pool = ProcessPoolExecutor(
                    self._count,
                    initializer=_begin,
                    initargs=(os.getpid(), self._module),
                    env={"OPENBLAS_NUM_THREADS": "1"},
                )
                self._ready = self._pool.submit(os.getpid)


def _begin(parent: int, module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends its helpers
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    with prepare_for_arrays():
        import_module(module)


def _follow(parent: int) -> None:
    """A parent that is killed cannot end its helpers."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)
