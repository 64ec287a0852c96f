import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from covpool.core import processes
from covpool.core.errors import InputError
from covpool.core.processes import HelperLostError, Helpers
from support.operation import eventually


@contextmanager
def busy(helpers):
    """Another call is running in this process."""
    started, done = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(helpers.run, lambda: (started.set(), done.wait()))
        started.wait()
        try:
            yield
        finally:
            done.set()


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_short_work_starts_no_process():
    before = psutil.Process().children()
    with Helpers(1, "json") as helpers, busy(helpers):
        assert {helpers.run(os.getpid) for _ in range(100)} == {os.getpid()}
        assert psutil.Process().children() == before


def test_a_second_call_goes_to_a_helper_which_returns_its_errors_and_is_ended(monkeypatch):
    monkeypatch.setattr(processes, "WORTHWHILE_SECONDS", 0)

    def fail():
        raise InputError("no such stock")

    with Helpers(1, "json") as helpers:
        with busy(helpers):
            assert eventually(lambda: helpers.run(os.getpid) != os.getpid())
            helper = helpers.run(os.getpid)
            with pytest.raises(InputError, match="no such stock"):
                helpers.run(fail)
        assert helpers.run(os.getpid) == os.getpid()
    assert eventually(lambda: is_gone(helper))


def test_a_killed_helper_is_a_short_error():
    with Helpers(1, "json") as helpers, busy(helpers):
        helpers.start()
        assert eventually(lambda: helpers.run(os.getpid) != os.getpid())
        with pytest.raises(HelperLostError, match="lack of memory"):
            helpers.run(lambda: os._exit(1))


def test_a_helper_does_not_outlive_a_killed_parent():
    script = """
import os, threading
from covpool.core import processes
processes.WORTHWHILE_SECONDS = 0
helpers = processes.Helpers(1, "json")
threading.Thread(target=helpers.run, args=(threading.Event().wait,)).start()
while (pid := helpers.run(os.getpid)) == os.getpid():
    threading.Event().wait(0.05)
print(pid, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        helper = int(parent.stdout.readline())
        parent.kill()
    assert eventually(lambda: is_gone(helper))
