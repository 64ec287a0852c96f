import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import InputError
from covpool.market.hindsight import known_on
from covpool.market.unvalidated import market_from_returns
from support.defects import calm_prices

PRICES = calm_prices(rows=40)
RETURNS = PRICES.pct_change().iloc[1:]


def test_returns_are_sorted_and_otherwise_taken_as_they_are():
    returns = RETURNS.copy()
    returns.iloc[5, :2] = -0.99, np.nan
    market = market_from_returns(returns.iloc[::-1, ::-1], pd.Series({"B": "Energy", "A": "Banks"}))
    pd.testing.assert_frame_equal(market.returns, returns, check_freq=False)
    np.testing.assert_array_equal(market.estimable, returns.notna())
    np.testing.assert_allclose(market.prices["C"], PRICES["C"] / PRICES["C"].iloc[0])
    assert market.sectors["A"] == "Banks"
    assert market.periods_per_year == 252


def test_a_nearly_empty_row_is_dropped_without_losing_its_returns():
    returns = PRICES.pct_change()
    returns.iloc[9, 1:] = np.nan
    market = market_from_returns(returns)
    assert list(market.returns.index) == list(returns.index.delete([0, 9]))
    assert (1 + market.returns["A"]).prod() == pytest.approx((1 + returns["A"]).prod())
    assert returns.iloc[10, 0] == RETURNS.iloc[9, 0]


def test_rows_may_be_numbers_periods_or_iso_text():
    numbered = market_from_returns(RETURNS.reset_index(drop=True))
    assert (numbered.periods_per_year, len(known_on(numbered, 9).returns)) == (252, 10)
    assert (
        market_from_returns(
            RETURNS.set_axis(pd.period_range("2020-01", periods=39, freq="M"))
        ).periods_per_year
        == 12
    )
    assert list(market_from_returns(RETURNS.set_axis(RETURNS.index.astype(str))).returns.index) == list(
        RETURNS.index
    )


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        (RETURNS.to_numpy(), "must be a DataFrame"),
        (RETURNS.iloc[[0, 0, 1]], "repeat a date"),
        (RETURNS[["A", "A"]], "repeat a ticker"),
        (RETURNS.assign(B="1%"), "of B are not numbers"),
        (RETURNS.assign(B=np.inf), "of B are infinite"),
        (RETURNS * 100, "below -100%"),
        (RETURNS * np.nan, "all missing"),
        (PRICES, "look like prices"),
        (RETURNS + 1, "look like prices"),
        (RETURNS.set_axis(RETURNS.index.strftime("%d/%m/%Y")), "index must hold dates"),
    ],
)
def test_what_cannot_be_returns_is_refused(returns, message):
    with pytest.raises(InputError, match=message):
        market_from_returns(returns)
