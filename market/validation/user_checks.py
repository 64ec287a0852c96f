"""Running the user's own expectations on the prices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.validation_settings import ExpectationSettings
from .findings import Action, Findings
from .panels import previous
from .suite import BATCH_ROWS, failing_rows, validate

_ACTIONS: dict[str, Action] = {"review": "review", "drop": "dropped", "note": "noted"}
_COMPARES_ROWS = ("z_score", "values_to_be_unique", "columns_to_be_unique", "creasing", "outlier")


def apply_expectations(
    expectations: Sequence[ExpectationSettings],
    prices: pd.DataFrame,
    volumes: np.ndarray | None,
    findings: Findings,
) -> tuple[np.ndarray, np.ndarray]:
    """The cells whose price is to be dropped, and those that are to be reviewed."""
    marked = {action: np.zeros(prices.shape, bool) for action in _ACTIONS}
    for expectation in expectations:
        name, kind = expectation.name or expectation.type, expectation.type
        if expectation.action == "fail":
            outcome = validate(kind, expectation.kwargs, _long_table(prices, volumes, slice(None)))
            if not outcome.success:
                raise InputError(f"The prices fail the expectation {name}: {_evidence(outcome.result)}.")
            continue
        if "mostly" in expectation.kwargs or any(part in kind for part in _COMPARES_ROWS):
            raise InputError(f"{name} would judge a row by later ones, so its action must be 'fail'.")
        failed = np.zeros(prices.shape, bool)
        width = max(1, BATCH_ROWS // len(prices))
        for start in range(0, prices.shape[1], width):
            block = slice(start, start + width)
            table = _long_table(prices, volumes, block)
            failed[:, block][prices.iloc[:, block].notna()] = failing_rows(kind, expectation.kwargs, table)
        findings.add_runs(failed, name, _ACTIONS[expectation.action], f"Fails {kind} from this day.")
        marked[expectation.action] |= failed
    return marked["drop"], marked["review"]


def _long_table(prices: pd.DataFrame, volumes: np.ndarray | None, block: slice) -> pd.DataFrame:
    values = prices.to_numpy()[:, block]
    priced = ~np.isnan(values)
    rows, columns = np.nonzero(priced)
    table = {
        "date": prices.index[rows],
        "ticker": prices.columns[block][columns],
        "price": values[priced],
        "return": (values / previous(values))[priced] - 1,
    }
    if volumes is not None:
        table["volume"] = volumes[:, block][priced]
    return pd.DataFrame(table)


def _evidence(result: dict) -> str:
    if "unexpected_count" in result:
        return f"{result['unexpected_count']} of {result['element_count']} rows are unexpected"
    return f"the observed value is {str(result.get('observed_value'))[:200]}"
