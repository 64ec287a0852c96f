"""One method's decisions, asked for in order and computed ahead in parallel."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.digest import digest
from .decision import Decision, decide
from .jobs import Job, JobResult, naming
from .methods import Estimate, Method
from .plan import Plan

_JOB_SECONDS = 1.5
_JOB_BYTES = 24e6
_FIRST_JOB_WINDOWS = 2


class Pending(Protocol):
    def result(self) -> JobResult: ...


class Cache(Protocol):
    """Decisions by a digest of their inputs, and under that by one of the holdings."""

    def has(self, key: str) -> bool: ...
    def get(self, key: str, holdings: str) -> bytes | None: ...
    def put(self, key: str, holdings: str, value: bytes) -> None: ...


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Job], Pending]
    count: int
    windows_per_job: int | None = None
    remote: bool = False
    walks: Callable[[], int] = lambda: 1
    """How many walks share the workers now."""

    @property
    def jobs_per_walk(self) -> int:
        """A fair share, so that jobs of different methods run side by side and seldom contend for Python."""
        walks = self.walks()
        return self.count + 1 if walks <= 1 else math.ceil(self.count / walks)

    @property
    def on_this_machine(self) -> int:
        """How many estimates this machine's memory must hold at once."""
        return 1 if self.remote else self.count


class Decider:
    """Call it with each of `rows` in turn, and the holdings then."""

    def __init__(
        self, plan: Plan, method: Method, rows: Sequence[int], workers: Workers, cache: Cache | None = None
    ) -> None:
        self.plan, self.method, self.rows, self.workers, self.cache = plan, method, rows, workers, cache
        self.computed = self.reused = 0
        self._awaited: set[int] = set()
        self._stream: Iterator[tuple[int, Decision | Estimate]] = iter(())

    def __call__(self, row: int, holdings: np.ndarray | None) -> Decision:
        plan, method = self.plan, self.method
        window = plan.window(method, row)
        holdings = plan.relevant_holdings(method, window, holdings)
        assets = None if holdings is None else plan.assets(window, holdings)
        key = variant = ""
        if self.cache is not None:
            key = plan.cache_key(method, row)
            variant = "" if assets is None else digest(*vars(assets).values())
            if (stored := self.cache.get(key, variant)) is not None:
                self.reused += 1
                return Decision.from_bytes(stored)

        output = self._output(row)
        if isinstance(output, Decision) and assets is not None:
            output = self.estimate(row)  # a frozen holding from outside the window could not be foreseen
        if isinstance(output, Estimate):
            with naming(method, plan.panel.day(row)):
                output = decide(output, plan.mandate, assets or plan.assets(window))
        self.computed += 1
        if self.cache is not None:
            self.cache.put(key, variant, output.to_bytes())
        return output

    def estimate(self, row: int) -> Estimate:
        """One window's estimate, in a job of its own."""
        estimate = self.workers.submit(Job.build(self.plan, self.method, [row], [False])).result().outputs[0]
        assert isinstance(estimate, Estimate)
        return estimate

    def _output(self, row: int) -> Decision | Estimate:
        if row not in self._awaited:
            if any(later > row for later in self._awaited):
                return self.estimate(row)
            # After one miss, a walk that depends on its holdings will miss on every later date too.
            everything = self.cache is None or self.plan.uses_holdings(self.method)
            rows = [
                each
                for each in self.rows
                if each == row or (each > row and (everything or self._is_new(each)))
            ]
            self._awaited, self._stream = set(rows), self._compute(rows)
        self._awaited.remove(row)
        return next(output for each, output in self._stream if each == row)

    def _is_new(self, row: int) -> bool:
        return self.cache is None or not self.cache.has(self.plan.cache_key(self.method, row))

    def _compute(self, rows: list[int]) -> Iterator[tuple[int, Decision | Estimate]]:
        """Outputs in order. Only a few jobs are out at a time, which keeps memory flat."""
        waiting, seconds_per_window = deque(rows), None
        running: deque[tuple[list[int], Pending]] = deque()

        def fill() -> None:
            while waiting and len(running) < self.workers.jobs_per_walk:
                batch = self._take(waiting, len(rows), seconds_per_window)
                job = Job.build(self.plan, self.method, batch, [self._stands_alone(row) for row in batch])
                running.append((batch, self.workers.submit(job)))

        fill()
        while running:
            batch, pending = running.popleft()
            outputs, seconds = pending.result()
            seconds_per_window = seconds / len(batch)
            fill()
            yield from zip(batch, outputs, strict=True)

    def _stands_alone(self, row: int) -> bool:
        window = self.plan.window(self.method, row)
        return not (self.plan.uses_holdings(self.method) or self.plan.may_be_frozen(window))

    def _take(self, waiting: deque[int], total: int, seconds_per_window: float | None) -> list[int]:
        """The next job's rows: about a second's work, in no more memory than a few dozen matrices."""
        if self.workers.windows_per_job:
            return [waiting.popleft() for _ in range(min(self.workers.windows_per_job, len(waiting)))]
        count = _FIRST_JOB_WINDOWS if seconds_per_window is None else _JOB_SECONDS / seconds_per_window
        # Jobs shrink toward the end, so that the workers finish together.
        share = max(len(waiting) / (self.workers.count + 1), total / 8 / self.workers.count)
        count, batch, size = min(count, math.ceil(share)), [], 0.0
        while waiting and (not batch or (len(batch) + 1 <= count and size < _JOB_BYTES)):
            batch.append(waiting.popleft())
            if not self._stands_alone(batch[-1]):
                window = self.plan.window(self.method, batch[-1])
                stocks = len(window.columns)
                size += (
                    8 * stocks * (stocks if self.method.estimator is not None else window.row - window.start)
                )
        return batch
