"""Conversions between the ways in which money-market rates are quoted."""

from typing import TypeVar

import pandas as pd

RatesT = TypeVar("RatesT", float, pd.Series)


def discount_to_yield(discount: RatesT, days: int = 91) -> RatesT:
    """The simple ACT/365 yield of a bill with `days` to run, from its bank discount rate. Both are fractions."""
    return 365 * discount / (360 - days * discount)
