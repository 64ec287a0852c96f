import pickle

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from covpool.core.errors import InputError
from covpool.estimators import (
    LCME,
    METHODS,
    RCME,
    CoupledShrinkage,
    LeaveOneOutPooling,
    LinearPooling,
    PooledCovariance,
    SectorPooling,
    make_estimator,
)
from support.estimator_data import stock_returns


class TwoSectors(SectorPooling):
    """scikit-learn's checks cannot pass sectors."""

    needs_sectors = False

    def _estimate(self, returns, sectors):
        return super()._estimate(returns, (np.arange(returns.shape[1]) % 2).astype(str))


CHECKED = {name: make_estimator(name) for name in METHODS} | {
    "sector_linpool": TwoSectors(),
    "period_linpool": make_estimator("period_linpool", n_periods=2),
    "mt_linpool": make_estimator("mt_linpool", n_draws=50),
    "mt_linpool_convex": make_estimator("mt_linpool_convex", n_draws=50),
    "lcme": LCME(),
    "linpool": LinearPooling(),
    "pooled": PooledCovariance(),
    "leave_one_out": LeaveOneOutPooling(),
    "coupled": CoupledShrinkage(),
}


@pytest.mark.parametrize("name", CHECKED)
def test_scikit_learns_checks(name):
    estimator = CHECKED[name]
    expected = {"check_complex_data": "it takes them"} if getattr(estimator, "takes_complex", False) else None
    results = check_estimator(estimator, expected_failed_checks=expected, on_skip=None, on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert failed == {}


@pytest.mark.parametrize("method", METHODS)
def test_clone_and_pickle(method):
    returns, sectors = stock_returns(60, 6)
    fitted = make_estimator(method).fit(returns, sectors=sectors)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).covariance_, fitted.covariance_)
    assert np.array_equal(clone(fitted).fit(returns, sectors=sectors).covariance_, fitted.covariance_)
    assert list(fitted.feature_names_in_) == list(returns.columns)


def test_score_is_the_log_likelihood_aligned_by_ticker():
    returns, _ = stock_returns(90, 5)
    fitted, held_out = RCME().fit(returns[:60]), returns[60:]
    expected = multivariate_normal(fitted.location_, fitted.covariance_).logpdf(held_out).mean()
    assert fitted.score(held_out.iloc[:, ::-1]) == pytest.approx(expected)
    with pytest.raises(InputError, match="same tickers"):
        fitted.score(held_out.rename(columns={"T000": "other"}))


def test_grid_search_prefers_shrinkage_on_a_short_window():
    returns, _ = stock_returns(45, 25)
    search = GridSearchCV(RCME(), {"max_intensity": np.array([0.001, 1.0])}, cv=3, error_score="raise")
    assert search.fit(returns).best_params_ == {"max_intensity": 1.0}


def test_grid_search_passes_sectors_on():
    returns, sectors = stock_returns(90, 9)
    search = GridSearchCV(SectorPooling(), {"extra_factors": [False, True]}, cv=2, error_score="raise")
    assert np.isfinite(search.fit(returns, sectors=sectors).best_score_)


def test_grid_search_over_classes_prefers_an_identity_when_rows_are_few():
    returns, _ = stock_returns(36, 40)
    search = GridSearchCV(LinearPooling(), {"identity": ["none", "scaled"]}, cv=3, error_score="raise")
    with pytest.warns((UserWarning, RuntimeWarning)):
        search.fit(returns, np.arange(36) % 2)
    assert search.best_params_ == {"identity": "scaled"}
