import numpy as np
import pytest

from covpool.core.errors import EstimationError, InputError
from covpool.estimators import (
    CoupledShrinkage,
    LeaveOneOutPooling,
    LinearPooling,
    MultiTargetPooling,
    PeriodPooling,
    PooledCovariance,
    spatial_median,
    spatial_sign_covariance,
)
from covpool.estimators.targets import ConstantCorrelation, GivenTarget, SingleFactor
from support.estimator_data import min_variance_weights, relative_error, stock_returns

ROWS = stock_returns(45, 12)[0].to_numpy()
LABELS = np.array(["b"] * 10 + ["a"] * 15 + ["c"] * 20)


def test_the_spatial_median_balances_the_directions():
    offsets = ROWS - spatial_median(ROWS)
    assert np.abs((offsets.T / np.linalg.norm(offsets, axis=1)).sum(axis=1)).max() < 1e-7


def test_a_row_on_the_median_has_no_direction():
    rows = np.array([[1.0, 1.0], [4, 1], [0, 1], [1, 3], [1, -7]])
    assert spatial_median(rows) == pytest.approx([1, 1])
    assert spatial_sign_covariance(rows) == pytest.approx(0.4 * np.eye(2), abs=1e-8)


def test_one_class_has_the_closed_form():
    fit = LinearPooling().fit(ROWS, np.zeros(45))
    gamma, noise = fit.statistics_.sphericities[0], fit.statistics_.errors[0] / fit.identity_scale_**2
    own = (gamma - 1) / (gamma - 1 + noise)
    assert fit.weights_[:, 0] == pytest.approx([own, 1 - own])


@pytest.mark.parametrize(
    "estimator",
    [
        LinearPooling(),
        LinearPooling(constraint="convex"),
        LeaveOneOutPooling(),
        CoupledShrinkage(scale="own"),
    ],
)
def test_multi_class_estimates_are_free_of_scale_and_row_order(estimator):
    expected, order = estimator.fit(ROWS, LABELS).covariances_, np.random.default_rng(0).permutation(45)
    for scale in (1e-4, 1e4):
        covariances = estimator.fit(scale * ROWS[order], LABELS[order]).covariances_
        assert relative_error(covariances / scale**2, expected) < 1e-8


def test_the_estimated_error_is_near_the_true_one():
    generator, truth = np.random.default_rng(0), 0.4 ** np.abs(np.subtract.outer(range(40), range(40)))
    rows = generator.standard_normal((30, 120, 40)) @ np.linalg.cholesky(truth).T
    fits = [LinearPooling().fit(sample, np.arange(120) % 3) for sample in rows]
    errors = [np.sum((fit.covariances_ - truth) ** 2, axis=(1, 2)) for fit in fits]
    assert np.mean([fit.mse_ for fit in fits]) == pytest.approx(np.mean(errors), rel=0.15)


def test_each_class_can_have_its_own_floor():
    fit = LinearPooling(identity="plain", identity_floor=[1e-3, 0, 2e-3]).fit(ROWS, LABELS)
    assert fit.weights_[-1, [0, 2]] == pytest.approx([1e-3, 2e-3])
    with pytest.raises(InputError, match="each of 3 classes"):
        LinearPooling(identity_floor=[0.1, 0.2]).fit(ROWS, LABELS)


@pytest.mark.parametrize("rows", [ROWS, ROWS[:, :6] + 1j * ROWS[:, 6:]])
def test_semidefinite_weights_keep_the_floor(rows):
    fit = LinearPooling(constraint="sdp", identity_floor=0.5).fit(rows, LABELS)
    least = np.linalg.eigvalsh(fit.covariances_)[:, 0] / fit.statistics_.scales
    assert least.min() == pytest.approx(0.5, rel=1e-4)
    assert (fit.mse_ <= LinearPooling(identity_floor=0.5).fit(rows, LABELS).mse_ * (1 + 1e-6)).all()


def test_an_indefinite_error_is_repaired_and_recorded():
    root, repaired = np.linalg.cholesky([[1, 0.9], [0.9, 1]]), 0
    for rows in np.random.default_rng(0).standard_normal((10, 120, 2)) @ root.T:
        fit = LinearPooling().fit(rows, np.arange(120) % 4)
        repaired += bool(fit.diagnostics_)
        assert max(relative_error(estimate, root @ root.T) for estimate in fit.covariances_) < 0.8
    assert repaired


def test_bad_classes_are_named():
    with pytest.raises(EstimationError, match="class z has n_samples = 2"):
        LinearPooling().fit(ROWS, ["z", "z", *LABELS[2:]])
    with pytest.raises(EstimationError, match="class b has no variance"):
        LinearPooling().fit(ROWS * (LABELS != "b")[:, None], LABELS)
    with pytest.raises(InputError, match="each of the 45 rows"):
        LinearPooling().fit(ROWS, LABELS[1:])


def test_the_pooled_covariance_weighs_by_rows():
    expected = sum(np.mean(label == LABELS) * np.cov(ROWS[label == LABELS].T) for label in "abc")
    assert PooledCovariance().fit(ROWS, LABELS).covariances_[2] == pytest.approx(expected)


def test_leave_one_out_with_a_known_mean_equals_brute_force():
    fit = LeaveOneOutPooling(mean="zero").fit(ROWS, np.zeros(45))
    outers = ROWS[:, :, None] * ROWS[:, None, :]
    others = (outers.sum(axis=0) - outers) / 44
    design = np.column_stack([others.ravel(), np.tile(np.eye(12).ravel(), 45)])
    assert fit.weights_[:, 0] == pytest.approx(np.linalg.lstsq(design, outers.ravel())[0])


@pytest.mark.parametrize("scale", ["blend", "pool", "own"])
def test_coupled_shrinkage_of_one_class_shrinks_to_the_identity(scale):
    fit, sample = CoupledShrinkage(scale=scale).fit(ROWS, np.zeros(45)), np.cov(ROWS.T)
    alpha = fit.alphas_[0]
    assert 0 < alpha < 1
    assert fit.covariances_[0] == pytest.approx(
        alpha * sample + (1 - alpha) * sample.trace() / 12 * np.eye(12)
    )


@pytest.mark.parametrize(
    "make", [SingleFactor.of, ConstantCorrelation.of, lambda rows: GivenTarget(np.cov(rows.T))]
)
def test_draws_have_the_targets_covariance(make):
    generator, target = np.random.default_rng(0), make(ROWS - ROWS.mean(axis=0))
    draws = target.draw(generator, 50_000, generator.permutation(12))
    assert relative_error(np.cov(draws.T), target.dense()) < 0.02


def test_a_users_target_gets_the_weight_that_it_deserves():
    returns = stock_returns(3000, 20)[0].to_numpy()
    truth, order = np.cov(returns.T), np.random.default_rng(0).permutation(20)
    fit = MultiTargetPooling(targets=[np.diag(truth.diagonal()), truth]).fit(returns[:30])
    assert fit.diagnostics_["pool_weight", "target 2"] > max(0.5, fit.diagnostics_["pool_weight", "target 1"])
    shuffled = [matrix[np.ix_(order, order)] for matrix in fit.targets]
    other = MultiTargetPooling(targets=shuffled).fit(returns[:30, order])
    assert relative_error(other.covariance_, fit.covariance_[np.ix_(order, order)]) < 1e-8


def test_the_seed_decides_the_draws_and_convex_weights_add_up():
    first, second = (MultiTargetPooling(constraint="convex", random_state=seed).fit(ROWS) for seed in (0, 1))
    assert 0 < relative_error(first.covariance_, second.covariance_) < 0.15
    assert first.weights_.sum() == pytest.approx(1)


def test_with_too_few_draws_the_targets_themselves_are_combined():
    returns = stock_returns(20, 80)[0].to_numpy()
    fit = MultiTargetPooling(targets=["single_factor"], n_draws=40, identity="none").fit(returns)
    target = SingleFactor.of(returns - returns.mean(axis=0)).dense()
    assert fit.covariance_ == pytest.approx(fit.weights_[0] * np.cov(returns.T) + fit.weights_[1] * target)
    assert any(name == "repair" for name, _ in fit.diagnostics_)


def test_periods_follow_a_change_of_regime_and_pool_without_one():
    returns = stock_returns(600, 20, tail_degrees=100)[0].to_numpy().copy()
    assert PeriodPooling().fit(returns).weights_[:3].sum() > 0.4
    returns[450:, ::2] *= -1
    fit = PeriodPooling().fit(returns)
    assert fit.weights_[:3].sum() < 0.15
    assert fit.covariance_[0, 1] < 0 < np.cov(returns.T)[0, 1]


def test_periods_stay_safe_to_invert_with_few_rows():
    for seed in range(5):
        covariance = PeriodPooling().fit(stock_returns(40, 100, seed=seed)[0]).covariance_
        assert np.linalg.cond(covariance) < 1000
        assert np.abs(min_variance_weights(covariance)).sum() < 4
