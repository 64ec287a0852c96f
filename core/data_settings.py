"""The `[data]` table of a strategy file."""

from typing import Literal

from .settings import FilePath, Settings

MarketName = Literal["sp500", "hsi"]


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

    @property
    def downloads(self) -> bool:
        return self.prices is None and self.returns is None
