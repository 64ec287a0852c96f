"""Shrinkage targets. The named ones are fitted to centred returns, and keep the sample variances."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np

from ..core.errors import InputError
from .checks import checked_covariance
from .moments import add_to_diagonal, squared_norms

Matrix = np.ndarray | Sequence[Sequence[float]]
TargetName = Literal["single_factor", "constant_correlation"]


class Target(Protocol):
    def dense(self) -> np.ndarray: ...

    def draw(self, generator: np.random.Generator, n_draws: int, order: np.ndarray) -> np.ndarray:
        """Gaussian rows with this covariance. The columns take their random numbers in `order`."""
        ...


def _noise(generator: np.random.Generator, n_draws: int, order: np.ndarray) -> np.ndarray:
    return generator.standard_normal((len(order), n_draws))[np.argsort(order)].T


@dataclass(frozen=True)
class SingleFactor:
    """The market model, with the equal-weight mean as the market (Ledoit and Wolf, 2003)."""

    loadings: np.ndarray
    specific_variances: np.ndarray

    @classmethod
    def of(cls, centred: np.ndarray) -> Self:
        divisor = len(centred) - 1
        market = centred.mean(axis=1)
        loadings = market @ centred / (np.sqrt(market @ market * divisor) or 1.0)
        return cls(loadings, np.maximum(squared_norms(centred.T) / divisor - loadings**2, 0))

    def dense(self) -> np.ndarray:
        return add_to_diagonal(np.outer(self.loadings, self.loadings), self.specific_variances)

    def draw(self, generator: np.random.Generator, n_draws: int, order: np.ndarray) -> np.ndarray:
        rows = _noise(generator, n_draws, order)
        rows *= np.sqrt(self.specific_variances)
        rows += np.outer(self.loadings, generator.standard_normal(n_draws)).T
        return rows


@dataclass(frozen=True)
class ConstantCorrelation:
    """Every pair has the mean sample correlation (Ledoit and Wolf, 2004)."""

    volatilities: np.ndarray
    correlation: float

    @classmethod
    def of(cls, centred: np.ndarray) -> Self:
        n_rows, n_assets = centred.shape
        lengths = np.sqrt(squared_norms(centred.T))
        total = centred @ (1 / lengths)
        pairs = max(n_assets * (n_assets - 1), 1)
        return cls(lengths / np.sqrt(n_rows - 1), float(total @ total - n_assets) / pairs)

    def dense(self) -> np.ndarray:
        matrix = np.outer(self.volatilities, self.volatilities)
        matrix *= self.correlation
        np.fill_diagonal(matrix, self.volatilities**2)
        return matrix

    def draw(self, generator: np.random.Generator, n_draws: int, order: np.ndarray) -> np.ndarray:
        rows = _noise(generator, n_draws, order)
        along, across = np.sqrt(np.maximum(1 + self.correlation * np.array([len(order) - 1, -1]), 0))
        common = (along - across) * rows.mean(axis=1, keepdims=True)
        rows *= across
        rows += common
        rows *= self.volatilities
        return rows


@dataclass(frozen=True)
class GivenTarget:
    matrix: np.ndarray

    def dense(self) -> np.ndarray:
        return self.matrix.copy()

    def draw(self, generator: np.random.Generator, n_draws: int, order: np.ndarray) -> np.ndarray:
        root = np.linalg.cholesky(self.matrix[np.ix_(order, order)])
        return (root[np.argsort(order)] @ generator.standard_normal((len(order), n_draws))).T


NAMED_TARGETS: dict[str, Callable[[np.ndarray], Target]] = {
    "single_factor": SingleFactor.of,
    "constant_correlation": ConstantCorrelation.of,
}


def given_target(matrix: Matrix, n_assets: int) -> np.ndarray:
    """A user's target, checked."""
    try:
        return checked_covariance(matrix, range(n_assets))
    except ValueError as error:
        raise InputError(f"a target must be a covariance matrix of the assets, but {error}") from None
