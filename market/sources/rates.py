"""Risk-free rates: the 3-month Treasury bill for the dollar, and 1-month HIBOR for the Hong Kong dollar."""

import json
from datetime import date, timedelta
from io import StringIO

import numpy as np
import pandas as pd
from pandas.tseries.holiday import USFederalHolidayCalendar

from ...core.data_settings import MarketName
from ..yields import discount_to_yield
from .network import RequestError, Web

_FRED = "https://fred.stlouisfed.org/graph/fredgraph.csv?id=DTB3"
_HKMA = (
    "https://api.hkma.gov.hk/public/market-data-and-statistics/monthly-statistical-bulletin/er-ir/"
    "hk-interbank-ir-daily?segment=hibor.fixing&sortby=end_of_day&sortorder=desc&pagesize=1000"
)


def fetch_rates(web: Web, market: MarketName, start: date, through: date) -> pd.Series:
    """Simple ACT/365 yields as fractions, by the day on which each became known."""
    rates = (_bill_yields if market == "sp500" else _hibor)(web, start, through)
    rates = rates.dropna().groupby(level=0).last().loc[pd.Timestamp(start) : pd.Timestamp(through)]
    if rates.empty:
        raise RequestError("the reply has no rates")
    return rates.set_axis(pd.DatetimeIndex(rates.index, name="date").as_unit("us"))


def _bill_yields(web: Web, start: date, through: date) -> pd.Series:
    def parse(text: str) -> pd.Series:
        table = pd.read_csv(StringIO(text), index_col=0, na_values=".")
        return pd.Series(table["DTB3"].to_numpy(float), pd.to_datetime(table.index, format="%Y-%m-%d"))

    percent = web.get(f"{_FRED}&cosd={start}", parse).dropna()
    # The Federal Reserve publishes a day's rate on its next business day.
    holidays = USFederalHolidayCalendar().holidays(start, through + timedelta(days=7))
    days = percent.index.to_numpy().astype("datetime64[D]")
    known_on = np.busday_offset(days, 1, "backward", holidays=holidays.to_numpy().astype("datetime64[D]"))
    return discount_to_yield(percent / 100).set_axis(pd.DatetimeIndex(known_on))


def _hibor(web: Web, start: date, through: date) -> pd.Series:
    """A fixing is public on the morning of its own day, and is already a simple ACT/365 rate."""

    def parse(text: str) -> dict[date, float]:
        records = json.loads(text)["result"]["records"]
        return {
            date.fromisoformat(record["end_of_day"]): float(
                "nan" if record["ir_1m"] is None else record["ir_1m"]
            )
            for record in records
        }

    # The documentation has given both 100 and 1,000 as the largest page, so a short page is not the last.
    percent: dict[date, float] = {}
    while not percent or min(percent) > start:
        page = web.get(f"{_HKMA}&choose=end_of_day&from={start}&to={through}&offset={len(percent)}", parse)
        if page.keys() <= percent.keys():
            break
        percent |= page
    return pd.Series(list(percent.values()), pd.DatetimeIndex(list(percent)), dtype=float) / 100
