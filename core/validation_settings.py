"""The `[validation]` table of a strategy file."""

from typing import Any, Literal

from pydantic import Field

from .settings import Settings


class ExpectationSettings(Settings):
    """A user's own great-expectations check on the table of prices, which has a row per date and ticker."""

    type: str = Field(description="Such as 'expect_column_values_to_be_between'")
    kwargs: dict[str, Any] = Field(default_factory=dict)
    name: str | None = Field(default=None, description="For the findings. Default: the type")
    action: Literal["review", "drop", "note", "fail"] = "review"


class ValidationSettings(Settings):
    """Days are trading days. With weekly or monthly data they are rounded to whole periods."""

    review_days: int = Field(default=5, ge=1, description="How long an unexplained move bars trading")
    stale_days: int = Field(default=5, ge=2, description="The fewest repeats of a price that count as stale")
    max_age_days: int = Field(default=1, ge=0, description="Sessions that a live run's data may lack")
    min_priced: float = Field(default=0.9, ge=0, le=1, description="Share of members, for a live run")
    expectations: tuple[ExpectationSettings, ...] = ()
