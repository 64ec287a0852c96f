"""Market data before and after validation."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class RawMarket:
    """Data as a file or a source gave them, defects included. Panels are date by ticker."""

    prices: pd.DataFrame
    """Adjusted closes. Only the ratios within a column matter."""
    closes: pd.DataFrame | None = None
    """Closes that are not adjusted for dividends. Orders are priced at the last one."""
    volumes: pd.DataFrame | None = None
    events: pd.DataFrame | None = None
    """Columns date, ticker, dividend, split (new shares per old one; 0 for none)."""
    membership: pd.DataFrame | None = None
    """Spells: ticker, start, end. A stock is a member from start until before end, which may be NaT."""
    sectors: pd.Series | None = None
    annual_rates: pd.Series | None = None
    """Simple ACT/365 yields as fractions, indexed by the day on which each became known."""
    benchmark: pd.Series | None = None
    """The index's level."""
    issues: pd.DataFrame | None = None
    """What the source found (delistings, failed requests), with the columns of `MarketData.issues`."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class MarketData:
    """Validated data. All panels share one index of trading days and one sorted list of tickers.

    `returns` and `estimable` use hindsight. `revisions` holds what they looked like before a finding
    became known, so that a decision sees only what was known on its date.
    """

    prices: pd.DataFrame
    """Adjusted closes that agree with `returns` and end at the last of `closes`.

    This panel alone has one more row, before the first return.
    """
    returns: pd.DataFrame
    """What a holder earned since the stock's previous valid price. NaN on a day with no valid price."""
    estimable: pd.DataFrame
    """True where the return is one period's real move, fit for an estimator."""
    revisions: pd.DataFrame
    """Columns date, ticker, known_from, known_until, value, estimable.

    On a day d with known_from <= d < known_until, the cell (date, ticker) of `returns` read `value`,
    and that of `estimable` read `estimable`.
    """
    members: pd.DataFrame
    under_review: pd.DataFrame
    """True where, as known on that day, a recent unexplained move bars trading in the stock."""
    issues: pd.DataFrame
    """Columns date, ticker, check, action, known_on, detail. The ticker is empty for a whole day."""
    periods_per_year: float
    risk_free: pd.Series | None = None
    """The risk-free return of each period, as a fraction."""
    sectors: pd.Series | None = None
    """By ticker. NaN for a stock with no sector."""
    benchmark: pd.Series | None = None
    """The index's return in each period."""
    closes: pd.DataFrame | None = None
    """For pricing orders, with no hindsight: the source's closes, or else its prices. NaN where not valid."""
    volumes: pd.DataFrame | None = None
    coverage: pd.DataFrame | None = None
    """By date: `members`, the count in the index, and `priced`, how many of those have a price."""
    has_member_list: bool = False
    """False where every priced stock counts as a member."""
    notes: tuple[str, ...] = ()
    """Caveats for the report, each a sentence."""
    closes_are_adjusted: bool = False
    """True where the source has one series only, so that earlier closes may never have traded."""
    first_seen: pd.Series | None = None
    """By ticker, the first trading day on which the source gave it any price."""

    @property
    def excess_returns(self) -> pd.DataFrame:
        """The estimable returns, less the risk-free return where there is one."""
        returns = self.returns.where(self.estimable)
        return returns if self.risk_free is None else returns.sub(self.risk_free, axis=0)
