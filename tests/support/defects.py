"""Small price panels for the validation tests, clean or with defects in them."""

import numpy as np
import pandas as pd

from covpool.market.data import RawMarket
from support.real_data import real_data


def calm_prices(rows=260, stocks=12, seed=0, dates=None):
    """Tickers A, B, C and so on, which move by about 1% a day."""
    rng = np.random.default_rng(seed)
    dates = pd.bdate_range("2021-01-04", periods=rows) if dates is None else dates
    moves = rng.normal(0, 0.006, (len(dates), 1)) + rng.normal(0, 0.008, (len(dates), stocks))
    return pd.DataFrame(50 * np.exp(moves.cumsum(axis=0)), dates, [chr(65 + n) for n in range(stocks)])


def real_prices(name):
    prices = pd.read_parquet(real_data(f"{name}.parquet")).set_index("date")
    return prices.set_axis(pd.to_datetime(prices.index))


def events(*rows):
    return pd.DataFrame(rows, columns=["date", "ticker", "dividend", "split"])


def found(market, ticker=None):
    """The findings' (check, action), by date."""
    issues = market.issues if ticker is None else market.issues[market.issues["ticker"] == ticker]
    return list(zip(issues["check"], issues["action"], strict=True))


def messy_market(seed, rows=220, stocks=10):
    """Defects of every kind, so close together that they overlap."""
    rng = np.random.default_rng(seed)
    prices = calm_prices(rows, stocks, seed)
    dates, values, listed = prices.index, prices.to_numpy(copy=True), []
    for _ in range(70):
        row, column, span = rng.integers(1, rows - 8), rng.integers(stocks), rng.integers(1, 4)
        factor = rng.choice([1.3, 1.6, 2, 4, 13, 100]) ** rng.choice([-1, 1])
        match rng.integers(8):
            case 0:
                values[row : row + span, column] = rng.choice([0, -1, np.inf])
            case 1 | 2:
                values[row : row + span, column] *= factor
            case 3:
                values[row:, column] *= factor
            case 4:
                values[row:, column] *= factor
                listed.append((dates[row + rng.integers(-1, 7)], prices.columns[column], 0.0, 1 / factor))
            case 5:
                values[row : row + 4 * span, column] = values[row - 1, column]
            case 6:
                values[row : row + 3 * span, column] = np.nan
            case 7:
                listed.append((dates[row], prices.columns[column], 0.02 * abs(values[row, column]), 0.0))
    values[:100, 0], values[60, 0] = np.nan, 0.7
    values[40:60, 1] *= np.exp(rng.normal(0, 1, 20))
    values[120, 1:], values[150] = np.nan, values[149]
    prices = pd.DataFrame(values, dates, prices.columns)
    volumes = pd.DataFrame(rng.choice([0, 1e3, 1e4], values.shape, p=[0.1, 0.8, 0.1]), dates, prices.columns)
    spells = pd.DataFrame({"ticker": prices.columns, "start": dates[0], "end": dates.take([-1] * stocks)})
    spells.loc[1:, "end"] = pd.NaT
    spells.loc[2, "start"], spells.loc[3, "end"] = dates[90], dates[130]
    return RawMarket(
        prices,
        closes=prices,
        volumes=volumes if seed % 2 else None,
        events=events(*listed),
        membership=spells,
        annual_rates=pd.Series(rng.uniform(0, 0.05, 5), dates[10:100:20]),
    )
