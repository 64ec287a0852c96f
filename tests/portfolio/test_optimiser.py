import math

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import InfeasibleError, InputError, SolverError
from covpool.portfolio import Group, Limits, Mandate, Range, efficient_frontier, objectives, optimise, solver


def market(size=30, seed=0):
    rng = np.random.default_rng(seed)
    tickers = [f"S{number:03}" for number in range(size)]
    loadings = np.column_stack([rng.normal(0.15, 0.05, size), rng.normal(0, 0.06, (size, 3))])
    covariance = loadings @ loadings.T + np.diag(rng.uniform(0.1, 0.35, size) ** 2)
    means = pd.Series(rng.normal(0.06, 0.04, size), tickers)
    sectors = pd.Series([f"sector{number % 4}" for number in range(size)], tickers)
    return pd.DataFrame(covariance, tickers, tickers), means, sectors


def random_case(seed):
    """Limits drawn around a portfolio that meets them, so that they are feasible."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([6, 25, 190]))
    covariance, means, sectors = market(size, seed)
    tickers, maybe = covariance.index, lambda: rng.random() < 0.5
    inside = pd.Series(rng.dirichlet(np.full(size, 3.0)), tickers)
    held = rng.dirichlet(np.ones(size)) * (rng.random(size) < 0.6) + np.eye(size)[0] * 0.01
    holdings = pd.Series(held / held.sum(), tickers)
    by_sector = inside.groupby(sectors).sum()
    settings = {"max_weight": min(1.0, inside.max() * rng.uniform(1, 3))} if maybe() else {}
    if maybe():
        settings |= {"min_weight": rng.choice([-math.inf, -0.03]), "borrow_bps": rng.choice([0, 100])}
        settings |= {"max_gross": rng.uniform(1.05, 1.8)} if maybe() else {}
    if maybe():
        settings["max_sector_weight"] = by_sector.max() * 1.05
        settings["sectors"] = {"sector1": Range(min=by_sector["sector1"] * 0.95)}
    if maybe():
        settings["groups"] = {"pair": Group(tickers=tuple(tickers[:2]), max=inside.iloc[:2].sum())}
        settings["bounds"] = {tickers[3]: Range(min=inside.iloc[3] * 0.9)}
    if maybe():
        settings["max_turnover"] = (inside - holdings).abs().sum() / 2 * rng.uniform(1, 1.3)
    if maybe():
        settings |= {"cost_bps": 10, "cost_penalty": rng.choice([0.01, 0.2, 5])}
    settings |= [
        {},
        {"objective": "mean_variance", "risk_aversion": rng.uniform(1, 20)},
        {"objective": "target_return", "target_return": float(means @ inside)},
        {"objective": "min_tracking_error"},
    ][seed % 4]
    inputs = {"sectors": sectors, "holdings": holdings, "benchmark_weights": holdings[::-1].set_axis(tickers)}
    return covariance, Mandate(**settings), means, inputs


def oracle(covariance, mandate, means, sectors, holdings, benchmark_weights):
    """The mandate stated directly in cvxpy, with none of the product's code."""
    w, tickers = cp.Variable(len(means)), list(means.index)
    traded = cp.norm1(w - holdings.to_numpy())
    limits = [cp.sum(w) == 1]
    limits += [w >= mandate.min_weight] if mandate.min_weight > -math.inf else []
    limits += [w <= mandate.max_weight] if mandate.max_weight < math.inf else []
    limits += [cp.norm1(w) <= mandate.max_gross] if mandate.max_gross else []
    limits += [traded / 2 <= mandate.max_turnover] if mandate.max_turnover else []
    if mandate.sectors:
        totals = pd.get_dummies(sectors, dtype=float).to_numpy().T @ w
        limits += [totals <= mandate.max_sector_weight, totals[1] >= mandate.sectors["sector1"].min]
    if mandate.groups:
        limits += [w[0] + w[1] <= mandate.groups["pair"].max, w[3] >= mandate.bounds[tickers[3]].min]
    if mandate.objective == "target_return":
        limits += [means.to_numpy() @ w == mandate.target_return]
    active = w - benchmark_weights.to_numpy() if mandate.objective == "min_tracking_error" else w
    loss = cp.quad_form(active, covariance.to_numpy(), assume_PSD=True)
    if mandate.objective == "mean_variance":
        loss = mandate.risk_aversion * loss - means.to_numpy() @ w
    costs = 12 * mandate.cost_bps * traded + mandate.borrow_bps * cp.sum(cp.neg(w))
    problem = cp.Problem(cp.Minimize(100 * (loss + mandate.cost_penalty * costs / 1e4)), limits)
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
    return w.value


@pytest.mark.parametrize("seed", range(60))
def test_both_paths_agree_with_an_independent_statement(seed):
    covariance, mandate, means, inputs = random_case(seed)
    expected = oracle(covariance, mandate, means, **inputs)
    for path in ("auto", "cvxpy"):
        result = optimise(covariance, mandate, means, solver=path, **inputs)
        np.testing.assert_allclose(result.weights, expected, atol=2e-6)
        assert not result.events


@pytest.mark.parametrize(
    "settings", [{}, {"max_weight": 0.02}, {"min_weight": -math.inf}, {"max_turnover": 0.1}]
)
def test_common_problems_never_need_cvxpy(settings, monkeypatch):
    monkeypatch.delattr("covpool.portfolio.infeasible.relax")
    covariance, _, _ = market(200)
    weights = optimise(covariance, holdings=np.full(200, 1 / 200), **settings).weights
    assert weights.sum() == pytest.approx(1, abs=1e-12)


def test_free_shorts_give_the_closed_forms():
    covariance, means, _ = market()
    inverse, ones, free = np.linalg.inv(covariance), np.ones(30), Limits(min_weight=-math.inf)
    a, b, c, q = ones @ inverse @ means, means @ inverse @ means, ones @ inverse @ ones, 0.11
    np.testing.assert_allclose(optimise(covariance, free).weights, inverse @ ones / c, atol=1e-12)
    target = optimise(covariance, free, means, objective="target_return", target_return=q).weights
    np.testing.assert_allclose(
        target, inverse @ ((b - q * a) * ones + (q * c - a) * means) / (b * c - a * a), atol=1e-12
    )
    tangency = optimise(covariance, free, means, objective="max_sharpe").weights
    np.testing.assert_allclose(tangency, inverse @ means / a, atol=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_max_sharpe_agrees_with_the_homogenised_problem(seed):
    covariance, means, _ = market(seed=seed)
    scaled = cp.Variable(30, nonneg=True)
    limits = [means.to_numpy() @ scaled == 1, scaled <= 0.1 * cp.sum(scaled)]
    cp.Problem(cp.Minimize(cp.quad_form(scaled, covariance.to_numpy())), limits).solve(solver=cp.CLARABEL)
    weights = optimise(covariance, Limits(max_weight=0.1), means, objective="max_sharpe").weights
    np.testing.assert_allclose(weights, scaled.value / scaled.value.sum(), atol=1e-5)


def test_risk_parity_equalises_contributions_or_says_why_not():
    covariance, _, _ = market()
    weights = optimise(covariance, objective="risk_parity", exclude=("S000",)).weights
    contributions = (weights * (covariance @ weights)).drop("S000")
    assert weights["S000"] == 0
    np.testing.assert_allclose(contributions, contributions.mean(), rtol=1e-9)
    capped = optimise(covariance, objective="risk_parity", max_weight=0.04)
    assert capped.weights.max() == pytest.approx(0.04)
    assert "nearest portfolio" in capped.events[0].detail


def test_the_frontier_rises_from_minimum_variance_to_the_highest_return():
    covariance, means, _ = market()
    points, weights = efficient_frontier(covariance, means, Limits(max_weight=0.2), points=6)
    np.testing.assert_allclose(weights.iloc[0], optimise(covariance, max_weight=0.2).weights)
    assert (points.diff().dropna() > 0).all(axis=None)
    assert points["expected_return"].iloc[-1] == pytest.approx(means.nlargest(5).mean(), abs=1e-6)


def test_means_in_another_order_are_aligned_by_ticker():
    covariance, means, _ = market()
    expected = optimise(covariance, means=means, objective="max_sharpe").weights
    shuffled = optimise(
        covariance.iloc[::-1], means=means.sample(frac=1, random_state=1), objective="max_sharpe"
    )
    pd.testing.assert_series_equal(shuffled.weights, expected)
    with pytest.raises(InputError, match="no number for S000"):
        optimise(covariance, means=means.iloc[1:], objective="max_sharpe")


def test_turnover_is_limited_for_the_whole_portfolio():
    covariance, _, _ = market()
    holdings = pd.Series(1 / 30, covariance.index)
    result = optimise(covariance, holdings=holdings, max_turnover=0.02)
    assert (result.weights - holdings).abs().sum() / 2 == pytest.approx(0.02, abs=1e-10)
    assert [limit.limit for limit in result.binding] == ["max_turnover"]


def test_forced_sales_above_the_turnover_limit_are_made_and_recorded():
    covariance, _, _ = market()
    holdings = pd.Series(1 / 10, covariance.index[:10])
    result = optimise(covariance, holdings=holdings, max_turnover=0.02, exclude=("S000",))
    assert result.weights["S000"] == 0
    assert result.weights.sub(holdings, fill_value=0).abs().sum() / 2 == pytest.approx(0.1, abs=1e-6)
    assert "turnover of 10.00%, above max_turnover of 2.00%" in result.events[0].detail


def test_a_frozen_position_above_its_sector_cap_is_kept_and_recorded():
    covariance, _, sectors = market()
    holdings = pd.Series({"S000": 0.4, "S001": 0.6})
    result = optimise(covariance, holdings=holdings, sectors=sectors, frozen=("S000",), max_sector_weight=0.3)
    assert result.weights["S000"] == 0.4
    assert result.weights.groupby(sectors).sum().drop("sector0").max() <= 0.3 + 1e-8
    assert "sector sector0" in result.events[0].detail


def test_dates_with_no_good_answer_have_a_recorded_outcome():
    covariance, means, _ = market()
    safest = optimise(covariance).weights
    for bad_means, settings in [
        (-means.abs(), {"objective": "max_sharpe"}),
        (-means.abs() - 1, {"objective": "max_sharpe", "min_weight": 0.0, "max_weight": 1.0}),
        (means * 0, {"objective": "target_return", "target_return": 0.1}),
    ]:
        result = optimise(covariance, means=bad_means, **settings)
        np.testing.assert_allclose(result.weights, safest, atol=1e-12)
        assert result.events[0].kind == "fallback"
    result = optimise(covariance, means=means, objective="target_return", target_return=0.9)
    assert result.weights[means.idxmax()] == pytest.approx(1, abs=1e-4)
    assert "out of reach" in result.events[0].detail


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_weight": 0.02}, "caps on the 40 eligible stocks add up to 80%"),
        ({"min_weight": 0.03}, "floors on the 40 eligible stocks add up to 120%"),
        ({"max_sector_weight": 0.2}, r"sector sector0 at most 0\.2;.*sector3 to be at least 0\.4"),
        (
            {"max_weight": 0.03, "sectors": {"sector2": {"min": 0.5}}},
            r"max_weight.*0\.03; sector sector2.*at most 0\.3",
        ),
    ],
)
def test_conflicting_limits_are_named_with_their_numbers(settings, message):
    covariance, _, sectors = market(40)
    with pytest.raises(InfeasibleError, match=message):
        optimise(covariance, Limits(**settings), sectors=sectors)


def test_a_misspelt_ticker_or_sector_is_refused():
    covariance, _, sectors = market()
    with pytest.raises(InputError, match="'S0001', which has no prices"):
        optimise(covariance, exclude=("S0001",))
    with pytest.raises(InputError, match="no sector 'sectr1'"):
        optimise(covariance, Limits(sectors={"sectr1": Range(max=0.2)}), sectors=sectors)


def test_weights_that_break_a_limit_are_never_returned(monkeypatch):
    monkeypatch.setitem(objectives.OBJECTIVES, "min_variance", lambda *_: np.eye(30)[0])
    with pytest.raises(SolverError, match="break the limit on weight"):
        optimise(market()[0], max_weight=0.1)


def test_cvxpy_takes_over_when_the_fast_path_cannot_prove_its_answer(monkeypatch):
    covariance = market()[0]
    expected = optimise(covariance, max_weight=0.1).weights
    monkeypatch.setattr(solver, "solve_exactly", lambda *_: None)
    np.testing.assert_allclose(optimise(covariance, max_weight=0.1).weights, expected, atol=1e-7)


@pytest.mark.parametrize("mandate", [None, Mandate(objective="mean_variance", risk_aversion=2)])
def test_the_frontier_takes_any_mandate_and_a_stock_that_doubles(mandate):
    covariance, means, _ = market()
    means.iloc[0] = 1.7
    points, _ = efficient_frontier(covariance, means, mandate, points=3)
    assert points["expected_return"].iloc[-1] == pytest.approx(1.7)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Limits(bounds={"BRK-B": Range(max=0.1), "BRK.B": Range(min=0.01)}), "bounds names BRK-B twice"),
        (Limits(exclude=("BRK-B",), frozen=("BRK.B",)), "BRK-B cannot be both excluded and frozen"),
    ],
)
def test_one_spelling_of_a_ticker_cannot_cancel_the_limit_on_another(limits, message):
    tickers = ["BRK-B", "KO", "PG"]
    with pytest.raises(InputError, match=message):
        optimise(pd.DataFrame(np.diag([0.01, 0.04, 0.09]), tickers, tickers), limits)
