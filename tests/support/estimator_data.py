"""Small seeded panels for the estimators' tests."""

import numpy as np
import pandas as pd


def stock_returns(n_rows, n_assets, *, seed=0, n_sectors=3, tail_degrees=8):
    """Daily-sized returns with a market, sectors and Student's tails, and each ticker's sector."""
    generator = np.random.default_rng(seed)
    groups = np.arange(n_assets) % n_sectors
    market = generator.standard_normal((n_rows, 1)) * generator.uniform(0.5, 1.2, n_assets)
    sector = generator.standard_normal((n_rows, n_sectors))[:, groups] * generator.uniform(0.4, 0.9, n_assets)
    own = generator.standard_normal((n_rows, n_assets)) * generator.uniform(0.8, 1.5, n_assets)
    turbulence = np.sqrt(tail_degrees / generator.chisquare(tail_degrees, (n_rows, 1)))
    tickers = [f"T{i:03}" for i in range(n_assets)]
    returns = pd.DataFrame(0.01 * (market + sector + own) * turbulence + 3e-4, columns=tickers)
    return returns, pd.Series([f"sector {group}" for group in groups], tickers)


def min_variance_weights(covariance):
    weights = np.linalg.solve(covariance, np.ones(len(covariance)))
    return weights / weights.sum()


def relative_error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
