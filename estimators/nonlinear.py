"""Ledoit and Wolf's nonlinear shrinkage: the sample's eigenvectors with new eigenvalues."""

import numpy as np

from ..core.errors import EstimationError
from .base import CovarianceEstimator
from .duplicates import estimate_without_duplicates
from .moments import add_to_diagonal, spectrum

# An eigenvalue below this share of the largest is zero, to rounding.
_NULL = 1e-13


def _informative(eigenvalues: np.ndarray, n_effective: float) -> np.ndarray:
    """The min(p, n) largest."""
    kept = eigenvalues[-min(len(eigenvalues), int(n_effective)) :]
    if kept[0] <= _NULL * kept[-1]:
        raise EstimationError(
            "nonlinear shrinkage has no answer, since some assets are exact combinations of "
            "others. Remove them, or use a linear method such as ledoit_wolf"
        )
    return kept


def qis_eigenvalues(eigenvalues: np.ndarray, n_effective: float) -> np.ndarray:
    """Quadratic-inverse shrinkage of all p sample eigenvalues, in ascending order. It keeps their sum.

    `n_effective` is the number of rows less one, or an effective sample size. Where it is near p, pass the
    result through `steady_smallest`.
    """
    p = len(eigenvalues)
    ratio = p / n_effective
    kept = _informative(eigenvalues, n_effective)
    inverse = 1 / kept
    bandwidth = (min(ratio**2, ratio**-2) / p) ** 0.35
    gaps = inverse - inverse[:, None]
    kernel = inverse / (gaps**2 + (bandwidth * inverse) ** 2) / len(kept)
    theta = np.einsum("ij,ij->i", kernel, gaps)
    amplitude = theta**2 + (bandwidth * (kernel @ inverse)) ** 2
    if ratio <= 1:
        shrunk = kept / ((1 - ratio) ** 2 + 2 * ratio * (1 - ratio) * theta + ratio**2 * amplitude)
    else:
        null = 1 / ((ratio - 1) * inverse.mean())
        shrunk = np.concatenate([np.full(p - len(kept), null), kept / amplitude])
    return shrunk * (eigenvalues.sum() / shrunk.sum())


def _epanechnikov_hilbert(x: np.ndarray) -> np.ndarray:
    """The Hilbert transform of the Epanechnikov kernel, whose support is |x| <= sqrt 5."""
    u = x / np.sqrt(5)
    far = np.abs(u) > 30
    near = np.where(far | (np.abs(u) == 1), 0, u)
    closed_form = (1 - near**2) * np.log(np.abs((1 - near) / (1 + near))) - 2 * u
    # Far out the two terms cancel to rounding error, so use their series in 1/u.
    t = 1 / np.where(far, u, 1)
    series = -4 * t * (1 / 3 + t**2 * (1 / 15 + t**2 * (1 / 35 + t**2 / 63)))
    return 3 / (4 * np.sqrt(5) * np.pi) * np.where(far, series, closed_form)


def analytical_eigenvalues(eigenvalues: np.ndarray, n_effective: float) -> np.ndarray:
    """Analytical shrinkage of all p sample eigenvalues, in ascending order. `n_effective` is 12 or more."""
    p = len(eigenvalues)
    ratio = p / n_effective
    kept = _informative(eigenvalues, n_effective)
    bandwidth = n_effective ** (-1 / 3)
    x = (kept[:, None] - kept) / (bandwidth * kept)
    weights = 1 / (bandwidth * kept * len(kept))
    density = 3 / (4 * np.sqrt(5)) * np.maximum(1 - x**2 / 5, 0) @ weights
    hilbert = _epanechnikov_hilbert(x) @ weights
    if ratio <= 1:
        reach = np.pi * ratio * kept
        return kept / ((reach * density) ** 2 + (1 - ratio - reach * hilbert) ** 2)
    hilbert_at_zero = _epanechnikov_hilbert(np.array(-1 / bandwidth)) * weights.sum()
    null = np.full(p - len(kept), 1 / (np.pi * (ratio - 1) * hilbert_at_zero))
    return np.concatenate([null, 1 / (np.pi**2 * kept * (density**2 + hilbert**2))])


def is_nearly_square(n_effective: float, n_assets: int) -> bool:
    """Whether the smallest sample eigenvalues lie too near zero, and too far apart, for a kernel estimate."""
    return abs(n_effective - n_assets) <= max(0.15 * n_assets, 1.8 * n_assets**0.5, 5)


def steady_smallest(shrunk: np.ndarray) -> np.ndarray:
    """Give the lowest third of the spectrum its median, and let nothing else lie below that."""
    count = (len(shrunk) + 2) // 3
    level = np.median(shrunk[:count])
    return np.concatenate([np.full(count, level), np.maximum(shrunk[count:], level)])


class _NonlinearShrinkage(CovarianceEstimator):
    def _shrink(self, eigenvalues: np.ndarray, n_effective: int) -> np.ndarray:
        raise NotImplementedError

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        return estimate_without_duplicates(self._estimate_distinct, returns, self.diagnostics_)

    def _estimate_distinct(self, returns: np.ndarray) -> np.ndarray:
        n, p = len(returns) - 1, returns.shape[1]
        values, vectors = spectrum(returns - returns.mean(axis=0), n)
        if values[0] <= _NULL * values[-1] and (rank := len(np.unique(returns, axis=0)) - 1) < len(values):
            self.diagnostics_["repair", "repeated rows counted once"] = float(n - rank)
            n, values, vectors = rank, values[-rank:], vectors[:, -rank:]
        shrunk = self._shrink(np.concatenate([np.zeros(p - len(values)), values]), n)
        if is_nearly_square(n, p):
            shrunk = steady_smallest(shrunk)
            self.diagnostics_["repair", "smallest eigenvalues pooled, as rows about equal assets"] = 1.0
        null = shrunk[0]
        return add_to_diagonal((vectors * (shrunk[-len(values) :] - null)) @ vectors.T, null)


class QIS(_NonlinearShrinkage):
    """Quadratic-inverse shrinkage.

    Ledoit and Wolf (2022), "Quadratic shrinkage for large covariance matrices".
    """

    def _shrink(self, eigenvalues: np.ndarray, n_effective: int) -> np.ndarray:
        return qis_eigenvalues(eigenvalues, n_effective)


class LedoitWolfAnalytical(_NonlinearShrinkage):
    """Ledoit and Wolf (2020), "Analytical nonlinear shrinkage of large-dimensional covariance matrices"."""

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        super().check_shape(n_rows, n_assets)
        if n_assets >= n_rows:
            # With fewer, the kernels reach zero, where the null eigenvalues are.
            self._require_rows(n_rows, 13, " when there are as many assets as rows")

    def _shrink(self, eigenvalues: np.ndarray, n_effective: int) -> np.ndarray:
        return analytical_eigenvalues(eigenvalues, n_effective)
