"""The limits on a portfolio, as users state them. Weights are fractions of the portfolio's value."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from .settings import Settings

Floor = Annotated[float, Field(le=1)]
Cap = Annotated[float, Field(ge=-1)]


def refuse_percent(name: str, cap: float | None) -> None:
    """Without shorts a cap above 1 can never bind, so it is a percentage."""
    if cap is not None and 1 < cap < math.inf:
        raise ValueError(f"{name} is a fraction: write {cap / 100:g} for {cap:g}%")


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

    @property
    def shaping_limits(self) -> list[str]:
        """The keys that are set, of those limits that only an optimiser can keep."""
        keys = [key for key in Limits.model_fields if key not in ("exclude", "frozen", "min_weight")]
        unlimited = Limits()
        return [key for key in keys if getattr(self, key) != getattr(unlimited, key)]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_weight > self.max_weight:
            raise ValueError(f"min_weight ({self.min_weight}) is above max_weight ({self.max_weight})")
        if self.min_weight >= 0:
            for key in ("max_weight", "max_sector_weight", "max_turnover"):
                refuse_percent(key, getattr(self, key))
            for name, limit in (self.bounds | self.sectors | self.groups).items():
                refuse_percent(f"the max of {name}", limit.max)
        if both := set(self.exclude) & set(self.frozen):
            raise ValueError(f"{', '.join(sorted(both))} cannot be both excluded and frozen")
        return self
