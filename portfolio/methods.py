"""A covariance method as a walk forward uses it: an estimator, its window, and what it returns."""

import inspect
import pkgutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.digest import digest
from ..core.errors import EstimationError, InputError
from ..core.strategy import BASELINE, DEFAULT_WINDOW
from ..estimators import CovarianceEstimator, checked_covariance, make_estimator
from ..estimators.base import Diagnostics
from ..estimators.means import james_stein_mean


@dataclass(frozen=True)
class Estimate:
    """Annualised moments of one window."""

    covariance: np.ndarray | None
    means: np.ndarray
    diagnostics: Diagnostics
    returns: np.ndarray | None = None
    """In place of a matrix, for the baseline: the sample covariance of these, which is never formed."""
    periods_per_year: float = 1.0

    def times(self, weights: np.ndarray) -> np.ndarray:
        """Covariance times weights. Weights beyond the window's stocks are uncorrelated, of average variance."""
        own, others = np.split(weights, [len(self.means)])
        if self.returns is None:
            product = own @ self.covariance
        else:
            portfolio = self.returns @ own
            product = (
                (portfolio - portfolio.mean()) @ self.returns * self.periods_per_year / (len(portfolio) - 1)
            )
        return np.concatenate([product, others * self.mean_variance]) if len(others) else product

    @property
    def mean_variance(self) -> float:
        if self.returns is not None:
            return float(self.returns.var(axis=0, ddof=1).mean()) * self.periods_per_year
        return float(np.trace(np.asarray(self.covariance))) / len(self.means)


@dataclass(frozen=True)
class Method:
    label: str
    estimator: Any
    """None for the equal-weight baseline."""
    min_rows: int
    max_rows: int

    @property
    def needs_sectors(self) -> bool:
        return getattr(self.estimator, "needs_sectors", False)

    @property
    def lookback_windows(self) -> int:
        return getattr(self.estimator, "lookback_windows", 0)

    @cached_property
    def fingerprint(self) -> str:
        """The estimator's class, options and source file, so that a user's edit is not served from the cache."""
        kind, source = type(self.estimator), b""
        with suppress(TypeError, OSError):
            source = Path(inspect.getfile(kind)).read_bytes()
        options = self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}
        return digest(
            kind.__module__, kind.__qualname__, source, *(x for pair in sorted(options.items()) for x in pair)
        )

    def check_shape(self, rows: int, stocks: int, day: str) -> None:
        if isinstance(self.estimator, CovarianceEstimator):
            try:
                self.estimator.check_shape(rows, stocks)
            except EstimationError as error:
                raise InputError(f"{self.label} cannot work on {day}: {error}") from None

    def estimate(
        self,
        window: pd.DataFrame,
        sectors: np.ndarray | None,
        earlier: Sequence[float],
        periods_per_year: float,
        means: str | None,
    ) -> Estimate:
        """Fit a complete window. `means` names the estimator of the means, if any is needed."""
        returns = window.to_numpy()
        expected = np.zeros(returns.shape[1])
        if self.estimator is None:
            return Estimate(None, expected, {}, returns, periods_per_year)
        fitted: Any = make_estimator(self.estimator)
        if isinstance(fitted, CovarianceEstimator):
            covariance = fitted.fit(window, sectors=sectors, earlier=earlier).covariance_
        else:
            covariance = _fit_foreign(fitted, window.copy(), sectors)
        if means is not None:
            expected = (
                james_stein_mean(returns, covariance) if means == "james_stein" else returns.mean(axis=0)
            )
        covariance *= periods_per_year
        diagnostics = fitted.diagnostics_ if isinstance(fitted, CovarianceEstimator) else {}
        return Estimate(covariance, expected * periods_per_year, diagnostics)


def build_estimator(method: Any, options: dict[str, Any] | None = None) -> Any:
    """An estimator from a name, an instance, or the path `module:Class` of a user's own. None for the baseline."""
    if isinstance(method, str) and method == BASELINE:
        return None
    if isinstance(method, str) and ":" in method:
        try:
            method = pkgutil.resolve_name(method)()
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(f"Cannot make the estimator {method!r}: {error}.") from None
    return make_estimator(method, **(options or {}))


def build_method(
    method: Any,
    periods_per_year: float,
    *,
    label: str | None = None,
    window: int | None = None,
    options: dict[str, Any] | None = None,
    seed: int | None = None,
) -> Method:
    """With no `window`, an estimator that prefers a longer one than the default gets what history there is."""
    estimator = build_estimator(method, options)
    known = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if "random_state" in known and "random_state" not in (options or {}):
        own_seed = known["random_state"]
        estimator.set_params(random_state=seed if seed is not None else 0 if own_seed is None else own_seed)
    if "periods_per_year" in known and known["periods_per_year"] is None:
        estimator.set_params(periods_per_year=periods_per_year)
    label = label or (method if isinstance(method, str) else type(method).__name__)
    if window is not None:
        return Method(label, estimator, window, window)
    preferred = round(getattr(estimator, "preferred_years", 0) * periods_per_year)
    return Method(label, estimator, DEFAULT_WINDOW, max(DEFAULT_WINDOW, preferred))


def _fit_foreign(estimator: Any, window: pd.DataFrame, sectors: np.ndarray | None) -> np.ndarray:
    takes_sectors = sectors is not None and "sectors" in inspect.signature(estimator.fit).parameters
    estimator.fit(window, **({"sectors": pd.Series(sectors, window.columns)} if takes_sectors else {}))
    covariance = getattr(estimator, "covariance_", None)
    if covariance is None:
        raise InputError(f"{type(estimator).__name__}.fit did not set covariance_.")
    if isinstance(covariance, pd.DataFrame) and set(covariance.columns) == set(window.columns):
        covariance = covariance.loc[window.columns, window.columns]
    return checked_covariance(np.array(covariance, dtype=float), window.columns)
