import numpy as np
import pytest
from scipy import stats

from covpool.risk.forecast_tests import bias, bias_margin, christoffersen, kupiec, qlike, var_backtest


def breaches(count, periods):
    return np.arange(periods) < count


def test_bias_is_realised_over_forecast_risk():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.005, 0.03, 50_000)
    assert bias(truth * rng.standard_normal(len(truth)), truth / 1.5) == pytest.approx(1.5, rel=0.01)


@pytest.mark.parametrize("freedom", [10, 1000])
def test_a_right_forecast_falls_in_the_band_19_times_in_20(freedom):
    returns = np.random.default_rng(1).standard_t(freedom, (1000, 750))
    forecast = np.full(750, np.sqrt(freedom / (freedom - 2)))
    inside = [abs(bias(row, forecast) - 1) < bias_margin(row, forecast) for row in returns]
    assert np.mean(inside) == pytest.approx(0.95, abs=0.02)


def test_qlike_is_the_gaussian_deviance_and_prefers_the_truth():
    returns, truth = np.random.default_rng(2).normal(0, 0.01, 5000), np.full(5000, 0.01)
    expected = -2 * stats.norm.logpdf(returns, scale=0.01).mean() - np.log(2 * np.pi)
    assert qlike(returns, truth) == pytest.approx(expected)
    assert qlike(returns, truth) < min(qlike(returns, 0.9 * truth), qlike(returns, 1.1 * truth))


@pytest.mark.parametrize("count", [0, 1, 5, 12, 500])
def test_kupiec_is_the_binomial_likelihood_ratio(count):
    gain = stats.binom.logpmf(count, 500, count / 500) - stats.binom.logpmf(count, 500, 0.01)
    assert kupiec(breaches(count, 500), 0.01) == pytest.approx(stats.chi2.sf(2 * gain, 1))


def test_christoffersen_is_the_g_test_on_transitions():
    breached = np.random.default_rng(3).random(1000) < 0.08
    transitions = stats.contingency.crosstab(breached[:-1], breached[1:]).count
    expected = stats.chi2_contingency(transitions, correction=False, lambda_="log-likelihood").pvalue
    assert christoffersen(breached) == pytest.approx(expected)


def test_christoffersen_finds_a_run_and_survives_no_breaches():
    assert christoffersen(breaches(10, 1000)) < 1e-6
    assert christoffersen(breaches(0, 1000)) == 1


def test_var_tests_hold_their_size():
    samples = np.random.default_rng(4).random((1000, 5000)) < 0.05
    rejected = [(kupiec(row, 0.05) < 0.05, christoffersen(row) < 0.05) for row in samples]
    assert np.mean(rejected, axis=0) == pytest.approx([0.05, 0.05], abs=0.02)


def test_only_losses_beyond_a_known_var_are_breaches():
    returns, var = np.array([0.05, -0.01, -0.03, -0.05, -0.5]), np.array([0.02] * 4 + [np.nan])
    result = var_backtest(returns, var, np.full(5, 0.032), 0.99)
    assert (result["periods"], result["breaches"], result["breach_rate"]) == (4, 2, 0.5)
    assert result["shortfall_ratio"] == pytest.approx(0.04 / 0.032)
    assert np.isnan(result["kupiec_p"])
