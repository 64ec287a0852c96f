"""The great-expectations suite. NumPy measures the data, and these expectations decide what is wrong."""

from collections.abc import Mapping
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError, suggest

BATCH_ROWS = 500_000

SUITE: dict[str, dict[str, Any]] = {
    # Dates
    "sessions": {"min_value": 1},
    "priced_share": {"min_value": 0.2},
    "repeated_share": {"max_value": 0.9},
    "periods_spanned": {"max_value": 1.0},
    # Prices
    "price": {"min_value": 0.0, "strict_min": True, "max_value": 1e300},
    "wild_moves": {"max_value": 5},
    "repeats_over_limit": {"max_value": 1.0, "strict_max": True},
    "dividend_error": {"max_value": 0.001},
    # Returns
    "gap_days": {"max_value": 4},
    "missing_days": {"max_value": 252},
    "move_over_spike_limit": {"max_value": 1.0},
    "move_over_review_limit": {"max_value": 1.0},
    "growth": {"min_value": 0.0, "strict_min": True, "max_value": 1e6},
}
"""The range in which each measure is expected to lie."""

_ONE_AT_A_TIME = Lock()  # A context keeps its current batch, so threads cannot share it.


def unexpected(**measures: np.ndarray) -> list[np.ndarray]:
    """For each measure of the suite, which of its values are outside the expected range. NaN passes."""
    table = pd.DataFrame(measures)
    return [
        failing_rows("expect_column_values_to_be_between", {"column": name, **SUITE[name]}, table)
        for name in measures
    ]


def unexpected_cells(suspects: np.ndarray, **measure: np.ndarray) -> np.ndarray:
    """The cells of a panel that fail one measure. Only `suspects` are submitted: the rest cannot fail."""
    failed = np.zeros(suspects.shape, bool)
    (failed[suspects],) = unexpected(**{name: panel[suspects] for name, panel in measure.items()})
    return failed


def failing_rows(kind: str, kwargs: Mapping[str, Any], table: pd.DataFrame) -> np.ndarray:
    """Which rows of a table, indexed from 0, fail an expectation that judges each row by itself."""
    failed = np.zeros(len(table), bool)
    for start in range(0, len(table), BATCH_ROWS):
        outcome = validate(kind, kwargs, table.iloc[start : start + BATCH_ROWS], "COMPLETE")
        if "unexpected_index_list" not in outcome.result:
            raise InputError(f"{kind} does not judge single rows, so its action must be 'fail'.")
        failed[outcome.result["unexpected_index_list"]] = True
    return failed


def validate(kind: str, kwargs: Mapping[str, Any], table: pd.DataFrame, detail: str = "BASIC") -> Any:
    """The result of one expectation on a whole table."""
    from great_expectations.types import DictDot

    with _ONE_AT_A_TIME:
        batch = _batch_definition().get_batch({"dataframe": table})
        outcome = batch.validate(
            _expectation(kind, kwargs),
            result_format={"result_format": detail, "partial_unexpected_count": 0},
        )
    # An expectation that cannot be evaluated comes back as a failure, with the error inside it.
    for error in (outcome.exception_info, *outcome.exception_info.values()):
        if isinstance(error, dict | DictDot) and error.get("raised_exception"):
            raise InputError(f"{kind} cannot be evaluated: {error['exception_message']}")
    return outcome


def _expectation(kind: str, kwargs: Mapping[str, Any]) -> Any:
    from great_expectations.expectations.registry import (
        get_expectation_impl,
        list_registered_expectation_implementations,
    )

    if kind not in (known := list_registered_expectation_implementations()):
        raise InputError(f"There is no expectation {kind!r}. {suggest(kind, known)}")
    try:
        return get_expectation_impl(kind)(**kwargs)
    except (ValueError, TypeError) as error:
        raise InputError(f"The kwargs of {kind} are wrong: {' '.join(str(error).split())}") from None


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )

    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("covpool").add_dataframe_asset("measures")
    return asset.add_batch_definition_whole_dataframe("batch")
