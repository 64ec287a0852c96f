from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import StaleDataError
from covpool.core.validation_settings import ValidationSettings
from covpool.market.calendars import sessions
from covpool.market.data import RawMarket
from covpool.market.prepare import prepare_market
from covpool.market.validation.findings import issue_table
from covpool.market.validation.freshness import DOWNLOAD_FAILED, check_fresh
from support.defects import calm_prices

LAST = date(2024, 3, 28)  # The day before Good Friday.
PRICES = calm_prices(stocks=20, dates=sessions("sp500", date(2023, 6, 1), LAST))


def refusal(market, as_of=LAST, exchange="sp500", **settings):
    try:
        check_fresh(market, as_of, exchange, ValidationSettings(**settings))
    except StaleDataError as error:
        return str(error)
    return None


def test_age_is_counted_in_sessions_less_declared_closures():
    market = prepare_market(RawMarket(PRICES), "sp500")
    assert refusal(market, date(2024, 3, 31), max_age_days=0) is None
    assert refusal(market, date(2024, 4, 1)) is None
    assert "2 trading days too early" in refusal(market, date(2024, 4, 2))
    assert "2 trading days too early" in refusal(market, date(2024, 4, 1), exchange=None)
    assert "start after" in refusal(market, date(2020, 1, 1))
    closed = pd.DataFrame(
        {"date": pd.to_datetime(["2024-04-01", "2024-04-02"]), "ticker": "", "action": "closed"}
    )
    market = prepare_market(RawMarket(PRICES), "sp500", overrides=closed)
    assert refusal(market, date(2024, 4, 2), max_age_days=0) is None


def test_monthly_data_are_fresh_until_the_next_row_is_due():
    market = prepare_market(RawMarket(PRICES.resample("ME").last()))
    assert refusal(market, date(2024, 4, 29)) is None
    assert "too early" in refusal(market, date(2024, 5, 6))


@pytest.mark.parametrize(("missing", "message"), [(2, None), (10, "Only 10 of 20"), (19, "Almost no stock")])
def test_enough_members_need_a_last_price(missing, message):
    prices = PRICES.copy()
    prices.iloc[-1, :missing] = np.nan
    market = prepare_market(RawMarket(prices), "sp500")
    assert refusal(market) is None if message is None else message in refusal(market)
    assert refusal(market, date(2024, 3, 27)) is None


def test_members_with_no_prices_block_a_run_only_if_their_download_failed():
    absent = [f"X{number}" for number in range(20)]
    spells = pd.DataFrame({"ticker": [*PRICES, *absent], "start": PRICES.index[0], "end": pd.NaT})
    market = prepare_market(RawMarket(PRICES, membership=spells), "sp500")
    assert refusal(market) is None
    failures = issue_table(
        (PRICES.index[-1], name, DOWNLOAD_FAILED, "noted", PRICES.index[-1], "") for name in absent
    )
    assert "Only 20 of 40" in refusal(replace(market, issues=failures))
