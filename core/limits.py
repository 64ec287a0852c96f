"""The limits on a portfolio, as users state them. Weights are fractions of the portfolio's value."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from .settings import Settings

Floor = Annotated[float, Field(le=1)]
Cap = Annotated[float, Field(ge=-1)]


class Range(Settings):
    """A floor and a cap. One that is left out keeps its default."""

    min: Floor | None = None
    max: Cap | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class Group(Range):
    """A floor and a cap on the sum of some tickers' weights, such as one issuer's share classes."""

    tickers: tuple[str, ...] = Field(min_length=1)


class Limits(Settings):
    """Limits on a fully invested portfolio. The default is long-only, with no other limit."""

    min_weight: Floor = 0.0
    max_weight: float = Field(default=math.inf, gt=0)
    bounds: dict[str, Range] = Field(default_factory=dict, description="Exceptions, by ticker")
    max_sector_weight: float | None = Field(default=None, gt=0)
    sectors: dict[str, Range] = Field(default_factory=dict)
    groups: dict[str, Group] = Field(default_factory=dict)
    max_gross: float | None = Field(default=None, ge=1, description="Sum of absolute weights")
    max_turnover: float | None = Field(default=None, ge=0, description="Half the sum of absolute changes")
    max_volume_share: float | None = Field(default=None, gt=0, le=1, description="Of a stock's daily volume")
    exclude: tuple[str, ...] = ()
    frozen: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_weight > self.max_weight:
            raise ValueError(f"min_weight ({self.min_weight}) is above max_weight ({self.max_weight})")
        if self.min_weight >= 0 and 1 < self.max_weight < math.inf:
            raise ValueError(
                f"max_weight is a fraction: write {self.max_weight / 100:g} for {self.max_weight:g}%"
            )
        if both := set(self.exclude) & set(self.frozen):
            raise ValueError(f"{', '.join(sorted(both))} cannot be both excluded and frozen")
        return self
