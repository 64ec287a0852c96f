"""How figures read on the page. One that is unknown reads as a dash."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ...core.errors import list_some

UNKNOWN = "\N{EN DASH}"


def _number(spec: str) -> Callable[[Any], str]:
    return lambda value: UNKNOWN if pd.isna(value) else format(value, spec).replace("-", "\N{MINUS SIGN}")


def _quantity(value: float) -> str:
    """Whole where it is whole, as a count of shares mostly is, and otherwise to three decimals."""
    whole = pd.isna(value) or abs(value) >= 1000 or float(value).is_integer()
    return _number("z,.0f" if whole else "z.3f")(value)


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else _number(".3f")(value)


def _date(value: Any) -> str:
    return UNKNOWN if pd.isna(value) else f"{pd.Timestamp(value):%Y-%m-%d}"


def _words(value: Any) -> str:
    """A name from the code, such as `stale_price`, as prose."""
    text = _text(value).replace("_", " ")
    return text[:1].upper() + text[1:]


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def _listing(names: Iterable[object], most: int = 12) -> str:
    *others, last = names = list(names)
    return f"{list_some(others, most)} and {last}" if 0 < len(others) < most else list_some(names, most)


FORMATS: dict[str, Callable[..., str]] = {
    "counted": lambda count, noun: f"{count:,.0f} {noun}{'' if count == 1 else 's'}",
    "percent0": _number("z.0%"),
    "percent1": _number("z.1%"),
    "percent2": _number("z.2%"),
    "signed_percent": _number("+z.2%"),
    "whole": _number("z,.0f"),
    "number1": _number("z,.1f"),
    "number2": _number("z,.2f"),
    "number3": _number("z,.3f"),
    "signed": _number("+z.2f"),
    "quantity": _quantity,
    "p": _p_value,
    "test": _p_value,
    "yes_no": lambda value: "yes" if value else "no",
    "listing": _listing,
    "date": _date,
    "month": lambda value: _date(value)[:7],
    "words": _words,
    "text": _text,
}


def period_name(periods_per_year: float) -> str:
    """What one row of the data is called."""
    for name, fewest, most in (("day", 200, 370), ("week", 45, 55), ("month", 11, 13), ("quarter", 3.5, 4.5)):
        if fewest <= periods_per_year <= most:
            return name
    return "period"
