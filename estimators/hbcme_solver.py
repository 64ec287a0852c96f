"""The fixed point of Hu's hierarchical Bayesian estimator (HBCME), in O(p^3) and not the printed O(p^6)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import EstimationError
from .hbcme_evidence import (
    MOST_EXACT_VARIABLES,
    determined_count,
    diagonal_count,
    diagonal_log_volume,
    log_volume,
    probes_for,
)
from .hbcme_objective import Point, pair_curvatures
from .moments import add_to_diagonal, canonical_order, gram, spectrum, squared_norms

_MOST_STEPS = 200
# Once the data determine less than this share of C's entries, and falling, a is on its way to infinity.
_LEAST_DETERMINED = 1e-5


@dataclass(frozen=True)
class HBCMEFit:
    covariance: np.ndarray
    a: float
    """The prior's precision. It is infinite where the data agree with the prior, and then C = diag(b)."""
    b: np.ndarray
    """The prior mean of each variance."""
    log_evidence: float
    """Equation 7-22."""


def fit_hbcme(
    centred: np.ndarray, *, extended: bool = False, prior_samples: float = 0.0, low_rank: bool = False
) -> HBCMEFit:
    """HBCME of rows whose mean has been taken out.

    `prior_samples` adds that many rows' worth of diag(b) to the data, which a singular sample needs.
    `low_rank` keeps the sample's eigenvectors, and then costs O(n^2 p): an approximation to the basic form
    that is close for standardised data.
    """
    order = canonical_order(centred)
    scale = float(squared_norms(centred).sum()) / centred.size
    rows = centred[:, order] / np.sqrt(scale)
    n_rows = len(rows) + prior_samples
    fit = _fit_spectrum(rows, prior_samples) if low_rank else _fit(rows, extended, prior_samples)
    back = np.argsort(order)
    constant = n_rows * len(order) / 2 * np.log(2 * np.pi * scale)
    covariance = fit.covariance[back][:, back]
    covariance *= scale
    return HBCMEFit(covariance, fit.a / scale**2, fit.b[back] * scale, float(fit.log_evidence - constant))


def _settle(
    update: Callable[[float], tuple[float, float]],
    precision: float,
    n_variables: float,
    tolerance: float,
    slope: float = -1.0,
) -> tuple[float, float]:
    """Secant steps on log a to gamma = 2 a E_C. `update` moves C to a new a, and gives gamma and E_C.

    Returns the last a that `update` saw, or infinity, and the slope of log(gamma / (2 a E_C)) in log a.
    """
    step = previous = 0.0
    for _ in range(_MOST_STEPS):
        count, error = update(precision)
        if error <= 0:
            return np.inf, slope
        gap = np.log(max(count / (2 * precision * error), 1e-3))
        if gap > 0 and count < _LEAST_DETERMINED * n_variables**2:
            return np.inf, slope
        if step:
            # A gap that widens says nothing of the root's place: lengthen the stride, or halve it on a turn.
            secant = (gap - previous) / step
            slope = secant if secant < 0 else -abs(gap / step) / 2
        step, previous = float(np.clip(-gap / slope, -1.5, 1.5)), gap
        if max(abs(step), abs(gap)) < tolerance:
            return precision, slope
        precision *= np.exp(step)
    raise EstimationError("HBCME did not converge. Raise prior_samples, or use a longer window")


class _Spectrum:
    """The basic form with B's eigenvectors kept, which is exact where C's variances come out equal."""

    def __init__(self, scatters: np.ndarray, counts: np.ndarray, n_rows: float) -> None:
        self.scatters, self.counts, self.n_rows = scatters, counts, n_rows
        self.values = scatters / n_rows
        size, error = counts.sum(), self.prior_error()
        self.precision, self.slope = np.inf, -1.0
        if error > 0:
            self.precision, self.slope = _settle(self._update, size * (size + 1) / (4 * error), size, 1e-6)

    def mean(self, values: np.ndarray) -> float:
        return float(self.counts @ values / self.counts.sum())

    def prior_error(self) -> float:
        return float(self.counts @ (self.values - self.mean(self.values)) ** 2) / 4

    def curvatures(self) -> np.ndarray:
        return pair_curvatures(self.values, self.scatters, self.n_rows)

    def _update(self, precision: float) -> tuple[float, float]:
        for _ in range(_MOST_STEPS):
            values, ratios = self.values, self.scatters / self.values
            descent = (ratios - self.n_rows) / values - precision * (values - self.mean(values))
            curvature = np.maximum(
                (2 * ratios - self.n_rows) / values**2 + precision, self.n_rows / values**2 / 10
            )
            freedom = max(
                1 - precision * self.mean(1 / curvature), self.n_rows / (self.n_rows + precision) / 10
            )
            change = (descent + precision * self.mean(descent / curvature) / freedom) / curvature / values
            self.values = values * (1 + np.clip(change, -0.5, 0.5))
            if np.abs(change).max() < 1e-9:
                break
        return diagonal_count(self.curvatures(), self.counts, precision), self.prior_error()


def _fit_spectrum(rows: np.ndarray, prior_samples: float) -> HBCMEFit:
    size, n_rows = rows.shape[1], len(rows) + prior_samples
    scatters, vectors = spectrum(rows, 1)
    counts = np.append(size - len(scatters), np.ones(len(scatters)))
    solved = _Spectrum(np.append(0, scatters) + prior_samples, counts, n_rows)
    if np.isinf(solved.precision):
        return _prior_alone(np.ones(size), n_rows)
    values = solved.values
    root = vectors * np.sqrt(np.maximum(values[1:] - values[0], 0))
    cost = counts @ (solved.scatters / values + n_rows * np.log(values)) / 2
    cost += solved.precision * solved.prior_error()
    cost += diagonal_log_volume(solved.curvatures(), counts, solved.precision) / 2
    covariance = add_to_diagonal(root @ root.T, values[0])
    return HBCMEFit(covariance, solved.precision, np.full(size, solved.mean(values)), -float(cost))


def _prior_alone(variances: np.ndarray, n_rows: float) -> HBCMEFit:
    return HBCMEFit(np.diag(variances), np.inf, variances, -n_rows / 2 * np.sum(1 + np.log(variances)))


def _prior_attracts(scatter: np.ndarray, n_rows: float) -> bool:
    """Whether gamma exceeds 2 a E_C in the basic form as a goes to infinity, where both have closed forms."""
    size, gaps = len(scatter), scatter - n_rows * np.eye(len(scatter))
    return n_rows * size**2 / 2 >= np.sum(gaps**2) / 2 - np.sum(gaps.diagonal() ** 2) / 4


def _fit(rows: np.ndarray, extended: bool, prior_samples: float) -> HBCMEFit:
    """For rows whose mean square is 1."""
    size, n_rows = rows.shape[1], len(rows) + prior_samples
    scatter = gram(rows, 1)
    start_mean = scatter.diagonal() / len(rows) if extended else np.ones(size)
    scatters, vectors = np.linalg.eigh(add_to_diagonal(scatter, prior_samples * start_mean))
    if scatters[0] <= 1e-12 * scatters[-1]:
        raise EstimationError(
            "HBCME has no answer, since the sample covariance is singular: there are too few rows, or some "
            "assets are combinations of others. Set prior_samples, for example to half the number of assets"
        )
    point = Point(scatters / n_rows, vectors, np.diag(scatters), n_rows, extended)
    if point.prior_error <= 1e-14 * size:
        return _prior_alone(start_mean, n_rows)
    precision, slope = size * (size + 1) / (4 * point.prior_error), -1.0
    exact = size <= MOST_EXACT_VARIABLES
    if not (exact or extended):
        start = _Spectrum(scatters, np.ones(size), n_rows)
        if np.isfinite(start.precision):
            point, precision, slope = replace(point, values=start.values), start.precision, start.slope
        elif _prior_attracts(scatter, n_rows):
            return _prior_alone(start_mean, n_rows)
    probes = probes_for(size, extended)
    # Where gamma is approximate, to about 1e-3, further digits of its fixed point would be no truer.
    last_step, solve_tolerance, tolerance = (1e-4, 1e-4, 1e-7) if exact else (0.03, 0.03, 1e-3)

    def update(precision: float) -> tuple[float, float]:
        nonlocal point
        for _ in range(_MOST_STEPS):
            point, step = point.newton_step(precision, solve_tolerance)
            if step < last_step:
                return determined_count(point, precision, probes), point.prior_error
        raise EstimationError("HBCME found no most probable covariance. Raise prior_samples")

    precision, _ = _settle(update, precision, size, tolerance, slope)
    if np.isinf(precision):
        return _prior_alone(start_mean, n_rows)
    cost = point.misfit + precision * point.prior_error + log_volume(point, precision) / 2
    return HBCMEFit(point.covariance(), float(precision), point.prior_mean, -cost)
