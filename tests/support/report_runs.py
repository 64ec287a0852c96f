"""Simulated runs, as the tables and the manifest that a report is made from. Their true risk is known."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from covpool.risk.backfill import analyse_backfill
from covpool.risk.rebalance import LivePortfolio, analyse_rebalance

METHODS = ("adaptive", "sector_linpool", "equal_weight")
SECTORS = ("Energy", "Utilities", "Financials")
TODAY = pd.Timestamp("2024-06-28")

_RECORDS = {
    "diagnostics": ["as_of", "method", "name", "item", "value"],
    "events": ["as_of", "method", "kind", "detail"],
    "binding_limits": ["as_of", "method", "limit", "bound", "value"],
    "exclusions": ["as_of", "ticker", "reason"],
    "data_issues": ["date", "ticker", "check", "action", "known_on", "detail"],
    "coverage": ["date", "members", "priced"],
}


def empty_records():
    return {name: pd.DataFrame(columns=columns) for name, columns in _RECORDS.items()}


def _records(dates, method, sectors, ticker):
    links = [f"{receiver} <- {donor}" for receiver in sectors for donor in sectors]
    rows = {
        "diagnostics": [(day, method, "shrinkage", "", 0.2 + day.month / 100) for day in dates]
        + [(day, method, "pool_weight", link, 1 / len(sectors)) for day in dates for link in links],
        "events": [(dates[-1], method, "frozen", f"{ticker} did not trade")],
        "binding_limits": [(dates[-1], method, f"weight: {ticker}", 0.05, 0.05)],
        "exclusions": [(dates[-1], ticker, "short history")],
        "data_issues": [(dates[0], ticker, "spike", "masked", dates[0], f"{ticker} jumped and came back")],
        "coverage": [(day, 50, 48) for day in dates],
    }
    return {name: pd.DataFrame(rows[name], columns=columns) for name, columns in _RECORDS.items()}


def _risk(dates, method, volatility, periods_per_year, calibrated):
    scale = volatility / np.sqrt(periods_per_year)
    figures = {"model_vol": volatility / 1.25, "forecast_vol": volatility, "calibrated": calibrated}
    for percent in (95, 99):
        quantile = norm.ppf(percent / 100)
        figures[f"var_{percent}"] = scale * quantile
        figures[f"es_{percent}"] = scale * norm.pdf(quantile) / (1 - percent / 100)
    turnover = np.where(np.arange(len(dates)), 0.2, np.nan)
    book = {"cost": 2e-4, "names": 30, "effective_names": 21.5, "gross_exposure": 1.0, "universe": 48}
    return pd.DataFrame({"as_of": dates, "method": method, **figures, "turnover": turnover, **book})


def _manifest(kind, methods, periods_per_year, **more):
    blank = dict.fromkeys(
        ["market", "currency", "start", "end", "as_of", "snapshot", "previous_run", "orders"]
    )
    identity = {"format_version": 1, "data_digest": "d1g", "code_version": "0.1.0", "code_digest": "c0de"}
    return {
        **blank,
        **identity,
        "kind": kind,
        "name": "trial",
        "run_id": "run-1",
        "traded_method": methods[0],
        "methods": list(methods),
        "failures": {},
        "periods_per_year": periods_per_year,
        "has_risk_free": True,
        "simulated": False,
        "notes": [],
        "settings": {"schedule": {"every": "month", "lag": 1}},
        "starting_point": "cash",
        **more,
    }


def backfill_tables(periods=756, methods=METHODS, every=21, monthly=False, rates=True, calibrated=True):
    """Each method is a tenth riskier than the one before. Every forecast is right, every model 20% low."""
    rng = np.random.default_rng(0)
    periods_per_year = 12 if monthly else 252
    days = pd.date_range(end=TODAY, periods=periods + 1, freq="BME" if monthly else "B")
    decisions = days[: max(periods, 1) : every]
    in_force = np.arange(periods) // every
    regime = 0.1 * np.exp(0.4 * np.sin(np.arange(len(decisions)) * every / 150))
    market = rng.standard_normal(periods)
    risk, returns = [], []
    for place, method in enumerate(methods):
        volatility = regime * 1.1**place
        shocks = 0.9 * market + np.sqrt(0.19) * rng.standard_normal(periods)
        gross = volatility[in_force] / np.sqrt(periods_per_year) * shocks
        columns = {
            "date": days[1:],
            "method": method,
            "gross": gross,
            "net": gross - 2e-4 * (np.arange(periods) % every == 0),
            "turnover": np.where(np.arange(periods) % every == 0, 0.2, np.nan),
            "risk_free": 0.02 / periods_per_year if rates else np.nan,
            "benchmark": 0.01 * market if rates else np.nan,
            "as_of": decisions[in_force],
        }
        returns.append(pd.DataFrame(columns))
        risk.append(_risk(decisions, method, volatility, periods_per_year, calibrated))
    tables = {"returns": pd.concat(returns, ignore_index=True), "risk": pd.concat(risk, ignore_index=True)}
    return {**tables, **_records(decisions, methods[0], SECTORS, "S000")}


def backfill_run(tables=None, periods_per_year=252, **manifest):
    tables = backfill_tables() if tables is None else tables
    manifest = {"start": str(tables["risk"]["as_of"].min().date()), "end": str(TODAY.date()), **manifest}
    manifest = {
        **_manifest("backfill", list(tables["risk"]["method"].unique()), periods_per_year),
        **manifest,
    }
    return manifest, {**tables, **analyse_backfill(tables, periods_per_year)}


def live_portfolio(tickers=None, sectors=SECTORS, methods=METHODS, periods=600, **changes):
    """A one-factor market in which stock i has a beta that rises with i."""
    rng = np.random.default_rng(1)
    tickers = pd.Index(tickers or [f"S{number:03}" for number in range(30)])
    days = pd.bdate_range(end=TODAY, periods=periods)
    betas, market = np.linspace(0.5, 1.5, len(tickers)), 0.01 * rng.standard_normal(periods)
    history = np.outer(market, betas) + 0.01 * rng.standard_normal((periods, len(tickers)))
    matrix = pd.DataFrame(252e-4 * (np.outer(betas, betas) + np.eye(len(tickers))), tickers, tickers)
    weights, before = (pd.Series(rng.dirichlet(np.ones(len(tickers))), tickers) for _ in range(2))
    fields = {
        "as_of": TODAY,
        "method": methods[0],
        "weights": weights,
        "covariances": {method: matrix * 1.21**place for place, method in enumerate(methods[:-1])},
        "history": pd.DataFrame(history, days, tickers),
        "periods_per_year": 252,
        "sectors": pd.Series(np.resize(sectors, len(tickers)), tickers),
        "benchmark_returns": pd.Series(market, days),
        "benchmark_weights": pd.Series(1 / len(tickers), tickers),
        "starting_weights": before,
        "previous_weights": before,
        "previous_forecast_vol": 0.15,
    }
    return LivePortfolio(**{**fields, **changes})


def rebalance_run(live=None, calibrated=True, with_orders=False, **manifest):
    live = live_portfolio() if live is None else live
    methods = list(dict.fromkeys([live.method, *live.covariances, "equal_weight"]))
    matrix = live.covariance
    weights = live.held.reindex(matrix.index, fill_value=0)
    volatility = np.sqrt(weights @ matrix @ weights)
    held = pd.DataFrame({"as_of": TODAY, "ticker": live.held.index, "weight": live.held.to_numpy()})
    parts = held.assign(contribution=held["ticker"].map(weights * (matrix @ weights) / volatility))
    sectors = SECTORS if live.sectors is None else live.sectors.dropna().unique()
    tables = {
        "weights": pd.concat([held.assign(method=method) for method in methods], ignore_index=True),
        "risk": pd.concat([_risk([TODAY], method, 1.25 * volatility, 252, calibrated) for method in methods]),
        "risk_contributions": parts.assign(method=live.method),
        **_records([TODAY], live.method, sectors, live.held.index[0]),
    }
    if with_orders:
        shares = (held["weight"] * 1e4).round()
        figures = {"weight_before": 0.0, "target_weight": held["weight"], "weight_after": shares / 1e4}
        tables["trades"] = held[["ticker"]].assign(
            shares=shares, price=100.0, value=100 * shares, cost=shares / 20, note="", **figures
        )
        cash = {"value": 1e6, "cash_before": 1e6, "cash_after": 120.0, "costs": 500.0}
        manifest["orders"] = {**cash, "rounding_distance": 1e-4, "rounded_vol": volatility}
    manifest = _manifest("rebalance", methods, live.periods_per_year, as_of=str(TODAY.date()), **manifest)
    return manifest, {**tables, **analyse_rebalance(live, tables)}
