"""What the pooling methods need to know of K classes over the same p variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .elliptical import SpatialSigns, centred_kurtosis, sign_products
from .moments import add_to_diagonal, gram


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
    kurtosis_of: Callable[[np.ndarray], float] = centred_kurtosis,
) -> ClassStatistics:
    """`correction` is that of `sphericity`; `kurtosis_of` takes centred rows."""
    p = classes[0].shape[1]
    sizes = np.array([len(rows) for rows in classes])
    scales, kurtoses = np.empty((2, len(classes)))
    for k, rows in enumerate(classes):
        centred = rows - rows.mean(axis=0)
        scales[k], kurtoses[k] = np.linalg.norm(centred) ** 2 / (p * (len(rows) - 1)), kurtosis_of(centred)
    signs = SpatialSigns.of_each(classes)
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
