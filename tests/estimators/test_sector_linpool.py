import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import EstimationError, InputError
from covpool.estimators import LedoitWolf, SectorPooling
from support.estimator_data import min_variance_weights, relative_error, stock_returns


def pool_weights(fitted):
    pairs = {key[1]: value for key, value in fitted.diagnostics_.items() if key[0] == "pool_weight"}
    return pd.Series({tuple(pair.split(" <- ")): weight for pair, weight in pairs.items()}).unstack()


def test_every_sector_borrows_even_the_largest():
    returns, sectors = stock_returns(60, 80, n_sectors=4)
    keep = (sectors == "sector 0") | (np.arange(80) < 60)
    weights = pool_weights(SectorPooling().fit(returns.loc[:, keep], sectors=sectors))
    assert weights.sum(axis=1).to_numpy() == pytest.approx(1)
    for sector, row in weights.iterrows():
        assert row.drop([sector, "identity"]).sum() > 0.1


def test_small_sectors_and_stocks_with_none():
    returns, _ = stock_returns(80, 12)
    sectors = pd.Series(["one", "two", "two", *["many"] * 6, np.nan], returns.columns[:10])
    fitted = SectorPooling().fit(returns, sectors=sectors)
    assert fitted.diagnostics_["repair", "stocks with no sector pooled as one sector"] == 3
    assert set(pool_weights(fitted).index) == {"one", "two", "many", "(no sector)"}
    assert fitted.covariance_.diagonal() == pytest.approx(returns.var().to_numpy())
    backward = SectorPooling().fit(3 * returns.iloc[:, ::-1], sectors=sectors).covariance_
    assert relative_error(backward[::-1, ::-1] / 9, fitted.covariance_) < 1e-9


def test_a_fine_classification_limits_the_donors():
    returns, sectors = stock_returns(60, 45, n_sectors=15)
    assert set(pool_weights(SectorPooling().fit(returns, sectors=sectors)).count(axis=1)) == {12}


def test_sectors_must_be_given_and_must_fit():
    returns, sectors = stock_returns(40, 6)
    with pytest.raises(InputError, match="needs sectors"):
        SectorPooling().fit(returns)
    with pytest.raises(EstimationError, match="no asset has a sector"):
        SectorPooling().fit(returns, sectors=sectors.rename(str.lower))
    with pytest.raises(InputError, match="each of the 6 assets"):
        SectorPooling().fit(returns.to_numpy(), sectors=["a", "b"])
    with pytest.raises(InputError, match="T000 more than once"):
        SectorPooling().fit(returns, sectors=pd.concat([sectors, sectors[:1]]))


def test_true_sectors_lower_the_realised_risk():
    returns, sectors = stock_returns(3000, 90, n_sectors=6)
    ours, linear = (
        (
            returns[100:] @ min_variance_weights(estimator.fit(returns[:100], sectors=sectors).covariance_)
        ).std()
        for estimator in (SectorPooling(), LedoitWolf())
    )
    assert ours < 0.95 * linear


def test_a_factor_across_sectors_is_found():
    returns, sectors = stock_returns(500, 60)
    style = np.where(np.arange(60) < 30, 1, -1)
    returns += 0.005 * np.outer(np.random.default_rng(1).standard_normal(500), style)
    found, missed = (
        style @ SectorPooling(extra_factors=flag).fit(returns, sectors=sectors).covariance_ @ style
        for flag in (True, False)
    )
    assert 0.8 < found / (returns @ style).var() < 1
    assert missed < 0.6 * found
