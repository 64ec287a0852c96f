"""LINPOOL: each class's covariance as the linear combination of sample covariances with the least error.

Raninen, Tyler and Ollila (2022), "Linear pooling of sample covariance matrices".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.errors import InputError
from .base import Diagnostics
from .class_statistics import ClassStatistics, class_statistics, combine
from .moments import sample_covariance
from .multiclass import MultiClassEstimator
from .options import NonNegative
from .small_programs import minimise_quadratic, minimise_semidefinite

Constraint = Literal["nonnegative", "convex", "sdp"]
Identity = Literal["scaled", "plain", "none"]

IDENTITY_FLOOR = 1e-8
_LEAST_CURVATURE = 1e-9


@dataclass(frozen=True)
class Pool:
    """K classes and the quadratic form of their error. Where there is an identity, its entries come last."""

    classes: Sequence[np.ndarray]
    statistics: ClassStatistics
    identity: Identity
    unit: float
    """The identity's weight multiplies `unit` times I."""
    products: np.ndarray
    """C."""
    hessian: np.ndarray
    """C + Delta."""

    def weights(self, k: int, constraint: Constraint, floor: float = IDENTITY_FLOOR) -> np.ndarray:
        """Class k's weights. The identity adds at least `floor`, times the class's scale unless plain."""
        least = floor if self.identity == "plain" else floor * self.statistics.scales[k]
        if constraint == "sdp":
            return self._semidefinite_weights(k, least)
        lower = np.zeros(len(self.hessian))
        lower[len(self.classes) :] = least / self.unit
        if constraint == "convex" and lower[-1] > 1:
            raise InputError(f"convex weights add up to 1, so identity_floor = {floor} is too high")
        return minimise_quadratic(self.hessian, self.products[k], lower, sum_to_one=constraint == "convex")

    def _semidefinite_weights(self, k: int, least_eigenvalue: float) -> np.ndarray:
        matrices = [sample_covariance(rows) for rows in self.classes]
        if self.identity == "none":
            return minimise_semidefinite(self.hessian, self.products[k], np.array(matrices), 0.0)
        matrices.append(self.unit * np.eye(len(matrices[0])))
        weights = minimise_semidefinite(self.hessian, self.products[k], np.array(matrices), least_eigenvalue)
        # The solver's tolerance is about as large as the default floor.
        weights[-1] += max(least_eigenvalue - np.linalg.eigvalsh(self.estimate(weights))[0], 0) / self.unit
        return weights

    def estimate(self, weights: np.ndarray) -> np.ndarray:
        count = len(self.classes)
        return combine(self.classes, weights[:count], self.unit * weights[count:].sum())

    def mse(self, k: int, weights: np.ndarray) -> float:
        """The estimated E ||estimate - Sigma_k||^2."""
        per_variable = weights @ (self.hessian @ weights - 2 * self.products[k]) + self.products[k, k]
        return float(self.classes[0].shape[1] * per_variable)


def pool_of(classes: Sequence[np.ndarray], identity: Identity, diagnostics: Diagnostics) -> Pool:
    """With few variables the estimate of C + Delta can be indefinite. Repairs go into `diagnostics`."""
    pool = _pool(classes, identity, correction=2)
    if _unit_spectrum(pool.hessian)[0][0] < _LEAST_CURVATURE:
        diagnostics["repair", "sphericity left without its bias correction"] = 1.0
        pool = _pool(classes, identity, correction=0)
        values, vectors = _unit_spectrum(pool.hessian)
        if values[0] < _LEAST_CURVATURE:
            diagnostics["repair", "pooling error made convex"] = 1.0
            pool.hessian[...] = (vectors * np.maximum(np.abs(values), 1e-6)) @ vectors.T
    return pool


def _pool(classes: Sequence[np.ndarray], identity: Identity, correction: int) -> Pool:
    statistics = class_statistics(classes, correction=correction)
    products, errors = statistics.products, statistics.errors
    unit = 1.0 if identity == "plain" else float(statistics.scales.mean())
    if identity != "none":
        border = unit * statistics.scales[:, None]
        products, errors = np.block([[products, border], [border.T, unit**2]]), np.append(errors, 0)
    return Pool(classes, statistics, identity, unit, products, products + np.diag(errors))


def _unit_spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues at unit diagonal, and the eigenvectors in the matrix's own units."""
    roots = np.sqrt(matrix.diagonal())
    values, vectors = np.linalg.eigh(matrix / np.outer(roots, roots))
    return values, vectors * roots[:, None]


class LinearPooling(MultiClassEstimator):
    """Sigma_k = sum_j a_jk S_j + a_Ik I, for real or complex data.

    Parameters
    ----------
    constraint : "nonnegative" weights; "convex" ones, which also add up to 1; or "sdp", any weights that
        keep the estimate positive definite.
    identity : "scaled" uses the classes' mean variance times I, so that nothing depends on the data's unit.
        "plain" is the paper's I. "none" leaves it out.
    identity_floor : the least that the identity adds, for all classes or for each. With "scaled" it is a
        share of the class's mean variance. With "sdp" it bounds the estimate's eigenvalues.

    Attributes
    ----------
    weights_ : (K + 1, K), or (K, K) with no identity. Column k is class k's, and row j multiplies S_j.
    identity_scale_ : the last row of `weights_` multiplies this times I.
    mse_ : (K,) the estimated squared Frobenius errors.
    statistics_ : the `ClassStatistics`.

    Examples
    --------
    >>> X = np.random.default_rng(0).standard_normal((30, 40))
    >>> LinearPooling().fit(X, np.repeat(["a", "b", "c"], 10)).covariances_.shape
    (3, 40, 40)
    """

    takes_complex = True

    def __init__(
        self,
        *,
        constraint: Constraint = "nonnegative",
        identity: Identity = "scaled",
        identity_floor: NonNegative | Sequence[NonNegative] = IDENTITY_FLOOR,
    ) -> None:
        self.constraint: Constraint = constraint
        self.identity: Identity = identity
        self.identity_floor = identity_floor

    def _estimate(self, classes: list[np.ndarray]) -> np.ndarray:
        if np.shape(self.identity_floor) not in ((), (len(classes),)):
            raise InputError(f"identity_floor must be one number, or one for each of {len(classes)} classes")
        floors = np.broadcast_to(self.identity_floor, len(classes))
        pool = pool_of(classes, self.identity, self.diagnostics_)
        weights = [pool.weights(k, self.constraint, floor) for k, floor in enumerate(floors)]
        self.weights_ = np.column_stack(weights)
        self.identity_scale_ = pool.unit
        self.statistics_ = pool.statistics
        self.mse_ = np.array([pool.mse(k, column) for k, column in enumerate(weights)])
        return np.array([pool.estimate(column) for column in weights])
