"""Setting the process up for several jobs at once, each on its own thread."""

import sys
import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# A job that comes back from BLAS would otherwise wait up to 5 ms for a thread that is running Python.
_SWITCH_SECONDS = 2e-4

_controller = cache(ThreadpoolController)


class _SharedSetup:
    """Both settings belong to the process, so the first user changes them and the last restores them."""

    def __init__(self) -> None:
        self._lock, self._users, self._restore = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Generator[None]:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_controller().limit(limits=1))
                self._restore.callback(sys.setswitchinterval, sys.getswitchinterval())
                sys.setswitchinterval(_SWITCH_SECONDS)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


one_blas_thread = _SharedSetup()
