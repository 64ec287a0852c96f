"""A backfill's derived tables: the methods side by side, and how their forecasts turned out."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .differences import compare_methods
from .findings import summarise_findings
from .forecast_tests import bias, bias_margin, qlike, var_backtest
from .performance import (
    against_benchmark,
    drawdown,
    growth,
    mean,
    performance,
    ratio,
    trailing_periods,
    trailing_rms,
)

Columns = dict[str, np.ndarray]

_FORECASTS = ["model_vol", "forecast_vol", "calibrated", "var_95", "var_99", "es_95", "es_99"]
_PERIOD_COLUMNS = ["gross", "net", "turnover", "risk_free", "benchmark", *_FORECASTS]
_DECISION_COLUMNS = ["names", "effective_names", "gross_exposure"]


@dataclass(frozen=True)
class _Record:
    """One method's periods, each with the forecasts then in force, and its decisions. Both in date order."""

    method: str
    periods: Columns
    decisions: Columns
    periods_per_year: float

    def in_year(self, year: int) -> "_Record":
        periods, decisions = (
            {name: values[part["year"] == year] for name, values in part.items()}
            for part in (self.periods, self.decisions)
        )
        return _Record(self.method, periods, decisions, self.periods_per_year)

    @property
    def years(self) -> float:
        """By the calendar, since an exchange need not trade on the conventional number of days."""
        days = self.periods["date"].astype("datetime64[D]").astype(int)
        if len(days) < max(2, self.periods_per_year / 2):
            return len(days) / self.periods_per_year
        return float(days[-1] - days[0]) * len(days) / (len(days) - 1) / 365.25

    def forecast(self, column: str = "forecast_vol") -> np.ndarray:
        """The volatility forecast for one period."""
        return self.periods[column] / math.sqrt(self.periods_per_year)


def analyse_backfill(tables: dict[str, pd.DataFrame], periods_per_year: float) -> dict[str, pd.DataFrame]:
    """The tables that a backfill's report shows, by file name. docs/report.md lists their columns.

    Performance is net of costs. Forecasts are judged on gross returns, since they leave costs out.
    """
    records = _records(tables["returns"], tables["risk"], periods_per_year)
    paths = pd.concat([_path(record) for record in records], ignore_index=True)
    years = [
        {"method": record.method, "year": int(year), **_results(record.in_year(year))}
        for record in records
        for year in np.unique(record.periods["year"])
    ]
    returns = tables["returns"].astype({"net": float, "risk_free": float})
    net, rates = (returns.pivot(index="date", columns="method", values=name) for name in ("net", "risk_free"))
    return {
        "summary": pd.DataFrame([_summary(record) for record in records]),
        "by_year": pd.DataFrame(years, columns=["method", "year", *_results(records[0])]),
        "differences": compare_methods(net, net - rates, periods_per_year),
        "forecast_tests": pd.DataFrame([_forecast_tests(record) for record in records]),
        "var_tests": pd.DataFrame([_var_tests(record, level) for level in (99, 95) for record in records]),
        "paths": paths,
        **summarise_findings(tables),
    }


def _records(returns: pd.DataFrame, risk: pd.DataFrame, periods_per_year: float) -> list[_Record]:
    # An empty table's columns may have no type, which a merge refuses.
    keys = {"as_of": risk["as_of"].dtype, "method": risk["method"].dtype}
    periods = returns.astype(keys).merge(risk[[*keys, *_FORECASTS]], how="left", validate="many_to_one")
    return [
        _Record(
            method,
            _columns(periods, method, "date", _PERIOD_COLUMNS),
            _columns(risk, method, "as_of", _DECISION_COLUMNS),
            periods_per_year,
        )
        for method in risk["method"].unique()
    ]


def _columns(table: pd.DataFrame, method: str, date_column: str, names: list[str]) -> Columns:
    rows = table.loc[table["method"] == method].sort_values(date_column)
    dates = rows[date_column].to_numpy(dtype="datetime64[ns]")
    years = dates.astype("datetime64[Y]").astype(int) + 1970
    return {"date": dates, "year": years, **{name: rows[name].to_numpy(dtype=float) for name in names}}


def _results(record: _Record) -> dict[str, float]:
    """The figures that are given both for the whole run and for each year."""
    periods = record.periods
    years = record.years
    return {
        "periods": len(periods["net"]),
        **performance(periods["net"], periods["risk_free"], record.periods_per_year, years),
        "turnover": mean(periods["turnover"]),
        "annual_cost": ratio(np.sum(periods["gross"] - periods["net"]), years),
        "bias": bias(periods["gross"], record.forecast()),
    }


def _summary(record: _Record) -> dict[str, object]:
    periods, decisions = record.periods, record.decisions
    dates = pd.DatetimeIndex(periods["date"])
    return {
        "method": record.method,
        "start": dates.min(),
        "end": dates.max(),
        "rebalances": len(decisions["date"]),
        **_results(record),
        **against_benchmark(periods["net"], periods["benchmark"], record.periods_per_year),
        **{name: mean(decisions[name]) for name in ("names", "effective_names", "gross_exposure")},
    }


def _forecast_tests(record: _Record) -> dict[str, object]:
    gross, forecast, model = record.periods["gross"], record.forecast(), record.forecast("model_vol")
    calibrated = record.periods["calibrated"] == 1
    margin = bias_margin(gross, forecast)
    return {
        "method": record.method,
        "calibrated_share": ratio(calibrated.sum(), len(calibrated)),
        "bias": bias(gross, forecast),
        "band_low": 1 - margin,
        "band_high": 1 + margin,
        "calibrated_bias": bias(gross[calibrated], forecast[calibrated]),
        "model_bias": bias(gross, model),
        "qlike": qlike(gross, forecast),
        "model_qlike": qlike(gross, model),
    }


def _var_tests(record: _Record, percent: int) -> dict[str, object]:
    gross, var, shortfall = (record.periods[name] for name in ("gross", f"var_{percent}", f"es_{percent}"))
    level = percent / 100
    return {"method": record.method, "level": level, **var_backtest(gross, var, shortfall, level)}


def _path(record: _Record) -> pd.DataFrame:
    periods, window = record.periods, trailing_periods(record.periods_per_year)
    return pd.DataFrame(
        {
            "date": periods["date"],
            "method": record.method,
            "value": growth(periods["net"]),
            "drawdown": drawdown(periods["net"]),
            "realised_vol": trailing_rms(periods["gross"], window) * math.sqrt(record.periods_per_year),
            "forecast_vol": trailing_rms(periods["forecast_vol"], window),
            "model_vol": trailing_rms(periods["model_vol"], window),
        }
    )
