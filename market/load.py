"""Validated market data from a user's files."""

from ..core.data_settings import DataSettings, MarketName
from ..core.validation_settings import ValidationSettings
from .data import MarketData
from .files import read_market_files, read_overrides
from .prepare import DEFAULT_SETTINGS, prepare_market


def load_market(
    data: DataSettings, market: MarketName | None = None, settings: ValidationSettings = DEFAULT_SETTINGS
) -> MarketData:
    """Reads the files that `data` names and validates them."""
    overrides = None if data.overrides is None else read_overrides(data.overrides)
    return prepare_market(read_market_files(data, market), market, settings, overrides)
