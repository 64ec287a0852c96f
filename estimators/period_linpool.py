"""LINPOOL across time: the data choose how fast the past is forgotten."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..core.errors import EstimationError
from .base import CovarianceEstimator
from .duplicates import DistinctAssets
from .linpool import pool_of
from .moments import standardise

_LEAST_PERIOD_ROWS = 5


class PeriodPooling(CovarianceEstimator):
    """The covariance of the window's latest period, pooled with those of the earlier ones.

    Returns are standardised over the whole window first. The identity keeps at least the weight that the
    latest period would give it alone: the other periods often leave it none, and a singular estimate.

    Parameters
    ----------
    n_periods : into how many consecutive periods the window is cut.

    Attributes
    ----------
    weights_ : of each period, oldest first, and then of the identity.
    """

    def __init__(self, *, n_periods: Annotated[int, Field(ge=2, le=100)] = 4) -> None:
        self.n_periods = n_periods

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        super().check_shape(n_rows, n_assets)
        self._require_rows(
            n_rows,
            _LEAST_PERIOD_ROWS * self.n_periods,
            f" for {self.n_periods} periods",
            ", or fewer n_periods",
        )

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        distinct = DistinctAssets.of(returns, self.diagnostics_)
        standard, volatilities = standardise(distinct.returns)
        periods = np.array_split(standard, self.n_periods)
        if any((rows == rows[0]).all() for rows in periods):
            raise EstimationError("no asset moves in one of the window's periods. Use fewer n_periods")
        pool, latest = pool_of(periods, "scaled", self.diagnostics_), self.n_periods - 1
        statistics = pool.statistics
        noise = statistics.errors[latest] / statistics.scales[latest] ** 2
        alone = noise / (statistics.sphericities[latest] - 1 + noise)
        self.weights_ = pool.weights(latest, "nonnegative", alone)
        names = [*(f"period {k + 1}" for k in range(self.n_periods)), "identity"]
        for name, weight in zip(names, self.weights_, strict=True):
            self.diagnostics_["pool_weight", name] = float(weight)
        return distinct.expand(pool.estimate(self.weights_) * np.outer(volatilities, volatilities))
