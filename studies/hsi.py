"""The realised risk of minimum-variance portfolios on Hang Seng stocks (Ollila 2020, section 6)."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import EstimationError, InputError
from ..core.limits import Limits
from ..estimators import make_estimator
from ..market.data import MarketData
from .experiment import Experiment
from .findings import Findings, tally
from .plots import line_panels
from .walk import describe, read_prices, walk

METHODS = {
    "MT-LINPOOL": "mt_linpool",
    "MT-LINPOOL-C": "mt_linpool_convex",
    "LW-improved": "lw_market",
    "LW-honey": "lw_constant_correlation",
    "LW-analytical": "lw_analytical",
}
HOLDING_DAYS = 20
SHOWN_WINDOWS = (50, 130, 250)


def run(experiment: Experiment) -> Findings:
    windows = SHOWN_WINDOWS[:2] if experiment.quick else range(50, 301, 10)
    cases, notes = [], []
    for number, path in enumerate(experiment.prices, start=1):
        market = read_prices(path)
        if market.periods_per_year < 200 or len(market.returns) < windows[0] + 2 * HOLDING_DAYS:
            raise InputError(
                f"{path}: this study needs at least {windows[0] + 2 * HOLDING_DAYS} daily returns"
            )
        fitting = [window for window in windows if window + 2 * HOLDING_DAYS <= len(market.returns)]
        cases += [(market, f"{number}: {path.name}", window) for window in fitting]
        notes.append(describe(path, market, market.returns.columns))

    risks = experiment.gather(measure, cases)
    shown = risks.query("window in @SHOWN_WINDOWS").rename(columns={"annual_volatility": "ours"})
    by_method = risks.pivot(index=["data", "window"], columns="method", values="annual_volatility")
    pooled_wins = by_method.idxmin(axis=1).str.startswith("MT-LINPOOL")
    refusals = risks.dropna(subset="refusal").drop_duplicates(["data", "method"])
    return Findings(
        comparison=shown.assign(paper=np.nan).filter(
            ["data", "window", "method", "paper", "ours", "standard_error"]
        ),
        claims=[
            tally(f"A form of MT-LINPOOL has the least risk ({data})", wins)
            for data, wins in pooled_wins.groupby("data")
        ],
        tables={"risks": risks},
        figures={
            "risk": line_panels(
                risks, x="window", y="annual_volatility", panel="data", title="Realised minimum-variance risk"
            )
        },
        notes=[
            "Figures are annualised out-of-sample volatilities, with free short sales and weights fixed for "
            f"{HOLDING_DAYS} days. The slides print only plots, and do not list their stocks.",
            *notes,
            *(f"Left out of {data}: {reason}" for data, reason in refusals[["data", "refusal"]].to_numpy()),
        ],
        estimates=int(risks["rebalances"].to_numpy().sum()),
    )


def measure(rng: np.random.Generator, market: MarketData, data: str, window: int) -> pd.DataFrame:
    """Each method's realised risk at one window length."""
    seed = int(rng.integers(2**31))
    rows: list[dict[str, Any]] = []
    for method, name in METHODS.items():
        estimator = make_estimator(name, **({"random_state": seed} if name.startswith("mt_") else {}))
        row = {"data": data, "window": window, "method": method}
        try:
            estimator.check_shape(window, market.returns.shape[1])
        except EstimationError as error:
            rows.append(row | {"rebalances": 0, "refusal": str(error)})
            continue
        outcome = walk(
            market, market.returns.columns, estimator, window, HOLDING_DAYS, Limits(min_weight=-math.inf)
        )
        squares = (outcome.returns - outcome.returns.mean()) ** 2 * market.periods_per_year
        volatility = outcome.returns.std() * math.sqrt(market.periods_per_year)
        error = squares.sem() / (2 * volatility)
        rows.append(
            row
            | {
                "annual_volatility": volatility,
                "standard_error": error,
                "rebalances": outcome.rebalances,
                "refusal": None,
            }
        )
    return pd.DataFrame(rows)
