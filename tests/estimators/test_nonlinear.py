import numpy as np
import pytest

from covpool.core.errors import EstimationError
from covpool.estimators import make_estimator
from support.estimator_data import min_variance_weights, stock_returns

pytestmark = pytest.mark.parametrize("method", ["qis", "lw_analytical"])


@pytest.mark.parametrize("n_rows", [42, 45, 49, 50, 51, 52, 56, 59])
def test_rows_about_equal_to_assets_are_no_worse_than_linear_shrinkage(method, n_rows):
    ratios = []
    for seed in range(6):
        returns, _ = stock_returns(1000, 50, seed=seed)
        fits = [make_estimator(name).fit(returns[:n_rows]) for name in (method, "ledoit_wolf")]
        ours, linear = ((returns[60:] @ min_variance_weights(fit.covariance_)).std() for fit in fits)
        ratios.append(ours / linear)
    assert np.mean(ratios) < 1.03
    assert max(ratios) < 1.2


def test_what_is_repaired_is_recorded(method):
    returns, _ = stock_returns(33, 30)
    returns["copy"] = returns["T000"]
    returns.iloc[:5] = 0.0
    repairs = make_estimator(method).fit(returns).diagnostics_
    assert repairs == {
        ("repair", "duplicate columns"): 2,
        ("repair", "repeated rows counted once"): 4,
        ("repair", "smallest eigenvalues pooled, as rows about equal assets"): 1,
    }


def test_a_fund_of_the_other_assets_has_no_answer(method):
    returns, _ = stock_returns(100, 10)
    with pytest.raises(EstimationError, match="exact combinations"):
        make_estimator(method).fit(returns.assign(fund=returns.mean(axis=1)))
