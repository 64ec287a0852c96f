"""A peer's time for a walk forward. `peers.run_in_peer` runs this without covpool.

The result is the seconds taken, followed by the last portfolio's weights.
"""

import json
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits


def skfolio(
    returns: pd.DataFrame, window: int, every: int, cap: float, jobs: int, **extra: Any
) -> np.ndarray:
    from skfolio.model_selection import WalkForward, cross_val_predict
    from skfolio.moments import LedoitWolf
    from skfolio.optimization import MeanRisk
    from skfolio.prior import EmpiricalPrior

    model = MeanRisk(
        max_weights=cap, prior_estimator=EmpiricalPrior(covariance_estimator=LedoitWolf()), **extra
    )
    began = time.perf_counter()
    result = cross_val_predict(
        model, returns, cv=WalkForward(test_size=every, train_size=window), n_jobs=jobs
    )
    return np.array([time.perf_counter() - began, *result.portfolios[-1].weights])


def pyportfolioopt(
    returns: pd.DataFrame,
    window: int,
    every: int,
    cap: float,
    solver: str | None = None,
    threads: int | None = None,
    frequency: int = 252,
    feature: str = "min_variance",
    sectors: list[str] | None = None,
) -> np.ndarray:
    import sklearn.covariance  # noqa: F401  (PyPortfolioOpt would import it on the clock)
    from pypfopt import EfficientFrontier, objective_functions
    from pypfopt.risk_models import CovarianceShrinkage

    weights = np.full(returns.shape[1], 1 / returns.shape[1])
    began = time.perf_counter()
    with threadpool_limits(threads):
        for end in range(window, len(returns), every):
            rows = returns.iloc[end - window : end]
            covariance = CovarianceShrinkage(rows, returns_data=True, frequency=frequency).ledoit_wolf()
            needs_means = feature in ("mean_variance", "target_return", "max_sharpe")
            bounds = (None, None) if feature == "shorts" else (0, cap)
            frontier = EfficientFrontier(
                252 * rows.mean() if needs_means else None, covariance, bounds, solver
            )
            if feature == "sector caps" and sectors:
                frontier.add_sector_constraints(dict(enumerate(sectors)), {}, dict.fromkeys(sectors, 0.3))
            elif feature == "cost penalty":
                frontier.add_objective(objective_functions.transaction_cost, w_prev=weights, k=0.0006)
            if feature == "mean_variance":
                frontier.max_quadratic_utility(risk_aversion=10)
            elif feature == "target_return":
                frontier.efficient_return(0.1)
            elif feature == "max_sharpe":
                frontier.max_sharpe()
            else:
                frontier.min_volatility()
            weights = frontier.weights
    return np.array([time.perf_counter() - began, *weights])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    given, task, result = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3]
    np.save(result, globals()[task.pop("peer_name")](pd.DataFrame(np.load(given)), **task))
