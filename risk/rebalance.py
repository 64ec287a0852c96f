"""A live rebalance's derived tables: where the traded portfolio's risk lies, and what has changed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .findings import summarise_findings
from .performance import against_benchmark, ratio
from .replay import replay

NO_SECTOR = "(no sector)"
_TOP = 10
_FEWEST_FOR_BETA = 12


@dataclass(frozen=True)
class LivePortfolio:
    """The traded portfolio and what is known about it. Every Series of weights is by ticker."""

    as_of: pd.Timestamp
    method: str
    weights: pd.Series
    covariances: dict[str, pd.DataFrame]
    """Each method's annualised matrix. A frozen holding may be in none of them."""
    history: pd.DataFrame
    """Total returns by date and ticker, with NaN for a gap."""
    periods_per_year: float
    sectors: pd.Series | None = None
    benchmark_returns: pd.Series | None = None
    benchmark_weights: pd.Series | None = None
    starting_weights: pd.Series | None = None
    """The holdings before trading, after drift."""
    previous_weights: pd.Series | None = None
    previous_forecast_vol: float | None = None

    @property
    def held(self) -> pd.Series:
        return self.weights.loc[self.weights != 0].sort_index()

    @property
    def covariance(self) -> pd.DataFrame:
        """The traded method's matrix. The baseline has none of its own, and takes the first method's."""
        return self.covariances.get(self.method, next(iter(self.covariances.values()), pd.DataFrame()))

    def sectors_of(self, tickers: pd.Index) -> np.ndarray:
        sectors = pd.Series(dtype="str") if self.sectors is None else self.sectors.astype("str")
        return sectors.reindex(tickers).fillna(NO_SECTOR).to_numpy()


def analyse_rebalance(live: LivePortfolio, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """The tables that a rebalance's report shows, by file name. docs/report.md lists their columns."""
    history = live.history.loc[: live.as_of]
    replayed = replay(live.held, history, live.benchmark_returns, live.periods_per_year)
    stocks, changes = _stock_risk(live, tables["risk_contributions"]), _changes(live)
    return {
        "summary": _summary(live, tables),
        "portfolio": _portfolio(live, stocks, changes),
        "stock_risk": stocks,
        "sector_risk": _sector_risk(live, stocks),
        "benchmark_risk": _benchmark_risk(live, replayed["replay"]),
        "method_views": _method_views(live),
        "changes": changes,
        **replayed,
        **summarise_findings(tables),
    }


def _on(weights: pd.Series, tickers: pd.Index) -> np.ndarray:
    return weights.reindex(tickers, fill_value=0.0).to_numpy(dtype=float)


def _volatility(weights: pd.Series, covariance: pd.DataFrame) -> float:
    """The volatility of the part of the portfolio that the matrix covers."""
    vector = _on(weights, covariance.index)
    return math.sqrt(max(vector @ covariance.to_numpy() @ vector, 0)) if vector.any() else math.nan


def _covered(weights: pd.Series, covariance: pd.DataFrame) -> float:
    return ratio(np.abs(_on(weights, covariance.index)).sum(), np.abs(weights.to_numpy()).sum())


def _distance(first: pd.Series, second: pd.Series) -> float:
    return float(np.abs(first.sub(second, fill_value=0).to_numpy()).sum() / 2)


def _summary(live: LivePortfolio, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    summary = tables["risk"].drop(columns="as_of").reset_index(drop=True)
    weights = tables["weights"].set_index("ticker")
    summary["distance"] = [
        _distance(weights.loc[weights["method"] == method, "weight"], live.held)
        for method in summary["method"]
    ]
    return summary


def _stock_risk(live: LivePortfolio, contributions: pd.DataFrame) -> pd.DataFrame:
    held, covariance = live.held, live.covariance
    rows = contributions.loc[contributions["method"] == live.method].set_index("ticker")
    contribution = rows["contribution"].reindex(held.index).to_numpy(dtype=float)
    volatility = pd.Series(np.sqrt(np.diag(covariance.to_numpy(dtype=float))), index=covariance.index)
    stocks = {
        "ticker": held.index,
        "sector": live.sectors_of(held.index),
        "weight": held.to_numpy(),
        "volatility": volatility.reindex(held.index).to_numpy(),
        "contribution": contribution,
        "risk_share": contribution * ratio(1, np.nansum(contribution)),
    }
    return pd.DataFrame(stocks).sort_values("contribution", ascending=False, kind="stable", ignore_index=True)


def _sector_risk(live: LivePortfolio, stocks: pd.DataFrame) -> pd.DataFrame:
    def by_sector(weights: pd.Series) -> Any:
        weights = weights.loc[weights != 0]
        return weights.groupby(live.sectors_of(weights.index)).sum()

    sums = {name: stocks.groupby("sector")[name].sum() for name in ("weight", "contribution", "risk_share")}
    others = {"starting_weight": live.starting_weights, "benchmark_weight": live.benchmark_weights}
    known = {name: by_sector(weights) for name, weights in others.items() if weights is not None}
    sectors = pd.DataFrame({"names": stocks["sector"].value_counts(), **sums, **known}).fillna(0)
    sectors = sectors.reindex(columns=["names", *sums, *others]).astype({"names": int})
    sectors = sectors.rename_axis("sector").reset_index()
    return sectors.sort_values(["contribution", "sector"], ascending=[False, True], ignore_index=True)


def _changes(live: LivePortfolio) -> pd.DataFrame:
    """Each stock's weight in the last run, before trading and now. A side that is unknown is NaN."""
    sides = {
        "previous_weight": live.previous_weights,
        "starting_weight": live.starting_weights,
        "weight": live.held,
    }
    known = {name: weights.loc[weights != 0] for name, weights in sides.items() if weights is not None}
    changes = pd.DataFrame(known).fillna(0).reindex(columns=list(sides)).sort_index()
    changes["change"] = changes["weight"] - changes["previous_weight"]
    changes["trade"] = changes["weight"] - changes["starting_weight"].fillna(0)
    changes.insert(0, "sector", live.sectors_of(changes.index))
    changes = changes.rename_axis("ticker").reset_index()
    return changes.sort_values("trade", key=np.abs, ascending=False, kind="stable", ignore_index=True)


def _portfolio(live: LivePortfolio, stocks: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    weights, volatility = stocks["weight"].to_numpy(), stocks["volatility"].to_numpy()
    sizes = np.sort(np.abs(weights))[::-1]
    previous, now = changes["previous_weight"].to_numpy(), changes["weight"].to_numpy()
    has_previous, start = live.previous_weights is not None, live.starting_weights
    facts = {
        "method": live.method,
        "long": weights[weights > 0].sum(),
        "short": weights[weights < 0].sum(),
        "largest_weight": sizes[:1].sum(),
        "top_10_weight": sizes[:_TOP].sum(),
        "top_10_risk_share": np.nansum(stocks["risk_share"].to_numpy()[:_TOP]),
        "diversification_ratio": ratio(
            np.nansum(np.abs(weights) * volatility), _volatility(live.held, live.covariance)
        ),
        "unmodelled_weight": np.abs(weights[np.isnan(volatility)]).sum(),
        "starting_model_vol": math.nan if start is None else _volatility(start, live.covariance),
        "starting_covered": math.nan if start is None else _covered(start, live.covariance),
        "previous_forecast_vol": math.nan
        if live.previous_forecast_vol is None
        else live.previous_forecast_vol,
        "entered": float(np.sum((previous == 0) & (now != 0))) if has_previous else math.nan,
        "exited": float(np.sum((previous != 0) & (now == 0))) if has_previous else math.nan,
        "distance_from_previous": np.abs(now - previous).sum() / 2,
    }
    return pd.DataFrame([facts])


def _method_views(live: LivePortfolio) -> pd.DataFrame:
    held = live.held
    views = [
        (name, _volatility(held, matrix), _covered(held, matrix)) for name, matrix in live.covariances.items()
    ]
    return pd.DataFrame(views, columns=["method", "model_vol", "covered"])


def _benchmark_risk(live: LivePortfolio, replayed: pd.DataFrame) -> pd.DataFrame:
    rows = []
    if live.benchmark_weights is not None:
        rows.append(_against_benchmark_weights(live.held, live.benchmark_weights, live.covariance))
    recent = replayed.tail(max(round(live.periods_per_year), 36)).dropna(subset="benchmark")
    if len(recent) >= _FEWEST_FOR_BETA:
        portfolio, benchmark, covered = recent[["portfolio", "benchmark", "covered"]].to_numpy().T
        figures = against_benchmark(portfolio, benchmark, live.periods_per_year)
        rows.append({"basis": "history", **figures, "covered": covered.mean(), "periods": len(recent)})
    numbers = ["beta", "tracking_error", "active_share", "covered", "periods"]
    return pd.DataFrame(rows, columns=["basis", *numbers]).astype(
        {"basis": "str", **dict.fromkeys(numbers, float)}
    )


def _against_benchmark_weights(weights: pd.Series, benchmark: pd.Series, covariance: pd.DataFrame) -> dict:
    matrix, portfolio = covariance.to_numpy(), _on(weights, covariance.index)
    # Members that the model lacks are represented by the rest, or they would count as cash.
    index = _on(benchmark, covariance.index)
    index = index * ratio(benchmark.to_numpy().sum(), index.sum())
    active = portfolio - index
    return {
        "basis": "model",
        "beta": ratio(float(portfolio @ matrix @ index), float(index @ matrix @ index)),
        "tracking_error": np.sqrt(np.maximum(active @ matrix @ active, 0)) if index.any() else math.nan,
        "active_share": _distance(weights, benchmark),
        "covered": _covered(benchmark, covariance),
    }
