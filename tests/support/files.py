"""Small files for the tests of the readers."""

import numpy as np
import pandas as pd

from covpool.core.data_settings import DataSettings
from covpool.market.files import read_market_files

TICKERS = ["NA", "BRK.B", "LOW", "0700", "TRUE", "NULL", "RIC"]


def clean_prices(rows=30, seed=0):
    """Prices from cents to thousands, with a gap, under tickers that look like other things."""
    moves = np.random.default_rng(seed).normal(0, 0.02, (rows, len(TICKERS)))
    levels = np.exp(moves.cumsum(axis=0)) * [12, 1800, 250, 0.8, 45, 23456, 7]
    prices = pd.DataFrame(levels.round(2), pd.bdate_range("2024-01-02", periods=rows, name="date"), TICKERS)
    prices.iloc[3, 1] = np.nan
    return prices


def assert_same_panel(actual, expected):
    pd.testing.assert_frame_equal(
        actual,
        expected,
        check_freq=False,
        check_names=False,
        check_index_type=False,
        check_like=True,
        rtol=1e-12,
    )
    assert actual.index.is_monotonic_increasing


def read(market=None, **settings):
    return read_market_files(DataSettings(**settings), market)
