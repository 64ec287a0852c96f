"""One date's portfolio and its risk figures: small enough to cache."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic_core import from_json, to_json

from ..core.errors import list_some
from ..core.strategy import Mandate
from ..estimators.base import Diagnostics
from .allocation import allocate
from .assets import Assets, Event
from .constraints import Binding
from .limits import barred_positions, frozen_positions
from .methods import Estimate


@dataclass(frozen=True)
class Decision:
    tickers: list[str]
    """Those with a weight."""
    weights: np.ndarray
    contributions: np.ndarray
    """To the annual model volatility, to which they add up."""
    frozen: list[str]
    diagnostics: Diagnostics
    events: list[Event]
    binding: list[Binding]

    @property
    def model_vol(self) -> float:
        return float(self.contributions.sum())

    def weights_of(self, tickers: np.ndarray) -> np.ndarray:
        weights = dict(zip(self.tickers, self.weights.tolist(), strict=True))
        return np.array([weights.get(ticker, 0.0) for ticker in tickers])

    def to_bytes(self) -> bytes:
        diagnostics = [(*key, float(value)) for key, value in self.diagnostics.items()]
        arrays = self.weights.tolist(), self.contributions.tolist()
        return to_json([self.tickers, *arrays, self.frozen, diagnostics, self.events, self.binding])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tickers, weights, contributions, frozen, diagnostics, events, binding = from_json(data)
        return cls(
            tickers,
            np.array(weights),
            np.array(contributions),
            frozen,
            {(name, item): value for name, item, value in diagnostics},
            [Event(*event) for event in events],
            [Binding(*limit) for limit in binding],
        )


def decide(estimate: Estimate, mandate: Mandate, assets: Assets, last: Decision | None = None) -> Decision:
    """The mandate's portfolio or, for an estimate with no matrix, equal weights.

    The assets begin with the estimate's stocks. Any further ones are holdings that have no estimate: they
    cannot be bought, and count as uncorrelated stocks of average variance for as long as they are kept.
    The search starts from the `last` date's decision.
    """
    modelled, size = len(estimate.means), len(assets.tickers)
    frozen = frozen_positions(mandate, assets)
    if estimate.covariance is None:
        buyable = ~frozen & ~barred_positions(mandate, assets)
        share = (1 - assets.held[frozen].sum()) / max(1, buyable.sum())
        weights, events, binding = np.where(frozen, assets.held, share * buyable), [], []
    else:
        covariance, means = estimate.covariance, np.pad(estimate.means, (0, size - modelled))
        if size > modelled:
            covariance = np.pad(covariance, (0, size - modelled))
            np.fill_diagonal(covariance[modelled:, modelled:], estimate.mean_variance)
        guess = last and last.weights_of(assets.tickers)
        weights, events, binding = allocate(covariance, means, mandate, assets, guess=guess)

    held = weights != 0
    marginal = estimate.times(weights)
    if unmodelled := list(assets.tickers[modelled:][held[modelled:]]):
        detail = f"Cannot be estimated or sold, so counted at the average variance: {list_some(unmodelled)}"
        events.append(Event("no estimate", detail))
    kept = list(assets.tickers[frozen & held])
    if kept:
        events.append(Event("frozen", f"Kept at the drifted weight: {list_some(kept)}"))
    contributions = weights * marginal / np.sqrt(weights @ marginal)
    tickers = list(assets.tickers[held])
    return Decision(tickers, weights[held], contributions[held], kept, estimate.diagnostics, events, binding)
