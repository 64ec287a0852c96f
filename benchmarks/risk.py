"""Realised risk of minimum-variance portfolios: covpool's default methods against the peers'.

    python benchmarks/risk.py --data DIR [--panels sp500 hsi] [--methods adaptive]

Prints Markdown tables. The exit status is 1 if `adaptive` misses a required figure.
"""

import argparse
import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd
from panels import PANELS, Panel, add_data_argument
from risk_walks import COST_PENALTIES, PORTFOLIOS, Ready, Walks, walk_method, walk_peer

from covpool.core.errors import CovpoolError
from covpool.core.strategy import DEFAULT_METHODS

_EXPONENTIAL = {"model": "skfolio_online", "name": "EWCovariance"}
_REGIME = {"model": "skfolio_online", "name": "RegimeAdjustedEWCovariance"}
PEERS = {
    "skfolio Ledoit-Wolf, 252": ("skfolio", {"model": "skfolio_rolling", "window": 252}),
    "skfolio Ledoit-Wolf, 756": ("skfolio", {"model": "skfolio_rolling", "window": 756}),
    "skfolio exponential, 252": ("skfolio", {**_EXPONENTIAL, "half_life": 252}),
    "skfolio regime, 40/252": ("skfolio", {**_REGIME, "half_life": 40, "corr_half_life": 252}),
    "skfolio regime, 63/504": ("skfolio", {**_REGIME, "half_life": 63, "corr_half_life": 504}),
    "PyPortfolioOpt one-factor, 252": ("pyportfolioopt", {"model": "pypfopt_single_factor", "window": 252}),
    "PyPortfolioOpt one-factor, 756": ("pyportfolioopt", {"model": "pypfopt_single_factor", "window": 756}),
}
READY = {"sp500": Ready(max_weight=0.05, cost_bps=5), "hsi": Ready(max_weight=0.10, cost_bps=15)}

# `adaptive`'s variance over the best peer's: (required, goal).
TARGETS = {
    ("sp500", "free"): (0.87, 0.80),
    ("hsi", "free"): (0.92, 0.85),
    **{(panel, "long-only"): (1.00, 0.92) for panel in READY},
    **{(panel, "free"): (0.95, 0.88) for panel in PANELS if panel not in READY},
}
REQUIRED_BIAS = (0.85, 1.17)

Results = dict[str, dict[str, Walks]]


def measure(key: str, panel: Panel, methods: list[str]) -> dict[str, Walks]:
    walks = {}
    for name in [*PEERS, *methods]:
        print(f"{panel.title}: {name}", file=sys.stderr)
        try:
            if name in PEERS:
                walks[name] = walk_peer(panel, *PEERS[name], READY.get(key))
            else:
                walks[name] = walk_method(panel, name, READY.get(key) if name == "adaptive" else None)
        except CovpoolError as error:
            print(f"  left out: {error}", file=sys.stderr)
    return walks


def show(title: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    table = pd.DataFrame.from_dict(dict(rows), orient="index").reindex(list(rows))
    cells = table.map(lambda cell: cell if isinstance(cell, str) else "" if pd.isna(cell) else f"{cell:.2f}")
    print(f"\n{title}\n")
    for line in [["", *table.columns], ["---"] * (table.shape[1] + 1), *cells.itertuples()]:
        print("| " + " | ".join(line) + " |")


def volatilities(results: Results) -> dict[str, dict[str, float]]:
    rows: dict[str, dict[str, float]] = {}
    for key, walks in results.items():
        for name, walk in walks.items():
            for portfolio, held in walk.held.items():
                rows.setdefault(name, {})[f"{key} {portfolio}"] = 100 * held.volatility
    return rows


def verdicts(results: Results) -> dict[str, dict[str, Any]]:
    rows = {}
    for key, walks in results.items():
        for portfolio in PORTFOLIOS:
            held = walks["adaptive"].held[portfolio]
            best = min(walks[name].held[portfolio].volatility for name in walks.keys() & PEERS)
            ratio, figures = (held.volatility / best) ** 2, held.calibration()
            required, goal = TARGETS.get((key, portfolio), (None, None))
            unbiased = REQUIRED_BIAS[0] <= figures["calibrated bias"] <= REQUIRED_BIAS[1]
            rows[f"{key} {portfolio}"] = {
                "variance ratio": f"{ratio:.3f}",
                "required": required,
                "goal": goal,
                **figures,
                "meets required": "yes" if unbiased and (required is None or ratio <= required) else "no",
            }
    return rows


def calibrated_biases(results: Results) -> dict[str, dict[str, float]]:
    rows: dict[str, dict[str, float]] = {}
    for key in [key for key in results if key in READY]:
        for name in [name for name in results[key] if name not in PEERS]:
            for portfolio, held in results[key][name].held.items():
                rows.setdefault(name, {})[f"{key} {portfolio}"] = held.calibration()["calibrated bias"]
    return rows


def trading(walks: dict[str, Walks]) -> dict[str, dict[str, str]]:
    return {
        name: {
            f"penalty {penalty:g}": "{volatility:.2f} / {turnover:.3f} / {cost:.0f}".format(
                **walk.traded[penalty]
            )
            for penalty in COST_PENALTIES
        }
        for name, walk in walks.items()
        if walk.traded
    }


def main() -> int:
    parser = argparse.ArgumentParser(description="Realised risk against skfolio and PyPortfolioOpt.")
    add_data_argument(parser)
    parser.add_argument("--panels", nargs="+", choices=PANELS, default=list(PANELS))
    parser.add_argument("--methods", nargs="+", default=DEFAULT_METHODS, help="`adaptive` always runs")
    arguments = parser.parse_args()
    methods = list(dict.fromkeys(["adaptive", *arguments.methods]))
    results = {key: measure(key, PANELS[key](arguments.data), methods) for key in arguments.panels}

    show("Realised volatility, % a year", volatilities(results))
    judged = verdicts(results)
    show("`adaptive`: variance over the best peer's, and its forecasts", judged)
    if biases := calibrated_biases(results):
        show("Calibrated bias statistics", biases)
    for key in [key for key in results if key in READY]:
        show(
            f"{key}, ready strategy: net volatility in % / turnover / costs in bp a year",
            trading(results[key]),
        )
    return int(any(row["meets required"] == "no" for row in judged.values()))


if __name__ == "__main__":
    sys.exit(main())
