"""Fanning estimates out as Prefect tasks, and walking each method forward over their results."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from ..core.errors import CovpoolError, InfeasibleError, StoreError
from ..core.machine import available_cores
from ..core.operation_settings import ComputeSettings
from ..core.processes import HelperLostError, Helpers
from ..core.progress import report_progress
from ..portfolio.decider import Decider, Workers
from ..portfolio.jobs import Job, JobResult
from ..portfolio.methods import Method
from ..portfolio.plan import Plan
from ..portfolio.threads import one_blas_thread
from ..portfolio.walk import Step, Walk
from ..risk.track import Track
from ..storage.runs import Store
from .artifacts import ProgressArtifact
from .opaque import Opaque
from .runners import fan_out

LastStep = Callable[[Walk, Decider], Step]


@task(name="estimate", task_run_name="{title}", cache_policy=NO_CACHE, persist_result=False)
def estimate(work: Opaque[Callable[[], JobResult]], title: str) -> Opaque[JobResult]:
    return Opaque(work.peek()())


@dataclass(frozen=True)
class _Submitted:
    future: PrefectFuture[Opaque[JobResult]]

    def result(self) -> JobResult:
        return self.future.result().take()


def helper_processes(compute: ComputeSettings) -> Helpers:
    """Where the threads send their jobs. Dask has processes of its own."""
    return Helpers(0 if compute.dask else (compute.workers or available_cores()) - 1, Job.__module__)


@contextmanager
def estimation_workers(compute: ComputeSettings, helpers: Helpers) -> Generator[Workers]:
    with one_blas_thread(), fan_out(compute) as pool, helpers:

        def submit(job: Job) -> _Submitted:
            work = job.run if compute.dask else partial(helpers.run, job.run)
            return _Submitted(pool.submit(estimate, work=Opaque(work), title=job.title))

        yield Workers(submit, pool.workers, compute.windows_per_task, compute.dask not in (None, "local"))


@dataclass
class Walks:
    """The methods that finished, in the plan's order, and the messages of those that did not."""

    tracks: dict[str, Track] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    computed: int = 0
    reused: int = 0


def walk_methods(
    plan: Plan,
    rows: Sequence[int],
    workers: Workers,
    store: Store,
    last_step: LastStep | None = None,
    essential: Method | None = None,
) -> Walks:
    """Walk every method over `rows`, and then take `last_step`.

    One method's failure leaves the others running, unless it is the essential one or the limits conflict.
    """
    progress = _Progress(len(plan.methods) * (len(rows) + (last_step is not None)))
    stopping, walks = threading.Event(), Walks()
    unfinished = {method.label for method in plan.methods if method.estimator is not None}
    workers = replace(workers, walks=lambda: len(unfinished))

    def walk(decider: Decider) -> Track:
        track = Track(Walk(plan))
        for row in rows:
            if stopping.is_set():
                return track
            track.forecast(track.walk.step(row, decider))
            progress.advance()
        if last_step is not None:
            track.forecast(last_step(track.walk, decider))
            progress.advance()
        return track

    with store.cache() as cache, ThreadPoolExecutor(len(plan.methods)) as pool:
        deciders = [Decider(plan, method, rows, workers, cache) for method in plan.methods]
        futures = {pool.submit(copy_context().run, walk, each): each for each in deciders}
        try:
            for future in as_completed(futures):
                unfinished.discard(futures[future].method.label)
                error = future.exception()
                if error and (futures[future].method is essential or _stops_the_run(error)):
                    raise error
        finally:
            stopping.set()

    for future, decider in futures.items():
        method = decider.method
        if error := future.exception():
            known = isinstance(error, CovpoolError)
            walks.failures[method.label] = (
                str(error) if known else f"{method.label}: {type(error).__name__}: {error}"
            )
            get_run_logger().error(walks.failures[method.label], exc_info=error)
        else:
            walks.tracks[method.label] = future.result()
        if method.estimator is not None:
            walks.computed += decider.computed
            walks.reused += decider.reused
    return walks


def _stops_the_run(error: BaseException) -> bool:
    return isinstance(error, InfeasibleError | StoreError | HelperLostError) or not isinstance(
        error, Exception
    )


class _Progress:
    def __init__(self, total: int) -> None:
        self._done, self._total, self._lock = 0, total, threading.Lock()
        self._artifact = ProgressArtifact()
        report_progress("Estimating", 0, total)

    def advance(self) -> None:
        with self._lock:
            self._done += 1
            report_progress("Estimating", self._done, self._total)
            self._artifact.update(self._done, self._total)
