import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import CovpoolError, GuardError, InputError, StaleDataError
from covpool.flows.backfill import backfill
from covpool.flows.rebalance import rebalance
from support.strategies import MARKET, manifest, table, weights, write_strategy

pytestmark = pytest.mark.usefixtures("prefect_api")

OCTOBER, NOVEMBER = date(2024, 10, 31), date(2024, 11, 29)
LISTED = list(MARKET.prices.dropna(axis=1).columns)


def run(folder, as_of, settings=None, prices=None, holdings=None, cash=0.0):
    strategy = write_strategy(folder, settings, prices)
    if holdings is not None:
        pd.Series(holdings, name="shares").rename_axis("ticker").to_csv(folder / "holdings.csv")
    return rebalance(strategy, str(folder / "store"), as_of, holdings and str(folder / "holdings.csv"), cash)


def latest(folder):
    return json.loads((folder / "store" / "small" / "latest.json").read_text())


def test_a_rebalance_equals_the_backfills_row(tmp_path):
    settings = {"estimation.methods": ["adaptive", "mt_linpool"]}
    live = run(tmp_path, OCTOBER, settings).path
    past = backfill(write_strategy(tmp_path, settings), str(tmp_path / "other")).path
    pd.testing.assert_frame_equal(weights(live), weights(past).loc[[str(OCTOBER)]], rtol=0, atol=1e-12)
    figures = ["model_vol", "forecast_vol", "var_99", "es_99"]
    expected = table(past, "risk").set_index("as_of").loc[str(OCTOBER)]
    np.testing.assert_allclose(table(live, "risk")[figures], expected[figures], rtol=1e-10)
    matrix, held = table(live, "covariance").set_index("ticker"), weights(live).iloc[0]
    assert np.sqrt(held[matrix.index] @ matrix @ held[matrix.index]) == pytest.approx(
        expected["model_vol"].iloc[0]
    )


def test_the_next_run_starts_from_the_last_portfolio_drifted_and_reuses_the_record(tmp_path):
    settings = {"portfolio.max_turnover": 0.02}
    first, second = run(tmp_path, OCTOBER, settings), run(tmp_path, NOVEMBER, settings)
    assert second.computed <= 4 < second.reused
    assert manifest(second.path)["previous_run"] == first.path.name
    drifted = weights(first.path).iloc[1] * MARKET.prices.loc["2024-11-29"] / MARKET.prices.loc["2024-11-01"]
    assert (weights(second.path).iloc[1] - drifted / drifted.sum()).abs().sum() / 2 == pytest.approx(0.02)


def test_latest_follows_corrections_and_never_moves_back(tmp_path):
    first = run(tmp_path, NOVEMBER)
    repeated = run(tmp_path, date(2024, 11, 30), prices=MARKET.prices.loc[:"2024-12-10"])
    assert (repeated.path, repeated.computed) == (first.path, 0)
    corrected = run(tmp_path, NOVEMBER, {"portfolio.max_weight": 0.1})
    run(tmp_path, OCTOBER)
    assert first.path.exists()
    assert tmp_path / "store" / "small" / latest(tmp_path)["path"] == corrected.path


def test_trades_are_whole_lots_that_the_cash_pays_for(tmp_path):
    sold, formula = LISTED[0], "=cmd|'/c calc'!A0"
    pd.Series(10, MARKET.prices.columns.rename("ticker"), name="lot").to_csv(tmp_path / "lots.csv")
    settings = {"portfolio.exclude": [sold], "orders.lots": "lots.csv", "orders.min_trade": 500}
    path = run(
        tmp_path, NOVEMBER, settings, holdings={sold: 1000, LISTED[1]: 200, formula: 7}, cash=400_000
    ).path
    trades = table(path, "trades").set_index("ticker")
    assert trades.loc[sold, "shares"] == -1000
    assert trades.loc[formula, "shares"] == 0 and "no price" in trades.loc[formula, "note"]
    assert f"'{formula}" in pd.read_csv(path / "trades.csv")["ticker"].tolist()
    trades = trades.drop(formula)
    assert not (trades["shares"] % 10).any()
    np.testing.assert_allclose(trades["price"], MARKET.prices.loc["2024-11-29", trades.index])
    values = trades["shares"] * trades["price"]
    left = 400_000 - values.sum() - values.abs().sum() * 0.001
    assert 0 <= left < 10_000 and left == pytest.approx(manifest(path)["orders"]["cash_after"])
    assert (trades["weight_after"] - trades["target_weight"]).abs().max() < 0.01


def test_a_halted_holding_is_frozen(tmp_path):
    prices = MARKET.prices.copy()
    prices.loc["2024-11-20":, LISTED[0]] = np.nan
    path = run(tmp_path, NOVEMBER, prices=prices, holdings={LISTED[0]: 100}, cash=50_000).path
    halted = table(path, "trades").set_index("ticker").loc[LISTED[0]]
    value = 100 * prices.loc["2024-11-19", LISTED[0]]
    assert (halted["shares"], halted["note"]) == (0, "frozen")
    assert halted["target_weight"] == pytest.approx(value / (value + 50_000))


def test_hong_kong_orders_need_board_lots(tmp_path):
    prices = MARKET.prices.set_axis([f"{code:04}.HK" for code in range(1, 25)], axis=1)
    with pytest.raises(InputError, match="board lots"):
        run(tmp_path, NOVEMBER, dict.fromkeys(["data.sectors", "data.membership"]), prices, cash=1e6)


@pytest.mark.parametrize(
    ("as_of", "settings", "error", "message"),
    [
        (None, {}, StaleDataError, "prices end on 2024-12-31"),
        (NOVEMBER, {"guards.max_forecast_vol": 0.01}, GuardError, "above guards.max_forecast_vol"),
        (
            OCTOBER,
            {"estimation.methods": ["support.own_estimators:FailsInAutumn", "rcme"]},
            CovpoolError,
            "no luck",
        ),
        (date(2023, 8, 1), {}, InputError, "too short"),
    ],
)
def test_a_run_that_is_not_fit_to_trade_on_publishes_nothing(tmp_path, as_of, settings, error, message):
    with pytest.raises(error, match=message):
        run(tmp_path, as_of, settings)
    assert not (tmp_path / "store" / "small").exists()


def test_a_chain_of_live_runs_follows_the_backfill_through_halts_and_reviews(tmp_path):
    prices, (halted, never_bought, crashed) = MARKET.prices.copy(), LISTED[:3]
    prices.loc["2024-03-11":, halted] = np.nan
    prices.loc["2024-03-01":, never_bought] = np.nan
    prices.loc["2024-03-29":, crashed] *= 0.37
    settings = {
        "estimation.methods": ["rcme"],
        "portfolio.min_weight": 0.02,
        "portfolio.max_turnover": 0.05,
        "portfolio.write_off_days": 40,
        "validation.min_priced": 0.5,
    }
    strategy = write_strategy(tmp_path, settings, prices)
    past = backfill(strategy, str(tmp_path / "past"), date(2024, 2, 1), date(2024, 6, 30)).path
    expected = weights(past).xs("rcme", level="method")
    assert expected.loc["2024-04-30", halted] > 0 == expected.loc["2024-05-31", halted]
    for day, row in expected.iterrows():
        live = weights(rebalance(strategy, str(tmp_path / "store"), day.date()).path)
        np.testing.assert_allclose(live.loc[day, "rcme"], row, atol=1e-8)


@pytest.mark.parametrize("factor", [0.1, 40])
def test_a_doubtful_price_on_the_day_does_not_inflate_the_account(tmp_path, factor):
    """Down, it is a split that the shares already reflect. Up, it is a bad price."""
    prices = MARKET.prices.loc[:"2024-11-29"].copy()
    before = prices.iloc[-2][LISTED[0]]
    prices.loc["2024-11-29", LISTED[0]] = before * factor
    path = run(tmp_path, NOVEMBER, prices=prices, holdings={LISTED[0]: 100}, cash=100_000).path
    assert manifest(path)["orders"]["value"] == pytest.approx(100_000 + 100 * before * min(factor, 1))
    assert table(path, "trades").set_index("ticker").loc[LISTED[0], "shares"] == 0


def test_a_corrected_alias_makes_a_new_run(tmp_path):
    for ticker in LISTED[:2]:
        path = run(tmp_path, NOVEMBER, {"portfolio.exclude": ["OLD"], "data.aliases": {"OLD": ticker}}).path
        assert not weights(path)[ticker].any()


def test_limits_may_name_a_stock_that_lists_late(tmp_path):
    prices, late = MARKET.prices.copy(), LISTED[0]
    prices.loc[:"2024-05-15", late] = np.nan
    group = {"portfolio.groups": {"new": {"tickers": [late], "min": 0.1}}}
    before = run(tmp_path, date(2024, 4, 30), group, prices).path
    assert "floor on group new was not applied" in table(before, "events")["detail"].iloc[0]
    assert weights(run(tmp_path, NOVEMBER, group, prices).path)[late].iloc[1] >= 0.1 - 1e-9


def test_a_limit_that_whole_lots_break_is_recorded(tmp_path):
    pd.Series(100, MARKET.prices.columns.rename("ticker"), name="lot").to_csv(tmp_path / "lots.csv")
    path = run(
        tmp_path, NOVEMBER, {"portfolio.min_weight": 0.01, "orders.lots": "lots.csv"}, cash=300_000
    ).path
    assert table(path, "trades")["weight_after"].min() < 0.01
    assert "rounding" in table(path, "events")["kind"].tolist()
