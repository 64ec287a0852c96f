import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import InputError
from covpool.estimators import make_estimator
from covpool.estimators.completion import complete_window
from covpool.portfolio import optimise
from support.factor_market import factor_market, least_variance
from support.real_data import real_data

GAPS = {"start": slice(0, 504), "middle": slice(126, 630), "end": slice(252, 756)}


def hidden(returns, rows, columns):
    result = returns.copy()
    result.iloc[rows, columns] = np.nan
    return result


def test_a_complete_window_comes_back_as_it_is():
    returns, _, _ = factor_market(30, 4)
    assert complete_window(returns) is returns


def test_a_stock_with_no_returns_is_named():
    with pytest.raises(InputError, match="S0002"):
        complete_window(hidden(factor_market(30, 4)[0], slice(None), 2))


@pytest.mark.parametrize("seed", range(60))
def test_any_gaps_are_filled_whatever_the_unit_and_the_column_order(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_stocks = rng.choice([5, 30, 200]), rng.choice([1, 2, 3, 12, 60])
    values = factor_market(n_rows, n_stocks, seed)[0].to_numpy()
    missing = rng.random(values.shape) < rng.choice([0, 0.02, 0.5])
    missing |= np.arange(n_rows)[:, None] < rng.integers(-n_rows, n_rows, n_stocks)
    missing[rng.integers(n_rows)] = True
    missing[rng.integers(n_rows, size=n_stocks), np.arange(n_stocks)] = False
    gappy, order = np.where(missing, np.nan, values), rng.permutation(n_stocks)

    filled = complete_window(gappy)
    np.testing.assert_array_equal(np.isnan(gappy), missing)
    np.testing.assert_array_equal(filled[~missing], values[~missing])
    assert np.abs(filled).max() < 10 * np.abs(values).max()
    np.testing.assert_allclose(complete_window(100 * gappy[:, order]), 100 * filled[:, order], atol=1e-9)


def test_empty_rows_keep_the_volatilities_and_the_labels():
    returns, _, _ = factor_market(600, 10)
    filled = complete_window(hidden(returns, slice(300, 450), slice(None)))
    assert filled.index.equals(returns.index) and filled.columns.equals(returns.columns)
    np.testing.assert_allclose(filled.std(), returns.std(), rtol=0.1)


def test_the_market_is_as_wild_on_days_with_few_stocks():
    returns, _, _ = factor_market(1500, 100)
    returns -= 0.5 * returns.mean(axis=1).to_numpy()[:, None]
    thin = slice(0, None, 25)
    filled = complete_window(hidden(returns, thin, slice(2, None)))
    assert filled.iloc[thin].mean(axis=1).std() == pytest.approx(returns.mean(axis=1).std(), rel=0.25)


def test_late_listings_with_high_betas_do_not_calm_the_market():
    returns, _, _ = factor_market(756, 60)
    returns.iloc[:, :30] += 2 * returns.mean(axis=1).to_numpy()[:, None]
    filled = complete_window(hidden(returns, GAPS["start"], slice(0, 30)))
    assert filled.mean(axis=1).std() == pytest.approx(returns.mean(axis=1).std(), rel=0.08)


def test_a_stock_that_missed_a_crisis_does_not_look_calm():
    returns, _, _ = factor_market(756, 60)
    returns.iloc[100:300] *= 3
    filled = complete_window(hidden(returns, GAPS["start"], slice(0, 6)))
    assert (filled.std() / returns.std()).iloc[:6].mean() == pytest.approx(1, abs=0.1)


def test_correlations_are_neither_lost_nor_invented():
    returns, sectors, _ = factor_market(756, 100)
    filled = complete_window(hidden(returns, GAPS["start"], slice(0, 10)))
    errors = (filled.corr() - returns.corr()).to_numpy()[:10]
    same_sector = sectors.to_numpy()[:10, None] == sectors.to_numpy()
    assert abs(errors[same_sector].mean()) < 0.04
    assert abs(errors[:, :10].mean()) < 0.04
    assert np.abs(errors).max() < 0.25


def hiding_effects(windows, sectors, method, gap):
    """Each tenth of the stocks is hidden in turn: their volatility ratio, and their changes of weight."""

    def fit(returns):
        covariance = make_estimator(method).fit(returns, sectors=sectors).covariance_
        long_only = optimise(pd.DataFrame(covariance, returns.columns, returns.columns)).weights.to_numpy()
        return np.array([np.log(covariance.diagonal()) / 2, least_variance(covariance), long_only])

    changes = []
    for window in windows:
        before = fit(window)
        for first in range(10):
            tenth = slice(first, None, 10)
            changes.append((fit(complete_window(hidden(window, GAPS[gap], tenth))) - before)[:, tenth])
    log_ratio, free, long_only = np.hstack(changes).mean(axis=1)
    return np.exp(log_ratio), free, long_only


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("method", ["adaptive", "ledoit_wolf"])
def test_a_short_history_does_not_look_safer(method, gap):
    returns, sectors, _ = factor_market(756, 53)
    ratio, free, long_only = hiding_effects([returns], sectors, method, gap)
    assert ratio == pytest.approx(1, abs=0.1)
    assert free <= 0 and long_only <= 0


@pytest.mark.parametrize(
    ("method", "gap"),
    [("adaptive", "start"), ("adaptive", "end"), ("sector_linpool", "start"), ("ledoit_wolf", "middle")],
)
@pytest.mark.parametrize(
    ("market", "name"), [("sp500", "sp500_daily_2005_2025"), ("hsi", "hsi_daily_2009_2025")]
)
def test_a_short_history_does_not_look_safer_in_real_markets(market, name, method, gap):
    prices = pd.read_parquet(real_data(f"{name}.parquet")).drop(columns="date").dropna(how="all")
    returns = prices.dropna(axis=1).pct_change().iloc[1:, :70]
    returns = returns.loc[:, returns.eq(0).rolling(20).sum().max() < 20]
    sectors = pd.read_csv(real_data(f"{market}_sectors.csv"), index_col="ticker")["sector"]
    windows = [returns.iloc[end - 756 : end] for end in range(len(returns), 756, -756)]
    ratio, free, long_only = hiding_effects(windows, sectors, method, gap)
    assert ratio == pytest.approx(1, abs=0.1)
    assert free <= 0 and long_only <= 0
