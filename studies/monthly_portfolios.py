"""Mean-variance portfolios on monthly prices (Hu 2003, Tables 9-2 and 9-3)."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.strategy import BASELINE, Mandate
from ..estimators import make_estimator
from ..estimators.rcme import LCME
from ..market.data import MarketData
from .experiment import Experiment
from .findings import Claim, Findings, tally
from .plots import line_panels
from .walk import describe, read_prices, walk

METHODS = {
    "Equal weight": BASELINE,
    "Sample": "sample",
    "Ledoit": LCME(),
    # The thesis annualises its returns, which brings their variances near 1, as standardising does.
    "Ridge": make_estimator("rcme", max_intensity=0.1, smoothing=0.9),
    "Bayesian": "hbcme_plain",
}
PAPER = {
    (100, 0.05): {
        "Equal weight": 0.4749,
        "Sample": 0.4072,
        "Ledoit": 0.4689,
        "Ridge": 0.5014,
        "Bayesian": 0.4901,
    },
    (100, 0.10): {
        "Equal weight": 0.4749,
        "Sample": 0.4118,
        "Ledoit": 0.4687,
        "Ridge": 0.5086,
        "Bayesian": 0.4914,
    },
    (60, 0.05): {"Equal weight": 0.4869, "Ledoit": 0.5948, "Ridge": 0.6077},
    (60, 0.10): {"Equal weight": 0.4869, "Ledoit": 0.5963, "Ridge": 0.6050},
}
"""Sharpe ratios by window and annual target return."""
MIN_MONTHS = 112

_CASE = ["window", "target_return"]


def run(experiment: Experiment) -> Findings:
    [path] = experiment.prices
    market = read_prices(path, experiment.risk_free)
    most_stocks, every = (12, 12) if experiment.quick else (68, 1)
    stocks = _choose_stocks(path, market, most_stocks, experiment.seed)
    cases = [(market, stocks, every, *case, method) for case, printed in PAPER.items() for method in printed]
    returns = experiment.gather(measure, cases)

    walks = returns.groupby([*_CASE, "method"], sort=False)
    table = walks.agg(
        mean=("return", "mean"),
        deviation=("return", "std"),
        months=("return", "size"),
        **{column: (column, "first") for column in ("paper", "rebalances", "relaxed")},
    ).reset_index()
    monthly = table["mean"] / table["deviation"]
    table = table.assign(
        ours=monthly * math.sqrt(12), standard_error=np.sqrt(12 * (1 + monthly**2 / 2) / table["months"])
    )
    growth = returns.assign(
        growth=(1 + returns["return"]).groupby(walks.ngroup()).cumprod(),
        case=[f"Window {window:.0f}, target {target:.0%}" for window, target in returns[_CASE].to_numpy()],
    )
    optimised = table.query("method != 'Equal weight'")
    measured = (
        "annualised Sharpe ratios"
        if market.risk_free is not None
        else "annualised mean total return over volatility, and not Sharpe ratios: pass --risk-free for those"
    )
    return Findings(
        comparison=table.filter([*_CASE, "method", "paper", "ours", "standard_error"]),
        claims=_claims(table),
        tables={"performance": table, "returns": returns.filter([*_CASE, "method", "date", "return"])},
        figures={
            "growth": line_panels(
                growth,
                x="date",
                y="growth",
                panel="case",
                title="Growth of 1, out of sample",
                columns=2,
            )
        },
        notes=[
            f"Our figures are {measured}. The thesis lists neither its stocks nor how it forms a ratio in a single "
            "month, so only the rankings compare.",
            describe(path, market, stocks),
            f"The target return was out of reach, or the means were all zero, at {optimised['relaxed'].sum()} of "
            f"{optimised['rebalances'].sum()} rebalances. These take the nearest return, or else the least variance.",
        ],
        estimates=int(optimised["rebalances"].to_numpy().sum()),
    )


def measure(
    rng: np.random.Generator,
    market: MarketData,
    stocks: pd.Index,
    every: int,
    window: int,
    target: float,
    method: str,
) -> pd.DataFrame:
    """One long-only portfolio's out-of-sample returns, with James-Stein means."""
    mandate = Mandate(objective="target_return", target_return=target, means="james_stein")
    outcome = walk(market, stocks, METHODS[method], window, every, mandate)
    labels = {
        "window": window,
        "target_return": target,
        "method": method,
        "paper": PAPER[window, target][method],
    }
    return pd.DataFrame(
        {
            "date": outcome.returns.index,
            "return": outcome.returns.to_numpy(),
            "rebalances": outcome.rebalances,
            "relaxed": outcome.relaxed,
        }
        | labels
    )


def _choose_stocks(path: Path, market: MarketData, most: int, seed: int) -> pd.Index:
    """Stocks that are priced throughout, as in the thesis. Where there are too many, a seeded draw of them."""
    if round(market.periods_per_year) != 12 or len(market.returns) < MIN_MONTHS:
        raise InputError(f"{path}: this study needs at least {MIN_MONTHS + 1} prices, one a month")
    priced = market.returns.notna().to_numpy()
    stocks = market.returns.columns[priced[0] & priced[-1] & (priced.mean(axis=0) >= 0.98)]
    if len(stocks) < 3:
        raise InputError(
            f"{path}: only {len(stocks)} stocks are priced from the first month to the last, and 3 are needed"
        )
    return stocks[np.sort(np.random.default_rng(seed).permutation(len(stocks))[:most])]


def _claims(table: pd.DataFrame) -> list[Claim]:
    ratio: Any = table.pivot(index=_CASE, columns="method", values="ours")
    lead = ratio.sub(ratio["Equal weight"], axis=0)
    return [
        tally("The ridge portfolio is the best", ratio.idxmax(axis=1) == "Ridge"),
        tally("The ridge portfolio beats equal weights", lead["Ridge"] > 0),
        tally("The sample portfolio is the worst", ratio.loc[100].idxmin(axis=1) == "Sample"),
        tally("The Bayesian portfolio beats equal weights", lead.loc[100, "Bayesian"] > 0),
        tally("With 100 months, the Ledoit portfolio trails equal weights", lead.loc[100, "Ledoit"] < 0),
        tally("With 60 months, the Ledoit portfolio beats equal weights", lead.loc[60, "Ledoit"] > 0),
    ]
