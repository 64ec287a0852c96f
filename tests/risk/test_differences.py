import numpy as np
import pandas as pd
import pytest
from scipy import stats

from covpool.risk.differences import compare_methods, holm


def garch(rng, shape, reaction):
    """Fat-tailed returns of unit variance, whose volatility clusters."""
    variance, returns = np.ones(shape[1]), rng.standard_t(6, (shape[0] + 200, shape[1])) * np.sqrt(4 / 6)
    for row in returns:
        row *= np.sqrt(variance)
        variance = 0.1 - reaction + reaction * row**2 + 0.9 * variance
    return returns[200:]


def compare(first, second):
    panel = pd.DataFrame({"a": first, "b": second})
    return compare_methods(panel, panel, 252).query("method == 'a'").set_index("measure")


def null_pair(rng, kind, shape):
    """Two correlated methods with the same volatility and Sharpe ratio."""
    if kind == "normal":
        common, *own = rng.standard_normal((3, *shape))
    elif kind == "shared clustering":
        common, own = garch(rng, shape, 0.08), rng.standard_t(6, (2, *shape))
    else:
        common, *own = (garch(rng, shape, 0.05) for _ in range(3))
    return [0.01 * (0.04 + common + 0.5 * part) for part in own]


@pytest.mark.parametrize(
    ("kind", "periods"), [("normal", 60), ("shared clustering", 756), ("own clustering", 1260)]
)
def test_both_tests_hold_their_size_under_the_null(kind, periods):
    trials = 500
    first, second = null_pair(np.random.default_rng(0), kind, (periods, trials))
    tests = []
    for batch in np.split(np.arange(trials), 50):
        panel = pd.DataFrame(np.hstack([first[:, batch], second[:, batch]])).rename(columns=str)
        tests.append(compare_methods(panel, panel, 252))
    tests = pd.concat(tests)
    pairs = tests[tests["other"].astype(int) - tests["method"].astype(int) == 10]
    rejected = (pairs["p_value"] < 0.05).groupby(pairs["measure"]).mean()
    three_standard_errors = 3 * np.sqrt(0.05 * 0.95 / trials)
    assert rejected.tolist() == pytest.approx([0.05, 0.05], abs=three_standard_errors)


def test_real_differences_are_found_and_lie_in_their_intervals():
    first, second = null_pair(np.random.default_rng(1), "normal", (2520, 1))
    risk = compare(0.9 * first[:, 0], second[:, 0]).loc["volatility_ratio"]
    assert risk["low"] < 0.9 < risk["high"] < 1
    assert risk["p_holm"] < 0.001
    reward = compare(first[:, 0] + 0.001, second[:, 0]).loc["sharpe_difference"]
    assert 0 < reward["low"] < 0.001 / (0.01 * np.sqrt(1.25)) * np.sqrt(252) < reward["high"]
    assert reward["p_holm"] < 0.001


@pytest.mark.parametrize("measure", ["volatility_ratio", "sharpe_difference"])
def test_agrees_with_the_delta_method_on_four_moments(measure):
    periods, terms = 1100, 10
    pair = np.hstack(null_pair(np.random.default_rng(2), "own clustering", (periods, 1))) * [0.97, 1]

    def difference(moments):
        deviations = np.sqrt(moments[2:] - moments[:2] ** 2)
        return np.subtract(
            *(np.log(deviations) if measure == "volatility_ratio" else moments[:2] / deviations)
        )

    moments = np.hstack([pair, pair**2])
    centre = moments.mean(axis=0)
    gradient = np.array([difference(centre + h) - difference(centre - h) for h in 1e-9 * np.eye(4)]) / 2e-9
    waves = np.cos(np.pi * np.outer(np.arange(1, terms + 1), np.arange(periods) + 0.5) / periods)
    projections = np.sqrt(2 / periods) * waves @ (moments - centre)
    error = np.sqrt(gradient @ (projections.T @ projections / terms) @ gradient / periods)
    expected = 2 * stats.t.sf(abs(difference(centre)) / error, terms)
    assert compare(*pair.T).loc[measure, "p_value"] == pytest.approx(expected, rel=0.01)


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.005, 0.03, 0.01])) == pytest.approx([0.06, 0.02, 0.06, 0.03])
    assert holm(np.array([0.6, 0.7])).tolist() == [1, 1]


def test_holm_adjusts_within_one_methods_comparisons():
    panel = pd.DataFrame(
        np.random.default_rng(3).standard_normal((500, 4)) * [1, 1.1, 1.2, 1.3], columns=[*"abcd"]
    )
    family = compare_methods(panel, panel, 252).query("method == 'a' and measure == 'volatility_ratio'")
    assert family["other"].tolist() == ["b", "c", "d"]
    assert family["p_holm"].min() == pytest.approx(3 * family["p_value"].min())


def test_the_same_portfolio_twice_is_no_finding():
    returns = np.random.default_rng(4).normal(0, 0.01, 500)
    assert compare(returns, returns * (1 + 1e-10))["p_holm"].tolist() == [1, 1]


def test_no_test_without_enough_returns_or_rates():
    panel = pd.DataFrame(np.random.default_rng(5).standard_normal((100, 2)), columns=["a", "b"])
    assert compare_methods(panel.head(20), panel.head(20), 252).empty
    assert set(compare_methods(panel, panel * np.nan, 252)["measure"]) == {"volatility_ratio"}
