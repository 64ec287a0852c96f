"""Telling when two tickers are one stock: other spellings, and companies that changed their ticker."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from types import MappingProxyType

from ..core.data_settings import MarketName

_HONG_KONG_CODE = re.compile(r"(?:(?:HKG?|HKEX|SEHK)[.:])?0*(\d{1,5})(?:[. _-]HK(?: EQUITY)?)?")
_US_VENDOR_MARKS = re.compile(r"^(?:NYSE|NASDAQ): ?|[. ]US$| U[SNWQ] EQUITY$")


@dataclass(frozen=True)
class Rename:
    old: str
    new: str
    day: date
    """About the first day under the new ticker."""
    reused: bool
    """Whether another company has since traded under the old ticker."""


def ticker_key(ticker: str) -> str:
    """What all spellings of a ticker share: BRK-B for brk.b and BRK_B, 700 for 0700.HK."""
    text = unicodedata.normalize("NFKC", ticker).strip().rstrip(".").upper()
    if code := _HONG_KONG_CODE.fullmatch(text):
        return code[1]
    return re.sub(r"[._/ ]", "-", _US_VENDOR_MARKS.sub("", text))


@cache
def _histories() -> dict[str, list[Rename]]:
    companies: dict[str, list[Rename]] = {}
    with (Path(__file__).parent / "aliases.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rename = Rename(row["old"], row["new"], date.fromisoformat(row["date"]), row["reused"] == "yes")
            companies.setdefault(row["company"], []).append(rename)
    return {
        name: history for history in companies.values() for step in history for name in (step.old, step.new)
    }


def renames_of(ticker: str) -> list[Rename]:
    """All changes of ticker, oldest first, of the company that has or had this one."""
    return _histories().get(ticker_key(ticker), [])


def company_tickers(ticker: str, day: date = date.max) -> list[str]:
    """The keys of the company that `ticker` meant on `day`, newest first.

    A reused ticker means the renamed company only before the change.
    """
    key, history = ticker_key(ticker), renames_of(ticker)
    older = [step.old for step in reversed(history) if not step.reused or day < step.day]
    return [history[-1].new, *older] if history and key in (history[-1].new, *older) else [key]


def match_tickers(
    names: Iterable[str], known: Iterable[str], aliases: Mapping[str, str] = MappingProxyType({})
) -> dict[str, str]:
    """Each name's spelling in `known`, or the name itself if it has none.

    The user's alias comes first, then the same ticker in any spelling, then the company's other tickers.
    An alias works in both directions, and turns off the built-in renames of that ticker.
    """
    exact = set(known)
    spellings = {ticker_key(ticker): ticker for ticker in sorted(exact, reverse=True)}
    forward = {ticker_key(name): ticker_key(other) for name, other in aliases.items()}
    backward = {other: name for name, other in forward.items()}

    def match(name: str) -> str:
        key = ticker_key(name)
        if key in forward:
            keys = [forward[key], key]
        elif name in exact:
            return name
        else:
            keys = [
                key,
                backward.get(key),
                *(other for other in company_tickers(key) if other not in forward),
            ]
        return next((spellings[other] for other in keys if other in spellings), name)

    return {name: match(name) for name in names}


def yahoo_symbol(ticker: str, market: MarketName | None) -> str:
    """The company's current ticker as Yahoo spells it."""
    key = ticker_key(ticker)
    if key.isdigit() and market != "sp500":
        return f"{key:0>4}.HK"
    return ticker.strip().upper() if market == "hsi" else company_tickers(key)[0]
