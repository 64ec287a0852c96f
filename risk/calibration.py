"""Correcting a model's risk forecast by its own past record."""

from typing import NamedTuple

import numpy as np

RECORD_YEARS = 5.0


class Forecast(NamedTuple):
    """Annualised volatility, and one-period losses as positive fractions of the portfolio's value."""

    forecast_vol: float
    calibrated: bool
    var_95: float
    var_99: float
    es_95: float
    es_99: float


def calibrate(model_vol: float, past_z: np.ndarray, periods_per_year: float) -> Forecast:
    """The forecast that `model_vol` implies, given past returns over their own model volatility."""
    z = np.asarray(past_z, dtype=float)[-round(RECORD_YEARS * periods_per_year) :]
    z = z[np.isfinite(z)]
    calibrated = len(z) >= max(12, periods_per_year / 4)
    weights = 0.5 ** (np.arange(len(z))[::-1] / periods_per_year)
    vol = model_vol * float(np.sqrt(weights @ z**2 / weights.sum())) if calibrated else model_vol
    losses = vol / periods_per_year**0.5 * np.array([1.561, 2.606, 2.239, 3.449])
    return Forecast(vol, calibrated, *losses.tolist())
