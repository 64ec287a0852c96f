import gc
import threading
import time
import weakref

import pytest
from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from covpool.core.errors import CovpoolError
from covpool.core.operation_settings import ComputeSettings
from covpool.tasks import runners
from covpool.tasks.runners import fan_out
from support.operation import eventually, refusing_port


class Result:
    pass


@task(cache_policy=NO_CACHE)
def make_result():
    return Result()


@task(cache_policy=NO_CACHE)
def thread_id():
    time.sleep(0.02)
    return threading.get_ident()


def test_the_pool_has_as_many_threads_as_workers(prefect_api):
    @flow
    def threads():
        with fan_out(ComputeSettings(workers=3)) as pool:
            futures = [pool.submit(thread_id) for _ in range(20)]
            return pool.workers, len({future.result() for future in futures})

    assert threads() == (3, 3)


def test_results_are_freed_without_the_garbage_collector(prefect_api):
    @flow
    def drop_results():
        with fan_out(ComputeSettings(workers=2)) as pool:
            results = [weakref.ref(pool.submit(make_result).result()) for _ in range(20)]
            return eventually(lambda: not any(result() for result in results[:-2]), seconds=30)

    gc.disable()
    try:
        assert drop_results()
    finally:
        gc.enable()


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "nonsense://127.0.0.1:{port}"])
def test_a_scheduler_that_does_not_answer_is_a_short_error(monkeypatch, address):
    monkeypatch.setattr(runners, "CONNECT_SECONDS", 0.2)
    with (
        refusing_port() as port,
        pytest.raises(CovpoolError, match="No Dask scheduler answers"),
        fan_out(ComputeSettings(dask=address.format(port=port))),
    ):
        pass
