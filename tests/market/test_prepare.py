import numpy as np
import pandas as pd
import pytest

from covpool.core.data_settings import DataSettings
from covpool.core.errors import InputError
from covpool.market.data import RawMarket
from covpool.market.load import load_market
from covpool.market.membership import membership_on, survivorship_notes
from covpool.market.prepare import prepare_market
from covpool.market.rates import accrue_rates, benchmark_returns
from support.defects import calm_prices
from support.real_data import real_data

PRICES = calm_prices()
DAYS = PRICES.index


def spells(*rows):
    table = pd.DataFrame(rows, columns=["ticker", "start", "end"])
    return table.astype({"start": "datetime64[us]", "end": "datetime64[us]"})


def test_excess_returns_equal_figures_worked_out_by_hand():
    days = pd.to_datetime(["2024-03-27", "2024-03-28", "2024-04-01", "2024-04-02"])
    prices = pd.DataFrame({"A": [100, 101, 99.99, 99.99 * 1.02]}, days)
    rates = pd.Series([0.0365, 0.073, 0.5], pd.to_datetime(["2024-03-01", "2024-03-29", "2024-04-02"]))
    market = prepare_market(RawMarket(prices, annual_rates=rates), "sp500")
    # One day at 3.65%, Easter's four days at the rate known before them, and one day at 7.3%.
    np.testing.assert_allclose(market.risk_free, [0.0001, 0.0004, 0.0002])
    np.testing.assert_allclose(market.excess_returns["A"], [0.0099, -0.0104, 0.0198])
    np.testing.assert_allclose(market.prices, prices)


def test_real_files_give_a_year_of_bills_and_visible_survivorship():
    names = {
        "prices": "sp500_pit_daily_2013_2018.parquet",
        "membership": "sp500_membership.csv",
        "sectors": "sp500_sectors_asof_2018.csv",
        "risk_free": "rf_usd_dtb3_daily.csv",
    }
    market = load_market(DataSettings(**{key: real_data(name) for key, name in names.items()}), "sp500")
    discount = pd.read_csv(real_data(names["risk_free"]), index_col=0, parse_dates=True).loc[
        "2017", "dtb3_pct"
    ]
    assert market.risk_free["2017"].sum() == pytest.approx(discount.mean() / 100 * 365 / 360, rel=0.02)
    assert market.coverage["members"].between(490, 510).all()
    assert (market.coverage["priced"] < market.coverage["members"]).all()


def test_rates_that_start_late_or_end_early_are_said_to():
    accrued = accrue_rates(pd.Series([0.0365], DAYS[10:11]), DAYS)
    assert (accrued.returns[: DAYS[10]] == 0).all()
    assert accrued.returns[DAYS[11:]].sum() == pytest.approx(0.0001 * (DAYS[-1] - DAYS[10]).days)
    assert list(accrued.issues["check"]) == ["missing_rate", "old_rate"]
    assert "zero is used for 10 of 259 periods" in accrued.notes[0]
    assert "total returns" in accrue_rates(None, DAYS).notes[0]
    with pytest.raises(InputError, match="do not overlap"):
        accrue_rates(pd.Series([0.01], pd.to_datetime(["2001-01-01"])), DAYS)


def test_a_missing_benchmark_level_is_not_a_zero_return():
    returns = benchmark_returns(pd.Series([100, 110, 120, 60.0], DAYS[[0, 1, 3, 4]]), DAYS[:5], daily=True)
    np.testing.assert_allclose(returns, [0.1, np.nan, np.nan, -0.5])


def test_membership_is_point_in_time():
    listed = spells(
        ("A", DAYS[2], None),
        ("B", DAYS[2], DAYS[3]),
        ("B", DAYS[5], None),
        ("C", DAYS[4], None),
        ("X", DAYS[2], None),
    )
    membership = membership_on(listed, DAYS[:6], PRICES.iloc[:6, :4].notna())
    assert membership.members.T.tolist() == [[1] * 6, [1, 1, 1, 0, 0, 1], [0, 0, 0, 0, 1, 1], [0] * 6]
    assert membership.count.tolist() == [3, 3, 3, 2, 3, 4]
    assert "starts on 2021-01-06" in membership.notes[0]


def test_the_last_members_carry_on_after_the_list_ends():
    listed = spells(("A", None, DAYS[3]), ("B", DAYS[0], DAYS[2]))
    membership = membership_on(listed, DAYS[:5], PRICES.iloc[:5, :2].notna())
    assert membership.members.T.tolist() == [[1] * 5, [1, 1, 0, 0, 0]]
    assert "ends on 2021-01-07" in membership.notes[0]


def test_missing_members_and_sectors_are_noted():
    listed = spells(*((ticker, DAYS[0], None) for ticker in "ABCX"))
    sectors = pd.Series("Energy", PRICES.columns[:0:-1])
    market = prepare_market(RawMarket(PRICES, membership=listed, sectors=sectors))
    assert market.coverage.iloc[-1].to_dict() == {"members": 4, "priced": 3}
    assert market.sectors.isna().tolist() == [True] + [False] * 11
    assert "75% of the index's members" in survivorship_notes(market)[0]
    assert "No sector is given for A." in market.notes


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (RawMarket(PRICES.iloc[:1]), "at least two dates"),
        (RawMarket(-PRICES), "Fewer than two trading days"),
        (RawMarket(PRICES.iloc[[0, 1, 1]]), "repeat a date: 2021-01-05"),
        (RawMarket(PRICES[["A", "A"]]), "repeat a ticker: A"),
        (RawMarket(PRICES, membership=spells(("0005.HK", None, None))), "0 tickers of the membership"),
        (RawMarket(PRICES, sectors=pd.Series({"0005.HK": "Banks"})), "0 tickers of the sectors"),
        (
            RawMarket(calm_prices(dates=pd.date_range("2010", "2020", freq="ME").append(DAYS))),
            "one frequency",
        ),
    ],
)
def test_unusable_data_are_refused(raw, message):
    with pytest.raises(InputError, match=message):
        prepare_market(raw)
