"""What this process may use of the machine."""

import ctypes
import gc
import os
import platform
from collections.abc import Generator
from contextlib import contextmanager, suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8  # from malloc.h


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_memory() -> float:
    """Bytes, within a container's limit if there is one."""
    import psutil

    available = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


@contextmanager
def prepare_for_arrays() -> Generator[None]:
    """Set up a process of covpool's own, whose heavy imports go in the block."""
    gc.disable()  # collections during the imports take a second and find nothing
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
    # glibc gives each freed matrix back to the system, and faulting the next one in stalls every thread.
    if platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((_M_TRIM_THRESHOLD, 256), (_M_TOP_PAD, 64), (_M_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # so that any thread can use what another has freed
