"""Bringing a market's stored data up to date."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
from filelock import FileLock

from ..core.data_settings import DataSettings, MarketName
from ..core.download_settings import DownloadSettings
from ..core.errors import InputError, SourceError
from ..market.calendars import MARKETS, last_closed_session, sessions
from ..market.data import RawMarket
from ..market.files import read_market_files, read_membership
from ..market.sources.coverage import MEMBERS, RATES, SECTORS, Coverage
from ..market.sources.members import INDEX_SYMBOLS, extend_spells, fetch_sp500_sectors, symbol_on
from ..market.sources.network import RequestError, Web
from ..market.sources.rates import fetch_rates
from ..market.tickers import ticker_key
from .price_download import PendingBars, Progress, download_prices
from .snapshot_market import load_snapshot, read_market, separate_replaced
from .snapshots import Snapshot, coverage_table, open_snapshot, overlay, to_table

if TYPE_CHECKING:
    from ..market.sources.yahoo import Yahoo

__all__ = ["load_snapshot", "update_market"]

# Yahoo's Hong Kong quotes run 15 minutes late, and closing auctions are reported after the bell.
_SETTLING_TIME = timedelta(minutes=20)
_RATE_OVERLAP = timedelta(days=31)
_FILE_SETTINGS = {MEMBERS: "membership", RATES: "risk_free", SECTORS: "sectors"}


def update_market(
    store: Path,
    market: MarketName,
    settings: DownloadSettings,
    data: DataSettings,
    *,
    now: datetime,
    needed_through: date | None = None,
    progress: Progress | None = None,
) -> tuple[RawMarket, str]:
    """The market's data, with the parts that `data` names read from files, and their snapshot's id.

    Nothing is requested if the stored data are complete through `needed_through`, by default the last closed
    session. Otherwise all that is new is fetched, and `progress` is told the tickers done and their number.
    See `load_snapshot` for the meaning of `closes`.
    """
    listed = None if data.membership is None else read_membership(data.membership, data)
    needs = _Needs(market, settings, data, listed)
    snapshot = open_snapshot(store, market, settings.snapshot)
    if settings.snapshot is None:
        closed = max(last_closed_session(market, now - _SETTLING_TIME), snapshot.through)
        if settings.start > closed:
            raise InputError(
                f"download.start ({settings.start}) is after the last closed session ({closed})."
            )
        asked = min(needed_through or closed, closed)
        needed = sessions(market, asked - timedelta(days=31), asked).date[-1]
        if not needs.are_met(snapshot, needed):
            snapshot.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(snapshot.folder / ".lock"):
                snapshot = open_snapshot(store, market)  # Another process may have done the work meanwhile.
                if not needs.are_met(snapshot, needed):
                    snapshot = _Download(needs, snapshot, max(closed, snapshot.through)).run(progress)
    elif lacking := [part for part in needs.parts if part not in snapshot.coverage()]:
        raise InputError(
            f"The snapshot {snapshot.id} has no {lacking[0]}: set data.{_FILE_SETTINGS[lacking[0]]} as its run did."
        )
    wanted = needs.tickers(snapshot.read("membership")) | dict.fromkeys(needs.parts, date.max)
    downloaded = read_market(snapshot, market, wanted, settings.start)
    return separate_replaced(read_market_files(data, market, downloaded)), snapshot.id


@dataclass(frozen=True)
class _Needs:
    """What a strategy needs from the sources, which is all that it has no file for."""

    market: MarketName
    settings: DownloadSettings
    data: DataSettings
    listed: pd.DataFrame | None
    """The user's own membership."""

    @property
    def parts(self) -> list[str]:
        return [part for part, key in _FILE_SETTINGS.items() if getattr(self.data, key) is None]

    def tickers(self, downloaded_spells: pd.DataFrame | None) -> dict[str, date]:
        """The symbols to fetch, each with the day on which it last left the index."""
        spells = downloaded_spells if self.listed is None else self.listed
        assert spells is not None, "the members are fetched first"
        aliases = {ticker_key(name): other for name, other in self.data.aliases.items()}
        last_end = None if spells["end"].hasnans else spells["end"].max()
        until: dict[str, date] = {}
        for ticker, start, end in spells[["ticker", "start", "end"]].to_numpy():
            # The members at the end of a list carry on after it.
            left_on = date.max if pd.isna(end) or end == last_end else end.date()
            symbols = {ticker}
            if self.listed is not None:
                # A reused ticker may mean one company when the spell starts, and another when it ends.
                days = (max(start.date(), self.settings.start), left_on - timedelta(days=1))
                symbols = {
                    symbol_on(aliases.get(ticker_key(ticker)) or ticker, day, self.market) for day in days
                }
            if left_on > self.settings.start:
                until |= {symbol: max(left_on, until.get(symbol, left_on)) for symbol in symbols}
        if not until:
            raise InputError(
                f"The membership list has no member after download.start ({self.settings.start})."
            )
        if self.data.benchmark is None:
            until[INDEX_SYMBOLS[self.market]] = date.max
        return dict(sorted(until.items()))

    def without_sector(
        self, tickers: dict[str, date], coverage: dict[str, Coverage], known: dict[str, str]
    ) -> list[str]:
        return [
            name
            for name, until in tickers.items()
            if name not in known
            and name != INDEX_SYMBOLS[self.market]
            and coverage[name].first_price is not None
            and not coverage[name].listed_after(until)
        ]

    def are_met(self, snapshot: Snapshot, through: date) -> bool:
        coverage, start = snapshot.coverage(), self.settings.start
        if not snapshot.id or not all(
            coverage.get(part, Coverage()).covers(start, through) for part in self.parts
        ):
            return False
        tickers = self.tickers(snapshot.read("membership"))
        if any(
            coverage.get(name, Coverage()).is_due(start, through, until) for name, until in tickers.items()
        ):
            return False
        return SECTORS not in self.parts or not self.without_sector(tickers, coverage, snapshot.sectors())


class _Download:
    """One pass over the sources, which ends in a snapshot or in an error."""

    def __init__(self, needs: _Needs, snapshot: Snapshot, through: date) -> None:
        self._needs = needs
        self._snapshot = snapshot
        self._through = through
        self._parts = {part: snapshot.coverage().get(part, Coverage()) for part in needs.parts}
        self._added: dict[str, pd.DataFrame] = {}
        self._replaced: dict[str, pa.Table] = {}

    def run(self, progress: Progress | None) -> Snapshot:
        from ..market.sources.yahoo import open_yahoo

        needs, settings = self._needs, self._needs.settings
        pending = PendingBars(self._snapshot)
        with closing(Web(settings)) as web, open_yahoo(settings, MARKETS[needs.market].timezone) as yahoo:
            tickers = needs.tickers(self._update_members(web))
            coverage = download_prices(
                yahoo, self._snapshot, pending, tickers, settings, self._through, progress
            )
            self._update_rates(web)
            self._update_sectors(web, yahoo, tickers, coverage)
        if pending.rows:
            self._added["bars"] = overlay(pending.rows)
        self._replaced["coverage"] = coverage_table(coverage | self._parts)
        published = self._snapshot.publish(self._through, self._added, self._replaced)
        pending.discard()
        return published

    def _is_due(self, part: str) -> bool:
        return part in self._parts and not self._parts[part].covers(self._needs.settings.start, self._through)

    @contextmanager
    def _fetching(self, part: str, start: date) -> Generator[None]:
        """Record how it went. An older copy of a part will do for a while, but no members or rates will not."""
        before = self._parts[part]
        try:
            yield
        except RequestError as error:
            if part != SECTORS and before.start > self._needs.settings.start:
                raise SourceError(
                    f"Cannot download the {part} ({error}). Try again later, or set "
                    f"data.{_FILE_SETTINGS[part]} to a file."
                ) from None
            self._parts[part] = replace(before, error=str(error))
        else:
            self._parts[part] = Coverage(min(start, before.start), self._through)

    def _update_members(self, web: Web) -> pd.DataFrame | None:
        spells = self._snapshot.read("membership")
        if self._is_due(MEMBERS):
            with self._fetching(MEMBERS, date.min):
                spells = extend_spells(
                    web, self._needs.market, spells, self._parts[MEMBERS].through, self._through
                )
                self._replaced["membership"] = to_table(spells)
        return spells

    def _update_rates(self, web: Web) -> None:
        if not self._is_due(RATES):
            return
        stored, start = self._snapshot.rates(), self._needs.settings.start
        since = start if self._parts[RATES].start > start else pd.DatetimeIndex(stored.index).date.max()
        with self._fetching(RATES, start):
            rates = fetch_rates(web, self._needs.market, since - _RATE_OVERLAP, self._through)
            self._added["rates"] = rates.loc[rates != stored.reindex(rates.index)].reset_index(
                name="annual_rate"
            )

    def _update_sectors(
        self, web: Web, yahoo: "Yahoo", tickers: dict[str, date], coverage: dict[str, Coverage]
    ) -> None:
        """The S&P 500's list names today's sectors. Each other stock's profile is read once."""
        if SECTORS not in self._parts:
            return
        sectors = self._snapshot.sectors()
        with self._fetching(SECTORS, date.min):
            if self._needs.market == "sp500" and self._is_due(SECTORS):
                sectors |= fetch_sp500_sectors(web)
            names = self._needs.without_sector(tickers, coverage, sectors)
            with ThreadPoolExecutor(self._needs.settings.concurrency) as pool:
                futures = {name: pool.submit(yahoo.sector, name) for name in names}
            sectors |= {name: future.result() for name, future in futures.items() if not future.exception()}
            for future in futures.values():
                future.result()
        names = sorted(sectors)
        self._replaced["sectors"] = pa.table(
            {"ticker": names, "sector": [sectors[name] for name in names]},
            pa.schema({"ticker": pa.string(), "sector": pa.string()}),
        )
