"""The base of every estimator of one covariance matrix."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..core.errors import EstimationError, InputError
from .checks import aligned_sectors, checked_covariance, checked_returns, checked_width, refuse_constant
from .moments import log_likelihood
from .options import check_options

__all__ = ["CovarianceEstimator", "Diagnostics", "checked_covariance"]

Diagnostics = dict[tuple[str, str], float]


class CovarianceEstimator(BaseEstimator):
    """A subclass annotates its keyword-only options, which are checked from that, and writes `_estimate`.

    Attributes
    ----------
    covariance_ : (p, p) array, per period, in the order of the columns. Symmetric and positive definite.
    location_ : (p,) array of sample means.
    diagnostics_ : figures by (name, item), such as ("shrinkage", ""). Whatever was relaxed or repaired is
        under ("repair", what).
    """

    needs_sectors: ClassVar[bool] = False
    min_rows: ClassVar[int] = 4

    covariance_: np.ndarray
    location_: np.ndarray
    diagnostics_: Diagnostics

    @property
    def lookback_windows(self) -> int:
        """How many earlier windows' `window_statistic` a rolling run should pass to `fit`."""
        return 0

    def window_statistic(self, X: Any) -> float:
        """What later windows need to know of this one. Only where `lookback_windows` is above 0."""
        raise NotImplementedError(f"{type(self).__name__} does not look back over earlier windows")

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        """Raise if the options are not valid, or if the method has no answer at this size."""
        check_options(self)
        self._require_rows(n_rows, self.min_rows)

    def fit(self, X: Any, y: Any = None, *, sectors: Any = None, earlier: Sequence[float] = ()) -> Self:
        """Estimate the covariance of X, complete returns as rows by assets, oldest row first.

        `sectors` is a Series by ticker, or a sequence in the order of the columns; NaN is no sector.
        `earlier` holds the `window_statistic` of earlier windows, oldest first. `y` is ignored.
        """
        returns, labels, means = checked_returns(X)
        self.check_shape(*returns.shape)
        refuse_constant(returns, labels, means)
        is_frame = isinstance(X, pd.DataFrame)
        if sectors is not None:
            sectors = aligned_sectors(sectors, labels, by_label=is_frame)
        elif self.needs_sectors:
            raise InputError(f"{type(self).__name__} needs sectors: call fit(returns, sectors=...)")
        self.location_ = means
        self.diagnostics_ = {}
        self._earlier = tuple(earlier)
        self.covariance_ = checked_covariance(self._estimate(returns, sectors), labels)
        self.n_features_in_ = len(labels)
        self._tickers = labels if is_frame else None
        return self

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._tickers is None:
            raise AttributeError("the estimator was fitted on an array, which has no column names")
        return self._tickers.to_numpy(dtype=object)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean Gaussian log-likelihood of the rows of X. A DataFrame is aligned by ticker."""
        check_is_fitted(self, "covariance_")
        returns, labels, _ = checked_returns(X)
        checked_width(returns, self)
        if isinstance(X, pd.DataFrame) and self._tickers is not None and not labels.equals(self._tickers):
            if set(labels) != set(self._tickers):
                raise InputError("X must hold the same tickers as the returns that were fitted")
            returns = returns[:, labels.get_indexer(self._tickers)]
        return log_likelihood(returns - self.location_, self.covariance_) / len(returns)

    def _require_rows(self, n_rows: int, least: int, purpose: str = "", remedy: str = "") -> None:
        if n_rows < least:
            raise EstimationError(
                f"{type(self).__name__} needs at least {least} rows of returns{purpose}, but has "
                f"n_samples = {n_rows}. Use a longer window{remedy}"
            )

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        """The covariance of finite, read-only `returns`, which are not centred and have no constant column.

        `location_` is set, and `diagnostics_` is empty. `sectors` holds text, or None for no sector.
        """
        raise NotImplementedError
