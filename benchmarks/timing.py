"""Timing calls and commands."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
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
        began, peak = time.perf_counter(), 0
        process = subprocess.Popen(
            [*prefix, COVPOOL, *map(str, arguments)],
            cwd=folder,
            env=_environment(home),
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


@contextmanager
def serving(folder: Path, strategy: str) -> Iterator[Callable[[str], None]]:
    """Run `covpool serve`. Gives a function that starts a flow by the UI's own request, and waits for its end."""
    with subprocess.Popen(
        [COVPOOL, "serve", strategy, "--port", "0", "--cron", "0 0 29 2 *", "--store", "served"],
        cwd=folder,
        env=_environment(str(folder / "home")),
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        address = next(line for line in process.stderr if line.startswith("Serving at")).split()[2]
        api = httpx.Client(base_url=f"{address.rstrip('.')}/api", trust_env=False, timeout=60)

        def start(flow: str) -> None:
            deployment = api.get(f"/deployments/name/{flow}/{Path(strategy).stem}").json()["id"]
            run = api.post(f"/deployments/{deployment}/create_flow_run", json={}).json()["id"]
            while (state := api.get(f"/flow_runs/{run}").json()["state_type"]) != "COMPLETED":
                if state in ("FAILED", "CRASHED"):
                    raise RuntimeError(f"The {flow} ended as {state}.")
                time.sleep(0.2)

        try:
            yield start
        finally:
            process.terminate()


def _environment(home: str) -> dict[str, str]:
    others = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    return others | {"PREFECT_HOME": home}


def write_strategy(folder: Path, name: str, *lines: str) -> str:
    (folder / f"{name}.toml").write_text("\n".join(lines))
    return f"{name}.toml"
