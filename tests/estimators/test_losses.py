import numpy as np
import pytest

from covpool.core.errors import InputError
from covpool.estimators.losses import entropy_loss, frobenius_loss, normalised_loss, prial, quadratic_loss


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_losses_follow_chapter_2(imaginary):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(4, 5, 9)) + imaginary * rng.normal(size=(4, 5, 9))
    truth, *estimates = roots @ roots.conj().mT
    ratios = estimates @ np.linalg.inv(truth)
    excess = ratios - np.eye(5)
    squared = np.linalg.norm(estimates - truth, axis=(1, 2)) ** 2
    entropy = np.linalg.trace(ratios).real - np.linalg.slogdet(ratios).logabsdet - 5
    np.testing.assert_allclose(entropy_loss(estimates, truth), entropy)
    np.testing.assert_allclose(quadratic_loss(estimates, truth), np.linalg.trace(excess @ excess).real)
    np.testing.assert_allclose(frobenius_loss(estimates, truth), squared)
    np.testing.assert_allclose(normalised_loss(estimates, truth), squared / np.linalg.norm(truth) ** 2)


def test_a_singular_estimate_has_an_infinite_entropy_loss():
    rows = np.random.default_rng(0).normal(size=(5, 5))
    assert entropy_loss(np.cov(rows), np.eye(5)) == np.inf


def test_prial_compares_average_losses():
    assert prial([1, 2], [4, 8]) == 0.75
    assert prial([3, 9], [4, 4]) == -0.5


def test_bad_input_is_named():
    with pytest.raises(InputError, match="one size"):
        frobenius_loss(np.eye(1), np.eye(3))
    with pytest.raises(InputError, match="positive definite"):
        quadratic_loss(np.eye(2), np.ones((2, 2)))
    with pytest.raises(InputError, match="baseline"):
        prial([1.0], [0.0])
