"""A method's walk forward together with its calibrated forecasts."""

from dataclasses import dataclass, field

from ..portfolio.walk import Step, Walk
from .calibration import Forecast, calibrate


@dataclass
class Track:
    walk: Walk
    forecasts: list[Forecast] = field(default_factory=list)
    """One for each step."""

    def forecast(self, step: Step) -> None:
        """Call right after each step, while the ledger knows no more than was known on its date."""
        past = self.walk.standardised_returns(step.row)
        self.forecasts.append(calibrate(step.decision.model_vol, past, self.walk.plan.panel.periods_per_year))
