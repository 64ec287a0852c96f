"""How large a file may be. 5,000 tickers by 50 years are 63 million cells, or about 1.2 GB of CSV."""

from ...core.errors import InputError

MAX_BYTES = 4 * 10**9
MAX_CELLS = 250 * 10**6
_REMEDY = "Keep only the tickers, dates and columns that you need."


def check_bytes(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is too large: the limit is {MAX_BYTES / 1e9:g} GB, unpacked. {_REMEDY}")


def check_cells(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} is too large: {rows:,} rows by {columns:,} columns, "
            f"where the limit is {MAX_CELLS:,} cells. {_REMEDY}"
        )
