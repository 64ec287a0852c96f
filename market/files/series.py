"""Single series: the risk-free rate and the benchmark's level."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.data_settings import DataSettings, MarketName
from ...core.errors import InputError, list_some
from ..yields import discount_to_yield
from .names import UNITS_IN_ONE, chosen_header, header_key, role_of
from .panels import Panels, read_panels

_INDEX_NAMES = {"sp500": ("gspc", "spx", "sp500", "spxindex"), "hsi": ("hsi", "hangseng", "hsiindex")}
_BILL_DAYS = {"dtb3": 91, "tb3ms": 91, "wtb3ms": 91, "irx": 91, "dtb4wk": 28, "dtb6": 182, "tb6ms": 182}
_ACT_360 = {"sofr", "effr", "dff", "fedfunds", "libor", "euribor"}
_QUOTED_IN_PERCENT = {*_BILL_DAYS, *_ACT_360, "dgs1mo", "dgs3mo", "gs3m"}
_LARGEST_FRACTION = 0.3  # No market here has paid 30% a year, but all have paid under 0.3%.
_LARGEST_PERCENT = 25  # Tells the rate SOFR from the fund of that name, which costs about 100.
_OTHER_RATES = re.compile(r"dgs\d+(mo)?|dtb1yr|gs\d+|tnx|hibor.*|riskfree(rate)?|annualrate|yield")


def rates_among(panels: Panels) -> list[str]:
    """The series that have an interest rate's name and size."""
    frame = panels.frames["value"]
    return [
        name
        for name, header in panels.headers.items()
        if name in frame
        and any(map(_names_a_rate, (name, header)))
        and not (np.abs(frame[name].to_numpy()) >= _LARGEST_PERCENT).any()
    ]


def _names_a_rate(label: str) -> bool:
    key = header_key(label)
    # RATE in capitals is a ticker, like RF.
    return (
        key in _QUOTED_IN_PERCENT or bool(_OTHER_RATES.fullmatch(key)) or (key == "rate" and label != "RATE")
    )


def read_benchmark(path: Path, settings: DataSettings, market: MarketName | None) -> pd.Series:
    panels = read_panels(path, "benchmark", settings)
    levels = _choose(panels, "benchmark", settings, _INDEX_NAMES[market] if market else ())
    if (levels <= 0).any():
        raise InputError(
            f"{path.name} has the value {levels.min()} on {levels.idxmin():%Y-%m-%d}. "
            "The benchmark is an index's level, which is positive."
        )
    return levels


def read_rates(path: Path, settings: DataSettings) -> pd.Series:
    """Simple ACT/365 yields as fractions, by the day on which each became known."""
    panels = read_panels(path, "risk_free", settings)
    quoted = _choose(panels, "rate", settings, ())
    header = panels.headers[str(quoted.name)]
    # Above a column such as Close, the series is named by its ticker or its file.
    label = header if role_of(header) == "rate" else f"{quoted.name} {header}"
    words = set(re.findall(r"[a-z0-9]+", label.lower()))
    unit = "percent" if panels.percent_signs else settings.rate_unit or panels.units[str(quoted.name)]
    rates = quoted / UNITS_IN_ONE[unit or _rate_unit(path, quoted, words)]
    if rates.abs().max() >= 1:
        raise InputError(
            f"{path.name} has the rate {quoted[rates.abs().idxmax()]} on {rates.abs().idxmax():%Y-%m-%d}, "
            "which reads as 100% a year or more. Correct it, or check data.rate_unit."
        )

    bill_days = next((days for name, days in _BILL_DAYS.items() if name in words), None)
    basis = settings.rate_basis or ("discount" if bill_days else "act360" if words & _ACT_360 else "act365")
    if basis == "discount":
        rates = discount_to_yield(rates, bill_days or _BILL_DAYS["dtb3"])
    elif basis == "act360":
        rates = rates * 365 / 360
    return rates.set_axis(_known_on(pd.DatetimeIndex(rates.index))).rename("annual_rate")


def _rate_unit(path: Path, quoted: pd.Series, words: set[str]) -> str:
    # A published series that was divided by 100 has more than the three decimals of its source.
    as_published = words & _QUOTED_IN_PERCENT and np.allclose(quoted, quoted.round(3), rtol=0, atol=1e-6)
    if as_published or quoted.abs().max() > _LARGEST_FRACTION or not quoted.any():
        return "percent"
    raise InputError(
        f"{path.name} has rates of up to {quoted.max():g}, which may be percent or fractions. "
        'Set data.rate_unit to "percent" or "fraction".'
    )


def _known_on(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """A monthly, quarterly or yearly figure is an average, known only when its period is over."""
    if len(dates) < 2:
        return dates
    steps = np.diff(dates.to_numpy()) / np.timedelta64(1, "D")
    months = round(float(np.median(steps)) / 30.4)
    is_regular = steps.min() >= 25 and np.median(steps) - steps.min() < 7
    if not is_regular:
        return dates
    ends = dates + pd.offsets.MonthEnd(0)
    if months > 1:
        ends = ends + pd.offsets.MonthEnd(months - 1)
    return pd.DatetimeIndex(np.where(dates.day > 24, dates, ends), name="date")


def _choose(panels: Panels, role: str, settings: DataSettings, usual: tuple[str, ...]) -> pd.Series:
    """The series that the user named, else the only one, else the first with a usual name."""
    frame = panels.frames["value"]
    names = [str(name) for name in frame.columns]
    if chosen := chosen_header(role, settings):
        found = [name for name in names if chosen.lower() in (name.lower(), panels.headers[name].lower())]
    else:
        found = names if len(names) == 1 else [name for name in names if header_key(name) in usual]
    if len(found) != 1:
        raise InputError(
            f"{panels.name} has the series {list_some(names)}. Set data.columns.{role} to one of them."
        )
    series = frame.loc[:, found[0]].dropna()
    if series.empty or np.isinf(series).any():
        raise InputError(f"{panels.name} has no values, or infinite ones, for {found[0]}.")
    return series
