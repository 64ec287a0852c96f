import pickle
from pathlib import Path

import numpy as np
import pytest

from covpool.core.errors import EstimationError, InputError
from covpool.estimators.recursive import JSLRLS, JSRLS, RLS, SRLS
from covpool.estimators.recursive_core import FilterSettings, FilterState, advance
from covpool.estimators.regression import JSLS

# From a separate NumPy transcription of the thesis's equations, not from its author's code.
GOLDEN = dict(np.load(Path(__file__).parent / "golden" / "derived_filters.npz"))
ROWS, OUTPUTS = GOLDEN["R"], GOLDEN["z"]
KINDS = [RLS, JSRLS, JSLRLS, SRLS]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("key", "forgetting", "origin_rate"),
    [("lam1_kappa0", 1.0, 0.0), ("lam095_kappa0", 0.95, 0.0), ("lam095_kappa01", 0.95, 0.1)],
)
def test_matches_the_golden_paths(kind, key, forgetting, origin_rate):
    options = {} if kind is RLS else {"origin_rate": origin_rate}
    path = kind(forgetting=forgetting, initial_variance=100, **options).fit(ROWS, OUTPUTS).coef_path_
    expected = GOLDEN[key][KINDS.index(kind)]
    assert np.abs(path - expected).max() <= 1e-9 * np.abs(expected).max()


@pytest.mark.parametrize("forgetting", [1.0, 0.9])
def test_rls_is_weighted_ridge_regression(forgetting):
    weighted = ROWS.T * forgetting ** np.arange(79, -1, -1)
    expected = np.linalg.solve(weighted @ ROWS + 0.01 * forgetting**80 * np.eye(6), weighted @ OUTPUTS)
    fitted = RLS(forgetting=forgetting, initial_variance=100).fit(ROWS, OUTPUTS)
    np.testing.assert_allclose(fitted.coef_, expected, rtol=1e-10)


@pytest.mark.parametrize("scale", [1e-4, 1e-2, 1.0, 1e6])
def test_the_default_start_leaves_no_bias_at_any_scale(scale):
    batch = JSLS(origin=0.2).fit(ROWS, OUTPUTS)
    recursive = JSRLS(origin=0.2).fit(scale * ROWS, scale * OUTPUTS)
    np.testing.assert_allclose(recursive.state_.least_squares, batch.least_squares_coef_, atol=1e-6)
    np.testing.assert_allclose(recursive.coef_, batch.coef_, atol=1e-6)


def test_the_default_start_suits_regressors_of_unlike_units_that_arrive_row_by_row():
    units = np.array([1e6, 1, 1e-2, 1e-4, 1, 1e3])
    fitted = RLS()
    for row, output in zip(ROWS * units, OUTPUTS, strict=True):
        fitted.partial_fit([row], [output])
    np.testing.assert_allclose(fitted.coef_ * units, np.linalg.lstsq(ROWS, OUTPUTS)[0], atol=1e-6)


def test_no_output_depends_on_a_later_row():
    early = SRLS().fit(ROWS[:4], OUTPUTS[:4]).coef_path_
    np.testing.assert_array_equal(SRLS().fit(ROWS, OUTPUTS).coef_path_[:4], early)


def test_srls_without_intensity_is_jsrls():
    expected = JSRLS().fit(ROWS, OUTPUTS).coef_path_
    np.testing.assert_array_equal(SRLS(max_intensity=0).fit(ROWS, OUTPUTS).coef_path_, expected)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_pickled_filter_resumes_where_it_stopped(kind):
    whole = kind(forgetting=0.95, origin_rate=0.1).fit(ROWS, OUTPUTS)
    pieces = kind(forgetting=0.95, origin_rate=0.1)
    for rows in np.split(np.arange(80), [3, 4, 50]):
        pieces = pickle.loads(pickle.dumps(pieces.partial_fit(ROWS[rows], OUTPUTS[rows])))
    np.testing.assert_array_equal(pieces.coef_path_, whole.coef_path_[50:])


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_of_filters_equals_them_one_by_one(kind):
    rng = np.random.default_rng(0)
    rows, outputs = rng.normal(size=(30, 4, 5)), rng.normal(size=(30, 4))
    state = FilterState.start(np.zeros((4, 5)))
    for row, output in zip(rows, outputs, strict=True):
        state = advance(state, row, output, FilterSettings(kind.__name__.lower(), 0.95))
    singles = [kind(forgetting=0.95, initial_variance=100).fit(rows[:, i], outputs[:, i]) for i in range(4)]
    np.testing.assert_allclose(state.estimate, [single.coef_ for single in singles], atol=1e-12)


@pytest.mark.parametrize("kind", KINDS[1:])
def test_outputs_of_zero_give_finite_coefficients(kind):
    np.testing.assert_allclose(kind(origin=5.0).fit(ROWS, np.zeros(80)).coef_, 0, atol=1e-12)


def test_a_memory_too_short_for_shrinkage_warns():
    with pytest.warns(UserWarning, match="remembers 5 rows") as caught:
        fitted = SRLS(forgetting=0.8).fit(ROWS, OUTPUTS)
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(fitted.coef_, RLS(forgetting=0.8).fit(ROWS, OUTPUTS).coef_)


@pytest.mark.parametrize("second_column", [0.0, 1.0])
def test_windup_is_an_error_that_leaves_the_filter_as_it_was(second_column):
    signal = np.random.default_rng(0).normal(size=1200)
    fitted = RLS(forgetting=0.5).fit(ROWS[:, :2], OUTPUTS)
    before = fitted.state_
    with pytest.raises(EstimationError, match="collinear or always zero"):
        fitted.partial_fit(np.outer(signal, [1, second_column]), signal)
    assert fitted.state_ is before


@pytest.mark.parametrize(
    "option",
    [
        {"forgetting": 0},
        {"forgetting": 1.1},
        {"origin_rate": -0.1},
        {"max_intensity": np.nan},
        {"initial_variance": 0},
        {"origin": [1, 2]},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        SRLS(**option).fit(ROWS, OUTPUTS)
