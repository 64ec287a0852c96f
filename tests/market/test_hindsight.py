from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from covpool.market.data import RawMarket
from covpool.market.hindsight import known_on
from covpool.market.prepare import prepare_market
from support.defects import messy_market, real_prices

TABLES = [
    "prices",
    "returns",
    "estimable",
    "members",
    "under_review",
    "issues",
    "revisions",
    "closes",
    "coverage",
]


def assert_same(first, second):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True, obj=name)
    assert first.periods_per_year == second.periods_per_year
    if first.risk_free is not None or second.risk_free is not None:
        pd.testing.assert_series_equal(first.risk_free, second.risk_free, check_exact=True)


def cut(raw, day):
    """What a source would have given on `day`."""
    dated = ("prices", "closes", "volumes", "annual_rates")
    parts = {name: getattr(raw, name).loc[:day] for name in dated if getattr(raw, name) is not None}
    if raw.events is not None:
        parts["events"] = raw.events[raw.events["date"] <= day]
    if raw.membership is not None:
        spells = raw.membership[raw.membership["start"] <= day]
        parts["membership"] = spells.assign(end=spells["end"].where(spells["end"] <= day))
    return replace(raw, **parts)


@pytest.mark.parametrize("seed", range(4))
def test_what_was_known_equals_validating_on_that_day(seed):
    raw = messy_market(seed)
    market = prepare_market(raw)
    assert {"spike", "split", "stale_price", "erratic_prices", "dividend"} <= set(market.issues["check"])
    rng = np.random.default_rng(seed)
    revised = market.revisions
    days = [
        *rng.choice(revised["known_from"], 4),
        *rng.choice(revised["known_until"], 3),
        raw.prices.index[120],
    ]
    for day in days:
        assert_same(known_on(market, day), prepare_market(cut(raw, day)))


@pytest.mark.parametrize(
    ("name", "exchange", "start", "days"),
    [
        ("hsi_daily_2009_2025", "hsi", "2024", ["2024-04-03", "2024-07-05", "2024-10-02", "2025-01-21"]),
        ("hsi_daily_2000_2020", "hsi", "2007", ["2007-06-07", "2008-01-03", "2008-03-26", "2020-06-10"]),
        ("sp500_pit_daily_2013_2018", "sp500", "2013", ["2013-05-24", "2017-03-31", "2017-11-08"]),
    ],
)
def test_what_was_known_of_real_defects(name, exchange, start, days):
    raw = RawMarket(real_prices(name).loc[start:])
    market = prepare_market(raw, exchange)
    for day in days:
        assert_same(known_on(market, day), prepare_market(cut(raw, day), exchange))


def test_scrambling_later_prices_changes_nothing_known():
    raw = messy_market(5)
    market = prepare_market(raw)
    for row in (45, 101, 170):
        prices, day = raw.prices.copy(), raw.prices.index[row]
        prices.iloc[row + 1 :] = np.random.default_rng(row).lognormal(3, 1, prices.iloc[row + 1 :].shape)
        scrambled = prepare_market(replace(raw, prices=prices, closes=prices))
        assert_same(known_on(market, day), known_on(scrambled, day))


def test_the_order_of_rows_and_columns_does_not_matter():
    raw = messy_market(7)
    prices = raw.prices.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert_same(prepare_market(raw), prepare_market(replace(raw, prices=prices, events=raw.events[::-1])))


def test_cutting_twice_equals_cutting_once():
    market = prepare_market(messy_market(8))
    for early in market.returns.index[5:200:15]:
        assert_same(known_on(known_on(market, early + pd.Timedelta(days=4)), early), known_on(market, early))
