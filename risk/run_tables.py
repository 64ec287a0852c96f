"""The basic tables of a run, from its methods' tracks. docs/store.md lists their columns."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..portfolio.methods import Method
from ..portfolio.plan import Plan
from ..portfolio.universe import REASONS, UNLISTED
from .calibration import Forecast
from .track import Track

_RISK_COLUMNS = {
    "model_vol": float,
    **{name: bool if name == "calibrated" else float for name in Forecast._fields},
    "turnover": float,
    "cost": float,
    "names": int,
    "effective_names": float,
    "gross_exposure": float,
    "universe": int,
}


def decision_tables(
    plan: Plan, tracks: Mapping[str, Track], traded: Method, rows: np.ndarray, last_row: int
) -> dict[str, pd.DataFrame]:
    """What was decided on `rows`, which are the last of every track, and what the data lacked up to `last_row`."""
    panel = plan.panel
    methods = {method.label: method for method in plan.methods}
    steps = [
        (label, step, forecast)
        for label, track in tracks.items()
        for step, forecast in zip(track.walk.steps[-len(rows) :], track.forecasts[-len(rows) :], strict=True)
    ]

    def table(records: Iterable[tuple[Any, ...]], **columns: Any) -> pd.DataFrame:
        frame = pd.DataFrame(list(records), columns=["as_of", "method", *columns])
        frame = frame.astype({"as_of": int, "method": "str", **columns})
        return frame.assign(as_of=panel.dates[frame["as_of"].to_numpy()])

    sizes = [len(step.decision.tickers) for _, step, _ in steps]
    columns = np.concatenate([panel.columns_of(step.decision.tickers) for _, step, _ in steps])
    sectors = np.full(len(panel.tickers), None) if panel.sectors is None else panel.sectors
    holdings = pd.DataFrame(
        {
            "as_of": panel.dates[np.repeat([step.row for _, step, _ in steps], sizes)],
            "method": _texts([label for label, _, _ in steps], np.repeat(np.arange(len(steps)), sizes)),
            "ticker": _texts(panel.tickers, columns),
            "sector": _texts(sectors, columns),
            "weight": np.concatenate([step.decision.weights for _, step, _ in steps]),
            "contribution": np.concatenate([step.decision.contributions for _, step, _ in steps]),
        }
    )
    risk = (
        (
            step.row,
            label,
            step.decision.model_vol,
            *forecast,
            step.turnover,
            step.traded * plan.mandate.trade_cost,
            len(weights := step.decision.weights),
            1 / (weights @ weights),
            np.abs(weights).sum(),
            np.count_nonzero(plan.window(methods[label], step.row).reasons == 0),
        )
        for label, step, forecast in steps
    )
    diagnostics = (
        (step.row, label, *key, value)
        for label, step, _ in steps
        for key, value in step.decision.diagnostics.items()
    )
    events = (
        (row, label, *event)
        for label, track in tracks.items()
        for row, event in track.walk.events()
        if row >= rows[0]
    )
    binding = ((step.row, label, *limit) for label, step, _ in steps for limit in step.decision.binding)
    coverage, issues = panel.market.coverage, panel.market.issues
    assert coverage is not None
    return {
        "weights": holdings.drop(columns=["sector", "contribution"]),
        "risk": table(risk, **_RISK_COLUMNS),
        "risk_contributions": holdings,
        "diagnostics": table(diagnostics, name="str", item="str", value=float),
        "events": table(events, kind="str", detail="str"),
        "binding_limits": table(binding, limit="str", bound=float, value=float),
        "exclusions": _exclusions(plan, traded, rows),
        "data_issues": issues.loc[~(issues["date"] > panel.dates[last_row])],
        "coverage": coverage.iloc[: last_row + 1].rename_axis("date").reset_index(),
    }


def returns_table(plan: Plan, tracks: Mapping[str, Track], last_row: int) -> pd.DataFrame:
    """Close each track's account at `last_row`, with hindsight, and list its returns."""
    panel, market, parts = plan.panel, plan.panel.market, []
    for label, track in tracks.items():
        walk = track.walk
        walk.ledger.settle(last_row)
        days = walk.invested_rows(last_row)
        decided = np.array([step.row for step in walk.steps])[walk.ledger.order_in_force[days]]
        parts.append(
            pd.DataFrame(
                {
                    "date": panel.dates[days],
                    "method": pd.array([label] * len(decided), dtype="str"),
                    "gross": walk.ledger.gross[days],
                    "net": walk.ledger.net[days],
                    "turnover": walk.ledger.turnover[days],
                    "risk_free": np.nan if market.risk_free is None else panel.risk_free[days],
                    "benchmark": np.nan if market.benchmark is None else market.benchmark.to_numpy()[days],
                    "as_of": panel.dates[decided],
                }
            )
        )
    return pd.concat(parts, ignore_index=True)


def _exclusions(plan: Plan, method: Method, rows: np.ndarray) -> pd.DataFrame:
    reasons = np.array([plan.window(method, int(row)).reasons for row in rows])
    days, columns = np.nonzero(reasons > UNLISTED)
    return pd.DataFrame(
        {
            "as_of": plan.panel.dates[rows[days]],
            "ticker": _texts(plan.panel.tickers, columns),
            "reason": _texts(REASONS, reasons[days, columns]),
        }
    )


def _texts(choices: Any, picks: np.ndarray) -> Any:
    """A text column, built without a Python string for each row."""
    return pd.array(list(choices), dtype="str").take(picks.astype(int))
