"""Snapshots are immutable, small, shared between processes and proof against a kill."""

import json
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from covpool.core.errors import CovpoolError, InputError
from covpool.storage.download import load_snapshot
from covpool.storage.snapshots import open_snapshot

UPDATE = """
import sys
from datetime import UTC, datetime
from pathlib import Path
from covpool.core.data_settings import DataSettings
from covpool.core.download_settings import DownloadSettings
from covpool.storage.download import update_market
settings, now = DownloadSettings(start="2024-01-02", concurrency=1), datetime(2024, 11, 4, 23, tzinfo=UTC)
print(update_market(Path(sys.argv[1]), "sp500", settings, DataSettings(), now=now)[1])
"""


def start_update(downloads):
    return subprocess.Popen(
        [sys.executable, "-c", UPDATE, downloads.store], stdout=subprocess.PIPE, text=True
    )


def test_an_old_snapshot_is_untouched_and_can_be_pinned(us):
    first, first_id = us.update(), us.snapshot
    folder = us.store / "market/sp500/snapshots"
    files = {path: path.read_bytes() for path in (folder / first_id).iterdir()}
    us.world.stocks["S00"].closes["2024-11-01"] *= 1.1
    us.update("2024-11-05")
    assert len(pd.read_parquet(folder / us.snapshot / "bars.parquet")) == 7 + 1
    assert not (folder / us.snapshot / "membership.parquet").exists()
    assert files == {path: path.read_bytes() for path in (folder / first_id).iterdir()}

    for again in (us.update("2024-12-02", snapshot=first_id), load_snapshot(us.store, "sp500", first_id)):
        for name in ("prices", "closes", "volumes", "events", "membership", "sectors", "annual_rates"):
            assert getattr(again, name).equals(getattr(first, name))
    assert (us.server.requests, us.snapshot) == ([], first_id)


def test_an_unknown_snapshot_is_refused(us):
    with pytest.raises(InputError, match="no snapshot 2024-11-04-0123456789ab"):
        us.update(snapshot="2024-11-04-0123456789ab")


def test_a_damaged_or_newer_snapshot_is_named(us):
    us.update()
    folder = us.store / "market/sp500/snapshots" / us.snapshot
    content = bytearray((folder / "bars.parquet").read_bytes())
    content[len(content) // 2] ^= 0xFF
    (folder / "bars.parquet").write_bytes(content)
    with pytest.raises(CovpoolError, match=r"bars\.parquet is missing or damaged"):
        us.update()
    (folder / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(CovpoolError, match="newer covpool"):
        us.update()


def test_many_runs_leave_few_layers_and_every_snapshot_readable(tmp_path):
    snapshot, expected, history = open_snapshot(tmp_path, "sp500"), {}, []
    rng = np.random.default_rng(0)
    for run in range(75):
        day = date(2024, 1, 1) + timedelta(days=run)
        rows = {day - timedelta(days=int(rng.integers(1, 30))): rng.random(), day: rng.random()}
        expected |= rows
        table = pd.DataFrame({"date": pd.to_datetime(list(rows)), "annual_rate": rows.values()})
        snapshot = snapshot.publish(day, {"rates": table}, {})
        history.append((snapshot.id, [expected[key] for key in sorted(expected)]))
    assert len(snapshot.tables["rates"]) == 5  # The first, and 74 = 64 + 8 + 1 + 1 more.
    for snapshot_id, values in history[::8]:
        assert open_snapshot(tmp_path, "sp500", snapshot_id).read("rates")["annual_rate"].tolist() == values


def test_a_killed_download_resumes(us):
    us.server.fail("chart/S04", None, times=1)
    with start_update(us) as process:
        assert us.server.hanging.wait(120)
        process.kill()
    received = sorted((us.store / "market/sp500/.pending").rglob("*.parquet"))
    received[2].write_bytes(received[2].read_bytes()[:100])
    raw = us.update()
    assert sorted(us.server.charts()) == ["S02", "S03", "S04", "S05", "^GSPC"]
    assert not (us.store / "market/sp500/.pending").exists()
    assert_frame_equal(raw.prices, us.fresh().prices, check_exact=True)


def test_a_download_that_resumes_on_a_later_day_is_up_to_date(us):
    us.server.fail("DTB3", 500)
    with pytest.raises(CovpoolError):
        us.update()
    us.server.faults.clear()
    us.world.stocks["S00"].split("2024-11-05", 2)
    assert_frame_equal(us.update("2024-11-05").closes, us.fresh().closes, rtol=1e-6)


def test_two_processes_download_once(us):
    processes = [start_update(us), start_update(us)]
    first, second = (process.communicate()[0] for process in processes)
    assert first == second
    assert first.startswith("2024-11-04-")
    assert len(us.server.charts()) == 7
