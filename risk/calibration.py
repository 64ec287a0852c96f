"""Correcting a model's risk forecast by its own past record.

An optimiser seeks out the errors in a covariance matrix, so the matrix understates the risk of the portfolio
that was built on it. The record is z, each past return over the model volatility that was then in force.
"""

import math
from typing import NamedTuple

import numpy as np

from ..estimators.decay import decay_weights, rows_for_days

RECORD_YEARS = 5.0
HALF_LIFE_YEARS = 3.0
# A model that has just been surprised tends to stay wrong for some weeks.
RECENT_SHARE, RECENT_HALF_LIFE_DAYS = 0.15, 10
# In typical sizes of z. A crash counts for much, but a bad price cannot spoil years of forecasts.
FREAK = 10.0
# In standard errors. See `_scale`.
BURST_ALLOWANCE = 0.75

_RECENT_CLIP = 3.0  # standard deviations, since a few days carry that share
_LEAST_YEARS, _LEAST_PERIODS = 0.25, 12
_TAILS = np.array([0.05, 0.01])
# VaR and expected shortfall at those tails of a t distribution with 5 degrees of freedom and variance 1.
_T_LOSSES = np.array([[1.5608, 2.6065], [2.2387, 3.4488]])
# The record and the t distribution weigh the same when this many observations lie beyond the quantile.
_PRIOR_TAIL_PERIODS = 3


class Forecast(NamedTuple):
    """Annualised volatility, and one-period losses as positive fractions of the portfolio's value."""

    forecast_vol: float
    calibrated: bool
    var_95: float
    var_99: float
    es_95: float
    es_99: float


def calibrate(model_vol: float, past_z: np.ndarray, periods_per_year: float) -> Forecast:
    """The forecast that an annualised `model_vol` implies, given the record up to today, oldest first.

    Only the last RECORD_YEARS count. With under three months or twelve periods the model's volatility stands,
    and the losses are those of a t distribution.
    """
    z = np.asarray(past_z, dtype=float)[-round(RECORD_YEARS * periods_per_year) :]
    z = z[np.isfinite(z)]
    sizes = np.sort(np.abs(z[z != 0]))
    calibrated = len(sizes) >= max(_LEAST_PERIODS, _LEAST_YEARS * periods_per_year)
    scale, losses = 1.0, _T_LOSSES
    if calibrated:
        # Two thirds of a normal variable lie within one standard deviation. A short record allows less.
        typical = sizes[2 * len(sizes) // 3]
        bound = typical * min(FREAK, max(4, math.sqrt(len(z)) / 2))
        z = np.clip(z, -bound, bound)
        drift = min(max(z.mean(), -typical / 3), typical / 3)
        scale = _scale(z - drift, periods_per_year)
        losses = _losses(z, scale)
    per_period = model_vol / math.sqrt(periods_per_year)
    return Forecast(float(model_vol * scale), bool(calibrated), *(per_period * losses).ravel().tolist())


def _scale(z: np.ndarray, periods_per_year: float) -> float:
    """The root of a weighted mean of z squared, with two allowances for the error in that mean.

    One is a t distribution's, for a short record. The other is for bursts: a record in which risk comes in
    rare bursts usually holds too few of them. It is the standard error from monthly blocks, beyond what
    independent normal returns would give.
    """
    weights = decay_weights(len(z), HALF_LIFE_YEARS * periods_per_year)
    variance, concentration = weights @ z**2, weights @ weights
    months = np.arange(0, len(z), max(1, round(periods_per_year / 12)))
    surprises = np.add.reduceat((weights * (z**2 / variance - 1))[::-1], months)
    bursts = math.sqrt(max(surprises @ surprises - 2 * concentration, 0))
    recent = decay_weights(len(z), rows_for_days(RECENT_HALF_LIFE_DAYS, periods_per_year))
    variance += RECENT_SHARE * (recent - weights) @ np.minimum(z**2, _RECENT_CLIP**2 * variance)
    return math.sqrt(variance * (1 + BURST_ALLOWANCE * bursts) / (1 - 2 * concentration))


def _losses(z: np.ndarray, scale: float) -> np.ndarray:
    """VaR and expected shortfall by tail: the record's own, blended with the t distribution's."""
    worst = np.sort(-z)[::-1]
    ranks, in_tail = np.arange(1, len(z) + 1), _TAILS * (len(z) + 1)
    observed = np.array([np.interp(in_tail, ranks, each) for each in (worst, np.cumsum(worst) / ranks)])
    # A record of steady gains is no promise of more: a loss is at least half of the t distribution's.
    assumed = scale * _T_LOSSES
    trust = np.maximum(in_tail - 1, 0) / (in_tail - 1 + _PRIOR_TAIL_PERIODS)
    blend = assumed + trust * (np.maximum(observed, assumed / 2) - assumed)
    return np.maximum.accumulate(np.maximum.accumulate(blend, axis=0), axis=1)
