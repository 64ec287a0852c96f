"""What holds for every name in METHODS."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from covpool.core.errors import EstimationError, InputError
from covpool.estimators import METHODS, make_estimator
from support.estimator_data import min_variance_weights, relative_error, stock_returns

pytestmark = [pytest.mark.parametrize("method", METHODS), pytest.mark.filterwarnings("error")]

NEED_MORE_ROWS_THAN_ASSETS = {"sample", "hbcme_plain"}


def with_copy(noise):
    returns, sectors = stock_returns(150, 12, seed=3)
    returns["T007"] = returns["T001"] + noise * np.random.default_rng(0).standard_normal(len(returns))
    return returns, sectors


def with_holidays():
    returns, sectors = stock_returns(40, 45, seed=8)
    returns.iloc[::7] = 0.0
    return returns, sectors


CASES = {
    "tall": stock_returns(200, 30),
    "wide": stock_returns(25, 60, seed=1),
    "square": stock_returns(50, 50, seed=2),
    "one more row": stock_returns(51, 50, seed=4),
    "two more rows": stock_returns(52, 50, seed=5),
    "duplicate": with_copy(0),
    "share classes": with_copy(1e-7),
    "two assets": stock_returns(60, 2, seed=6),
    "one asset": stock_returns(60, 1, seed=6),
    "fat tails": stock_returns(120, 20, seed=7, tail_degrees=2.5),
    "holidays": with_holidays(),
}


def covariance_of(method, returns, sectors):
    return make_estimator(method).fit(returns, sectors=sectors).covariance_


@pytest.mark.parametrize("case", CASES)
def test_definite_tame_and_free_of_scale_and_order(method, case):
    returns, sectors = CASES[case]
    if method in NEED_MORE_ROWS_THAN_ASSETS and len(returns) < 1.2 * returns.shape[1]:
        with pytest.raises(EstimationError, match=r"needs at least \d+ rows.*singular.*longer window"):
            covariance_of(method, returns, sectors)
        return
    covariance = covariance_of(method, returns, sectors)
    assert np.array_equal(covariance, covariance.T)
    assert np.linalg.eigvalsh(covariance)[0] > 0
    weights = min_variance_weights(covariance)
    assert np.abs(weights).sum() < 4

    order = np.random.default_rng(0).permutation(returns.shape[1])[::-1]
    for scale in (1e-3, 97.0):
        other = covariance_of(method, returns.iloc[:, order] * scale, sectors)
        assert relative_error(other / scale**2, covariance[np.ix_(order, order)]) < 1e-8
        assert np.abs(min_variance_weights(other) - weights[order]).max() < 1e-8


@pytest.mark.parametrize("case", ["duplicate", "share classes"])
def test_copies_split_their_weight_evenly(method, case):
    weights = min_variance_weights(covariance_of(method, *CASES[case]))
    assert weights[1] == pytest.approx(weights[7], abs=1e-3)


def test_a_constant_column_is_refused_by_ticker(method):
    returns, sectors = stock_returns(80, 6)
    for level in (0.0, 1e-4):
        with pytest.raises(EstimationError, match="T002 are constant"):
            covariance_of(method, returns.assign(T002=level), sectors)


@pytest.mark.parametrize("defect", [np.nan, np.inf])
def test_a_gap_is_refused_by_ticker(method, defect):
    returns, sectors = stock_returns(80, 6)
    returns.iloc[5, 4] = defect
    with pytest.raises(InputError, match="T004 hold NaN or inf"):
        covariance_of(method, returns, sectors)


def test_arrays_frames_and_threads_agree_and_leave_the_input_alone(method):
    returns, sectors = stock_returns(80, 9)
    array = np.ascontiguousarray(returns.to_numpy()).copy()
    inputs = [(array, list(sectors)), (returns, sectors[::-1]), (returns, sectors)]
    with ThreadPoolExecutor(2) as pool:
        first, *others = pool.map(lambda pair: covariance_of(method, *pair), inputs)
    assert max(relative_error(other, first) for other in others) < 1e-10
    assert np.array_equal(array, returns.to_numpy())
    assert array.flags.writeable


def test_diagnostics_are_finite_numbers_by_name_and_item(method):
    returns, sectors = CASES["duplicate"]
    for (name, item), value in make_estimator(method).fit(returns, sectors=sectors).diagnostics_.items():
        assert isinstance(name, str) and isinstance(item, str) and np.isfinite(value)


def test_a_long_window_recovers_the_variances(method):
    returns, sectors = stock_returns(1500, 8, tail_degrees=1000)
    ratios = covariance_of(method, returns, sectors).diagonal() / returns.var().to_numpy()
    assert ratios.mean() == pytest.approx(1, abs=0.15)
