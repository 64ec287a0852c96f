"""Against the outputs of the authors' own code. golden/README.md says where each comes from."""

from pathlib import Path

import numpy as np
import pytest

from covpool.estimators import make_estimator
from covpool.estimators.elliptical import kurtosis, spatial_sign_covariance, sphericity
from covpool.estimators.linpool import LinearPooling
from covpool.estimators.moments import sample_covariance
from covpool.estimators.pooling_comparators import CoupledShrinkage, LeaveOneOutPooling
from covpool.estimators.targets import ConstantCorrelation, SingleFactor

POOLS = ["real_highdim", "real_mixed", "complex", "single", "clipped", "multitarget", "zero_rows"]


def load(name):
    return dict(np.load(Path(__file__).parent / "golden" / f"{name}.npz"))


def classes_of(golden):
    return [golden[key] for key in sorted(golden) if key.startswith("X")]


def fitted(estimator, golden):
    classes = classes_of(golden)
    return estimator.fit(np.vstack(classes), np.repeat(range(len(classes)), [len(rows) for rows in classes]))


def assert_matches(ours, theirs, tolerance=1e-6):
    assert np.shape(ours) == theirs.shape
    assert np.abs(np.asarray(ours) - theirs).max() <= tolerance * np.abs(theirs).max()


def assert_statistics_match(statistics, golden, tolerance):
    names = {
        "scales": "eta",
        "kurtoses": "kappa",
        "sphericities": "gamma",
        "errors": "delta",
        "products": "C",
    }
    for ours, theirs in names.items():
        assert_matches(getattr(statistics, ours), golden[theirs], tolerance)


@pytest.mark.parametrize("name", POOLS)
def test_class_statistics(name):
    golden = load(f"linpool_{name}")
    functions = {
        "S": sample_covariance,
        "SSCM": spatial_sign_covariance,
        "kappa": kurtosis,
        "gamma": sphericity,
    }
    for key, function in functions.items():
        assert_matches([function(rows) for rows in classes_of(golden)], golden[key])
    assert_statistics_match(fitted(LinearPooling(), golden).statistics_, golden, 1e-6)


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize(("constraint", "kind"), [("nonnegative", "linear"), ("convex", "convex")])
@pytest.mark.parametrize(("identity", "suffix"), [("plain", "id"), ("none", "noid")])
def test_linear_pooling(name, constraint, kind, identity, suffix):
    golden = load(f"linpool_{name}")
    fit = fitted(LinearPooling(constraint=constraint, identity=identity), golden)
    assert_matches(fit.weights_, golden[f"A_{kind}_{suffix}"])
    assert_matches(fit.covariances_, golden[f"Sigma_{kind}_{suffix}"])


@pytest.mark.parametrize("name", POOLS)
def test_identity_floor(name):
    golden = load(f"linpool_{name}")
    fit = fitted(LinearPooling(identity="plain", identity_floor=float(golden["lb"])), golden)
    assert_matches(fit.weights_, golden["A_linear_id_lb"])


def test_the_frozen_draws_fit_our_targets():
    returns, *draws = classes_of(load("linpool_multitarget"))
    targets = [
        kind.of(returns - returns.mean(axis=0)).dense() for kind in (SingleFactor, ConstantCorrelation)
    ]
    for rows, target in zip(draws, targets, strict=True):
        whitened = np.linalg.solve(np.linalg.cholesky(target), rows.T)
        assert np.abs(np.cov(whitened) - np.eye(len(target))).max() < 0.3


@pytest.mark.parametrize("mean", ["exact", "naive"])
def test_leave_one_out(mean):
    fit = fitted(LeaveOneOutPooling(mean=mean), load("linpool_real_mixed"))
    assert_matches(fit.weights_, load("derived_loocv_sdp")[f"A_loocv_{mean}"])


def test_semidefinite_weights():
    estimator = LinearPooling(constraint="sdp", identity="plain", identity_floor=0.0)
    fit = fitted(estimator, load("linpool_real_mixed"))
    assert_matches(fit.weights_, load("derived_loocv_sdp")["A_sdp_id"], 1e-3)


@pytest.mark.parametrize("name", ["highdim", "mixed"])
@pytest.mark.parametrize(
    ("scale", "variant"), [("blend", "poly"), ("pool", "polys_pool"), ("own", "polys_own")]
)
@pytest.mark.parametrize("average", [False, True])
def test_coupled(name, scale, variant, average):
    golden, key = load(f"coupled_{name}"), variant + "_ave" * average
    fit = fitted(CoupledShrinkage(scale=scale, average=average), golden)
    assert_statistics_match(fit.statistics_, golden, 1e-5)
    assert_matches(fit.alphas_, golden[f"alpha_{key}"], 1e-5)
    assert_matches(fit.betas_, golden[f"beta_{key}"], 1e-5)
    assert_matches(fit.covariances_, golden[f"Sigma_{key}"], 1e-5)


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize(
    ("method", "key"),
    [
        ("ledoit_wolf", "lw_identity"),
        ("lw_market", "lw_market"),
        ("lw_constant_correlation", "lw_constcorr"),
        *((name, name) for name in ("lw_analytical", "qis", "ell1", "ell2")),
    ],
)
def test_single_class(shape, method, key):
    golden = load(f"single_{shape}")
    assert_matches(make_estimator(method).fit(golden["X"]).covariance_, golden[key])


@pytest.mark.parametrize("shape", ["tall", "wide"])
@pytest.mark.parametrize("method", ["ell1", "ell2"])
def test_elliptical_figures(shape, method):
    golden = load(f"single_{shape}")
    figures = make_estimator(method).fit(golden["X"]).diagnostics_
    assert_matches(1 - figures["shrinkage", ""], golden[f"{method}_beta"])
    assert_matches(figures["sphericity", ""], golden[f"{method}_gamma"])
    assert_matches(figures["kurtosis", ""], golden["ell_kappa"])
    assert_matches(sphericity(golden["X"], correction=0), golden["ell1_gamma_uncorrected"])
