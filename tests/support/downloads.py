"""Running the real download clients against the stand-in."""

import json
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import yfinance

from covpool.core.data_settings import DataSettings
from covpool.core.download_settings import DownloadSettings
from covpool.storage.download import update_market
from support.cli import run_covpool
from support.stand_in import serving

START = date(2024, 1, 2)
FIRST_DAY = date(2024, 11, 4)
QUICK = {"start": START, "retries": 2, "backoff_seconds": 0}


class Downloads:
    """A stand-in, a store, and a clock that moves with the stand-in's day."""

    def __init__(self, server, folder):
        self.server, self.world, self.folder = server, server.world, folder
        self.store = folder / "store"

    def update(self, day=None, *, at=time(18), store=None, data=None, needed_through=None, **settings):
        """The data as downloaded on `day`. `server.requests` then holds this run's requests alone."""
        self.world.today = date.fromisoformat(day) if day else self.world.today
        self.server.requests.clear()
        self.progress = []
        raw, self.snapshot = update_market(
            store or self.store,
            self.world.market,
            DownloadSettings(**{**QUICK, **settings}),
            DataSettings(**(data or {})),
            now=datetime.combine(self.world.today, at, ZoneInfo(self.world.timezone)),
            needed_through=needed_through,
            progress=lambda *counts: self.progress.append(counts),
        )
        return raw

    def fresh(self, **settings):
        return self.update(store=self.folder / f"fresh-{self.world.today}", **settings)


@contextmanager
def downloading(folder, world):
    """Sends all downloads, a subprocess's too, to a stand-in, and keeps yfinance's caches in `folder`."""
    with serving(world) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("COVPOOL_MIRROR", server.address)
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yfinance.set_tz_cache_location(str(folder / "cache"))
        yield Downloads(server, folder)


def returns_of(raw):
    return raw.prices / raw.prices.ffill().shift() - 1


def findings(raw):
    return sorted(map(tuple, raw.issues[["ticker", "check"]].to_numpy()))


def published(*args):
    """The folder that a `covpool` command publishes."""
    finished = run_covpool(*args, "--json")
    assert finished.returncode == 0, finished.stderr
    return Path(json.loads(finished.stdout)["path"])
