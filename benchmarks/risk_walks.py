"""Walking a method forward. Every method's matrices go through the same optimiser and accounting."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from joblib import Memory
from panels import Panel
from peers import HOME, REQUIREMENTS, run_in_peer

from covpool.core.strategy import DEFAULT_WINDOW
from covpool.estimators import make_estimator
from covpool.portfolio import Limits, backtest
from covpool.risk.calibration import calibrate

PORTFOLIOS = {"free": Limits(min_weight=-math.inf), "long-only": Limits()}
COST_PENALTIES = (0.0, 0.02, 0.05, 0.1, 0.2)


class Ready(NamedTuple):
    """What a ready strategy sets."""

    max_weight: float
    cost_bps: float


@dataclass(frozen=True)
class Held:
    """A portfolio's returns, rebalances by periods, with the weights held fixed in between."""

    returns: np.ndarray
    model_vol: np.ndarray
    periods_per_year: int

    @property
    def volatility(self) -> float:
        return float(self.returns.std(ddof=1) * math.sqrt(self.periods_per_year))

    @property
    def z(self) -> np.ndarray:
        return self.returns / self.model_vol[:, None] * math.sqrt(self.periods_per_year)

    def calibration(self) -> dict[str, float]:
        """Bias statistics and shares of VaR breaches, over the rebalances that have a record."""
        z = self.z
        forecasts = pd.DataFrame(
            calibrate(vol, z[:step].ravel(), self.periods_per_year) for step, vol in enumerate(self.model_vol)
        ).query("calibrated")
        returns = self.returns[forecasts.index]
        per_period = forecasts[["forecast_vol"]].to_numpy() / math.sqrt(self.periods_per_year)
        return {
            "model bias": z[forecasts.index].std(),
            "calibrated bias": (returns / per_period).std(),
            "95% VaR breached, %": 100 * np.mean(-returns > forecasts[["var_95"]].to_numpy()),
            "99% VaR breached, %": 100 * np.mean(-returns > forecasts[["var_99"]].to_numpy()),
        }


class Walks(NamedTuple):
    held: dict[str, Held]
    traded: dict[float, dict[str, float]]
    """The ready strategy's figures, by cost penalty."""


class _Replay:
    """An estimator that looks up the matrix for its window's last date."""

    def __init__(self, panel: Panel, matrices: np.ndarray) -> None:
        self.tickers = panel.returns.columns
        self.matrices = dict(zip(panel.returns.index[np.array(_ends(panel)) - 1], matrices, strict=True))

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    def fit(self, window: pd.DataFrame) -> Self:
        columns = self.tickers.get_indexer(window.columns)
        self.covariance_ = self.matrices[window.index[-1]][np.ix_(columns, columns)]
        return self


def _ends(panel: Panel) -> list[int]:
    """How many rows precede each whole holding period."""
    return list(range(panel.history, len(panel.returns) - panel.step + 1, panel.step))


def _walk(panel: Panel, matrices: np.ndarray, ready: Ready | None) -> Walks:
    ends = _ends(panel)
    returns = panel.returns.iloc[: ends[-1] + panel.step - 1]
    blocks = np.array([panel.returns.to_numpy()[end : end + panel.step] for end in ends])
    shared = {"method": _Replay(panel, matrices), "window": panel.history, "every": panel.step}

    held = {}
    for name, limits in PORTFOLIOS.items():
        weights = backtest(returns, lag=0, limits=limits, **shared).weights.to_numpy()
        variances = np.einsum("si,sij,sj->s", weights, matrices, weights) * panel.periods_per_year
        held[name] = Held(
            np.einsum("sti,si->st", blocks, weights), np.sqrt(variances), panel.periods_per_year
        )

    traded = {}
    for penalty in COST_PENALTIES if ready else ():
        limits = Limits(max_weight=ready.max_weight)
        run = backtest(returns, lag=1, limits=limits, cost_bps=ready.cost_bps, cost_penalty=penalty, **shared)
        traded[penalty] = {
            "volatility": 100 * run.returns.std() * math.sqrt(panel.periods_per_year),
            "turnover": run.turnover.iloc[1:].mean(),
            "cost": 1e4 * (run.gross_returns - run.returns).mean() * panel.periods_per_year,
        }
    return Walks(held, traded)


def walk_method(panel: Panel, name: str, ready: Ready | None) -> Walks:
    """One of covpool's methods, on its default window."""
    estimator = make_estimator(name)
    preferred = round(getattr(estimator, "preferred_years", 0) * panel.periods_per_year)
    rows = min(panel.history, max(DEFAULT_WINDOW, preferred))
    matrices, statistics = [], []
    for end in _ends(panel):
        window = panel.returns.iloc[end - rows : end]
        earlier = statistics[-estimator.lookback_windows :]
        matrices.append(estimator.fit(window, sectors=panel.sectors, earlier=earlier).covariance_)
        if estimator.lookback_windows:
            statistics.append(estimator.window_statistic(window))
    return _walk(panel, np.array(matrices), ready)


def walk_peer(panel: Panel, peer: str, task: dict[str, Any], ready: Ready | None) -> Walks:
    """One of a peer's estimators. The result is cached; delete `.peers/joblib` to compute it again."""
    if "window" in task:
        task = {**task, "window": min(task["window"], panel.history)}
    return _cached_walk(panel, peer, task, ready, (REQUIREMENTS[peer], COST_PENALTIES))


@Memory(HOME, verbose=0).cache
def _cached_walk(panel: Panel, peer: str, task: dict[str, Any], ready: Ready | None, _key: object) -> Walks:
    worker = Path(__file__).with_name("risk_worker.py")
    return _walk(panel, run_in_peer(peer, worker, panel.returns.to_numpy(), ends=_ends(panel), **task), ready)
