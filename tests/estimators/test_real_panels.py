"""The traps of real data."""

import numpy as np
import pandas as pd
import pytest

from covpool.estimators import METHODS, make_estimator
from support.estimator_data import min_variance_weights
from support.real_data import real_data


@pytest.fixture(scope="module")
def panel():
    prices = pd.read_parquet(real_data("sp500_daily_2005_2025.parquet")).dropna(axis=1)
    prices = prices.set_index(pd.to_datetime(prices.pop("date")))
    sectors = pd.read_csv(real_data("sp500_sectors.csv"), index_col="ticker")["sector"]
    return prices.pct_change().iloc[1:], sectors


@pytest.mark.parametrize("method", METHODS)
def test_both_share_classes_of_alphabet(panel, method):
    returns, sectors = panel
    window, later = returns.loc[:"2012-12-31"][-756:], returns.loc["2013"]
    assert window["GOOG"].corr(window["GOOGL"]) > 1 - 1e-8
    covariance = make_estimator(method).fit(window, sectors=sectors).covariance_
    weights = pd.Series(min_variance_weights(covariance), window.columns)
    assert weights["GOOG"] == pytest.approx(weights["GOOGL"], abs=1e-4)
    assert np.abs(weights).max() < 0.3
    assert (later @ weights).std() < later.mean(axis=1).std()
