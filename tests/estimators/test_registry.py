"""Names, options, inputs, and the check that every covariance leaves through."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import OAS

from covpool.core.errors import EstimationError, InputError
from covpool.estimators import RCME, checked_covariance, make_estimator
from support.estimator_data import stock_returns


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("ledoit-wolf", {}, "Did you mean 'ledoit_wolf'"),
        ("rcme", {"smothing": 0.9}, "Did you mean 'smoothing'"),
        ("sample", {"method": 1}, "has no options"),
        ("rcme", {"target": "identiy"}, "Did you mean 'identity'"),
        ("rcme", {"smoothing": "0.9"}, "smoothing = '0.9'.*number"),
        ("rcme", {"smoothing": [0.9]}, "smoothing.*number"),
        ("rcme", {"smoothing": 1}, "less than 1"),
        ("rcme", {"max_intensity": True}, "max_intensity"),
        ("hbcme", {"prior_samples": float("nan")}, "prior_samples"),
        ("hbcme", {"prior_samples": 0}, "greater than 0"),
        ("mt_linpool", {"n_draws": 100.5}, "integer"),
        ("mt_linpool", {"targets": ["single-factor"]}, "Did you mean 'single_factor'"),
        ("mt_linpool", {"targets": "single_factor"}, "list"),
        ("mt_linpool", {"random_state": None}, "random_state"),
        (RCME, {}, "instance"),
        (3, {}, "instance"),
    ],
)
def test_mistakes_are_named(method, options, message):
    with pytest.raises(InputError, match=message):
        make_estimator(method, **options)


def test_an_instance_is_copied_and_given_its_options():
    for original, option in ((RCME(), "standardise"), (OAS(), "store_precision")):
        copy = make_estimator(original, **{option: False})
        assert (getattr(original, option), getattr(copy, option)) == (True, False)


def test_check_shape_refuses_before_any_data():
    make_estimator("sample").check_shape(756, 500)
    with pytest.raises(EstimationError, match=r"602 rows.*ledoit_wolf"):
        make_estimator("sample").check_shape(252, 500)
    with pytest.raises(EstimationError, match="prior_samples"):
        make_estimator("hbcme_plain").check_shape(252, 500)
    with pytest.raises(InputError, match="smoothing"):
        RCME(smoothing=-1).check_shape(252, 500)


def test_text_and_dates_are_not_returns():
    returns, _ = stock_returns(20, 3)
    for column in ("a word", pd.date_range("2020-01-01", periods=20)):
        with pytest.raises(InputError, match="numbers"):
            RCME().fit(returns.assign(extra=column))


def test_nullable_columns_are_read_and_their_gaps_named():
    returns, _ = stock_returns(20, 3)
    nullable = returns.astype("Float64")
    assert np.allclose(RCME().fit(nullable).covariance_, RCME().fit(returns).covariance_, atol=0)
    nullable.iloc[3, 1] = pd.NA
    with pytest.raises(InputError, match="T001"):
        RCME().fit(nullable)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.eye(2), "shape"),
        (np.diag([1, np.inf, 1]), "not finite for B"),
        ([[1, 0, np.inf], [0, 1, 0], [np.inf, 0, 1]], "not finite for A, C"),
        ([[1, 0, np.nan], [0, 1, 0], [np.nan, 0, 1]], "not finite for A, C"),
        (np.diag([1, 1, 0]), "no variance for C"),
        ([[1, 0.5, 0], [0, 1, 0], [0, 0, 1]], "not symmetric"),
        ([[1, 0, 2], [0, 1, 0], [2, 0, 1]], "mix of [AC], [AC] has no risk"),
        ([[1, 1 - 2e-11, 0], [1 - 2e-11, 1, 0], [0, 0, 1]], "mix of [AB], [AB] has no risk"),
    ],
)
def test_a_bad_covariance_says_why(matrix, message):
    with pytest.raises(EstimationError, match=message):
        checked_covariance(matrix, ["A", "B", "C"])


def test_rounding_asymmetry_is_removed():
    matrix = checked_covariance([[1, 0.5 + 1e-15], [0.5, 1]], ["A", "B"])
    assert matrix[0, 1] == matrix[1, 0] == pytest.approx(0.5)


def test_the_import_is_light():
    heavy = "{'prefect', 'cvxpy', 'great_expectations', 'matplotlib'}"
    code = f"import sys, covpool.estimators; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
