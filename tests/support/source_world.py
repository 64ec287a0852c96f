"""The facts that the stand-in reports: generated, or taken from the real panels."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd

from covpool.market.calendars import MARKETS, sessions
from support.real_data import real_data

YAHOO_SECTORS = ["Technology", "Financial Services", "Energy"]
GICS_SECTORS = ["Information Technology", "Financials", "Energy"]


@dataclass
class Stock:
    closes: pd.Series
    """As traded on each day. NaN is a null bar."""
    dividends: dict = field(default_factory=dict)
    splits: dict = field(default_factory=dict)
    sector: str | None = None
    volume: int = 1_000_000

    def pay(self, day, share=0.01):
        day = pd.Timestamp(day)
        self.dividends[day] = round(self.closes.dropna()[:day].iloc[-1] * share, 2)

    def split(self, day, ratio):
        day = pd.Timestamp(day)
        self.splits[day] = ratio
        self.closes = self.closes.where(self.closes.index < day, (self.closes / ratio).round(2))

    def restated(self, today):
        """Bars as Yahoo shows them on `today`, with all later splits and dividends worked backwards."""
        closes = self.closes[: pd.Timestamp(today)]
        shares, reinvested = pd.Series(1.0, closes.index), pd.Series(1.0, closes.index)
        for day, ratio in self.splits.items():
            if day.date() <= today:
                shares[shares.index < day] *= ratio
        closes = closes / shares
        dividends = {day: paid / shares[day] for day, paid in self.dividends.items() if day in closes.index}
        for day, paid in dividends.items():
            earlier = closes.index < day
            if closes[earlier].notna().any():
                reinvested[earlier] *= 1 - paid / closes[earlier].dropna().iloc[-1]
        volumes = (self.volume * shares).round().where(closes.notna())
        return pd.DataFrame({"close": closes, "adjclose": closes * reinvested, "volume": volumes}), dividends


@dataclass
class World:
    market: str
    today: date
    """Nothing later is served. Its own bar is served, as Yahoo does while trading goes on."""
    stocks: dict
    spells: list
    """The history of the index, as (ticker, start, end), with None for no end."""
    current: dict
    """Today's list: each ticker with its sector."""
    rates_percent: pd.Series

    @property
    def timezone(self):
        return MARKETS[self.market].timezone

    def members_on(self, day):
        return [name for name, start, end in self.spells if start <= day and (end is None or day < end)]


def random_stock(days, seed, sector=None):
    """A stock that follows a common market and pays a dividend each quarter."""
    market = np.random.default_rng(0).normal(0.0003, 0.008, len(days))
    returns = market + np.random.default_rng([1, seed]).normal(0, 0.012, len(days))
    stock = Stock(pd.Series((40 + 7 * seed) * np.exp(returns.cumsum()), days).round(2), sector=sector)
    for day in days[25 + seed % 30 : -60 : 63]:
        stock.pay(day, 0.005)
    return stock


def generated_world(market, stocks=6, start=date(2024, 1, 2), end=date(2024, 12, 31), today=None):
    days = sessions(market, start, end)
    names = [f"{number + 1:04}.HK" if market == "hsi" else f"S{number:02}" for number in range(stocks)]
    listed = {name: random_stock(days, seed, YAHOO_SECTORS[seed % 3]) for seed, name in enumerate(names)}
    listed["^HSI" if market == "hsi" else "^GSPC"] = Stock(random_stock(days, 999).closes)
    rate_days = pd.bdate_range(pd.Timestamp(start) - pd.Timedelta(days=60), end)
    return World(
        market,
        today or end,
        listed,
        spells=[(name, date(2000, 1, 3), None) for name in names],
        current={name: GICS_SECTORS[seed % 3] for seed, name in enumerate(names)},
        rates_percent=pd.Series(np.linspace(3, 5, len(rate_days)).round(2), rate_days),
    )


def real_world(market):
    """The real panels, lists and rates. Skips the test where they are absent."""
    if market == "sp500":
        panel, index = "sp500_daily_2005_2025.parquet", "^GSPC"
        current = pd.read_csv(real_data("constituents/sp500_constituents.csv"), index_col=0)["GICS Sector"]
        sectors = {}
        history = pd.read_csv(real_data("sp500_membership.csv"), keep_default_na=False).to_numpy()
        spells = [
            (name, date.fromisoformat(a), date.fromisoformat(b) if b else None) for name, a, b in history
        ]
        rates = _dated("rf_usd_dtb3_daily.csv").iloc[:, 0]
    else:
        panel, index = "hsi_daily_2009_2025.parquet", "^HSI"
        current = pd.read_csv(real_data("constituents/constituents-hsi.csv"), index_col=0)["Name"]
        sectors = pd.read_csv(real_data("hsi_sectors.csv"), index_col=0)["sector"].to_dict()
        lists = pd.read_csv(real_data("hsi_membership_snapshots.csv"))
        days = sorted(lists["as_of"].unique())
        ends = dict(zip(days, [*map(date.fromisoformat, days[1:]), None], strict=True))
        spells = [(name, date.fromisoformat(day), ends[day]) for day, name in lists.to_numpy()]
        rates = _dated("rf_hkd_hibor_monthly.csv").iloc[:, 0].resample("B").last().ffill()
    prices = pd.read_parquet(real_data(panel))
    prices = prices.set_index("date") if "date" in prices else prices
    prices = prices.set_axis(pd.DatetimeIndex(prices.index))
    prices[index] = _dated("index_levels.csv")[index]
    stocks = {
        name: Stock(closes[closes.first_valid_index() :], sector=sectors.get(name))
        for name, closes in prices.items()
    }
    return World(market, prices.index[-1].date(), stocks, spells, current.to_dict(), rates)


def _dated(name):
    return pd.read_csv(real_data(name), index_col=0, parse_dates=True)
