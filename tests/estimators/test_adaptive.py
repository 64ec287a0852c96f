import numpy as np
import pandas as pd
import pytest
from scipy.linalg import sqrtm

from covpool.core.errors import InputError
from covpool.estimators import make_estimator
from covpool.estimators.adaptive import Adaptive
from covpool.estimators.adaptive_correlation import DRIFT_SHRINKAGE, residual_correlation
from covpool.estimators.decay import decay_weights, running_means
from covpool.estimators.moments import rescaled
from covpool.estimators.nonlinear import qis_eigenvalues
from support.factor_market import factor_market, least_variance
from support.real_data import real_data

SHAPES = [(20, 1), (20, 2), (5, 8), (20, 300), (49, 50), (50, 50), (51, 50), (52, 50), (400, 3), (600, 40)]


def volatilities(returns, **options):
    return np.sqrt(Adaptive(**options).fit(returns).covariance_.diagonal())


def true_risk(estimate, truth):
    weights = least_variance(estimate)
    return weights @ truth @ weights


@pytest.mark.parametrize("n_rows", [1, 15, 16, 17, 100])
def test_running_means_follow_the_recursion(n_rows):
    values = np.random.default_rng(0).random((n_rows, 3))
    means, keep = running_means(values, 7), 0.5 ** (1 / 7)
    np.testing.assert_allclose(means[1:], keep * means[:-1] + (1 - keep) * values)


@pytest.mark.parametrize("shape", [(200, 30), (25, 60)])
def test_residual_correlation_matches_the_dense_formula(shape):
    returns, sectors, _ = factor_market(*shape)
    scores, weights, sectors = returns.to_numpy(), decay_weights(shape[0], 100), sectors.to_numpy()
    sample, identity = rescaled(scores.T * weights @ scores), np.eye(shape[1])
    target = identity.copy()
    for sector in set(sectors):
        pairs = np.outer(sectors == sector, sectors == sector) & (identity == 0)
        target[pairs] = sample[pairs].mean()
    root = sqrtm(target).real
    values, vectors = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, sample).T))
    shrunk = qis_eigenvalues(values + 0.01, 1 / (weights @ weights) - 1)
    if shape[1] > shape[0]:
        shrunk = np.maximum(shrunk, shrunk[0])
    expected = rescaled(root @ (vectors * shrunk) @ vectors.T @ root)
    expected = (1 - DRIFT_SHRINKAGE) * expected + DRIFT_SHRINKAGE * identity
    np.testing.assert_allclose(residual_correlation(scores, weights, sectors), expected, atol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("with_sectors", [False, True])
def test_any_shape_is_scale_free_and_ignores_column_order(shape, with_sectors):
    returns, sectors, truth = factor_market(*shape)
    sectors = sectors.iloc[1:] if with_sectors else None
    order = np.random.default_rng(1).permutation(shape[1])
    covariance = Adaptive().fit(returns, sectors=sectors).covariance_
    other = Adaptive().fit(100 * returns.iloc[:, order], sectors=sectors).covariance_
    np.testing.assert_allclose(other / 1e4, covariance[np.ix_(order, order)], rtol=1e-8, atol=1e-14)
    assert 0.4 < np.trace(covariance) / np.trace(truth) < 2.5


@pytest.mark.parametrize("shape", [(60, 59), (60, 60), (60, 62), (60, 200), (756, 100)])
def test_portfolios_are_less_risky_than_ledoit_wolfs_or_nearly_the_best(shape):
    risks = []
    for seed in range(4):
        returns, sectors, truth = factor_market(*shape, seed)
        fits = Adaptive().fit(returns, sectors=sectors), make_estimator("ledoit_wolf").fit(returns)
        risks.append([true_risk(matrix, truth) for matrix in (*(fit.covariance_ for fit in fits), truth)])
    adaptive, ledoit_wolf, best = np.mean(risks, axis=0)
    assert adaptive < max(ledoit_wolf, 1.3 * best)


def test_volatilities_are_unbiased_in_a_steady_market():
    samples = [factor_market(756, 40, seed) for seed in range(6)]
    ratios = [volatilities(returns) / np.sqrt(truth.diagonal()) for returns, _, truth in samples]
    assert np.mean(ratios) == pytest.approx(1, abs=0.04)


def test_it_follows_a_change_in_volatility_and_in_beta():
    returns, _, _ = factor_market(1000, 50)
    changed = returns.copy()
    changed.iloc[-126:, 0] *= 3
    changed.iloc[-126:, 1] += returns.mean(axis=1).iloc[-126:]
    assert volatilities(changed)[0] > 2.2 * volatilities(returns)[0]
    assert Adaptive().fit(changed).betas_[1] > Adaptive().fit(returns).betas_[1] + 0.5


def test_a_theme_of_the_last_month_raises_the_risk_of_betting_on_it(monkeypatch):
    returns, _, _ = factor_market(1000, 200)
    bet = np.resize([1.0, -1.0], 200)
    changed = returns.copy()
    changed.iloc[-21:] += np.outer(np.resize([0.004, -0.004], 21), bet)

    def rise():
        before, after = (bet @ Adaptive().fit(each).covariance_ @ bet for each in (returns, changed))
        return after / before - 1

    with_news = rise()
    monkeypatch.setattr("covpool.estimators.adaptive.NEWS_SHARE", 0.0)
    assert with_news > 1.5 * rise() > 0


def test_the_markets_volatility_is_expected_to_fall_back_after_a_burst():
    returns, _, _ = factor_market(1260, 50)
    returns.iloc[-63:] *= 4
    market = returns.mean(axis=1) - returns.mean(axis=1).mean()
    recent, usual = (np.sqrt(252 * decay_weights(1260, life) @ market**2) for life in (32, 504))
    assert 1.2 * usual < Adaptive().fit(returns).diagnostics_["market volatility", ""] < 0.95 * recent


def test_one_jump_hardly_moves_a_beta():
    returns, _, _ = factor_market(756, 200)
    jumped = returns.copy()
    jumped.loc[returns.mean(axis=1).iloc[-10:].idxmax(), "S0000"] += 0.3
    assert Adaptive().fit(jumped).betas_[0] == pytest.approx(Adaptive().fit(returns).betas_[0], abs=0.2)


def test_a_quiet_asset_keeps_its_small_volatility():
    returns, _, _ = factor_market(756, 30)
    returns["bill"] = np.random.default_rng(5).normal(0, 1e-5, 756)
    assert volatilities(returns)[-1] == pytest.approx(1e-5, rel=0.2)


def test_share_classes_split_their_weight():
    returns, sectors, _ = factor_market(500, 30)
    returns["twin"] = returns["S0000"] + np.random.default_rng(5).normal(0, 1e-7, 500)
    sectors["twin"] = sectors["S0000"]
    weights = least_variance(Adaptive().fit(returns, sectors=sectors).covariance_)
    assert weights[0] == pytest.approx(weights[-1], abs=1e-4)
    assert np.abs(weights).sum() < 4


def test_a_price_that_stands_still_does_not_look_safe():
    returns, _, _ = factor_market(756, 30)
    stale = returns.copy()
    stale.iloc[-100:, 0] = 0
    assert volatilities(stale)[0] > 0.85 * volatilities(returns)[0]
    assert Adaptive().fit(stale).diagnostics_["repair", "stale returns refilled"] == 100


def test_a_market_that_cancels_out_is_survived():
    returns, _, _ = factor_market(200, 1)
    pair = np.column_stack([returns, -returns])
    np.testing.assert_allclose(volatilities(pair), returns.std().iloc[0], rtol=0.25)


@pytest.mark.parametrize(
    ("frequency", "expected"), [("B", 252), ("D", 252), ("W", 52), ("ME", 12), ("QE", 4)]
)
def test_the_frequency_comes_from_the_dates(frequency, expected):
    returns, _, _ = factor_market(60, 10)
    dated = returns.set_axis(pd.date_range("2000-01-01", periods=60, freq=frequency))
    assert Adaptive().fit(dated).periods_per_year_ == expected
    np.testing.assert_allclose(volatilities(dated), volatilities(dated.to_numpy(), periods_per_year=expected))


def test_dates_that_run_backwards_are_refused():
    with pytest.raises(InputError, match="oldest first"):
        Adaptive().fit(factor_market(60, 10)[0].iloc[::-1])


def test_it_realises_less_risk_than_ledoit_wolf_on_the_hang_seng():
    prices = pd.read_parquet(real_data("hsi_2016_2017.parquet")).drop(columns="date")
    returns = prices.pct_change().to_numpy()[1:]

    def realised(method):
        weights = {
            end: least_variance(make_estimator(method).fit(returns[:end]).covariance_)
            for end in range(126, len(returns), 21)
        }
        return np.concatenate([returns[end : end + 21] @ held for end, held in weights.items()]).var()

    assert realised("adaptive") < 0.95 * realised("ledoit_wolf")
