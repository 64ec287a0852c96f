"""What the pooling methods need to know of K classes over the same p variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .elliptical import SpatialSigns, kurtosis, sign_products
from .moments import add_to_diagonal, gram, squared_norms


@dataclass(frozen=True)
class ClassStatistics:
    """Each array has one entry for each class."""

    scales: np.ndarray
    """eta = tr(S) / p."""
    kurtoses: np.ndarray
    """kappa."""
    sphericities: np.ndarray
    """gamma."""
    errors: np.ndarray
    """delta: the mean squared error of S, over p."""
    products: np.ndarray
    """C: estimates of tr(Sigma_j Sigma_k) / p, K x K."""


def class_statistics(
    classes: Sequence[np.ndarray],
    *,
    correction: int = 2,
    kurtosis_of: Callable[[np.ndarray], float] = kurtosis,
) -> ClassStatistics:
    """The statistics of each class's rows. `correction` is that of `sphericity`."""
    p = classes[0].shape[1]
    sizes = np.array([len(rows) for rows in classes])
    scales = np.array([squared_norms(rows - rows.mean(axis=0)).sum() for rows in classes]) / (p * (sizes - 1))
    kurtoses = np.array([kurtosis_of(rows) for rows in classes])
    signs = [SpatialSigns.of(rows) for rows in classes]
    shapes = sign_products(signs)
    sphericities = np.array([sign.sphericity(shapes[k, k], correction) for k, sign in enumerate(signs)])
    spread = p if np.iscomplexobj(classes[0]) else p + sphericities
    errors = scales**2 * ((1 / (sizes - 1) + kurtoses / sizes) * spread + kurtoses / sizes * sphericities)
    shapes *= p
    np.fill_diagonal(shapes, sphericities)
    return ClassStatistics(scales, kurtoses, sphericities, errors, shapes * np.outer(scales, scales))


def combine(classes: Sequence[np.ndarray], weights: np.ndarray, ridge: float = 0.0) -> np.ndarray:
    """sum_j weights_j S_j + ridge I, with never more than two p x p matrices in memory."""
    p = classes[0].shape[1]
    total = np.zeros((p, p), dtype=classes[0].dtype)
    for rows, weight in zip(classes, weights, strict=True):
        if weight:
            total += gram(rows - rows.mean(axis=0), (len(rows) - 1) / weight)
    return add_to_diagonal(total, ridge)
