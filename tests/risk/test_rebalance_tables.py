from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support.report_runs import TODAY, live_portfolio, rebalance_run


def analyse(live):
    return rebalance_run(live)[1]


@pytest.fixture(scope="module")
def live():
    return live_portfolio()


def test_sectors_and_stocks_add_up_to_the_portfolio(live):
    tables = analyse(replace(live, sectors=live.sectors.iloc[3:]))
    volatility = np.sqrt(live.weights @ live.covariance @ live.weights)
    for name in ("sector_risk", "stock_risk"):
        totals = tables[name][["weight", "contribution", "risk_share"]].sum()
        assert totals.tolist() == pytest.approx([1, volatility, 1])
    assert tables["sector_risk"].set_index("sector").loc["(no sector)", "names"] == 3


def test_concentration_of_equal_uncorrelated_stocks(live):
    tickers = live.weights.index
    matrix = pd.DataFrame(0.04 * np.eye(30), tickers, tickers)
    facts = analyse(replace(live, weights=pd.Series(1 / 30, tickers), covariances={"adaptive": matrix}))
    found = facts["portfolio"].loc[0, ["top_10_weight", "top_10_risk_share", "diversification_ratio"]]
    assert found.tolist() == pytest.approx([1 / 3, 1 / 3, 30**0.5])


def test_views_align_by_ticker_and_state_what_they_miss(live):
    matrix, weights = live.covariance, live.weights
    others = {"reversed": 4 * matrix.iloc[::-1, ::-1], "partial": matrix.iloc[1:, 1:]}
    views = analyse(replace(live, covariances={"adaptive": matrix, **others}))["method_views"]
    assert views["model_vol"][1] == pytest.approx(2 * np.sqrt(weights @ matrix @ weights))
    assert views["covered"].tolist() == pytest.approx([1, 1, 1 - weights.iloc[0]])


def test_beta_and_tracking_error(live):
    found = analyse(live)["benchmark_risk"].set_index("basis")
    index, matrix, active = live.benchmark_weights, live.covariance, live.weights - live.benchmark_weights
    assert found.loc["model", "beta"] == pytest.approx(
        live.weights @ matrix @ index / (index @ matrix @ index)
    )
    assert found.loc["model", "tracking_error"] == pytest.approx(np.sqrt(active @ matrix @ active))
    assert found.loc["history", "beta"] == pytest.approx(live.weights @ np.linspace(0.5, 1.5, 30), abs=0.05)


def test_a_member_outside_the_model_is_not_cash(live):
    index = pd.concat([0.8 * live.weights, pd.Series({"NEW": 0.2})])
    row = analyse(replace(live, benchmark_weights=index))["benchmark_risk"].iloc[0]
    assert row[["beta", "tracking_error", "covered"]].tolist() == pytest.approx([1, 0, 0.8])


def test_worst_days_and_months_agree_with_pandas(live):
    worst = analyse(live)["worst_periods"]
    days = (live.history @ live.weights).nsmallest(5)
    months = (((1 + live.history).resample("ME").prod() - 1) @ live.weights).nsmallest(5)
    assert worst["portfolio"].tolist() == pytest.approx([*days, *months])
    assert worst["end"].head(5).tolist() == days.index.tolist()


def test_a_late_listing_does_not_sit_out_an_earlier_crash(live):
    history = live.history.copy()
    history.iloc[10] = -0.1 * np.linspace(0.5, 1.5, 30)
    history.iloc[:300, -6:] = np.nan
    weights = pd.Series(1 / 30, history.columns)
    crash = analyse(replace(live, history=history, weights=weights))["worst_periods"].iloc[0]
    assert crash["portfolio"] == pytest.approx(-0.1, abs=0.005)
    assert crash["covered"] == pytest.approx(0.8)


def test_days_that_are_mostly_gaps_or_in_the_future_are_not_replayed(live):
    history = live.history.copy()
    history.iloc[:100, 1:] = np.nan
    history.loc[TODAY + pd.Timedelta(days=3)] = -0.5
    assert analyse(replace(live, history=history))["replay"]["date"].tolist() == list(
        live.history.index[100:]
    )


def test_changes_since_the_last_run(live):
    now, last = pd.Series({"S000": 0.6, "S001": 0.4}), pd.Series({"S001": 0.5, "S002": 0.5})
    drifted = pd.Series({"S001": 0.55, "S002": 0.45})
    tables = analyse(replace(live, weights=now, previous_weights=last, starting_weights=drifted))
    changes = tables["changes"].set_index("ticker")
    assert changes["change"].to_dict() == pytest.approx({"S000": 0.6, "S001": -0.1, "S002": -0.5})
    assert changes["trade"].to_dict() == pytest.approx({"S000": 0.6, "S001": -0.15, "S002": -0.45})
    facts = tables["portfolio"].loc[0, ["entered", "exited", "distance_from_previous"]]
    assert facts.tolist() == pytest.approx([1, 1, 0.6])
