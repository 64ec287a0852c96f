"""Both indices at full size, on the real panels. It takes minutes, so it runs only when named:

pytest -s tests/storage/downloads/full_size.py
"""

import json
from datetime import date

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from covpool.storage.download import load_snapshot
from support.downloads import downloading, published, returns_of
from support.source_world import real_world

pytestmark = pytest.mark.timeout(3600)


@pytest.mark.parametrize(("market", "stock"), [("hsi", "0700.HK"), ("sp500", "AAPL")])
def test_a_further_day_with_dividends_and_splits_matches_a_fresh_download(market, stock, tmp_path):
    world = real_world(market)
    eve, day = world.stocks[stock].closes.dropna().index.date[-2:]
    for name in [name for name in world.current if name in world.stocks][:20]:
        world.stocks[name].pay(day, 0.02)
    world.stocks[stock].split(day, 4)

    with downloading(tmp_path, world) as downloads:
        before = downloads.update(str(eve), start=date(2005, 1, 1))
        first_requests = len(downloads.server.requests)
        after = downloads.update(str(day), start=date(2005, 1, 1))
        daily_requests = len(downloads.server.requests)
        sizes = [
            sum(path.stat().st_size for path in folder.iterdir())
            for folder in sorted((downloads.store / "market" / market / "snapshots").glob("2*"))
        ]
        store = tmp_path / "fresh"
        ingested = published("ingest", market, "--store", store)
        rebalanced = published("rebalance", market, "--store", store, "--as-of", day)

    fresh = load_snapshot(store, market, json.loads((ingested / "manifest.json").read_text())["snapshot"])
    assert_frame_equal(after.prices.loc[before.prices.index], before.prices, check_exact=True)
    gap = (returns_of(after) - returns_of(fresh)).abs().max().max()
    assert_frame_equal(returns_of(after), returns_of(fresh)[after.prices.columns], rtol=5e-7, atol=5e-7)
    weights = pd.read_parquet(rebalanced / "weights.parquet")
    assert weights.groupby("method")["weight"].sum().to_numpy() == pytest.approx(1)
    print(
        f"\n{market}: {after.prices.shape} prices, {after.issues['check'].value_counts().to_dict()}, "
        f"requests {first_requests} and {daily_requests}, bytes {sizes}, largest gap in a return {gap:.1e}"
    )
