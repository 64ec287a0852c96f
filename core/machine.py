"""What this process may use of the machine."""

import os
from contextlib import suppress
from pathlib import Path


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_memory() -> float:
    """Bytes, within a container's limit if there is one."""
    import psutil

    available = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available
