"""The sample covariance."""

import math

import numpy as np

from .base import CovarianceEstimator
from .duplicates import estimate_without_duplicates
from .moments import sample_covariance

# With fewer rows per asset, the minimum-variance portfolio has over six times the least possible variance.
_ROWS_PER_ASSET = 1.2


def rows_for_full_rank(n_assets: int) -> int:
    """The fewest rows with which an unshrunk covariance is fit to invert."""
    return math.ceil(_ROWS_PER_ASSET * n_assets) + 2


class SampleCovariance(CovarianceEstimator):
    """S = sum (x - mean)(x - mean)' / (n - 1). It needs clearly more rows than assets."""

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        super().check_shape(n_rows, n_assets)
        self._require_rows(
            n_rows,
            rows_for_full_rank(n_assets),
            f" for {n_assets} assets (with fewer it is singular, or nearly so)",
            ", or a shrinkage method such as ledoit_wolf",
        )

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        return estimate_without_duplicates(sample_covariance, returns, self.diagnostics_)
