"""Losses of a covariance estimate (Hu 2003, section 2.1), and PRIAL.

Each loss takes matrices of shape (..., p, p), real or complex, and gives one value per matrix.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError


def entropy_loss(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """Stein's loss, tr(E C^-1) - log|E C^-1| - p (equation 2-1). Infinite unless E is positive definite."""
    ratios = _relative_eigenvalues(estimate, truth)
    rounding = ratios.shape[-1] * np.finfo(float).eps * np.abs(ratios).max(axis=-1, keepdims=True)
    logs = np.log(ratios, out=np.full_like(ratios, -np.inf), where=ratios > rounding)
    return (ratios - logs - 1).sum(axis=-1)


def quadratic_loss(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """tr((E C^-1 - I)^2) (equation 2-2)."""
    return ((_relative_eigenvalues(estimate, truth) - 1) ** 2).sum(axis=-1)


def frobenius_loss(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """The squared Frobenius norm of E - C (equation 2-3)."""
    estimate, truth = _matrices(estimate, truth)
    return squared_norm(estimate - truth)


def normalised_loss(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """||E - C||^2 / ||C||^2, whose mean over trials is the NMSE of Ollila's slides."""
    return frobenius_loss(estimate, truth) / squared_norm(np.asarray(truth))


def prial(losses: ArrayLike, baseline_losses: ArrayLike) -> float:
    """The relative improvement in average loss over a baseline, as a fraction (equation 5-1).

    Examples
    --------
    >>> prial([1.0, 2.0], [4.0, 8.0])
    0.75
    """
    baseline = np.mean(np.asarray(baseline_losses))
    if not 0 < baseline < np.inf:
        raise InputError(f"PRIAL needs a positive, finite average baseline loss, not {baseline}")
    return float(1 - np.mean(np.asarray(losses)) / baseline)


def squared_norm(matrices: np.ndarray) -> np.ndarray:
    """The squared Frobenius norm over the last two axes."""
    return np.vecdot(matrices, matrices).real.sum(axis=-1)


def _matrices(estimate: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    estimate, truth = np.asarray(estimate), np.asarray(truth)
    if truth.ndim < 2 or not estimate.shape[-2:] == truth.shape[-2:] == (truth.shape[-1],) * 2:
        raise InputError(
            f"a loss compares square matrices of one size, not {estimate.shape} and {truth.shape}"
        )
    return estimate, truth


def _relative_eigenvalues(estimate: ArrayLike, truth: ArrayLike) -> np.ndarray:
    """The eigenvalues of E C^-1."""
    estimate, truth = _matrices(estimate, truth)
    try:
        whitener = np.linalg.inv(np.linalg.cholesky(truth))
    except np.linalg.LinAlgError:
        raise InputError("this loss needs a positive definite true covariance") from None
    return np.linalg.eigvalsh(whitener @ estimate @ whitener.conj().mT)
