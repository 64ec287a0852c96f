import numpy as np
import pandas as pd
import pytest

from covpool.market.data import RawMarket
from covpool.market.hindsight import known_on
from covpool.market.prepare import prepare_market
from covpool.market.simulation import simulate_market
from support.defects import calm_prices, events, found

TRUE = calm_prices(rows=420, stocks=26)
DAYS = TRUE.index
ROW = 100


def true_return(ticker, row, since=None):
    return pytest.approx(TRUE[ticker].iloc[row] / TRUE[ticker].iloc[since or row - 1] - 1, abs=1e-12)


@pytest.fixture(scope="module")
def market():
    """One defect in each of the first tickers, all on row 100, among enough sound ones to show the market."""
    prices = TRUE.join(calm_prices(420, 26, seed=1).add_prefix("X")).join(TRUE.add_prefix("Y"))
    day, onward = DAYS[ROW], DAYS[ROW:]
    prices.loc[day, ["A", "B", "C"]] = 0, -3, np.inf
    prices.loc[day, "D"] *= 1.25
    prices.loc[DAYS[ROW : ROW + 3], "E"] *= 2
    prices.loc[onward, "F"] *= 100
    prices.loc[onward, "G"] /= 2
    prices.loc[onward, "H"] *= 10
    prices.loc[onward, "I"] /= 1.25
    prices.loc[onward, "J"] *= 0.6
    prices.loc[DAYS[ROW : ROW + 20], "K"] = prices["K"].iloc[ROW - 1]
    prices.loc[DAYS[ROW : ROW + 20], "L"] = np.nan
    prices.loc[DAYS[ROW : ROW + 260], "M"] = np.nan
    prices.loc[DAYS[: ROW + 30], "N"] = np.nan
    prices.loc[day, "N"] = 1.3
    prices.loc[DAYS[ROW : ROW + 30], "O"] *= np.exp(np.random.default_rng(0).normal(0, 1.5, 30))
    prices.loc[onward, "P"] /= 1.5
    prices.loc[DAYS[ROW : ROW + 4], "Q"] = prices["Q"].iloc[ROW - 1]
    prices.loc[onward, "R"] *= 0.5 * np.append([1, 0.85, 0.95], np.full(len(onward) - 3, 0.8))
    prices.loc[onward, "S"] = 2 * prices["S"].iloc[ROW - 1] * (1 + 1e-4 * (np.arange(len(onward)) % 3))
    prices.loc[onward, "T"] *= 65
    listed = events((day, "I", 0, 1.25), (DAYS[ROW + 8], "P", 0, 1.5), (day, "U", 0, 2))
    return prepare_market(RawMarket(prices, events=listed))


def at(panel, ticker, row):
    return panel.loc[DAYS[row], ticker]


@pytest.mark.parametrize(
    ("ticker", "check", "rows"),
    [
        ("A", "invalid_price", 1),
        ("B", "invalid_price", 1),
        ("C", "invalid_price", 1),
        ("D", "spike", 1),
        ("E", "spike", 3),
        ("K", "stale_price", 20),
        ("L", "gap", 20),
    ],
)
def test_a_holder_earns_the_whole_move_across_bad_prices(market, ticker, check, rows):
    assert check in dict(found(market, ticker))
    assert market.returns[ticker][DAYS[ROW : ROW + rows]].isna().all()
    assert at(market.returns, ticker, ROW + rows) == true_return(ticker, ROW + rows, since=ROW - 1)
    assert list(market.returns.index[~market.estimable[ticker]]) == list(DAYS[ROW : ROW + rows + 1])


@pytest.mark.parametrize(
    ("ticker", "check"),
    [("F", "unit_change"), ("G", "split"), ("H", "split"), ("I", "split"), ("P", "split")],
)
def test_a_change_of_level_is_taken_out(market, ticker, check):
    assert (check, "corrected") in found(market, ticker)
    assert at(market.returns, ticker, ROW) == true_return(ticker, ROW)
    np.testing.assert_allclose(
        market.prices[ticker] / TRUE[ticker], market.closes[ticker].iloc[-1] / TRUE[ticker].iloc[-1]
    )


def test_only_a_listed_split_is_trusted_at_once(market):
    assert at(market.estimable, "I", ROW)
    assert not market.under_review["I"].any()
    assert not at(market.estimable, "G", ROW)
    assert at(market.under_review, "G", ROW)


def test_a_misdated_split_is_corrected_when_the_source_lists_it(market):
    assert at(known_on(market, DAYS[ROW + 7]).returns, "P", ROW) < -0.3
    assert at(known_on(market, DAYS[ROW + 8]).returns, "P", ROW) == true_return("P", ROW)


def test_a_close_in_a_doubtful_unit_does_not_price_orders(market):
    assert np.isnan(at(market.closes, "F", ROW))
    assert at(market.closes, "G", ROW) == TRUE["G"].iloc[ROW] / 2


def test_a_crash_waits_out_of_the_estimates_and_then_stays(market):
    assert found(market, "J") == [("large_move", "review")]
    on_the_day = known_on(market, DAYS[ROW])
    assert at(on_the_day.returns, "J", ROW) == at(market.returns, "J", ROW) < -0.38
    assert not at(on_the_day.estimable, "J", ROW)
    assert at(known_on(market, DAYS[ROW + 3]).estimable, "J", ROW)
    assert list(market.returns.index[market.under_review["J"]]) == list(DAYS[ROW : ROW + 5])


@pytest.mark.parametrize("ticker", ["R", "S"], ids=["halved amid turmoil", "doubled on a takeover bid"])
def test_a_round_ratio_stays_when_what_follows_shows_it_was_news(market, ticker):
    assert abs(at(market.returns, ticker, ROW)) > 0.48
    assert at(market.estimable, ticker, ROW)


@pytest.mark.parametrize(("ticker", "row"), [("M", ROW + 260), ("T", ROW)], ids=["re-entry", "65-fold"])
def test_a_move_that_no_holder_made_is_zero(market, ticker, row):
    assert at(market.returns, ticker, row) == 0
    assert not at(market.estimable, ticker, row)


def test_a_stray_first_price_is_dropped(market):
    assert ("stray_price", "dropped") in found(market, "N")
    assert market.returns["N"].first_valid_index() == DAYS[ROW + 31]
    assert market.prices["N"].min() > 10


def test_an_erratic_stock_is_quarantined_and_later_released(market):
    assert ("erratic_prices", "quarantined") in found(market, "O")
    assert np.log1p(market.returns["O"]).abs().max() <= 0.5
    assert at(market.under_review, "O", ROW + 40)
    assert market.estimable["O"].iloc[-200:].all()


@pytest.mark.parametrize("ticker", ["Q", "U", "Z"], ids=["four repeats", "a well adjusted split", "clean"])
def test_sound_prices_are_left_alone(market, ticker):
    assert found(market, ticker) == []
    assert market.estimable[ticker].all()


def test_a_stale_run_is_believed_until_it_is_long_enough(market):
    assert at(known_on(market, DAYS[ROW + 3]).returns, "K", ROW) == 0
    assert np.isnan(at(known_on(market, DAYS[ROW + 4]).returns, "K", ROW))


def test_volumes_tell_news_from_a_split_and_a_halt_from_a_quiet_day():
    prices = TRUE.copy()
    volumes = prices * 0 + 1000
    prices.loc[DAYS[ROW:], ["A", "B"]] /= 2
    volumes.loc[DAYS[ROW], ["A", "B", "C"]] = 30_000, 2000, 0
    prices.loc[DAYS[ROW], ["C", "D"]] = prices.loc[DAYS[ROW - 1], ["C", "D"]]
    market = prepare_market(RawMarket(prices, volumes=volumes))
    assert found(market) == [("large_move", "review"), ("split", "corrected"), ("stale_price", "dropped")]
    assert list(market.issues["ticker"]) == ["A", "B", "C"]


def test_a_market_wide_crash_and_rebound_is_real_but_a_row_in_cents_is_not():
    prices = TRUE.copy()
    prices.iloc[ROW] *= np.linspace(0.6, 0.9, 26)
    prices.iloc[200] *= 100
    market = prepare_market(RawMarket(prices))
    assert set(market.issues["date"]) == {DAYS[200]}
    assert market.estimable.loc[: DAYS[199]].all(axis=None)
    assert market.returns.loc[DAYS[200]].isna().all()


def test_a_penny_stock_keeps_most_of_its_history():
    market = prepare_market(RawMarket(TRUE.assign(A=(TRUE["A"] / 100).round(2))))
    assert (market.returns["A"] == 0).mean() > 0.4
    assert market.estimable["A"].mean() > 0.85


def test_fat_tails_raise_next_to_no_findings():
    prices = simulate_market(100, 2000, seed=1).prices
    assert len(prepare_market(RawMarket(prices)).issues) <= 2
    monthly = prepare_market(RawMarket(prices.resample("MS").first()), "sp500")
    assert len(monthly.issues) <= 2
    assert monthly.periods_per_year == 12
    assert len(monthly.prices) == len(prices.resample("MS"))


def test_dividends_are_checked_against_the_closes():
    prices, closes = TRUE.copy(), TRUE.copy()
    amounts = 0.04 * closes.iloc[ROW - 1]
    closes.iloc[ROW:, :5] *= 0.96
    prices.loc[DAYS[ROW:], "B"] *= 0.96  # Missed.
    prices.loc[DAYS[ROW:], "C"] /= 0.96  # Applied twice.
    prices.loc[DAYS[ROW : ROW + 2], "D"] *= 0.96  # Applied late.
    prices.loc[DAYS[ROW:], "F"] /= 0.7  # Applied for a dividend that was never paid.
    amounts["E"] *= 100  # Listed in cents, but applied correctly.
    amounts["F"] *= 7.5
    listed = events(*((DAYS[ROW], ticker, amounts[ticker], 0) for ticker in "ABCDEF"))
    market = prepare_market(RawMarket(prices, closes=closes, events=listed))
    np.testing.assert_allclose(market.returns, TRUE.pct_change().iloc[1:], atol=1e-12)
    assert set(market.issues["ticker"]) == set("BCDF")
    assert set(found(market)) == {("dividend", "corrected")}


def test_rows_that_are_not_trading_days_are_dropped():
    prices = TRUE.copy()
    prices.loc["2021-03-03"] = np.nan
    prices.loc["2021-03-10", "C":] = np.nan
    prices.loc["2021-03-17"] = prices.loc["2021-03-16"]
    market = prepare_market(RawMarket(prices.drop(prices.loc["2021-06"].index)), "sp500")
    checks = market.issues.set_index("date")["check"]
    expected = ["closed_day", "empty_day", "few_prices", "repeated_day"]
    assert list(checks["2021-02-15":"2021-03-17"]) == expected
    assert not checks[:"2021-03-17"].index.isin(market.returns.index).any()
    assert checks["2021-07-01"] == "missing_rows"
    assert list(market.returns.index[~market.estimable.all(axis=1)]) == [pd.Timestamp("2021-07-01")]
    assert any("XNYS was closed" in note for note in market.notes)
