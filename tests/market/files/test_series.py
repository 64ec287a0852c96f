"""Returns, rates and benchmarks: their units, and the days from which they count."""

import numpy as np
import pandas as pd
import pytest

from covpool.core.data_settings import DataSettings
from covpool.core.errors import InputError
from covpool.market.files.series import read_benchmark, read_rates
from support.files import assert_same_panel, clean_prices, read

RETURNS = clean_prices().ffill().pct_change().iloc[1:]
RETURNS.iloc[:5, 0] = RETURNS.iloc[10, 1] = RETURNS.iloc[12:16, 2] = RETURNS.iloc[-3:, 3] = np.nan


def returns_of(prices):
    return (prices / prices.ffill().shift() - 1).iloc[1:]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        (RETURNS.to_csv(), None),
        ((RETURNS * 100).to_csv(), None),
        ((RETURNS * 100).map("{}%".format, na_action="ignore").to_csv(), None),
        (np.log1p(RETURNS).to_csv(), "log"),
        (np.log1p(RETURNS).rename_axis(columns="ticker").stack().rename("log_return").to_csv(), None),
        ((np.log1p(RETURNS) * 100).to_csv(), "log"),
        ((np.log1p(RETURNS) * 100).map("{}%".format, na_action="ignore").to_csv(), "log"),
        (
            (np.log1p(RETURNS) * 100).rename_axis(columns="ticker").stack().rename("Log return (%)").to_csv(),
            None,
        ),
    ],
    ids=["fractions", "percent", "signs", "log", "long log", "log percent", "log signs", "long log percent"],
)
def test_the_price_index_loses_no_return(write, text, unit):
    prices = read(returns=write(text), returns_unit=unit).prices
    assert prices.index[0] == pd.Timestamp("2024-01-02")
    assert_same_panel(returns_of(prices).round(10), RETURNS.round(10))


@pytest.mark.parametrize(
    ("dates", "market", "base"),
    [
        (["2024-01-02", "2024-01-03"], "sp500", "2023-12-29"),
        (["2024-01-05", "2024-01-12"], None, "2023-12-29"),
        (["2024-02-29", "2024-03-28"], None, "2024-01-31"),
    ],
)
def test_the_first_period_is_as_long_as_the_others(write, dates, market, base):
    path = write(pd.DataFrame({"A": [0.01, -0.01]}, dates).to_csv())
    assert read(market, returns=path).prices.index[0] == pd.Timestamp(base)


def test_an_empty_first_row_is_the_base_and_a_total_loss_stays(write):
    path = write("date,A\n2024-01-02,\n2024-01-03,0.5\n2024-01-04,-1\n")
    prices = read(returns=path, returns_unit="fraction").prices["A"]
    assert prices.tolist() == pytest.approx([1, 1.5, 0], abs=1e-8)
    assert prices.min() > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((RETURNS * 7).to_csv(), r"data\.returns_unit"),
        (clean_prices().to_csv(), r"data\.prices"),
        ((RETURNS + 1).to_csv(), "no negative value"),
        (RETURNS.fillna(-99).to_csv(), "impossible return -99"),
        ("date,A\n2024-01-02,1%\n2024-01-03,0.01\n", "line 3, A: '0.01' has no % sign"),
    ],
    ids=["unclear", "prices", "gross", "code", "mixed"],
)
def test_doubtful_returns_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read(returns=write(text))


@pytest.mark.parametrize(
    ("header", "value", "settings", "expected"),
    [
        ("DTB3", "5", {}, 0.0513467),  # 100 bought at 100 - 5 * 91 / 360 earns 5.13467% a year.
        ("^IRX", "0.035", {}, 0.00035489),
        ("dtb3_pct", "-0.05", {}, -0.00050688),
        ("DTB3", "0.0512", {"rate_unit": "fraction"}, 0.0525918),
        ("SOFR", "3.6", {}, 0.0365),
        ("HIBOR (%)", "0.2", {}, 0.002),
        ("rate", "0.2%", {}, 0.002),
        ("rate", "4.5", {}, 0.045),
        ("Rate (bps)", "25", {}, 0.0025),
        ("rate_bps", "450", {}, 0.045),
        ("rate_fraction", "0.045", {}, 0.045),
        ("rate", "0.045", {"rate_unit": "percent"}, 0.00045),
        ("rate", "3.6", {"rate_basis": "act360"}, 0.0365),
        ("DTB3", "5", {"rate_basis": "act365"}, 0.05),
    ],
)
def test_rates_become_act_365_fractions(write, header, value, settings, expected):
    rates = read_rates(write(f"date,{header}\n2024-01-01,.\n2024-01-02,{value}\n"), DataSettings(**settings))
    assert rates.to_dict() == {pd.Timestamp("2024-01-02"): pytest.approx(expected, rel=3e-4)}


def test_yahoos_bill_rate_is_known_by_its_file(write):
    path = write("Date,Open,Close,Adj Close\n2024-01-02,4,5,5\n", "^IRX.csv")
    assert read_rates(path, DataSettings()).iloc[0] == pytest.approx(0.05 * 365 / (360 - 91 * 0.05))


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("date,rate\n2024-01-02,0.045\n", {}, r"data\.rate_unit"),
        ("date,DTB3\n2024-01-02,0.0512\n", {}, r"data\.rate_unit"),
        ("date,rate\n2024-01-02,4.5\n", {"rate_unit": "fraction"}, "100% a year"),
        (",Mkt-RF,SMB,RF\n202401,0.70,-5.09,0.47\n202402,5.06,-0.24,0.42\n", {}, "Fama-French.*per year"),
        ("date,1M,3M\n2024-01-02,4,5\n", {}, r"1M, 3M\. Set data\.columns\.rate"),
    ],
)
def test_doubtful_rates_are_refused(write, text, settings, message):
    with pytest.raises(InputError, match=message):
        read_rates(write(text), DataSettings(**settings))


@pytest.mark.parametrize(
    ("stamps", "known"),
    [
        (["2024-01-01", "2024-02-01", "2024-03-01"], ["2024-01-31", "2024-02-29", "2024-03-31"]),
        (["2024-01-31", "2024-02-29", "2024-03-28"], ["2024-01-31", "2024-02-29", "2024-03-28"]),
        (["2024-01-01", "2024-04-01", "2024-07-01"], ["2024-03-31", "2024-06-30", "2024-09-30"]),
        (["2024-01-01", "2024-01-02", "2024-01-03"], ["2024-01-01", "2024-01-02", "2024-01-03"]),
    ],
)
def test_an_average_is_known_only_after_its_period(write, stamps, known):
    path = write(pd.Series([1.0, 2.0, 3.0], stamps, name="hibor").to_csv())
    assert read_rates(path, DataSettings()).index.strftime("%Y-%m-%d").tolist() == known


def test_the_benchmark_is_the_markets_index_or_the_one_named(write):
    path = write("date,^GSPC,^HSI,SPY\n2024-01-02,1,2,3\n2024-01-03,4,,6\n")
    assert read_benchmark(path, DataSettings(), "sp500").tolist() == [1, 4]
    assert read_benchmark(path, DataSettings(), "hsi").tolist() == [2]
    assert read_benchmark(path, DataSettings(columns={"benchmark": "spy"}), "sp500").tolist() == [3, 6]
    with pytest.raises(InputError, match=r"data\.columns\.benchmark"):
        read_benchmark(path, DataSettings(), None)


def test_returns_are_not_taken_for_a_benchmarks_level(write):
    with pytest.raises(InputError, match="level"):
        read_benchmark(write(RETURNS[["RIC"]].to_csv()), DataSettings(), None)


@pytest.mark.parametrize("kind", ["prices", "returns"])
@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("fred.csv", "observation_date,DTB3"),
        ("fred.csv", "DATE,DGS10"),
        ("rf.csv", "date,dtb3_pct"),
        ("rf.csv", "date,hibor_pct"),
        ("rf.csv", "date,Rate (%)"),
        ("yahoo.csv", "Date,^IRX"),
    ],
)
def test_rates_are_not_taken_for_a_stock(write, kind, name, header):
    path = write(f"{header}\n2024-01-02,4.2\n2024-01-03,4.3\n", name)
    with pytest.raises(InputError, match=rf"interest rates.*not {kind}.*data\.risk_free"):
        read(**{kind: path})


@pytest.mark.parametrize("column", ["RF 18", "PCT 5", "RATE 20", "SOFR 100", "IRX.AX 0.05", "GS 20"])
def test_a_stock_with_a_name_like_a_rates_is_read(write, column):
    ticker, price = column.split()
    raw = read(prices=write(f"date,{ticker}\n2024-01-02,{price}\n"))
    assert (list(raw.prices), raw.notes) == ([ticker], ())


def test_a_rate_among_stocks_is_noted(write):
    raw = read(prices=write("date,A,^IRX\n2024-01-02,10,4.2\n"))
    assert "interest rates (^IRX)" in raw.notes[0]


def test_a_percent_header_in_a_workbook_may_stand_above_formatted_fractions(tmp_path):
    path = tmp_path / "book.xlsx"
    pd.DataFrame({"Rate (%)": [0.0422]}, ["2024-01-02"]).to_excel(path)
    with pytest.raises(InputError, match=r"data\.rate_unit"):
        read_rates(path, DataSettings())
    for scale in (1, 100):
        (RETURNS * scale).rename_axis(columns="ticker").stack().rename("Return (%)").reset_index().to_excel(
            path
        )
        assert_same_panel(returns_of(read(returns=path).prices).round(10), RETURNS.round(10))
