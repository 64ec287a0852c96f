"""The simulations, against figures from a separate NumPy prototype and against the papers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

from covpool.studies import hbcme, nmse, prial, rls, simulated_portfolios
from covpool.studies.experiment import Experiment
from covpool.studies.statistics import improvement, welch_test

# The prototype's total NMSE and its standard error, from 100 trials. The SCM's value is exact.
NMSE_METHODS = ("SCM", "LINPOOL", "LOOCV", "LOOCV, known mean", "LINPOOL, convex")
NMSE = {
    10: [(141.4, 0), (1.472, 0.017), (1.663, 0.047), (1.465, 0.016), (1.986, 0.006)],
    30: [(45.1, 0), (1.251, 0.007), (1.257, 0.007), (1.247, 0.006), (1.737, 0.006)],
    100: [(13.34, 0), (0.946, 0.004), (0.946, 0.004), (0.944, 0.004), (1.242, 0.006)],
}


@pytest.fixture
def rng():
    with threadpool_limits(1):
        yield np.random.default_rng(0)


@pytest.mark.parametrize("rows", NMSE)
def test_the_slides_simulation_agrees_within_three_standard_errors(rng, rows):
    totals = nmse.simulate(rng, rows, range(30)).groupby("method")["total"].agg(["mean", "sem"])
    for method, (expected, error) in zip(NMSE_METHODS, NMSE[rows], strict=True):
        mean, our_error = totals.loc[method]
        assert abs(mean - expected) < 3 * np.hypot(error, our_error), method


@pytest.mark.parametrize(
    ("spectrum", "rows", "expected"),
    [((2, 1.5, 1), 10, (0.524, 0.740, 0.563)), ((10, 5, 1, 1, 1), 50, (0.049, 0.316, 0.052))],
)
def test_prial_agrees_within_three_standard_errors(rng, spectrum, rows, expected):
    points = prial.simulate(rng, spectrum, rows, 1000)
    assert (abs(points["prial"].to_numpy() - expected) < 3 * np.hypot(points["standard_error"], 0.005)).all()


def test_the_totals_of_table_5_2_are_near_the_thesis_for_jsrls_and_srls(rng):
    totals = rls.simulate(rng, "each step", "5-2", 0.95, 100).query(
        "window == 'Total' and method != 'JSLRLS'"
    )
    assert totals["paper"].tolist() == [0.0135, 0.0220]
    np.testing.assert_allclose(totals["ours"], totals["paper"], atol=0.006)


def test_srls_ends_worse_than_rls_when_parameters_stand_still(rng):
    gains = rls.simulate(rng, "each trial", "5-1", 1.0, 100).set_index(["method", "window"])
    assert gains.loc[("SRLS", "Final"), "ours"] < -0.02


def test_extended_hbcme_beats_the_sample_on_a_nearly_diagonal_truth(rng):
    point = hbcme.simulate(rng, "diagonal", "rows", 20, 40).set_index("method")
    assert point["error"].idxmin() == "extended"
    assert point.loc["extended", "t"] > point.loc["extended", "critical_t"]
    assert point.loc["extended", "data_error"] == pytest.approx(20 * 3 / 2, rel=0.02)
    assert point.loc["extended", "prior_mean"] == pytest.approx(10 * (6 + 3 + 2) / 3, rel=0.15)


def test_simulated_portfolios_have_the_errors_and_returns_of_theory(rng):
    trials = simulated_portfolios.simulate(rng, range(25)).set_index("method")
    unshrunk = trials.loc["Sample mean, not shrunk", "mean_error"] ** 2
    assert abs(unshrunk.mean() - 10 / 60) < 3 * unshrunk.sem()
    assert (trials.loc["RCME", "mean_error"] ** 2).mean() < unshrunk.mean()
    np.testing.assert_allclose(trials.loc["Optimal"].query("not relaxed")["expected_return"], 0.01)


def test_the_standard_error_of_an_improvement_matches_its_spread(rng):
    baseline = rng.chisquare(3, (400, 200))
    losses = baseline * rng.uniform(0.2, 1.4, baseline.shape)
    gains, errors = np.transpose(list(map(improvement, losses, baseline)))
    assert errors.mean() == pytest.approx(gains.std(), rel=0.1)


def test_the_t_test_follows_equations_8_2_and_8_3(rng):
    errors, baseline = rng.normal(1, 1, 20), rng.normal(2, 3, 20)
    variances = np.array([errors.var(ddof=1), baseline.var(ddof=1)])
    degrees = 19 * variances.sum() ** 2 / (variances @ variances)
    expected = (baseline.mean() - errors.mean()) / np.sqrt(variances.sum() / 20), stats.t.ppf(0.95, degrees)
    assert welch_test(errors, baseline) == pytest.approx(expected)


def test_the_seed_decides_the_result_and_the_workers_do_not():
    def gather(**settings):
        return Experiment(**settings).gather(prial.simulate, [((2, 1.5, 1), 10, 20)] * 3)

    alone = gather(workers=1)
    pd.testing.assert_frame_equal(gather(workers=2), alone, check_exact=True)
    assert alone["prial"].is_unique
    assert not alone["prial"].isin(gather(workers=1, seed=1)["prial"]).any()
