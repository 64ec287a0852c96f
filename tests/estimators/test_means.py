import numpy as np
import pytest
from sklearn.covariance import LedoitWolf
from sklearn.utils.estimator_checks import check_estimator

from covpool.core.errors import EstimationError, InputError
from covpool.estimators.means import JamesSteinMean, james_stein, james_stein_mean


def as_printed(estimate, covariance, origin=0.0):
    effective = np.trace(covariance) / np.linalg.eigvalsh(covariance)[-1]
    strength = max(0, min(len(estimate) - 2, 2 * (effective - 2)))
    offset = estimate - origin
    return origin + max(0, 1 - strength / (offset @ np.linalg.inv(covariance) @ offset)) * offset


def factor_covariance(rng, size, loading):
    loadings = loading * rng.normal(1, 0.3, size) * rng.choice([1, 1, 1, -1], size)
    return np.outer(loadings, loadings) + np.diag(rng.uniform(0.5, 2, size))


@pytest.mark.parametrize("size", [1, 2, 3, 8, 150])
@pytest.mark.parametrize("loading", [0.0, 0.5, 1.0, 4.0])
@pytest.mark.parametrize("scale", [1.0, 1e-8])
def test_follows_equation_4_4_at_any_scale(size, loading, scale):
    rng = np.random.default_rng(size)
    covariance = factor_covariance(rng, size, loading)
    estimate, origin = rng.normal(0, 2, (2, size))
    result = james_stein(scale * estimate, scale**2 * covariance, scale * origin) / scale
    np.testing.assert_allclose(result, as_printed(estimate, covariance, origin), atol=1e-11)


def test_a_batch_equals_its_problems_one_by_one():
    rng = np.random.default_rng(0)
    covariances = np.stack([factor_covariance(rng, 6, loading) for loading in np.linspace(0, 3, 20)])
    estimates = rng.normal(size=(20, 6))
    expected = [as_printed(*problem) for problem in zip(estimates, covariances, strict=True)]
    np.testing.assert_allclose(james_stein(estimates, covariances), expected, atol=1e-12)


@pytest.mark.parametrize("offset", [0.0, 0.01])
def test_an_estimate_near_the_origin_lands_on_it(offset):
    assert james_stein(np.full(5, 3 + offset), np.eye(5), 3.0).tolist() == [3.0] * 5


def test_the_classic_form_ignores_the_effective_dimension_and_can_overshoot():
    covariance = np.diag([100.0, 1, 1, 1])
    assert james_stein([0, 2, 0, 0], covariance, classic=True).tolist() == [0, 1, 0, 0]
    assert james_stein([0, 1, 0, 0], covariance, classic=True).tolist() == [0, -1, 0, 0]


def test_a_strong_market_factor_leaves_the_sample_mean():
    returns = np.random.default_rng(0).normal(size=(30, 10))
    np.testing.assert_array_equal(james_stein_mean(returns, 0.8 + 0.2 * np.eye(10)), returns.mean(axis=0))


def test_the_mean_uses_the_covariance_of_the_mean_and_beats_the_sample_mean():
    truth = np.full(10, 0.2)
    samples = np.random.default_rng(0).normal(truth, size=(300, 60, 10))
    shrunk = np.array([james_stein_mean(sample, np.eye(10)) for sample in samples])
    np.testing.assert_allclose(shrunk[0], as_printed(samples[0].mean(axis=0), np.eye(10) / 60))
    assert np.sum((shrunk - truth) ** 2) < 0.85 * np.sum((samples.mean(axis=1) - truth) ** 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(4), np.eye(3)), "does not fit"),
        ((np.ones(4), np.eye(4), np.ones(3)), "origin has shape"),
        ((np.full(4, np.nan), np.eye(4)), "NaN"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        james_stein(*arguments)


def test_a_singular_covariance_is_refused():
    with pytest.raises(EstimationError, match="positive definite"):
        james_stein(np.ones(5), np.diag([1.0, 1, 1, 1, 0]))


def test_wide_data_need_a_covariance_estimator():
    rows = np.random.default_rng(0).normal(0.5, size=(10, 20))
    with pytest.raises(EstimationError, match="set covariance_estimator"):
        JamesSteinMean().fit(rows)
    fitted = JamesSteinMean(covariance_estimator=LedoitWolf(), origin=0.1).fit(rows)
    expected = as_printed(rows.mean(axis=0), LedoitWolf().fit(rows).covariance_ / 10, 0.1)
    np.testing.assert_allclose(fitted.location_, expected)


def test_passes_the_estimator_checks():
    results = check_estimator(JamesSteinMean(), on_skip=None)
    assert "passed" in {result["status"] for result in results}
