"""Real exports and panels go in as they are, with no settings."""

import pandas as pd
import pytest

from covpool.core.data_settings import DataSettings
from covpool.market.files import read_membership, read_sectors
from covpool.market.files.series import read_rates
from support.files import assert_same_panel, read
from support.real_data import real_data


@pytest.mark.parametrize(
    ("name", "rows", "day", "price"),
    [
        ("exports/excel_dayfirst_hsi.csv", 259, "2011-01-03", 23436.05078),
        ("exports/investing_com_HangSeng.csv", 259, "2024-03-08", 16353.39),
        ("exports/nasdaq_com_AAPL_dollar.csv", 259, "2023-02-21", 148.48),
        ("exports/nasdaq_com_old_HistoricalQuotes.csv", 253, "2017-01-19", 824.37),
        ("exports/stooq_aapl_us_d.csv", 259, "2020-03-12", 60.9411),
        ("exports/yahoo_download_0005.HK_nulls.csv", 497, "2010-01-04", 55.294453),
        ("exports/yahoo_download_0017.HK_bad_split.csv", 141, "2020-01-02", 10.01754),
        ("exports/yahoo_download_AAPL.csv", 253, "2020-01-02", 73.059433),
        ("exports/yfinance_history_0005.HK_tz.csv", 259, "2020-01-02", 47.117668),
        ("exports/yfinance_history_AAPL_mixed_tz.csv", 253, "2020-01-02", 72.796013),
        ("exports/yfinance_multiindex_0700.HK.csv", 246, "2024-01-02", 291.515106),
        ("exports/yfinance_multiindex_3tickers.csv", 257, "2023-01-03", 123.211205),
        ("yfinance_defects/1398-HK-1d-bad-div.csv", 648, "2022-01-03", 3.766468),
        ("yfinance_defects/AET-L-1d-100x-error.csv", 23, "2022-05-03", 0.1455),
    ],
)
def test_exports(name, rows, day, price):
    prices = read(prices=real_data(name)).prices
    assert (len(prices), prices.index[0], prices.iloc[0, 0]) == (
        rows,
        pd.Timestamp(day),
        pytest.approx(price),
    )


@pytest.mark.parametrize(
    ("name", "day", "rate"),
    [
        ("exports/fred_DTB3_dot_missing.csv", "2020-12-31", 365 * 0.09 / (36000 - 91 * 0.09)),
        ("exports/fred_DTB3_blank_missing.csv", "2025-12-31", 365 * 3.57 / (36000 - 91 * 3.57)),
        ("rf_usd_dtb3_daily.csv", "1954-01-04", 365 * 1.33 / (36000 - 91 * 1.33)),
        ("rf_hkd_hibor_monthly.csv", "2002-01-31", 0.01846185),
    ],
)
def test_rates(name, day, rate):
    assert read_rates(real_data(name), DataSettings())[day] == pytest.approx(rate)


def test_todays_constituents():
    path = real_data("constituents/sp500_constituents.csv")
    assert len(read_membership(path)) == len(read_sectors(path)) == 503
    assert read_sectors(path).nunique() == 11
    assert len(read_membership(real_data("constituents/constituents-hsi.csv"))) == 88


@pytest.mark.parametrize(
    ("market", "panel", "members", "day", "expected"),
    [
        (
            "sp500",
            "sp500_pit_daily_2013_2018",
            "sp500_membership",
            "2016-06-30",
            "PCLN CBG COH HCN LUK BRK_B",
        ),
        ("sp500", "sp500_daily_2005_2025", "sp500_membership", "2016-06-30", "META ELV RTX TT BKNG BRK-B"),
        ("hsi", "hsi_daily_2009_2025", "hsi_membership_snapshots", "2020-06-30", "0005.HK 0700.HK"),
    ],
)
def test_whole_markets(market, panel, members, day, expected):
    path = real_data(f"{panel}.parquet")
    raw = read(
        market,
        prices=path,
        membership=real_data(f"{members}.csv"),
        sectors=real_data(f"{market}_sectors.csv"),
        benchmark=real_data("index_levels.csv"),
    )
    stored = pd.read_parquet(path)
    assert_same_panel(raw.prices, stored.set_index(pd.DatetimeIndex(stored.pop("date"))))
    spells = raw.membership
    current = set(spells["ticker"][(spells["start"] <= day) & ~(spells["end"] <= day)])
    assert set(expected.split()) <= current & set(raw.prices.loc[day].dropna().index) & set(raw.sectors.index)
    assert raw.benchmark.name == {"sp500": "^GSPC", "hsi": "^HSI"}[market]
