"""Validated market data from a user's files."""

from ..core.data_settings import DataSettings, MarketName
from ..core.validation_settings import ValidationSettings
from .data import MarketData, RawMarket
from .files import read_market_files, read_overrides
from .prepare import DEFAULT_SETTINGS, prepare_market
from .tickers import match_tickers


def load_market(
    data: DataSettings, market: MarketName | None = None, settings: ValidationSettings = DEFAULT_SETTINGS
) -> MarketData:
    """Reads the files that `data` names and validates them."""
    return validate_market(read_market_files(data, market), data, market, settings)


def validate_market(
    raw: RawMarket, data: DataSettings, market: MarketName | None, settings: ValidationSettings
) -> MarketData:
    """Validates with the user's overrides file, if there is one."""
    if data.overrides is None:
        return prepare_market(raw, market, settings)
    overrides = read_overrides(data.overrides, data)
    named = overrides.loc[overrides["action"] != "closed", "ticker"]
    spelling = match_tickers(named, raw.prices.columns, data.aliases)
    return prepare_market(raw, market, settings, overrides.replace({"ticker": spelling}))
