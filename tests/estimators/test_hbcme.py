import numpy as np
import pytest

from covpool.core.errors import EstimationError
from covpool.estimators import HBCME, FactorHBCME, fit_hbcme, hbcme, hbcme_evidence, hbcme_solver
from covpool.estimators.moments import rescaled, standardise
from support import printed_hbcme as printed
from support.estimator_data import relative_error, stock_returns

FORMS = pytest.mark.parametrize("extended", [False, True])


def centred_returns(n_rows, n_assets):
    returns = stock_returns(n_rows, n_assets)[0].to_numpy()
    return (returns - returns.mean(axis=0)) / returns.std()


def weakly_related(n_rows, n_assets, link):
    noise = np.random.default_rng(0).standard_normal((n_rows, n_assets + 1))
    return standardise(noise[:, 1:] + link * noise[:, :-1])[0]


@FORMS
@pytest.mark.parametrize("n_assets", [3, 6])
def test_it_reaches_the_printed_algorithms_answer(extended, n_assets):
    centred = centred_returns(50, n_assets)
    covariance, a, b = printed.printed_hbcme(centred, extended)
    fitted = HBCME(form="extended" if extended else "basic").fit(centred + 5)
    assert relative_error(fitted.covariance_, covariance) < 1e-5
    assert fitted.a_ == pytest.approx(a, rel=1e-4)
    assert fitted.b_ == pytest.approx(b, rel=1e-5)
    assert fitted.log_evidence_ == pytest.approx(
        printed.log_evidence(covariance, centred.T @ centred, 50, a, b)
    )


@FORMS
def test_within_half_a_percent_of_the_exact_fixed_point_at_68_assets(extended, monkeypatch):
    """The reference takes gamma from the printed 2346 x 2346 Hessian, which is too slow to form at each step."""
    centred = centred_returns(100, 68)
    fit = fit_hbcme(centred, extended=extended)
    problem = (fit.covariance, centred.T @ centred, 100, fit.a, fit.b)
    assert np.abs(printed.gradient(*problem)).max() < 1e-3 * fit.a
    error = np.sum(np.triu(fit.covariance - np.diag(fit.b)) ** 2) / 2
    entries = 68 * 69 / 2
    exact_count = entries - fit.a * (entries / printed.next_precision(*problem) - 2 * error)
    correction = exact_count / (2 * fit.a * error)
    assert correction == pytest.approx(1, abs=0.005)

    count = hbcme_solver.determined_count
    monkeypatch.setattr(hbcme_solver, "determined_count", lambda *state: correction * count(*state))
    assert relative_error(fit.covariance, fit_hbcme(centred, extended=extended).covariance) < 0.005


@FORMS
@pytest.mark.parametrize("link", [0.1, 0.5])
def test_the_approximate_trace_agrees_with_the_exact_one(extended, link, monkeypatch):
    centred = weakly_related(200, 26, link)
    fast = fit_hbcme(centred, extended=extended)
    for module in (hbcme_evidence, hbcme_solver):
        monkeypatch.setattr(module, "MOST_EXACT_VARIABLES", 26)
    exact = fit_hbcme(centred, extended=extended)
    assert relative_error(fast.covariance, exact.covariance) < 0.005
    assert fast.log_evidence == pytest.approx(exact.log_evidence, abs=5)


def test_a_and_the_evidence_follow_the_unit():
    centred = centred_returns(50, 4)
    fit, small = fit_hbcme(centred), fit_hbcme(centred / 100)
    assert small.a == pytest.approx(fit.a * 100**4)
    assert small.b == pytest.approx(fit.b / 100**2)
    assert small.log_evidence == pytest.approx(fit.log_evidence + centred.size * np.log(100))


@FORMS
@pytest.mark.parametrize("n_assets", [3, 30])
def test_data_that_agree_with_the_prior_give_the_prior(extended, n_assets):
    noise = weakly_related(200, n_assets, 0)
    centred = standardise(np.linalg.qr(noise)[0] * np.sqrt(200) + 0.1 * noise)[0]
    fit = fit_hbcme(centred, extended=extended)
    assert fit.a == np.inf
    assert np.array_equal(fit.covariance, np.diag(fit.b))
    assert fit.b.mean() == pytest.approx(np.mean(centred**2))


def test_a_singular_sample_needs_prior_samples():
    returns, _ = stock_returns(80, 5)
    returns["fund"] = returns.mean(axis=1)
    with pytest.raises(EstimationError, match=r"singular.*prior_samples"):
        HBCME().fit(returns)
    assert np.linalg.cond(HBCME(prior_samples=3).fit(returns).covariance_) < 1000


def test_prior_samples_count_as_rows():
    centred = centred_returns(6, 8)
    extra = np.eye(8) * np.sqrt(8 * np.mean(centred**2))
    expected = fit_hbcme(np.vstack([centred, extra])).covariance
    assert relative_error(fit_hbcme(centred, prior_samples=8).covariance, expected) < 1e-6


def test_the_low_rank_route_is_close_to_the_full_one():
    centred = weakly_related(100, 120, 1.0)
    full, quick = (fit_hbcme(centred, prior_samples=10, low_rank=flag) for flag in (False, True))
    assert relative_error(np.eye(120), full.covariance) > 0.2
    assert relative_error(rescaled(quick.covariance), rescaled(full.covariance)) < 0.02
    assert quick.log_evidence == pytest.approx(full.log_evidence, rel=1e-3)


def test_taking_factors_out_keeps_the_markets_risk_and_the_variances():
    returns, _ = stock_returns(300, 60)
    factor, plain = FactorHBCME().fit(returns), HBCME().fit(returns)
    market = returns.cov().to_numpy().sum()
    assert factor.covariance_.sum() == pytest.approx(market, rel=0.02)
    assert plain.covariance_.sum() < 0.5 * market
    assert factor.covariance_.diagonal() == pytest.approx(returns.var().to_numpy())
    assert factor.n_factors_ >= 3


def test_many_assets_take_the_low_rank_route_and_say_so(monkeypatch):
    monkeypatch.setattr(hbcme, "_MOST_DENSE_ASSETS", 110)
    returns = weakly_related(100, 120, 1.0)
    fitted = FactorHBCME(prior_samples=10).fit(returns)
    assert ("repair", "sample eigenvectors kept, as there are many assets") in fitted.diagnostics_
    assert fitted.covariance_.diagonal() == pytest.approx(1)


def test_too_few_prior_samples_for_a_wide_sample_have_no_fixed_point():
    with pytest.raises(EstimationError, match="Raise prior_samples"):
        FactorHBCME(prior_samples=1).fit(stock_returns(120, 1100, n_sectors=100)[0])
