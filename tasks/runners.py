"""Where Prefect runs a flow's tasks: on a bounded pool of threads, or on Dask."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from typing import Any, TypeVar, cast

from prefect import Task
from prefect.futures import PrefectConcurrentFuture, PrefectFuture
from prefect.settings import PREFECT_API_URL
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from ..core.errors import CovpoolError
from ..core.machine import available_cores
from ..core.operation_settings import ComputeSettings
from .server import api_answers, flush_records

CONNECT_SECONDS = 30
WORKER_WAIT_SECONDS = 60

ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class Pool:
    """Runs tasks, `workers` at a time. A result is freed when its future is dropped."""

    runner: TaskRunner[Any]
    workers: int

    def submit(self, task: Task[..., ResultT], **parameters: Any) -> PrefectFuture[ResultT]:
        future = self.runner.submit(task, parameters)
        if isinstance(future, PrefectConcurrentFuture):
            # The two futures refer to each other through a callback. That cycle would keep every result
            # until a full garbage collection, which large arrays do nothing to bring on.
            future.wrapped_future.add_done_callback(lambda done: setattr(done, "_done_callbacks", []))
        return future


@contextmanager
def fan_out(compute: ComputeSettings) -> Iterator[Pool]:
    """The pool that the settings ask for. Use it inside a running flow."""
    if compute.dask is None:
        workers = compute.workers or available_cores()
        with ThreadPoolTaskRunner(max_workers=workers) as runner:
            yield Pool(runner, workers)
    else:
        with _dask_pool(compute.dask, compute.workers) as pool:
            yield pool


@contextmanager
def _dask_pool(address: str, workers: int | None) -> Iterator[Pool]:
    from distributed import LocalCluster
    from prefect_dask.task_runners import DaskTaskRunner

    with ExitStack() as stack:
        if address == "local":
            cluster = LocalCluster(
                n_workers=workers or available_cores(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
            address = cluster.scheduler_address
        runner = stack.enter_context(
            DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS})
        )
        try:
            client = runner.client
        except (OSError, ValueError):
            raise CovpoolError(
                f"No Dask scheduler answers at {address}. Give tcp://HOST:PORT, or 'local'."
            ) from None
        _check_workers(client, address)
        yield Pool(runner, workers or sum(cast(dict[str, int], client.nthreads()).values()))
        client.run(asyncio.to_thread, flush_records, on_error="ignore")


def _check_workers(client: Any, address: str) -> None:
    """Refuse workers that would compute with other code, or whose task runs would go unrecorded."""
    try:
        client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
    except TimeoutError:
        raise CovpoolError(f"The Dask scheduler at {address} has no workers.") from None
    ours = version("covpool")
    try:
        # Dask calls functions on an event loop, hence the threads. The scheduler unpickles each task, and
        # while it imports their code on its loop, its clients take it for dead.
        client.run_on_scheduler(asyncio.to_thread, import_module, f"{__package__}.estimation")
    except ImportError:
        raise CovpoolError(f"Install covpool {ours} on the Dask scheduler at {address}.") from None
    if any(theirs != ours for theirs in client.run(version, "covpool", on_error="return").values()):
        raise CovpoolError(f"Install covpool {ours} on every worker of the Dask scheduler at {address}.")
    if not all(client.run(asyncio.to_thread, api_answers, PREFECT_API_URL.value()).values()):
        raise CovpoolError(
            f"The workers of {address} cannot reach the Prefect server. "
            "Set PREFECT_API_URL to a server that they can reach."
        )
