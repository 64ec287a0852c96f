"""Timing calls and commands."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
from peers import run_in_peer

COVPOOL = Path(sys.executable).with_name("covpool")


class Finished(NamedTuple):
    seconds: float
    peak_gb: float
    """Resident memory of the command and its server together, sampled five times a second."""
    output: str

    @property
    def result(self) -> dict[str, Any]:
        return json.loads(self.output)


def median_seconds(call: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def peer_walk(peer: str, returns: pd.DataFrame, **task: Any) -> tuple[float, np.ndarray]:
    """A peer's seconds for a walk forward, without its imports, and its last weights."""
    result = run_in_peer(
        peer, Path(__file__).with_name("speed_worker.py"), returns.to_numpy(), peer_name=peer, **task
    )
    return float(result[0]), result[1:]


def run_command(folder: Path, *arguments: object, prefix: Sequence[str] = ()) -> Finished:
    """Run covpool from a cold start: Prefect's home is empty, and no server is running."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as errors:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        began, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [*prefix, COVPOOL, *map(str, arguments)],
            cwd=folder,
            env=environment | {"PREFECT_HOME": home},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        while True:
            try:
                output, _ = process.communicate(timeout=0.2)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    parent = psutil.Process(process.pid)
                    peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(True))))
        seconds = time.perf_counter() - began
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"covpool {arguments} failed:\n{errors.read()}")
    return Finished(seconds, peak / 1e9, output)


def write_strategy(folder: Path, name: str, *lines: str) -> str:
    (folder / f"{name}.toml").write_text("\n".join(lines))
    return f"{name}.toml"
