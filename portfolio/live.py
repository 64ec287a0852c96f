"""The last step of a live run's walk forward."""

from dataclasses import dataclass, field

import numpy as np

from .decider import Decider
from .decision import decide
from .jobs import naming
from .methods import Estimate, Method
from .plan import Plan
from .walk import Step, Walk


@dataclass
class LiveStep:
    """The traded method starts from the real holdings. The others go on with their paper portfolios."""

    plan: Plan
    traded: Method
    holdings: np.ndarray | None
    capital: float | None
    estimates: dict[str, Estimate] = field(default_factory=dict)
    """Kept for the report."""

    def __call__(self, walk: Walk, decider: Decider) -> Step:
        plan, method, today = self.plan, decider.method, self.plan.panel.last_row
        holdings, capital = walk.ledger.holdings(today), None
        if method is self.traded:
            holdings, capital = self.holdings, self.capital
        estimate = self.estimates[method.label] = decider.estimate(today)
        decider.computed += 1
        window = plan.window(method, today)
        assets = plan.assets(window, plan.relevant_holdings(method, window, holdings), capital)
        with naming(method, plan.panel.day(today)):
            return walk.record(today, decide(estimate, plan.mandate, assets), holdings)
