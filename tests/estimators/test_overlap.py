import numpy as np
import pytest

from covpool.estimators import make_estimator, overlap
from covpool.estimators.overlap import consecutive_windows, window_covariance


def windows(seed):
    """Rolling, growing and repeated windows, with revised columns, lost columns and a freak row."""
    rng = np.random.default_rng(seed)
    returns = 0.01 * rng.standard_normal((900, 12)) + rng.uniform(0, 0.05)
    returns[rng.integers(100, 300), rng.integers(12)] = 1e6
    start, stop = 0, 100
    while stop < len(returns):
        window = returns[start:stop].copy()
        window[rng.integers(len(window)), rng.choice(12, rng.integers(4))] = rng.normal(0, 0.01)
        yield window[:, 1:] if rng.random() < 0.05 else window
        step = rng.choice([0, 1, 5, 21, 60], p=[0.1, 0.4, 0.3, 0.15, 0.05])
        start, stop = start + step * (rng.random() < 0.9), stop + step


@pytest.mark.parametrize("seed", range(10))
def test_updates_agree_with_a_fresh_sample_covariance(seed):
    with consecutive_windows():
        for window in windows(seed):
            sample, expected = window_covariance(window, window.mean(axis=0))[0], np.cov(window.T)
            scales = np.outer(*[np.sqrt(expected.diagonal())] * 2)
            np.testing.assert_allclose(sample / scales, expected / scales, rtol=0, atol=1e-12)
            assert np.array_equal(sample, sample.T)


def test_an_array_that_is_refilled_is_not_taken_for_the_last_window():
    rng, window = np.random.default_rng(0), np.empty((50, 4))
    with consecutive_windows():
        for _ in range(3):
            window[:] = rng.standard_normal(window.shape)
            np.testing.assert_allclose(window_covariance(window, window.mean(axis=0))[0], np.cov(window.T))


@pytest.mark.parametrize("method", ["ledoit_wolf", "rcme"])
def test_rolling_fits_are_updates_and_equal_separate_fits(method, monkeypatch):
    returns = 0.01 * np.random.default_rng(0).standard_t(4, (300, 30))
    rolling = [returns[start : start + 200] for start in range(0, 100, 10)]
    expected = [make_estimator(method).fit(window).covariance_ for window in rolling]
    update, updated = overlap._LastWindow._update, []
    monkeypatch.setattr(
        overlap._LastWindow, "_update", lambda *given: updated.append(update(*given)) or updated[-1]
    )
    with consecutive_windows():
        found = [make_estimator(method).fit(window).covariance_ for window in rolling]
    assert updated == [False] + 9 * [True]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-17)
