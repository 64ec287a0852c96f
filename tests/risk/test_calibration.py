import numpy as np
import pytest
from scipy import stats

from covpool.risk.calibration import RECORD_YEARS, calibrate

DAILY = np.sqrt(252)


def test_without_a_record_the_model_stands_with_the_losses_of_a_t_distribution():
    t = stats.t(5, scale=np.sqrt(3 / 5))
    expected = [
        t.isf(0.05),
        t.isf(0.01),
        *(t.expect(lb=t.isf(tail), conditional=True) for tail in (0.05, 0.01)),
    ]
    for record in ([], np.full(62, 3.0), np.zeros(500), np.full(500, np.nan)):
        forecast = calibrate(0.2, np.array(record), 252)
        assert (forecast.forecast_vol, forecast.calibrated) == (0.2, False)
        np.testing.assert_allclose(forecast[2:], 0.2 / DAILY * np.array(expected), rtol=1e-4)


@pytest.mark.parametrize("truth", [stats.norm(scale=1.8), stats.t(4, scale=0.5)])
def test_a_long_record_gives_the_true_volatility_and_losses(truth):
    records = truth.rvs((100, 1260), random_state=0)
    mean = np.mean([calibrate(DAILY, z, 252) for z in records], axis=0)
    quantiles = truth.isf([0.05, 0.01])
    shortfalls = [truth.expect(lb=quantile, conditional=True) for quantile in quantiles]
    assert mean[0] / DAILY == pytest.approx(truth.std(), rel=0.04)
    np.testing.assert_allclose(mean[2:], [*quantiles, *shortfalls], rtol=0.08)


@pytest.mark.parametrize(("length", "periods_per_year"), [(63, 252), (252, 252), (24, 12), (60, 12)])
def test_short_records_are_unbiased_and_breached_at_about_the_stated_rate(length, periods_per_year):
    truth = stats.t(6, scale=2)
    records = truth.rvs((400, length), random_state=1)
    forecasts = np.array([calibrate(periods_per_year**0.5, z, periods_per_year) for z in records])
    bias = truth.std() * np.sqrt(np.mean(periods_per_year / forecasts[:, 0] ** 2))
    assert bias == pytest.approx(1, abs=0.08)
    np.testing.assert_allclose(truth.sf(forecasts[:, 2:4]).mean(axis=0), [0.05, 0.01], rtol=0.35)


def test_losses_come_from_the_losing_side():
    z = np.random.default_rng(0).exponential(size=1260) - 1
    assert calibrate(0.1, -z, 252).var_99 > 2 * calibrate(0.1, z, 252).var_99


def test_recent_surprises_count_for_more_than_those_of_last_quarter():
    z = np.random.default_rng(0).standard_normal(1260)
    z[-21:] = np.resize([2.5, -2.5], 21)
    now, earlier = (calibrate(0.1, np.roll(z, -days), 252).forecast_vol for days in (0, 63))
    assert 1.1 * earlier < now < 1.4 * earlier


def test_one_freak_does_not_wreck_the_forecast():
    z = np.random.default_rng(0).standard_normal(1260)
    before, after = calibrate(0.1, z, 252), calibrate(0.1, np.append(z, -1e4), 252)
    assert before.forecast_vol < after.forecast_vol < 1.15 * before.forecast_vol
    assert after.es_99 < 1.25 * before.es_99


def test_the_record_has_a_fixed_length_and_recent_years_count_most():
    z = np.random.default_rng(0).standard_normal(round(RECORD_YEARS * 252))
    assert calibrate(0.1, np.append(np.full(99, 5.0), z), 252) == calibrate(0.1, z, 252)
    rising = z * np.linspace(1, 2, len(z))
    assert calibrate(0.1, rising, 252).forecast_vol > 1.05 * calibrate(0.1, rising[::-1], 252).forecast_vol


@pytest.mark.parametrize("seed", range(30))
def test_losses_are_positive_ordered_and_free_of_the_models_scale(seed):
    rng = np.random.default_rng(seed)
    z = rng.standard_t(2, rng.integers(12, 80)) + rng.choice([-3, 0, 30])
    forecast = calibrate(0.1, z, 12)
    assert 0 < forecast.var_95 <= min(forecast.var_99, forecast.es_95)
    assert max(forecast.var_99, forecast.es_95) <= forecast.es_99
    np.testing.assert_allclose(calibrate(0.3, z / 3, 12), forecast)
