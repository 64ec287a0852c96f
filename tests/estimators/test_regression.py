import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.utils.estimator_checks import check_estimator

from covpool.core.errors import EstimationError, InputError
from covpool.estimators.means import james_stein
from covpool.estimators.recursive import JSLRLS, JSRLS, RLS, SRLS
from covpool.estimators.regression import JSLS, SLS


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    regressors = rng.normal(size=(40, 6))
    return regressors, regressors @ np.full(6, 0.3) + rng.normal(size=40)


@pytest.mark.parametrize("kind", [JSLS, SLS, RLS, JSRLS, JSLRLS, SRLS])
def test_passes_the_estimator_checks(kind):
    results = check_estimator(kind(), on_skip=None)
    assert "passed" in {result["status"] for result in results}


def test_jsls_follows_the_printed_equations_with_correlated_noise(problem):
    regressors, outputs = problem
    noise = np.eye(40) + 0.05 * np.random.default_rng(1).normal(size=(40, 40))
    precision = np.linalg.inv(noise @ noise.T)
    inverse = np.linalg.inv(regressors.T @ precision @ regressors)
    likeliest = inverse @ regressors.T @ precision @ outputs
    variance = np.sum(np.linalg.solve(noise, outputs - regressors @ likeliest) ** 2) / (40 - 6 + 2)

    fitted = JSLS(origin=0.1).fit(regressors, outputs, noise_covariance=noise @ noise.T)
    np.testing.assert_allclose(fitted.least_squares_coef_, likeliest)
    np.testing.assert_allclose(fitted.coef_, james_stein(likeliest, variance * inverse, 0.1))
    assert not np.allclose(fitted.coef_, likeliest, rtol=0.01)


def test_sls_shrinks_the_covariance_toward_the_identity(problem):
    plain = JSLS().fit(*problem)
    likeliest, covariance = plain.least_squares_coef_, plain.coef_covariance_
    np.testing.assert_allclose(SLS(intensity=0).fit(*problem).coef_, plain.coef_)
    expected = james_stein(likeliest, 0.01 * np.eye(6) + 0.99 * covariance)
    np.testing.assert_allclose(SLS(intensity=0.01).fit(*problem).coef_, expected)

    error = np.sum((np.outer(likeliest, likeliest) - covariance) ** 2) / 40
    assert SLS().fit(*problem).intensity_ == pytest.approx(error / np.sum((covariance - np.eye(6)) ** 2))
    assert SLS().fit(problem[0], 4 * problem[1]).intensity_ == 0.02


def test_jsls_has_less_error_than_least_squares():
    rng = np.random.default_rng(0)
    truth = np.full(8, 0.15)
    fits = [JSLS().fit(rows, rows @ truth + rng.normal(size=50)) for rows in rng.normal(size=(100, 50, 8))]
    shrunk = sum(np.sum((fit.coef_ - truth) ** 2) for fit in fits)
    assert shrunk < 0.85 * sum(np.sum((fit.least_squares_coef_ - truth) ** 2) for fit in fits)


@pytest.mark.parametrize("scale", [0.0, 1.0])
def test_an_exact_fit_is_not_shrunk(problem, scale):
    truth = scale * np.arange(6.0)
    np.testing.assert_allclose(JSLS(origin=1.0).fit(problem[0], problem[0] @ truth).coef_, truth, atol=1e-12)


def test_problems_with_no_answer_say_why(problem):
    regressors, outputs = problem
    with pytest.raises(EstimationError, match="more rows"):
        JSLS().fit(regressors[:6], outputs[:6])
    with pytest.raises(EstimationError, match="collinear"):
        JSLS().fit(regressors[:, [0, 1, 1]], outputs)
    with pytest.raises(InputError, match="intensity"):
        SLS(intensity=2).fit(*problem)


@pytest.mark.parametrize(
    ("noise", "message"), [(np.eye(3), "40 x 40"), (np.tri(40), "symmetric"), (-np.eye(40), "positive")]
)
def test_a_bad_noise_covariance_is_named(problem, noise, message):
    with pytest.raises(InputError, match=message):
        JSLS().fit(*problem, noise_covariance=noise)


def test_a_grid_search_finds_that_drifting_coefficients_need_forgetting():
    rng = np.random.default_rng(0)
    regressors = rng.normal(size=(200, 3))
    outputs = regressors.sum(axis=1) * np.linspace(-2, 2, 200) + 0.1 * rng.normal(size=200)
    search = GridSearchCV(SRLS(), {"forgetting": [1.0, 0.9]}, cv=TimeSeriesSplit(3)).fit(regressors, outputs)
    assert search.best_params_ == {"forgetting": 0.9}
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    np.testing.assert_array_equal(restored.coef_, clone(restored).fit(regressors, outputs).coef_)
