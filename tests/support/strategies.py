"""Strategies on a small simulated market, and reading what a run stored."""

import json
from pathlib import Path

import pandas as pd

from covpool.market.simulation import simulate_market

MARKET = simulate_market(stocks=24, days=400, seed=5)

_DEFAULTS = {
    "name": "small",
    "data.prices": "prices.parquet",
    "data.sectors": "sectors.csv",
    "data.membership": "members.csv",
    "data.risk_free": "rates.csv",
    "estimation.methods": ["ledoit_wolf", "rcme"],
    "estimation.window": 120,
    "portfolio.max_weight": 0.2,
    "portfolio.cost_bps": 10,
}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value).replace("Infinity", "inf")


def write_strategy(folder, settings=None, prices=None):
    """The path of a strategy file. `settings` are by dotted name, and None removes one."""
    MARKET.write(folder)
    if prices is not None:
        prices.reset_index().to_parquet(folder / "prices.parquet")
    lines = [
        f"{key} = {_toml(value)}"
        for key, value in (_DEFAULTS | (settings or {})).items()
        if value is not None
    ]
    (folder / "strategy.toml").write_text("\n".join(lines))
    return str(folder / "strategy.toml")


def table(run_path, name):
    return pd.read_parquet(Path(run_path) / f"{name}.parquet")


def manifest(run_path):
    return json.loads((Path(run_path) / "manifest.json").read_text())


def weights(run_path):
    """By as_of and method, a column for each ticker."""
    wide = table(run_path, "weights").pivot(index=["as_of", "method"], columns="ticker", values="weight")
    return wide.reindex(columns=sorted({*MARKET.prices.columns, *wide.columns})).fillna(0.0)
