"""The `[data]` table of a strategy file."""

from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import field_validator, model_validator

from .settings import FilePath, Settings

MarketName = Literal["sp500", "hsi"]


class ColumnSettings(Settings):
    """Headers to use where a file's own are unknown, or where several would fit."""

    date: str | None = None
    ticker: str | None = None
    price: str | None = None
    returns: str | None = None
    sector: str | None = None
    rate: str | None = None
    benchmark: str | None = None
    shares: str | None = None
    weight: str | None = None


class DataSettings(Settings):
    """Where the market data come from. Where prices or returns are given, nothing is downloaded."""

    prices: FilePath | None = None
    returns: FilePath | None = None
    sectors: FilePath | None = None
    membership: FilePath | None = None
    risk_free: FilePath | None = None
    benchmark: FilePath | None = None
    volumes: FilePath | None = None
    overrides: FilePath | None = None

    # These two apply only to a file that reads both ways, so files of different origins can be mixed.
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None

    timezone: str | None = None
    """The exchange's zone, for rows stamped in UTC. By default the market's."""
    duplicates: Literal["error", "first", "last"] = "error"
    returns_unit: Literal["fraction", "percent", "log"] | None = None
    rate_unit: Literal["fraction", "percent"] | None = None
    rate_basis: Literal["act365", "act360", "discount"] | None = None
    columns: ColumnSettings = ColumnSettings()
    aliases: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """Tickers as other files have them, each mapped to its name in the prices."""

    @property
    def downloads(self) -> bool:
        return self.prices is None and self.returns is None

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError(f"unknown time zone {name!r}. Use a name such as 'Asia/Hong_Kong'.")
        return name

    @model_validator(mode="after")
    def _check_one_panel(self) -> Self:
        if self.prices is not None and self.returns is not None:
            raise ValueError("give prices or returns, not both")
        return self
