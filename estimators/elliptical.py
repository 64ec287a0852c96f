"""Statistics of a sample from an elliptical distribution, real or complex. Rows are observations.

Raninen, Tyler and Ollila (2022), "Linear pooling of sample covariance matrices".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from ..core.errors import EstimationError
from .checks import checked_returns
from .moments import gram, inner, squared_norms

_MOST_MEDIAN_STEPS = 5000
# Within this share of the mean distance a row is on the median, and its direction is rounding error.
_ON_THE_MEDIAN = 1e-7


def _checked_rows(X: Any) -> np.ndarray:
    rows, _, _ = checked_returns(X, allow_complex=True)
    if (rows == rows[0]).all():
        raise EstimationError("the sample has no shape, since it does not have two different rows")
    return rows


def spatial_median(X: Any) -> np.ndarray:
    """The point with the least total distance to the rows.

    Rows that are entirely zero, such as holidays, are left out, as in the authors' code.
    """
    return _weiszfeld(checked_returns(X, allow_complex=True)[0][None])[0, 0]


def _weiszfeld(samples: np.ndarray) -> np.ndarray:
    """The medians, K x 1 x p, of K x n x p samples. Solved together, they spend far less time in Python."""
    counted = (
        np.ones(samples.shape[:2], dtype=bool) if samples[..., 0].all() else np.asarray(samples.any(axis=2))
    )
    counted = (counted | ~counted.any(axis=1, keepdims=True))[:, None]
    shares = counted / counted.sum(axis=2, keepdims=True)
    mean = shares @ samples
    centred = samples - mean
    norms = squared_norms(centred)[:, None]
    spread = np.sqrt(norms) @ shares.mT
    least = np.maximum((1e-12 * spread) ** 2, np.finfo(float).tiny)
    nearest = norms.min(axis=2, keepdims=True)
    shift, move, step = (np.zeros_like(mean) for _ in range(3))
    for _ in range(_MOST_MEDIAN_STEPS):
        # Expanding the square saves an n x p temporary, but loses digits for rows near the median.
        length = squared_norms(shift)[:, None]
        if (nearest > 2 * length).all():
            squares = norms + length - (2 * shift.conj() @ centred.mT).real
        else:
            squares = np.maximum(squared_norms(centred - shift)[:, None], least)
        weights = counted / np.sqrt(squares)
        step, before = weights @ centred / weights.sum(axis=2, keepdims=True) - shift, step
        if (squared_norms(step)[:, None] <= (1e-9 * spread) ** 2).all():
            break
        # The secant's stride. Any from 1 to under 2 still lowers the total distance.
        travel, slowing = squared_norms(move)[:, None], (move.conj() @ (before - step).mT).real
        move = step * np.clip(travel / np.where(slowing > 0, slowing, np.inf), 1, 1.9)
        shift += move
    return mean + shift + step


@dataclass(frozen=True)
class SpatialSigns:
    """The rows' unit directions from the spatial median, and their distances from it where not zero."""

    directions: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray) -> "SpatialSigns":
        return cls.of_each([rows])[0]

    @classmethod
    def of_each(cls, classes: Sequence[np.ndarray]) -> "list[SpatialSigns]":
        signs = []
        for _, alike in groupby(classes, key=np.shape):
            offsets = np.stack(list(alike))
            offsets -= _weiszfeld(offsets)
            distances = np.sqrt(squared_norms(offsets))
            apart = distances > _ON_THE_MEDIAN * distances.mean(axis=1, keepdims=True)
            offsets *= (apart / np.where(apart, distances, 1))[..., None]
            signs += [
                cls(rows, each[kept]) for rows, each, kept in zip(offsets, distances, apart, strict=True)
            ]
        return signs

    def covariance(self) -> np.ndarray:
        return gram(self.directions, len(self.directions))

    def sphericity(self, squared_norm: float, correction: int) -> float:
        """From the squared norm of `covariance`. `correction` counts the bias terms: 1/n^2, then 1/n^3."""
        n, p = self.directions.shape
        inverse = 1 / self.distances
        inverse /= inverse.mean()
        second, third = inverse @ inverse / len(inverse), inverse**2 @ inverse / len(inverse)
        terms = [
            (2 - 2 * second + second**2) / n**2,
            (8 * second - 6 * second**2 + 2 * second * third - 2 * third) / n**3,
        ]
        return float(np.clip(p * (n / (n - 1) * (squared_norm - 1 / n) - sum(terms[:correction])), 1, p))


def sign_products(signs: list[SpatialSigns]) -> np.ndarray:
    """tr(V_j V_k) for every pair of spatial sign covariances. With many variables no V is formed."""
    directions = [sign.directions for sign in signs]
    if 2 * directions[0].shape[1] <= sum(map(len, directions)):
        flat = np.array([sign.covariance().ravel() for sign in signs])
        return np.real(flat @ flat.conj().T)
    products = np.empty((len(signs), len(signs)))
    for j, first in enumerate(directions):
        for k, second in enumerate(directions[: j + 1]):
            cosines = first @ second.conj().T
            products[j, k] = products[k, j] = inner(cosines, cosines) / cosines.size
    return products


def spatial_sign_covariance(X: Any) -> np.ndarray:
    """The mean outer product of the unit vectors from the spatial median to the rows. Its trace is 1."""
    return SpatialSigns.of(_checked_rows(X)).covariance()


def sphericity(X: Any, *, correction: int = 2) -> float:
    """An estimate of p tr(Sigma^2) / tr(Sigma)^2, in [1, p], with 0, 1 or 2 terms of bias correction."""
    signs = SpatialSigns.of(_checked_rows(X))
    return signs.sphericity(sign_products([signs])[0, 0], correction)


def moment_ratios(centred: np.ndarray) -> np.ndarray:
    """E|x|^4 / (E|x|^2)^2 of each variable that is not constant."""
    squares = np.real(centred * centred.conj())
    second = squares.sum(axis=0)
    varies = second > 1e-24 * second.max()
    return len(centred) * squared_norms(squares.T)[varies] / second[varies] ** 2


def unbounded_kurtosis(centred: np.ndarray) -> tuple[float, float]:
    """The elliptical kurtosis, and the least value that an elliptical distribution can have."""
    n, p = centred.shape
    ratio = float(moment_ratios(centred).mean())
    if np.iscomplexobj(centred):
        return ratio / 2 - 1, -1 / (p + 1)
    # The bias correction needs four rows.
    excess = (n - 1) / ((n - 2) * (n - 3)) * ((n + 1) * (ratio - 3) + 6) if n > 3 else ratio - 3
    return excess / 3, -2 / (p + 2)


def kurtosis(X: Any) -> float:
    """The elliptical kurtosis: a third of the variables' mean excess kurtosis, or half for complex data."""
    rows = _checked_rows(X)
    return centred_kurtosis(rows - rows.mean(axis=0))


def centred_kurtosis(centred: np.ndarray) -> float:
    value, bound = unbounded_kurtosis(centred)
    return value if value > bound else 0.99 * bound
