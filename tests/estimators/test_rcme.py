import numpy as np
import pytest

from covpool.core.errors import InputError
from covpool.estimators import LCME, RCME
from support.estimator_data import stock_returns

RETURNS = stock_returns(40, 6)[0].to_numpy()


def printed(rows, target):
    """Equations 3-18 and 3-19, term by term."""
    sample = np.cov(rows.T)
    error = (
        sum(np.sum((np.outer(row, row) - sample) ** 2) for row in rows - rows.mean(axis=0)) / len(rows) ** 2
    )
    intensity = min(error / np.sum((sample - target) ** 2), 1)
    return intensity * target + (1 - intensity) * sample, intensity


def test_the_raw_form_is_the_thesis():
    covariance, intensity = printed(100 * RETURNS, np.eye(6))
    fitted = RCME(standardise=False).fit(100 * RETURNS)
    assert fitted.covariance_ == pytest.approx(covariance)
    assert fitted.diagnostics_["shrinkage", ""] == pytest.approx(intensity)


def test_the_default_shrinks_correlations():
    volatilities = RETURNS.std(axis=0, ddof=1)
    correlation, _ = printed(RETURNS / volatilities, np.eye(6))
    assert RCME().fit(RETURNS).covariance_ == pytest.approx(
        correlation * np.outer(volatilities, volatilities)
    )


def test_lcme_shrinks_to_the_mean_variance():
    covariance, _ = printed(RETURNS, RETURNS.var(axis=0, ddof=1).mean() * np.eye(6))
    assert LCME().fit(RETURNS).covariance_ == pytest.approx(covariance)


def test_a_target_of_the_users_choice():
    target = 2e-4 * (np.eye(6) + 1)
    fitted = RCME(target=target.tolist(), standardise=False).fit(RETURNS)
    assert fitted.covariance_ == pytest.approx(printed(RETURNS, target)[0])
    standardised = [RCME(target=scale * target).fit(RETURNS).covariance_ for scale in (1, 50)]
    assert standardised[0] == pytest.approx(standardised[1])
    for wrong in (np.eye(5), np.ones((6, 6)), [[1.0], [1.0, 2.0]]):
        with pytest.raises(InputError, match="a target must be"):
            RCME(target=wrong).fit(RETURNS)


def test_a_named_target():
    correlation = np.corrcoef(RETURNS.T)
    target = np.where(np.eye(6), 1, (correlation.sum() - 6) / 30)
    standard = RETURNS / RETURNS.std(axis=0, ddof=1)
    fitted = RCME(target="constant_correlation").fit(standard)
    assert fitted.covariance_ == pytest.approx(printed(standard, target)[0])


def test_the_constraint_method_caps_the_intensity():
    fitted = RCME(max_intensity=0.02).fit(RETURNS)
    assert fitted.covariance_[0, 1] == pytest.approx(0.98 * np.cov(RETURNS.T)[0, 1])


def test_the_filter_looks_back_a_fixed_distance_and_is_capped_afterwards():
    estimator = RCME(smoothing=0.9, lookback=2, max_intensity=0.9)
    own = estimator.window_statistic(RETURNS)
    assert own == RCME().fit(RETURNS).diagnostics_["shrinkage", ""]
    assert (estimator.lookback_windows, RCME().lookback_windows) == (2, 0)

    def intensity(earlier):
        return estimator.fit(RETURNS, earlier=earlier).diagnostics_["shrinkage", ""]

    assert intensity([]) == own
    assert intensity([0.99, 0.5, 0.2]) == pytest.approx(0.9 * (0.9 * 0.5 + 0.1 * 0.2) + 0.1 * own)
    assert intensity([1.0, 1.0]) == 0.9
