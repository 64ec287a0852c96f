import numpy as np
import pandas as pd
import pytest

from covpool.core.strategy import Strategy
from covpool.market.data import RawMarket
from covpool.market.prepare import prepare_market
from covpool.storage.manifest import RunIdentity
from covpool.storage.runs import Store
from support.defects import calm_prices


@pytest.fixture(scope="module")
def market():
    """Four members, one of which has no price before June."""
    prices = calm_prices().iloc[:, :4].copy()
    prices.loc[:"2021-05-31", "A"] = np.nan
    members = pd.DataFrame({"ticker": prices.columns, "start": prices.index[0], "end": pd.NaT})
    return prepare_market(RawMarket(prices, membership=members))


@pytest.mark.parametrize(
    ("kind", "dates", "expected"),
    [
        ("backfill", {"start": "2021-02-01", "end": "2021-03-31"}, ["From 2021-02-01 to 2021-03-31, 75%"]),
        ("backfill", {"start": "2021-07-01", "end": "2021-09-30"}, []),
        ("rebalance", {"as_of": "2021-03-31"}, ["On 2021-03-31, only 75%"]),
        ("rebalance", {"as_of": "2021-06-30"}, []),
        ("ingest", {"end": "2021-03-31"}, ["From 2021-01-05 to 2021-03-31, 75%"]),
    ],
)
def test_the_share_of_priced_members_is_that_of_the_runs_dates(tmp_path, market, kind, dates, expected):
    identity = RunIdentity.of(Strategy(name="plan", market="sp500"), kind, dates, market, None)
    notes = identity.manifest(identity.run(Store(tmp_path)), market, None)["notes"]
    assert [note.partition(" of the index")[0] for note in notes if "have a price" in note] == expected
    assert set(market.notes) <= set(notes)
