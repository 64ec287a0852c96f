"""The multi-class estimators that LINPOOL is compared with."""

from typing import Literal

import numpy as np

from .class_statistics import ClassStatistics, class_statistics, combine
from .elliptical import moment_ratios
from .moments import clipped_ratio, gram, squared_norms
from .multiclass import MultiClassEstimator
from .small_programs import minimise_quadratic


def _shares(classes: list[np.ndarray]) -> np.ndarray:
    sizes = np.array([len(rows) for rows in classes])
    return sizes / sizes.sum()


class PooledCovariance(MultiClassEstimator):
    """Every class gets sum_k (n_k / n) S_k."""

    min_rows = 2
    takes_complex = True

    def _estimate(self, classes: list[np.ndarray]) -> np.ndarray:
        return np.array([combine(classes, _shares(classes))] * len(classes))


class LeaveOneOutPooling(MultiClassEstimator):
    """The non-negative mix of the S_j and I that best predicts each held-out row's outer product.

    Parameters
    ----------
    mean : "exact" centres again in each fold. "zero" takes the mean as known to be zero, and divides by n.
        "naive" applies that formula to demeaned data.

    Attributes
    ----------
    weights_ : (K + 1, K). Column k is class k's, and the last row multiplies I.
    """

    def __init__(self, *, mean: Literal["exact", "naive", "zero"] = "exact") -> None:
        self.mean = mean

    def _estimate(self, classes: list[np.ndarray]) -> np.ndarray:
        centred = classes if self.mean == "zero" else [rows - rows.mean(axis=0) for rows in classes]
        divisors = [len(rows) - (self.mean == "exact") for rows in classes]
        matrices = np.array([*map(gram, centred, divisors), np.eye(classes[0].shape[1])])
        flat = matrices.reshape(len(matrices), -1)
        products = flat @ flat.T
        weights = []
        for k, (rows, m) in enumerate(zip(centred, divisors, strict=True)):
            fourth = (len(rows) / m) ** 2 * np.mean(squared_norms(rows) ** 2)
            hessian, linear = products.copy(), products[k].copy()
            hessian[k, k] = (m * (m - 2) * products[k, k] + fourth) / (m - 1) ** 2
            linear[k] = (m * products[k, k] - fourth) / (m - 1)
            weights.append(minimise_quadratic(hessian, linear, np.zeros(len(linear))))
        self.weights_ = np.column_stack(weights)
        return np.tensordot(self.weights_.T, matrices, 1)


def _floored_kurtosis(centred: np.ndarray) -> float:
    """The coupled estimator's own rule: a floor for each variable, and no bias correction."""
    return float(np.maximum(moment_ratios(centred) / 3 - 1, -2 / (centred.shape[1] + 2)).mean())


class _CoupledError:
    """The mean squared error as a polynomial in alpha and beta, over p and in units of the mean scale."""

    def __init__(self, statistics: ClassStatistics, classes: list[np.ndarray]) -> None:
        sizes, unit = np.array([len(rows) for rows in classes]), statistics.scales.mean()
        scales, fat_tails = statistics.scales / unit, statistics.kurtoses / sizes
        self.shares = _shares(classes)
        self.products = statistics.products / unit**2
        self.traces = np.outer(scales, scales)
        self.sample_products = self.products + np.diag(statistics.errors / unit**2)
        trace_errors = 2 * (1 / (sizes - 1) + fat_tails) * statistics.sphericities / classes[0].shape[1]
        self.sample_traces = self.traces + np.diag((trace_errors + fat_tails) * scales**2)

    def best_with_blended_scale(self, k: int) -> tuple[float, float]:
        """The error has two local minima at times, so alternate from the best point of a grid."""
        shares, traces = self.shares, self.sample_traces
        toward_own = np.eye(len(shares))[k] - shares
        shapes, own_shape = self.sample_products - traces, self.products[k] - self.traces[k]
        grid = np.linspace(0, 1, 21)
        mixes, alphas = shares + grid[:, None] * toward_own, grid[:, None]
        errors = (
            alphas**2 * np.sum(mixes @ shapes * mixes, axis=1)
            - 2 * alphas * (mixes @ own_shape)
            + np.sum((mixes @ traces - 2 * self.traces[k]) * mixes, axis=1)
        )
        alpha, beta = grid[list(np.unravel_index(errors.argmin(), errors.shape))]
        for _ in range(1000):
            previous, mix = beta, shares + beta * toward_own
            alpha = clipped_ratio(mix @ own_shape, mix @ shapes @ mix)
            pull = (alpha**2 * shapes + traces) @ toward_own
            gain = toward_own @ (alpha * own_shape + self.traces[k])
            beta = clipped_ratio(gain - pull @ shares, pull @ toward_own)
            if abs(beta - previous) < 1e-12:
                break
        return alpha, beta

    def best_with_fixed_scale(self, k: int, scale_mix: np.ndarray) -> tuple[float, float]:
        """A program over the simplex in (alpha beta, alpha (1 - beta), 1 - alpha)."""
        mixes = np.array([np.eye(len(self.shares))[k], self.shares, scale_mix])
        hessian, linear = mixes @ self.sample_traces @ mixes.T, mixes @ self.traces[k]
        hessian[:2, :2] = mixes[:2] @ self.sample_products @ mixes[:2].T
        linear[:2] = mixes[:2] @ self.products[k]
        # The ridge settles the tie between a lone class and the pool.
        own, pooled, _ = minimise_quadratic(hessian + 1e-10 * np.eye(3), linear, np.zeros(3), sum_to_one=True)
        return own + pooled, own / (own + pooled) if own + pooled else 0.0


class CoupledShrinkage(MultiClassEstimator):
    """alpha (beta S_k + (1 - beta) S_pool) + (1 - alpha) eta I: shrinkage to the pool, then to the identity.

    Raninen and Ollila (2021), "Coupled regularized sample covariance matrix estimator for multiple classes".

    Parameters
    ----------
    scale : whose mean variance eta is: the "blend" in brackets (the paper's POLY), the "pool" or the class's
        "own" (its streamlined POLYs).
    average : give every class the mean of the classes' alpha and beta.

    Attributes
    ----------
    alphas_, betas_ : (K,).
    statistics_ : the `ClassStatistics`, which have no bias corrections here.
    """

    def __init__(self, *, scale: Literal["blend", "pool", "own"] = "blend", average: bool = False) -> None:
        self.scale = scale
        self.average = average

    def _estimate(self, classes: list[np.ndarray]) -> np.ndarray:
        self.statistics_ = class_statistics(classes, correction=0, kurtosis_of=_floored_kurtosis)
        error, own = _CoupledError(self.statistics_, classes), np.eye(len(classes))
        scale_mixes = own if self.scale == "own" else np.tile(error.shares, (len(classes), 1))
        if self.scale == "blend":
            chosen = np.array([error.best_with_blended_scale(k) for k in range(len(classes))])
        else:
            chosen = np.array([error.best_with_fixed_scale(k, mix) for k, mix in enumerate(scale_mixes)])
        if self.average:
            chosen[:] = chosen.mean(axis=0)
        self.alphas_, self.betas_ = chosen.T
        mixes = error.shares + self.betas_[:, None] * (own - error.shares)
        scales = (mixes if self.scale == "blend" else scale_mixes) @ self.statistics_.scales
        parts = zip(self.alphas_, mixes, scales, strict=True)
        return np.array([combine(classes, alpha * mix, (1 - alpha) * scale) for alpha, mix, scale in parts])
