import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import InputError
from covpool.core.validation_settings import ValidationSettings
from covpool.market.data import RawMarket
from covpool.market.prepare import prepare_market
from covpool.market.validation import suite, user_checks
from support.defects import calm_prices, found

PRICES = calm_prices()
DAYS = PRICES.index
BETWEEN = "expect_column_values_to_be_between"


def overrides(*rows):
    return pd.DataFrame(rows, columns=["date", "ticker", "action"]).astype({"date": "datetime64[us]"})


def expecting(*expectations):
    return ValidationSettings.model_validate({"expectations": expectations})


def test_overrides_have_the_last_word():
    prices = PRICES.copy()
    prices.loc[DAYS[50:], ["A", "B"]] *= [0.5, 0.6]
    prices.loc[DAYS[50], "E"] *= 1.5
    rulings = overrides(
        (DAYS[50], "A", "keep"),
        (DAYS[50], "B", "drop"),
        (None, "C", "exclude"),
        (DAYS[80], "D", "exclude"),
        (DAYS[50], "E", "keep"),
        (DAYS[90], "", "closed"),
    )
    market = prepare_market(RawMarket(prices), overrides=rulings)
    assert market.excess_returns.loc[DAYS[50], "A"] < -0.48
    assert market.excess_returns.loc[DAYS[50], "E"] > 0.45
    assert market.returns.loc[DAYS[50], "B"] == 0
    assert not market.estimable.loc[DAYS[50], "B"]
    assert not market.under_review[["A", "B"]].any(axis=None)
    assert not market.members["C"].any()
    assert market.members.index[market.members["D"]][-1] == DAYS[79]
    assert DAYS[90] not in market.returns.index
    assert found(market, "A") + found(market, "C") == [("override", "kept"), ("override", "excluded")]


@pytest.mark.parametrize(
    ("ruling", "message"),
    [
        ((None, "AA", "exclude"), "'AA', which has no prices"),
        (("2021-01-09", "A", "drop"), "A on 2021-01-09"),
    ],
)
def test_an_override_that_matches_nothing_is_refused(ruling, message):
    with pytest.raises(InputError, match=message):
        prepare_market(RawMarket(PRICES), overrides=overrides(ruling))


def test_expectations_drop_review_or_note_rows_across_batches(monkeypatch):
    monkeypatch.setattr(user_checks, "BATCH_ROWS", 1600)
    monkeypatch.setattr(suite, "BATCH_ROWS", 1000)
    prices = PRICES.copy()
    prices.loc[DAYS[200:], "L"] *= 1.1
    prices.loc[DAYS[:20], "A"] = np.nan
    settings = expecting(
        {"type": BETWEEN, "kwargs": {"column": "price", "min_value": 42}, "action": "drop", "name": "cheap"},
        {"type": BETWEEN, "kwargs": {"column": "return", "max_value": 0.07}, "name": "leap"},
    )
    market = prepare_market(RawMarket(prices), settings=settings)
    assert (prices < 42).any(axis=None)
    np.testing.assert_array_equal(market.closes.notna(), (prices >= 42).iloc[1:])
    assert list(market.under_review.stack().loc[lambda cells: cells].index) == [
        (d, "L") for d in DAYS[200:205]
    ]
    assert {("cheap", "dropped"), ("leap", "review")} <= set(found(market))


MEAN = {"type": "expect_column_mean_to_be_between", "kwargs": {"column": "price", "max_value": 1}}


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ({**MEAN, "action": "fail"}, "fail the expectation .* observed value is"),
        (MEAN, "action must be 'fail'"),
        ({"type": BETWEEN, "kwargs": {"column": "price", "max_value": 1}, "action": "fail"}, "3120 of 3120"),
        ({"type": BETWEEN, "kwargs": {"column": "price", "max_value": 1, "mostly": 0.5}}, "later ones"),
        ({"type": BETWEEN, "kwargs": {"column": "prize", "max_value": 1}}, "prize"),
        ({"type": BETWEEN, "kwargs": {"column": "price", "most": 1}}, "kwargs"),
        ({"type": "expect_column_values_to_be_betwen"}, f"Did you mean '{BETWEEN}'"),
    ],
)
def test_an_expectation_that_fails_or_cannot_work_stops_the_run(expectation, message):
    with pytest.raises(InputError, match=message):
        prepare_market(RawMarket(PRICES), settings=expecting(expectation))


def test_the_suite_decides_and_gates(monkeypatch):
    monkeypatch.setitem(suite.SUITE, "growth", {"max_value": 1.01})
    with pytest.raises(InputError, match="Impossible returns remain in A"):
        prepare_market(RawMarket(PRICES))


def test_threads_do_not_mix_their_batches():
    def failures(position):
        return np.flatnonzero(suite.unexpected(price=np.where(np.arange(9) == position, -1.0, 1.0))[0]).item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(failures, range(9))) == list(range(9))


QUIET_RUN = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event, arguments)
        raise OSError(event)
sys.addaudithook(refuse)
import numpy as np
import covpool.market.load, covpool.market.unvalidated
assert not {"great_expectations", "exchange_calendars"} & set(sys.modules)
from covpool.market.validation.suite import unexpected
assert unexpected(price=np.array([1.0, np.inf]))[0].tolist() == [False, True]
"""


def test_the_suite_loads_late_and_is_silent_offline_and_leaves_no_files(tmp_path):
    places = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
    run = subprocess.run(
        [sys.executable, "-c", QUIET_RUN],
        cwd=tmp_path,
        env=os.environ | places,
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    assert list(tmp_path.iterdir()) == []
