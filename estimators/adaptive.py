"""The default risk model: fast betas and volatilities on slow, shrunk residual correlations."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field

from ..core.errors import InputError
from .adaptive_correlation import residual_correlation
from .base import CovarianceEstimator
from .completion import complete_window
from .decay import decay_weights, infer_periods_per_year, rows_for_days, running_means
from .moments import gram, squared_norms, standardise

MARKET_REVERSION = 0.25
VOLATILITY_POOLING = 0.1
LAGGED_BETA_SHARE = 0.3
TREND_VARIANCE = 0.01
SAMPLE_SHARE = 0.2
NEWS_SHARE = 0.1  # of the sample's weight
# In standard deviations. A jump on a stock's own news says little about its beta or its correlations.
BETA_CLIP = 2.0
CORRELATION_CLIP = 4.0
STALE_RUN = 5

# Keeps a stock that the market explains in full, such as the only one, off zero. A share of its volatility.
_LEAST_RESIDUAL = 1e-3
_SD_PER_MEAN_ABSOLUTE = 1.35  # of a t distribution with 5 degrees of freedom


class HalfLives(NamedTuple):
    """In rows. The defaults are for trading days."""

    turbulence: float = 2
    news: float = 10
    volatility: float = 32
    beta: float = 63
    level: float = 252
    structure: float = 504

    @classmethod
    def at(cls, periods_per_year: float) -> Self:
        return cls(*(rows_for_days(days, periods_per_year) for days in cls()))


class Adaptive(CovarianceEstimator):
    """Sigma = 0.8 (v b b' + D R D) + 0.2 S, a forecast for the weeks after the window's last row.

    The market's variance v, the betas b and the residual volatilities D follow recent data. The residual
    correlation R uses years of it, shrunk by QIS (Ledoit and Wolf 2022) toward sector blocks where there
    are sectors. S is a robust sample covariance, which has no factor. The rows must be in time order.

    Parameters
    ----------
    periods_per_year : sets the half-lives. None infers it from a DatetimeIndex, or else takes 252.

    Attributes
    ----------
    betas_ : (p,) array, on the stocks' equal-weight mean.
    periods_per_year_ : the frequency that was used.
    """

    preferred_years: ClassVar[float] = 5.0

    def __init__(self, *, periods_per_year: Annotated[float, Field(ge=1)] | None = None) -> None:
        self.periods_per_year = periods_per_year

    def fit(self, X: Any, y: Any = None, *, sectors: Any = None, earlier: Sequence[float] = ()) -> Self:
        dates = getattr(X, "index", None)
        if isinstance(dates, pd.DatetimeIndex) and not dates.is_monotonic_increasing:
            raise InputError("Adaptive weights rows by their age. Sort the returns by date, oldest first.")
        self.periods_per_year_ = self.periods_per_year or infer_periods_per_year(dates)
        return super().fit(X, y, sectors=sectors, earlier=earlier)

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        n_rows, lives = len(returns), HalfLives.at(self.periods_per_year_)
        standard, volatilities = standardise(self._without_stale_runs(returns))
        # Every column stays in units of its own volatility until the end.
        market = standard @ volatilities / len(volatilities)
        turbulence = running_means(squared_norms(standard) / len(volatilities), lives.turbulence)[1:]
        regression = _Regression(market, 1 / np.maximum(turbulence, 0.02))

        slow_betas = regression.slopes(standard, lives.structure)
        residuals = standard
        residuals -= np.outer(market, slow_betas)
        sizes = np.abs(residuals)
        spreads = running_means(sizes, lives.volatility)[:-1]
        spreads += _LEAST_RESIDUAL
        spreads *= _SD_PER_MEAN_ABSOLUTE
        specific = _specific_volatilities(sizes, lives)

        scores = np.clip(residuals / spreads, -CORRELATION_CLIP, CORRELATION_CLIP)
        dispersion = np.sqrt(squared_norms(scores) / len(volatilities))[:, None]
        spreads *= BETA_CLIP * dispersion
        np.clip(residuals, -spreads, spreads, out=residuals)
        betas = slow_betas + regression.slopes(residuals, lives.beta)
        betas += LAGGED_BETA_SHARE * regression.lagged().slopes(residuals, lives.level)
        self.betas_ = betas * volatilities

        scores /= np.sqrt(np.maximum(dispersion, 0.1))
        covariance = residual_correlation(scores, decay_weights(n_rows, lives.structure), sectors)
        specific *= volatilities
        covariance *= np.outer(specific, specific)
        market_variance = _market_variance(market, lives)
        trend = _trend_loadings(scores, lives.beta) * specific
        factors = np.array([np.sqrt(market_variance) * self.betas_, trend])
        covariance += factors.T @ factors

        clipped = residuals
        clipped += np.outer(market, slow_betas)
        clipped *= volatilities
        weights = (1 - NEWS_SHARE) * regression.weights(lives.level)
        _blend_in_sample(covariance, clipped, weights + NEWS_SHARE * regression.weights(lives.news))

        self.diagnostics_["market volatility", ""] = float(np.sqrt(market_variance * self.periods_per_year_))
        self.diagnostics_["market share of variance", ""] = float(
            np.mean(factors[0] ** 2 / covariance.diagonal())
        )
        return covariance

    def _without_stale_runs(self, returns: np.ndarray) -> np.ndarray:
        """A price that stands still is a gap. Taken as it is, it would make the stock look safe."""
        still = returns == 0
        starts = max(len(returns) - STALE_RUN + 1, 0)
        runs = np.logical_and.reduce([still[step : starts + step] for step in range(STALE_RUN)])
        if not runs.any():
            return returns
        stale = np.zeros_like(still)
        for step in range(STALE_RUN):
            stale[step : starts + step] |= runs
        self.diagnostics_["repair", "stale returns refilled"] = float(stale.sum())
        return complete_window(np.where(stale, np.nan, returns))


class _Regression(NamedTuple):
    """On one factor, with turbulent rows weighted down so that a crisis does not decide the result."""

    factor: np.ndarray
    calm: np.ndarray

    def weights(self, half_life: float) -> np.ndarray:
        weights = decay_weights(len(self.calm), half_life) * self.calm
        return weights / weights.sum()

    def slopes(self, columns: np.ndarray, half_life: float) -> np.ndarray:
        weighted = self.weights(half_life) * self.factor
        return weighted @ columns / (weighted @ self.factor or 1.0)

    def lagged(self) -> "_Regression":
        """A stock that trades slowly shows part of its beta a row late (Dimson 1979)."""
        return _Regression(np.append(0.0, self.factor[:-1]), self.calm)


def _market_variance(market: np.ndarray, lives: HalfLives) -> float:
    """The recent variance, part of the way back to its long-run level."""
    recent, usual = (
        float(decay_weights(len(market), life) @ market**2) for life in (lives.volatility, lives.structure)
    )
    return recent ** (1 - MARKET_REVERSION) * usual**MARKET_REVERSION * len(market) / (len(market) - 1)


def _specific_volatilities(sizes: np.ndarray, lives: HalfLives) -> np.ndarray:
    """The long-run level, jumps included, times the recent change in absolute size, which jumps move less.

    A stock's change is pulled toward the change that all stocks share.
    """
    n_rows = len(sizes)
    recent, usual = decay_weights(n_rows, lives.volatility), decay_weights(n_rows, lives.level)
    changes = np.log((recent @ sizes + _LEAST_RESIDUAL) / (usual @ sizes + _LEAST_RESIDUAL))
    changes += VOLATILITY_POOLING * (changes.mean() - changes)
    levels = np.sqrt(usual @ sizes**2 * n_rows / (n_rows - 2) + _LEAST_RESIDUAL**2)
    return levels * np.exp(changes)


def _blend_in_sample(model: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    """In place. An optimiser finds the hedges that only the model believes in, and the sample prices them.

    Clipping and calm rows make the sample too small, so it is scaled to the model's typical variance.
    """
    rows *= np.sqrt(weights)[:, None]
    shortfall = np.exp(np.mean(np.log(model.diagonal() / squared_norms(rows.T))))
    model *= 1 - SAMPLE_SHARE
    model += gram(rows, 1 / (SAMPLE_SHARE * shortfall))


def _trend_loadings(scores: np.ndarray, half_life: float) -> np.ndarray:
    """Recent winners move together, and against recent losers, before a long history can show it."""
    trends = decay_weights(len(scores), half_life) @ scores
    return trends * np.sqrt(TREND_VARIANCE / (np.mean(trends**2) + 1e-12))
