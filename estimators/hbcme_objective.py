"""HBCME's objective J(C) = tr(C^-1 B) / 2 + N log|C| / 2 + a E_C, and Newton's method on it.

Everything is held in the eigenbasis of C, where the Hessian is almost diagonal. The prior mean b is
replaced by its formula, so it needs no iteration of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .moments import add_to_diagonal, inner
from .small_programs import conjugate_gradients


def pair_curvatures(eigenvalues: np.ndarray, scatters: np.ndarray, n_rows: float) -> np.ndarray:
    """The likelihood's curvature along each pair of eigenvectors, from B's diagonal in that basis."""
    half = np.outer(1 / eigenvalues, (scatters / eigenvalues - n_rows / 2) / (2 * eigenvalues))
    return half + half.T


@dataclass(frozen=True)
class Point:
    """C = vectors diag(values) vectors'. Operators take one symmetric matrix in that basis, or a stack."""

    values: np.ndarray
    vectors: np.ndarray
    scatter: np.ndarray
    """B in the eigenbasis."""
    n_rows: float
    extended: bool

    @cached_property
    def variances(self) -> np.ndarray:
        return self.vectors**2 @ self.values

    @cached_property
    def prior_mean(self) -> np.ndarray:
        """b, for each variable."""
        return self.variances if self.extended else np.full(len(self.values), self.values.mean())

    @cached_property
    def prior_error(self) -> float:
        """E_C."""
        level = self.values.mean()
        whole, diagonal = np.sum((self.values - level) ** 2), np.sum((self.variances - level) ** 2)
        return float(whole - diagonal if self.extended else whole + diagonal) / 4

    @cached_property
    def misfit(self) -> float:
        """J without the prior."""
        return float(np.sum(self.scatter.diagonal() / self.values + self.n_rows * np.log(self.values))) / 2

    @cached_property
    def curvatures(self) -> np.ndarray:
        return pair_curvatures(self.values, self.scatter.diagonal(), self.n_rows)

    @cached_property
    def _pull(self) -> np.ndarray:
        """M / 2, with M = A B A - N A / 2 and A = C^-1."""
        inverse = 1 / self.values
        return add_to_diagonal(self.scatter * np.outer(inverse, inverse / 2), -self.n_rows / 4 * inverse)

    def covariance(self) -> np.ndarray:
        root = self.vectors * np.sqrt(self.values)
        return root @ root.T

    def diagonal_of(self, change: np.ndarray) -> np.ndarray:
        """Its diagonal in the variables' own basis."""
        return np.einsum("...ij,ij->...i", self.vectors @ change, self.vectors)

    def from_diagonal(self, diagonal: np.ndarray) -> np.ndarray:
        return (self.vectors.T * diagonal[..., None, :]) @ self.vectors

    def likelihood_hessian(self, change: np.ndarray) -> np.ndarray:
        half = self._pull @ change
        half /= self.values
        return half + half.mT

    def hessian(self, change: np.ndarray, precision: float, *, mean_follows: bool) -> np.ndarray:
        """With b held fixed, as in the evidence, or following C, as in the search."""
        diagonal = self.diagonal_of(change)
        prior = self.from_diagonal(self._prior_diagonal(diagonal) if mean_follows else diagonal)
        prior += change
        prior *= precision / 2
        prior += self.likelihood_hessian(change)
        return prior

    def preconditioner(self, precision: float, prior_share: np.ndarray | float = 1.0) -> np.ndarray:
        floor = np.outer(1 / self.values, self.n_rows / 20 / self.values)
        return np.maximum(self.curvatures + precision / 2 * prior_share, floor)

    def _prior_diagonal(self, diagonal: np.ndarray) -> np.ndarray:
        """The gradient of E_C is (C + Diag(this)) / 2."""
        return -diagonal if self.extended else diagonal - 2 * diagonal.mean()

    def newton_step(self, precision: float, tolerance: float) -> tuple[Self, float]:
        """A better point, and the size of the full step relative to C. `tolerance` is that of the solve."""
        descent = self._pull - precision / 2 * self.from_diagonal(self._prior_diagonal(self.variances))
        add_to_diagonal(descent, -self.n_rows / 4 / self.values - precision / 2 * self.values)
        prior_share = 1.0
        if self.extended:
            # The prior leaves the variances free, so eigenvectors that lie along one variable escape it.
            overlaps = (self.vectors**2).T @ self.vectors**2
            prior_share = 1 - 2 * overlaps + np.diag(overlaps.diagonal())
        change = conjugate_gradients(
            lambda direction: self.hessian(direction, precision, mean_follows=True),
            descent,
            self.preconditioner(precision, prior_share),
            tolerance,
        )
        relative = change / np.sqrt(np.outer(self.values, self.values))
        size = float(np.sqrt(np.einsum("ij,ij->i", relative, relative).max()))
        return self._search(change / max(2 * size, 1), descent, precision), size

    def _search(self, change: np.ndarray, descent: np.ndarray, precision: float) -> Self:
        """Halve the step until C stays positive definite and J falls."""
        cost = self.misfit + precision * self.prior_error
        rounding = 1e-13 * (self.n_rows * len(self.values) + precision * self.values @ self.values)
        for _ in range(40):
            values, rotation = np.linalg.eigh(change + np.diag(self.values))
            if values[0] > 0:
                scatter = rotation.T @ self.scatter @ rotation
                point = replace(self, values=values, vectors=self.vectors @ rotation, scatter=scatter)
                if (
                    point.misfit + precision * point.prior_error
                    <= cost - inner(descent, change) / 10 + rounding
                ):
                    return point
            change = change / 2
        return self
