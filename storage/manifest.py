"""What a run was made from: the digest that names it, and its manifest."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ..core.digest import code_digest, digest
from ..core.strategy import Strategy
from ..market.calendars import MARKETS
from ..market.data import MarketData
from ..market.membership import survivorship_notes
from ..portfolio.plan import Plan
from .runs import Kind, Run, Store

_NO_EFFECT_ON_RESULTS = {"alerts", "compute", "download", "guards"}


@dataclass(frozen=True)
class RunIdentity:
    strategy: Strategy
    kind: Kind
    dates: dict[str, str]
    """The run's `start` and `end`, or its `as_of`."""
    data_digest: str
    inputs_digest: str

    @classmethod
    def of(
        cls,
        strategy: Strategy,
        kind: Kind,
        dates: dict[str, str],
        market: MarketData,
        plan: Plan | None,
        *more: Any,
    ) -> "RunIdentity":
        """`more` are further inputs, such as holdings. Files count by their content, not by their paths."""
        data = digest(*vars(market).values())
        paths = {"data": True, "portfolio": {"benchmark_weights"}, "orders": {"lots"}}
        settings = strategy.model_dump_json(exclude=dict.fromkeys(_NO_EFFECT_ON_RESULTS, True) | paths)
        methods = (
            []
            if plan is None
            else [plan.aliases, plan.benchmark_weights, *(each.fingerprint for each in plan.methods)]
        )
        inputs = digest(kind, dates, data, code_digest(), settings if plan else None, *methods, *more)
        return cls(strategy, kind, dates, data, inputs)

    def run(self, store: Store, failures: dict[str, str] | None = None) -> Run:
        """A run with failed methods has another name, so that running again tries them again."""
        inputs = digest(self.inputs_digest, failures) if failures else self.inputs_digest
        return store.run(self.strategy.name, self.kind, "_".join([*self.dates.values(), inputs[:12]]))

    def manifest(
        self,
        run: Run,
        market: MarketData,
        snapshot: str | None,
        notes: Sequence[str] | None = None,
        **more: Any,
    ) -> dict[str, Any]:
        """`notes` are by default the market's. The share of members priced on the run's own dates joins them."""
        strategy = self.strategy
        start, end = (self.dates.get(key, self.dates.get("as_of")) for key in ("start", "end"))
        return {
            "kind": self.kind,
            "name": strategy.name,
            "run_id": run.path.name,
            "market": strategy.market,
            "currency": strategy.market and MARKETS[strategy.market].currency,
            **(dict.fromkeys(["start", "end", "as_of"]) | self.dates),
            "simulated": strategy.simulated,
            "periods_per_year": market.periods_per_year,
            "has_risk_free": market.risk_free is not None,
            "notes": [*survivorship_notes(market, start, end), *(market.notes if notes is None else notes)],
            "data_digest": self.data_digest,
            "snapshot": snapshot,
            "code_version": version("covpool"),
            "code_digest": code_digest(),
            **more,
            # The webhook's address is a secret. JSON has no infinity, so the dump spells it as text.
            "settings": json.loads(strategy.model_dump_json(exclude={"alerts"})),
        }
