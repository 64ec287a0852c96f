"""From nothing to weights, through the real command line."""

import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from covpool.market.calendars import last_closed_session
from support.downloads import downloading, published
from support.source_world import generated_world


@pytest.mark.parametrize(("market", "stocks"), [("sp500", 24), ("hsi", 12)])
def test_ingest_and_then_rebalance_need_nothing_from_the_user(market, stocks, tmp_path, prefect_api):
    # An hour back, so that the test does not depend on whether the market has only just closed.
    day = last_closed_session(market, datetime.now(UTC) - timedelta(hours=1))
    world = generated_world(market, stocks, day - timedelta(days=3 * 365 + 60), day + timedelta(days=7))
    splitter = next(iter(world.stocks))
    world.stocks[splitter].split(day, 4)

    with downloading(tmp_path, world) as downloads:
        ingested = published("ingest", market, "--store", downloads.store)
        downloads.server.requests.clear()
        rebalanced = published("rebalance", market, "--store", downloads.store, "--as-of", day)
        assert downloads.server.requests == []

    assert pd.read_parquet(ingested / "data_issues.parquet").empty
    weights = pd.read_parquet(rebalanced / "weights.parquet").groupby("method")["weight"].sum()
    assert "sector_linpool" in weights
    assert weights.to_numpy() == pytest.approx(1)
    manifest = json.loads((rebalanced / "manifest.json").read_text())
    assert (downloads.store / "market" / market / "snapshots" / manifest["snapshot"]).is_dir()
