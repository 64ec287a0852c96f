"""One portfolio from one covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError, SolverError, list_some
from ..core.limits import Limits
from ..core.strategy import Mandate
from ..core.strategy_file import parse_settings
from ..estimators.base import checked_covariance
from .assets import Assets, Event
from .constraints import Binding, binding_limits
from .limits import respell_limits
from .objectives import NEED_MEANS, OBJECTIVES
from .solver import Solver, SolverName

Labelled = pd.Series | np.ndarray | None


@dataclass(frozen=True)
class Allocation:
    weights: pd.Series
    events: list[Event]
    binding: list[Binding]


def allocate(
    covariance: np.ndarray,
    means: np.ndarray,
    mandate: Mandate,
    assets: Assets,
    solver_name: SolverName = "auto",
    guess: np.ndarray | None = None,
) -> tuple[np.ndarray, list[Event], list[Binding]]:
    """The mandate's weights, checked against its limits independently of the solver."""
    solver = Solver(covariance, mandate, assets, solver_name, guess)
    weights = OBJECTIVES[mandate.objective](solver, means)
    for limit in solver.problem.broken(weights):
        raise SolverError(
            f"The optimised weights break the limit on {limit.name} by {limit.excess(weights):.2g}."
        )
    return weights, solver.events, binding_limits(solver.problem.constraints, weights, assets.tickers)


def as_mandate(limits: Limits | None, **settings: Any) -> Mandate:
    """Limits, or a whole mandate, with some settings added or replaced."""
    given = {} if limits is None else {key: value for key, value in limits if key in Mandate.model_fields}
    return parse_settings(Mandate, given | settings, Path())


def optimise(
    covariance: pd.DataFrame | np.ndarray,
    limits: Limits | None = None,
    means: Labelled = None,
    *,
    sectors: Labelled = None,
    holdings: Labelled = None,
    benchmark_weights: Labelled = None,
    solver: SolverName = "auto",
    **settings: Any,
) -> Allocation:
    """The best portfolio for one covariance matrix.

    `limits` is a `Limits` or a `Mandate`, and `settings` are further keys of `Mandate`, such as
    `objective="max_sharpe"`. The covariance and the means are annual. Series are aligned by ticker.
    """
    return _optimise(
        covariance, as_mandate(limits, **settings), means, sectors, holdings, benchmark_weights, solver
    )


def _optimise(
    covariance: pd.DataFrame | np.ndarray,
    mandate: Mandate,
    means: Labelled,
    sectors: Labelled,
    holdings: Labelled = None,
    benchmark_weights: Labelled = None,
    solver: SolverName = "auto",
) -> Allocation:
    frame = pd.DataFrame(covariance)
    labels = frame.columns
    if labels.has_duplicates or len(frame) != len(labels) or set(frame.index) != set(labels):
        raise InputError("The covariance needs the same tickers on its rows and its columns, each once.")
    matrix = checked_covariance(frame.loc[labels].to_numpy(dtype=float, copy=True), labels)
    if means is None and mandate.objective in NEED_MEANS:
        raise InputError(f"objective = {mandate.objective!r} needs means.")
    if mandate.max_volume_share is not None:
        raise InputError("max_volume_share needs volumes, which only a strategy's data has.")

    assets = Assets(
        tickers=np.array([str(label) for label in labels], dtype=object),
        sectors=None
        if sectors is None
        else _by_label(sectors, labels, "sectors").reindex(labels).to_numpy(object),
        holdings=_numbers(holdings, labels, "holdings", fill=0.0),
        benchmark=_numbers(benchmark_weights, labels, "benchmark_weights", fill=0.0),
    )
    sector_names = (
        set() if assets.sectors is None else {name for name in assets.sectors if isinstance(name, str)}
    )
    mandate = respell_limits(mandate, set(assets.tickers), sector_names)
    expected = _numbers(means, labels, "means", fill=np.nan)
    expected = np.zeros(len(labels)) if expected is None else expected
    weights, events, binding = allocate(matrix, expected, mandate, assets, solver)
    return Allocation(pd.Series(weights, labels, name="weight"), events, binding)


def efficient_frontier(
    covariance: pd.DataFrame | np.ndarray,
    means: pd.Series | np.ndarray,
    limits: Limits | None = None,
    *,
    points: int = 20,
    sectors: Labelled = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Efficient portfolios at evenly spaced returns, from minimum variance to the highest within the limits.

    The frontier ends at the best single stock's return if the limits allow more. Returns two frames with
    a row for each point: `expected_return` and `volatility`, and the weights.
    """
    mandate = as_mandate(limits, objective="min_variance", risk_aversion=None, target_return=None)
    safest = _optimise(covariance, mandate, None, sectors).weights
    labels = safest.index
    expected = np.asarray(_numbers(means, labels, "means", fill=np.nan))

    def reaching(target: float) -> pd.Series:
        # Not validated: a user's target above 100% is a slip, but a stock's mean can be that high.
        aim = mandate.model_copy(update={"objective": "target_return", "target_return": target})
        return _optimise(covariance, aim, expected, sectors).weights

    highest = max(expected @ reaching(expected.max()), expected @ safest)
    targets = np.linspace(expected @ safest, highest, points)
    weights = pd.DataFrame([safest, *map(reaching, targets[1:])]).reset_index(drop=True)
    matrix = pd.DataFrame(covariance).loc[labels, labels]
    volatility = np.sqrt(((weights @ matrix) * weights).sum(axis=1))
    return pd.DataFrame({"expected_return": weights @ expected, "volatility": volatility}), weights


def _by_label(values: pd.Series | np.ndarray | Sequence[Any], labels: pd.Index, name: str) -> pd.Series:
    if isinstance(values, pd.Series):
        if values.index.has_duplicates:
            raise InputError(f"{name} lists {list_some(values.index[values.index.duplicated()])} twice.")
        return values
    if len(values) != len(labels):
        raise InputError(f"{name} has {len(values)} entries for {len(labels)} stocks.")
    return pd.Series(values, labels)


def _numbers(values: Labelled, labels: pd.Index, name: str, fill: float) -> np.ndarray | None:
    if values is None:
        return None
    series = _by_label(values, labels, name)
    if fill == 0 and (unknown := [label for label, value in series.items() if value and label not in labels]):
        raise InputError(f"{name} has {list_some(unknown)}, which the covariance lacks.")
    numbers = series.reindex(labels, fill_value=fill).to_numpy(dtype=float)
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} has no number for {list_some(labels[~np.isfinite(numbers)])}.")
    return numbers
