"""Users' own files: prices, returns, sectors, members, rates and holdings, as they were saved."""

from .holdings import CASH_ROW, read_holdings
from .lists import read_lots, read_sectors, read_weights
from .market import read_market_files
from .membership import read_membership
from .overrides import read_overrides

__all__ = [
    "CASH_ROW",
    "read_holdings",
    "read_lots",
    "read_market_files",
    "read_membership",
    "read_overrides",
    "read_sectors",
    "read_weights",
]
