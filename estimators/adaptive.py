"""The default risk model: fast betas and volatilities on slow, shrunk residual correlations."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field

from .base import CovarianceEstimator
from .moments import add_to_diagonal, gram, rescaled
from .nonlinear import qis_eigenvalues, steady_smallest


def _decay(n_rows: int, half_life: float) -> np.ndarray:
    weights = 0.5 ** (np.arange(n_rows)[::-1] / half_life)
    return weights / weights.sum()


def _running(squares: np.ndarray, half_life: float) -> np.ndarray:
    keep = 0.5 ** (1 / half_life)
    path = np.concatenate([squares.mean(axis=0)[None], (1 - keep) * squares])
    for row in range(len(squares)):
        path[row + 1] += keep * path[row]
    return path


class Adaptive(CovarianceEstimator):
    """A market factor with fast betas and volatilities, and slow residual correlations."""

    preferred_years: ClassVar[float] = 5.0

    def __init__(self, *, periods_per_year: Annotated[float, Field(gt=0)] | None = None) -> None:
        self.periods_per_year = periods_per_year

    def fit(self, X: Any, y: Any = None, *, sectors: Any = None, earlier: Sequence[float] = ()) -> Self:
        dates = getattr(X, "index", None)
        self.periods_per_year_ = self.periods_per_year or 252.0
        if self.periods_per_year is None and isinstance(dates, pd.DatetimeIndex) and len(dates) > 1:
            self.periods_per_year_ = (len(dates) - 1) / ((dates[-1] - dates[0]) / pd.Timedelta(days=365.25))
        return super().fit(X, y, sectors=sectors, earlier=earlier)

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        n, year = len(returns), max(self.periods_per_year_, 60)
        market, variances = returns.mean(axis=1), (returns**2).mean(axis=0)
        calm = market / _running((returns**2 / variances).mean(axis=1), 5)[1:]
        fast, slow = _decay(n, year / 4) * calm, _decay(n, 2 * year) * calm
        betas = fast @ returns / (fast @ market)
        residuals = returns - np.outer(market, slow @ returns / (slow @ market))
        path = _running(residuals**2, year / 6) + 1e-3 * variances
        weights = _decay(n, 2 * year)
        rows = np.clip(residuals / np.sqrt(path[:-1]), -4, 4) * np.sqrt(weights)[:, None]
        values, vectors = np.linalg.eigh(add_to_diagonal(gram(rows, 1), 0.01))
        values = steady_smallest(qis_eigenvalues(values, 1 / (weights @ weights) - 1e-6))
        specific = rescaled(gram((vectors * np.sqrt(values)).T, 1), np.sqrt(path[-1]))
        return specific + np.outer(betas, betas) * (_decay(n, year / 6) @ market**2)
