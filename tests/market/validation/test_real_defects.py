from functools import cache

import numpy as np
import pandas as pd
import pytest

from covpool.market.data import RawMarket
from covpool.market.prepare import prepare_market
from support.defects import found, real_prices
from support.real_data import real_data


@cache
def validated(name):
    return prepare_market(RawMarket(real_prices(name)), name.split("_")[0])


CRASHES = {"AIG": "2008-09-15", "APA": "2020-03-09", "OXY": "2020-03-09", "PCG": "2019-01-14"}


@pytest.mark.parametrize("alone", [False, True], ids=["in the index", "with no market to compare with"])
def test_real_crashes_stay(alone):
    name = "sp500_daily_2005_2025"
    market = prepare_market(RawMarket(real_prices(name)[list(CRASHES)])) if alone else validated(name)
    for ticker, day in CRASHES.items():
        assert market.excess_returns.loc[day, ticker] < -0.5
        assert {action for _, action in found(market, ticker)} <= {"review"}
    assert market.under_review.sum(axis=1).max() <= 3


def test_the_dirty_hang_seng_panel():
    market = validated("hsi_daily_2000_2020")
    assert market.returns["0097.HK"].first_valid_index() == pd.Timestamp("2007-06-08")
    assert market.returns.loc["2020-06-10", "0017.HK"] == pytest.approx(37.32 / 9.28 / 4 - 1, abs=1e-6)
    assert market.returns.loc["2009-11-16", "0906.HK"] == 0
    assert (market.returns == 0).mean(axis=1).max() < 0.5


def test_a_stray_price_a_suspension_and_a_real_leap():
    market = validated("hsi_daily_2009_2025")
    assert market.returns["0300.HK"].abs().max() < 0.2
    assert market.returns.loc["2024-04-03":"2025-01-20", "2007.HK"].isna().all()
    assert market.returns.loc["2014-01-24", "0241.HK"] == pytest.approx(3.72, abs=0.01)
    assert market.under_review.loc["2014-01-24", "0241.HK"]


def test_a_re_entry_and_nearly_empty_rows():
    market = validated("sp500_pit_daily_2013_2018")
    assert market.returns.loc["2017-03-31", "AMD"] == 0
    assert not pd.to_datetime(["2017-04-14", "2017-11-08", "2018-02-28"]).isin(market.returns.index).any()


def test_monthly_data_raise_few_findings():
    market = validated("sp500_monthly_1980_2001")
    assert len(market.prices) == 265
    assert len(market.issues) < 10
    assert market.returns["BEN"].max() < 0.6


def yahoo_history(name):
    table = pd.read_csv(real_data(f"yfinance_defects/{name}.csv"), index_col=0)
    return table.set_axis(pd.to_datetime(table.index.str[:10])).sort_index()


@pytest.mark.parametrize(
    "name", ["1398-HK-1d-bad-div", "3988-HK-1d-bad-div", "4063-T-1d-bad-stock-split", "AET-L-1d-100x-error"]
)
def test_repairs_agree_with_those_of_yfinance(name):
    bad, fixed = yahoo_history(name), yahoo_history(f"{name}-fixed")
    listed = {"date": bad.index, "ticker": "X", "dividend": bad["Dividends"], "split": bad["Stock Splits"]}
    raw = RawMarket(bad["Adj Close"].to_frame("X"), bad["Close"].to_frame("X"), events=pd.DataFrame(listed))
    returns = prepare_market(raw).returns["X"]
    expected = fixed["Adj Close"].dropna().pct_change().iloc[1:]
    np.testing.assert_allclose(returns.fillna(0), expected, atol=1e-5)
