"""Simulated returns with a known covariance: a market, five sectors and stocks of unequal risk."""

import numpy as np
import pandas as pd


def factor_market(n_rows, n_stocks, seed=0):
    """Daily returns, their sectors, and the true covariance."""
    rng = np.random.default_rng(seed)
    codes = np.arange(n_stocks) % 5
    betas = 0.5 + 0.2 * codes + rng.uniform(0, 0.3, n_stocks)
    loadings = np.column_stack([0.01 * betas, 0.006 * np.eye(5)[codes]])
    own = rng.uniform(0.008, 0.02, n_stocks)
    values = rng.standard_normal((n_rows, 6)) @ loadings.T + own * rng.standard_normal((n_rows, n_stocks))
    tickers = [f"S{number:04}" for number in range(n_stocks)]
    returns = pd.DataFrame(values, pd.bdate_range("2015-01-01", periods=n_rows), tickers)
    return returns, pd.Series(codes, tickers).map("sector {}".format), loadings @ loadings.T + np.diag(own**2)


def least_variance(covariance):
    """The unconstrained minimum-variance weights."""
    weights = np.linalg.solve(covariance, np.ones(len(covariance)))
    return weights / weights.sum()
