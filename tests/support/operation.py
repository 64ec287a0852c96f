"""A loopback webhook, and ways to watch a Prefect server and child processes."""

import json
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import psutil

from support.cli import environment

SECRET = "token-kept-secret"


@contextmanager
def webhook(statuses=()):
    """Yields its `url` and the bodies `received`. It answers with `statuses` first, and then with 200."""
    received, replies = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(next(replies, 200))
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/{SECRET}", received=received)
        finally:
            server.shutdown()


@contextmanager
def refusing_port():
    """A loopback port that is reserved, so that nothing else can answer on it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def eventually(find, seconds=240):
    """The first truthy result of `find`."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(0.25)
    return found


def read_api(api_url, collection, flow_run_id=None):
    """The server's records, such as "task_runs": all of them, or those of one flow run."""
    chosen = {"any_": [str(flow_run_id)]}
    body = {"logs": {"flow_run_id": chosen}} if collection == "logs" else {"flow_runs": {"id": chosen}}
    reply = httpx.post(f"{api_url}/{collection}/filter", json=body if flow_run_id else {}, timeout=60)
    return reply.raise_for_status().json()


def read_database(home, query):
    with closing(sqlite3.connect(home / "prefect.db", timeout=60)) as database:
        return database.execute(query).fetchall()


def own_home(home):
    """Variables under which a command starts a server of its own."""
    return {"PREFECT_HOME": home, "PREFECT_API_URL": None}


@contextmanager
def running(command, env=None, **options):
    """A process in a group of its own, as a shell starts it. Whatever is left of it is killed at the end."""
    # A test run in the background ignores Ctrl-C, and would pass that on.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "preexec_fn": hear_ctrl_c, **options}
    arguments = [str(part) for part in command]
    with subprocess.Popen(arguments, env=environment(env), text=True, process_group=0, **options) as process:
        try:
            yield process
        finally:
            for member in family(process) if process.poll() is None else ():
                with suppress(psutil.NoSuchProcess):
                    member.kill()


def python(code, *arguments):
    return [sys.executable, "-c", code, *arguments]


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def have_ended(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


def listening_hosts(processes):
    sockets = [connection for process in processes for connection in process.net_connections()]
    return {connection.laddr.ip for connection in sockets if connection.status == psutil.CONN_LISTEN}
