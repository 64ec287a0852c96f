import numpy as np
import pandas as pd
import pytest
from scipy import stats

from covpool.risk.backfill import analyse_backfill
from covpool.risk.performance import performance
from support.report_runs import METHODS, backfill_tables


@pytest.fixture(scope="module")
def tables():
    return backfill_tables(periods=5040)


@pytest.fixture(scope="module")
def derived(tables):
    return analyse_backfill(tables, 252)


def test_summary_agrees_with_pandas(tables, derived):
    rows = tables["returns"].query("method == 'sector_linpool'")
    net, excess, value = rows["net"], rows["net"] - rows["risk_free"], (1 + rows["net"]).cumprod()
    years = (rows["date"].max() - rows["date"].min()).days / 365.25 * 5040 / 5039
    expected = {
        "volatility": net.std() * 252**0.5,
        "annual_return": value.iloc[-1] ** (1 / years) - 1,
        "sharpe": excess.mean() / excess.std() * 252**0.5,
        "max_drawdown": 1 - (value / value.cummax().clip(lower=1)).min(),
        "turnover": 0.2,
        "annual_cost": 240 * 2e-4 / years,
        "beta": stats.linregress(rows["benchmark"], net).slope,
        "tracking_error": (net - rows["benchmark"]).std() * 252**0.5,
    }
    found = derived["summary"].set_index("method").loc["sector_linpool", list(expected)]
    assert found.to_dict() == pytest.approx(expected)


def test_right_forecasts_pass_and_the_low_model_is_found_out(derived):
    forecasts, var = derived["forecast_tests"], derived["var_tests"]
    assert forecasts["bias"].to_numpy() == pytest.approx(1, abs=0.03)
    assert forecasts["model_bias"].to_numpy() == pytest.approx(1.25, abs=0.04)
    assert (forecasts["qlike"] < forecasts["model_qlike"]).all()
    assert var["breach_rate"].to_numpy() == pytest.approx(1 - var["level"].to_numpy(), rel=0.3)
    assert var["shortfall_ratio"].to_numpy() == pytest.approx(1, abs=0.05)


def test_each_return_meets_the_forecast_that_was_in_force():
    tables = backfill_tables(periods=42, methods=["adaptive"])
    tables["returns"]["gross"] = -0.02
    tables["risk"]["var_99"] = [0.03, 0.01]
    assert analyse_backfill(tables, 252)["var_tests"].query("level == 0.99")["breaches"].tolist() == [21]


def test_years_compound_to_the_whole_run(derived):
    years = derived["by_year"].query("method == 'adaptive'")
    last_value = derived["paths"].query("method == 'adaptive'")["value"].iloc[-1]
    assert (1 + years["total_return"]).prod() == pytest.approx(last_value)
    assert years["periods"].sum() == 5040


def test_trailing_volatilities_cover_the_same_days(tables, derived):
    days = tables["returns"].merge(tables["risk"], on=["as_of", "method"]).query("method == 'adaptive'")
    expected = (days[["gross", "forecast_vol"]] ** 2).rolling(63).mean() ** 0.5 * [252**0.5, 1]
    found = derived["paths"].query("method == 'adaptive'")[["realised_vol", "forecast_vol"]]
    np.testing.assert_allclose(found, expected)


def test_the_order_of_rows_does_not_matter(tables, derived):
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}
    summary = analyse_backfill(shuffled, 252)["summary"].set_index("method").loc[list(METHODS)]
    pd.testing.assert_frame_equal(summary, derived["summary"].set_index("method"))


def test_no_rates_no_sharpe_ratio():
    derived = analyse_backfill(backfill_tables(rates=False), 252)
    assert derived["summary"]["sharpe"].isna().all()
    assert derived["by_year"]["sharpe"].isna().all()
    assert "sharpe_difference" not in set(derived["differences"]["measure"])


def test_a_loss_on_the_first_day_is_a_drawdown():
    assert performance(np.array([-0.1, 0.05]), np.zeros(2), 252, 2 / 252)["max_drawdown"] == pytest.approx(
        0.1
    )


def test_a_ruined_portfolio_does_not_recover():
    result = performance(np.array([-1.5, -3.0, 0.2]), np.zeros(3), 12, 0.25)
    assert (result["annual_return"], result["max_drawdown"]) == (-1, 1)


def test_constant_returns_have_no_sharpe_ratio():
    assert np.isnan(performance(np.full(50, 0.001), np.zeros(50), 252, 0.2)["sharpe"])
