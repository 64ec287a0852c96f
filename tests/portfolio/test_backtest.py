import math

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import OAS

from covpool.core.errors import InputError
from covpool.estimators import make_estimator
from covpool.market.simulation import simulate_market
from covpool.portfolio import Limits, backtest, optimise

COMPLETE = simulate_market(24, 420, seed=1, ragged=False).returns
RAGGED = simulate_market(30, 520, seed=2)


def run(returns=COMPLETE, method="ledoit_wolf", **settings):
    return backtest(returns, method, **({"window": 120, "every": 21, "lag": 0} | settings))


def simulate_shares(returns, weights, lag, cost_bps):
    """An account kept in money, one day at a time."""
    trades = {returns.index.get_loc(day) + lag: target for day, target in weights.iterrows()}
    positions, value, net = 0 * returns.iloc[0], 1.0, {}
    for row in range(min(trades), len(returns) - 1):
        opening = value
        if row in trades:
            value -= (trades[row] * value - positions).abs().sum() * cost_bps / 1e4
            positions = trades[row] * value
        positions = positions * (1 + returns.iloc[row + 1])
        value = positions.sum()
        net[returns.index[row + 1]] = value / opening - 1
    return pd.Series(net)


def test_each_row_is_the_optimum_of_the_window_that_ends_on_its_date():
    weights = run(limits=Limits(max_weight=0.1)).weights
    assert list(weights.index) == list(COMPLETE.index[119::21])
    for day, row in weights.iterrows():
        covariance = make_estimator("ledoit_wolf").fit(COMPLETE.loc[:day].iloc[-120:]).covariance_
        np.testing.assert_allclose(row, optimise(covariance, max_weight=0.1).weights, atol=1e-10)


@pytest.mark.parametrize(
    ("lag", "every", "floor"), [(0, 21, 0), (1, "month", 0), (2, 1, 0), (1, "week", -math.inf)]
)
def test_returns_drift_and_pay_costs_like_an_account_in_money(lag, every, floor):
    result = run(COMPLETE.iloc[:220], lag=lag, every=every, cost_bps=25, min_weight=floor)
    expected = simulate_shares(COMPLETE.iloc[:220], result.weights, lag, 25)
    assert list(result.returns.index) == list(expected.index)
    np.testing.assert_allclose(result.returns, expected, atol=1e-13)
    np.testing.assert_allclose(
        result.gross_returns, simulate_shares(COMPLETE.iloc[:220], result.weights, lag, 0), atol=1e-13
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"max_weight": 0.06, "max_sector_weight": 0.2},
        {"min_weight": -0.05, "max_gross": 1.3},
        {"objective": "target_return", "target_return": 0.15, "means": "sample"},
        {"objective": "mean_variance", "risk_aversion": 3, "means": "sample", "max_weight": 0.1},
        {"objective": "max_sharpe", "means": "sample", "max_weight": 0.2},
        {"objective": "risk_parity", "max_weight": 0.045},
    ],
)
def test_building_on_the_window_before_changes_nothing(settings, monkeypatch):
    settings = settings | {"returns": RAGGED.returns, "sectors": RAGGED.sectors, "every": 10}
    together = run(**settings)
    monkeypatch.setattr("covpool.portfolio.decider.Decider._take", lambda _, rows, *__: [rows.popleft()])
    apart = run(**settings)
    pd.testing.assert_frame_equal(together.weights, apart.weights, rtol=0, atol=1e-9)
    pd.testing.assert_frame_equal(together.events, apart.events)


def test_shorts_pay_for_borrowing():
    result = run(min_weight=-math.inf, borrow_bps=252)
    shorts = -result.weights.iloc[0].clip(upper=0).sum()
    assert (result.gross_returns - result.returns).iloc[0] == pytest.approx(shorts * 1e-4)


def test_turnover_is_limited_from_the_drifted_holdings():
    result = run(max_turnover=0.03)
    first, second = result.weights.index[:2]
    drifted = result.weights.iloc[0] * (1 + COMPLETE.loc[first:second].iloc[1:]).prod()
    assert (result.weights.iloc[1] - drifted / drifted.sum()).abs().sum() / 2 == pytest.approx(0.03)
    assert result.turnover.max() <= 0.03 + 1e-9


@pytest.mark.parametrize("method", ["adaptive", "sector_linpool", "mt_linpool", "hbcme", "rcme"])
def test_weights_ignore_the_future_the_column_order_and_the_scale(method):
    returns, settings = RAGGED.returns, {"sectors": RAGGED.sectors, "every": 90}
    expected = run(returns, method, **settings).weights
    cut = expected.index[2]
    scrambled = returns.copy()
    scrambled.loc[scrambled.index > cut] = returns.loc[returns.index > cut].to_numpy()[::-1, ::-1]
    pd.testing.assert_frame_equal(run(scrambled, method, **settings).weights.loc[:cut], expected.loc[:cut])
    shuffled = run(returns.iloc[:, ::-1], method, workers=1, **settings).weights
    pd.testing.assert_frame_equal(shuffled[expected.columns], expected)
    np.testing.assert_allclose(
        run(returns / 8, method, **settings).weights.iloc[0], expected.iloc[0], atol=1e-8
    )


def test_a_short_history_is_left_out_and_shortens_no_other_window():
    returns = COMPLETE.copy()
    returns.iloc[:-50, 0] = np.nan
    weights = run(returns).weights
    assert not weights.iloc[:, 0].any()
    pd.testing.assert_frame_equal(weights.iloc[:, 1:], run(COMPLETE.iloc[:, 1:]).weights)


def test_gaps_do_not_make_a_stock_look_safe():
    returns = simulate_market(24, 900, seed=3, ragged=False).returns
    whole = run(returns, window=850).weights.iloc[-1]
    hidden = whole.nlargest(6).index
    returns.loc[returns.index[:560], hidden] = np.nan
    assert run(returns, window=850).weights.iloc[-1][hidden].sum() < whole[hidden].sum() * 1.1


@pytest.mark.parametrize("afterwards", [np.nan, 0.0])
def test_a_stock_that_stopped_is_not_bought_even_if_its_price_is_carried_forward(afterwards):
    returns = COMPLETE.copy()
    returns.iloc[40:, 0] = afterwards
    assert not run(returns).weights.iloc[:, 0].any()


def test_a_long_suspension_with_a_carried_price_does_not_look_safe():
    returns = COMPLETE.copy()
    riskiest = returns.std().idxmax()
    returns.loc[returns.index[20:230], riskiest] = 0.0
    assert run(returns, window=260).weights[riskiest].max() < 0.02


def test_a_halted_stock_is_frozen_and_its_reopening_move_is_earned():
    returns = COMPLETE.copy()
    returns.iloc[130:150, 0], returns.iloc[150, 0] = np.nan, -0.5
    result = run(returns, "equal_weight")
    drifted = result.weights.iloc[0] * (1 + returns.iloc[120:141].fillna(0)).prod()
    assert result.weights.iloc[1, 0] == pytest.approx(drifted.iloc[0] / drifted.sum())
    assert result.events["kind"].tolist() == ["frozen"]
    expected = simulate_shares(returns.fillna(0), result.weights, 0, 0)
    np.testing.assert_allclose(result.returns, expected, atol=1e-13)


def test_a_silent_stock_turns_into_cash_less_the_haircut():
    returns = COMPLETE.iloc[:, :4] * 0 + np.resize([0.001, -0.001 / 1.001], (4, 420))[:, 1:].T
    returns.iloc[125:, 0] = np.nan
    result = run(returns, "equal_weight", write_off_days=10, haircut=0.4)
    assert result.returns.idxmin() == returns.index[134]
    assert result.returns.min() == pytest.approx(-0.1, abs=2e-3)
    assert result.weights.iloc[1].tolist() == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])
    assert result.events["kind"].tolist() == ["written off"]


def test_a_stock_is_not_dropped_because_its_next_return_is_missing():
    returns = COMPLETE.copy()
    returns.iloc[120:, 0] = np.nan
    result = run(returns, "equal_weight", lag=1)
    assert result.weights.iloc[0, 0] == pytest.approx(1 / 24)
    # It had no price to be bought at, so its share stayed in cash.
    assert result.returns.iloc[0] == pytest.approx(returns.iloc[121, 1:].sum() / 24)
    assert "not traded" in result.events["kind"].tolist()


def test_every_mean_negative_does_not_end_the_run():
    result = run(COMPLETE - 0.01, objective="max_sharpe", means="sample")
    np.testing.assert_allclose(result.weights, run(COMPLETE - 0.01).weights, atol=1e-10)
    assert (result.events["kind"] == "fallback").sum() == len(result.weights)


def test_a_users_own_estimator_goes_where_a_name_does():
    weights = run(method=OAS()).weights
    np.testing.assert_allclose(
        weights.iloc[0], optimise(OAS().fit(COMPLETE.iloc[:120]).covariance_).weights, atol=1e-10
    )


class Indefinite:
    def fit(self, returns):
        self.covariance_ = np.ones((returns.shape[1],) * 2)


def test_a_users_matrix_is_checked():
    with pytest.raises(ValueError, match=r"Indefinite on .*not positive definite"):
        run(method=Indefinite())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 500}, "too short: the window takes 500 rows of returns, and there are 419"),
        ({"method": "sample", "window": 20}, "sample cannot work"),
        ({"method": "sector_linpool"}, "needs the stocks' sectors"),
        ({"max_weight": 0.02}, "add up to 48%"),
        ({"every": "fortnight"}, "'month', 'week' or a whole number"),
        ({"cost_bp": 5}, "Did you mean 'cost_bps'"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)


def test_work_that_cannot_fit_in_memory_is_refused_with_the_estimate(monkeypatch):
    monkeypatch.setattr("covpool.portfolio.plan.available_memory", lambda: 1e4)
    with pytest.raises(InputError, match=r"24 stocks need about .* GB"):
        run()
