import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pandas as pd
import pytest

from covpool.core.errors import InputError
from covpool.storage.folders import publishing, read_json
from covpool.storage.runs import Store


def publish(store, day, **manifest):
    run = store.run("plan", "rebalance", f"{day}_abc")
    run.publish({"as_of": day, **manifest}, {"weights": pd.DataFrame({"weight": [1.0]})}, {})
    store.make_current("plan", run)
    return run


def test_a_failed_publication_leaves_nothing(tmp_path):
    with pytest.raises(OSError), publishing(tmp_path / "run") as draft:
        (draft / "weights.parquet").touch()
        raise OSError("No space left on device")
    assert not (tmp_path / "run").exists() and not list(tmp_path.rglob("*.parquet"))


def test_a_published_run_is_never_replaced(tmp_path):
    for text in ("first", "second"):
        with publishing(tmp_path / "run") as draft:
            (draft / "note").write_text(text)
    assert (tmp_path / "run" / "note").read_text() == "first"


def test_runs_at_once_leave_latest_on_the_newest(tmp_path):
    store, days = Store(tmp_path), [f"2024-01-{day:02}" for day in (9, 30, 2, 17, 30, 5, 23, 11)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda day: publish(store, day), days))
    assert read_json(tmp_path / "plan" / "latest.json")["as_of"] == "2024-01-30"
    assert store.latest("plan", before=date(2024, 1, 17)).as_of == date(2024, 1, 11)


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(InputError, match="newer covpool"):
        publish(Store(tmp_path), "2024-01-02", format_version=99)


@pytest.mark.parametrize("damage", ["file", "entry"])
def test_a_damaged_cache_reads_as_empty_and_works_again(tmp_path, damage):
    store, path = Store(tmp_path), tmp_path / "cache" / "decisions.sqlite"
    with store.cache() as cache:
        cache.put("key", "", b"weights")
    if damage == "file":
        path.write_bytes(b"rubbish" * 100)
    else:
        with sqlite3.connect(path) as database:
            database.execute("UPDATE results SET value = ?", [b"weighte"])
    with store.cache() as cache:
        assert cache.get("key", "") is None
        cache.put("key", "", b"again")
    with store.cache() as cache:
        assert cache.get("key", "") == b"again"


def test_a_lost_history_is_not_a_fresh_start(tmp_path):
    store = Store(tmp_path)
    publish(store, "2024-02-29")
    (tmp_path / "plan" / "history.json").unlink()
    with pytest.raises(InputError, match=r"history\.json is gone"):
        store.latest("plan")
