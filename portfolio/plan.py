"""Everything about a walk forward that is settled before the first estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ..core.data_settings import MarketName
from ..core.digest import code_digest, digest
from ..core.errors import InfeasibleError, InputError, list_some
from ..core.machine import available_memory
from ..core.strategy import Every, Mandate
from ..market.calendars import TRADING_DAYS, schedule_rows
from ..market.tickers import match_tickers
from .assets import Assets
from .limits import respell_limits
from .methods import Method
from .panel import Panel
from .solver import refuse_impossible_bounds
from .universe import ELIGIBLE, REASONS, Universe, Window

_VOLUME_DAYS = 21
_MATRICES_PER_FIT = 16  # of p x p, and as many of n x p: the peak of the hungriest method


@dataclass
class Plan:
    panel: Panel
    mandate: Mandate
    methods: Sequence[Method]
    every: Every
    stated_lag: int | None
    market: MarketName | None = None
    benchmark_weights: pd.Series | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    later_tickers: Sequence[str] = ()

    def __post_init__(self) -> None:
        panel = self.panel
        daily = panel.periods_per_year >= TRADING_DAYS
        self.lag = int(daily) if self.stated_lag is None else self.stated_lag
        tickers = {*panel.tickers, *self.later_tickers}
        self.mandate = respell_limits(self.mandate, tickers, panel.sector_names, self.aliases)
        self.benchmark = self._benchmark()
        self.user_frozen = np.isin(panel.tickers, self.mandate.frozen)
        tracked = np.zeros(len(panel.tickers), dtype=bool) if self.benchmark is None else self.benchmark != 0
        excluded = np.isin(panel.tickers, self.mandate.exclude)
        self.universe = Universe(panel, self.mandate.write_off_days, excluded, tracked)
        self._digests: dict[tuple[int, int], str] = {}
        for method in self.methods:
            if method.needs_sectors and panel.sectors is None:
                raise InputError(f"{method.label} needs the stocks' sectors: set data.sectors.")
        if self.mandate.max_volume_share is not None:
            if panel.market.volumes is None or not daily:
                raise InputError(
                    "max_volume_share needs daily volumes, and the data have none: set data.volumes."
                )
            if self.mandate.capital is None:
                raise InputError("max_volume_share needs the portfolio's size: set portfolio.capital.")
        if self.first_row >= len(panel.dates):
            raise InputError(
                f"The history is too short: the window takes {self.first_row + 1} rows of returns, and there "
                f"are {len(panel.dates)}. Give more history, or set a shorter window."
            )

    @property
    def first_row(self) -> int:
        """The first row on which every method has a full window."""
        return max(method.min_rows for method in self.methods) - 1

    @cached_property
    def schedule(self) -> np.ndarray:
        return schedule_rows(self.panel.dates, self.first_row, self.every, self.market)

    @property
    def rebalances_per_year(self) -> float:
        rows = self.panel.periods_per_year
        return (
            min(rows, {"month": 12.0, "week": 52.0}[self.every])
            if isinstance(self.every, str)
            else rows / self.every
        )

    def respelled(self, values: pd.Series) -> pd.Series:
        """Values by ticker under the panel's spelling. Two spellings of one ticker add up."""
        names = [str(name) for name in values.index]
        spelling = match_tickers(names, self.panel.column_of, self.aliases)
        return pd.Series(values.groupby(np.array([spelling[name] for name in names], dtype=object)).sum())

    def window(self, method: Method, row: int) -> Window:
        return self.universe.window(row, method.max_rows)

    def earlier_windows(self, method: Method, row: int) -> list[Window]:
        """The scheduled windows that the method looks back over, oldest first."""
        before = self.schedule[self.schedule < row][::-1][: method.lookback_windows][::-1]
        windows = (self.window(method, int(earlier)) for earlier in before)
        return [window for window in windows if len(window.columns)]

    def uses_holdings(self, method: Method) -> bool:
        """Whether every holding matters to the method's decisions, or only a frozen one."""
        return method.estimator is not None and self.mandate.limits_trading

    def may_be_frozen(self, window: Window) -> bool:
        return bool((window.halted | self.user_frozen)[window.columns].any())

    def relevant_holdings(
        self, method: Method, window: Window, holdings: np.ndarray | None
    ) -> np.ndarray | None:
        if holdings is None or self.uses_holdings(method):
            return holdings
        frozen = np.where(window.halted | self.user_frozen, holdings, 0.0)
        return frozen if frozen.any() else None

    def assets(
        self, window: Window, holdings: np.ndarray | None = None, capital: float | None = None
    ) -> Assets:
        """The window's stocks, followed by any other holdings."""
        panel, columns = self.panel, window.columns
        if holdings is not None:
            columns = np.concatenate(
                [columns, np.setdiff1d(np.flatnonzero(holdings), columns, assume_unique=True)]
            )
        benchmark = None
        if self.benchmark is not None:
            benchmark = np.pad(self.benchmark[window.columns], (0, len(columns) - len(window.columns)))
        return Assets(
            tickers=panel.tickers[columns],
            sectors=None if panel.sectors is None else panel.sectors[columns],
            barred=window.reasons[columns] != ELIGIBLE,
            halted=window.halted[columns],
            holdings=None if holdings is None else holdings[columns],
            daily_value=self._daily_value(window.row, columns, capital),
            benchmark=benchmark,
            rebalances_per_year=self.rebalances_per_year,
        )

    def cache_key(self, method: Method, row: int) -> str:
        """A digest of all that a decision depends on, apart from the holdings."""
        windows = [*self.earlier_windows(method, row), self.window(method, row)]
        return digest(self._settings_digest, method.fingerprint, *map(self._window_digest, windows))

    def check(self, rows: np.ndarray, workers: int) -> None:
        """Refuse, before any work, what cannot succeed on some date."""
        for method in self.methods:
            windows = [self.window(method, int(row)) for row in rows]
            narrowest = min(windows, key=lambda window: int((window.reasons == ELIGIBLE).sum()))
            widest = max(windows, key=lambda window: len(window.columns))
            day = self.panel.day(narrowest.row)
            if not (narrowest.reasons == ELIGIBLE).any():
                counts = np.bincount(narrowest.reasons)
                causes = list_some(f"{REASONS[code]}: {counts[code]}" for code in np.flatnonzero(counts))
                raise InputError(f"No stock is eligible on {day} ({causes}). Choose other dates.")
            for window in (windows[0], narrowest, widest):
                method.check_shape(
                    window.row + 1 - window.start, len(window.columns), self.panel.day(window.row)
                )
            if method.estimator is not None:
                _check_memory(widest, min(workers, len(rows) * (len(self.methods) - 1 or 1)))
                try:
                    refuse_impossible_bounds(self.mandate, self.assets(narrowest))
                except InfeasibleError as error:
                    raise InfeasibleError(f"On {day}: {error}") from None

    def check_groups(self, rows: np.ndarray) -> None:
        """Refuse limits on sectors and groups that conflict on some date. Each distinct universe takes a solve."""
        if self.mandate.sectors or self.mandate.groups or self.mandate.max_sector_weight:
            from .infeasible import refuse_conflicts

            windows = (self.window(method, int(row)) for method in self.methods for row in rows)
            for window in {(each.reasons == ELIGIBLE).tobytes(): each for each in windows}.values():
                refuse_conflicts(self.mandate, self.assets(window))

    @cached_property
    def _settings_digest(self) -> str:
        mandate = self.mandate.model_dump_json(include=set(Mandate.model_fields))
        return digest(code_digest(), mandate, self.panel.periods_per_year, self.rebalances_per_year)

    def _window_digest(self, window: Window) -> str:
        key = (window.start, window.row)
        if key not in self._digests:
            returns = window.returns(self.panel.excess)
            self._digests[key] = digest(
                returns, self.panel.day(window.row), *vars(self.assets(window)).values()
            )
        return self._digests[key]

    def _benchmark(self) -> np.ndarray | None:
        if self.benchmark_weights is None:
            return None
        weights = self.benchmark_weights = self.respelled(self.benchmark_weights)
        if not weights.index.isin(self.panel.tickers).any():
            raise InputError(f"None of the benchmark's tickers ({list_some(weights.index)}) has prices.")
        if self.mandate.objective != "min_tracking_error":
            return None
        return (weights / weights.sum()).reindex(self.panel.tickers, fill_value=0.0).to_numpy(dtype=float)

    def _daily_value(self, row: int, columns: np.ndarray, capital: float | None) -> np.ndarray | None:
        """The median value traded over the last month. A stock with no volumes is not limited."""
        market = self.panel.market
        if self.mandate.max_volume_share is None or market.volumes is None or market.closes is None:
            return None
        days = slice(max(0, row + 1 - self.panel.rows_in(_VOLUME_DAYS)), row + 1)
        traded = market.volumes.iloc[days].to_numpy(dtype=float) * market.closes.iloc[days].to_numpy(
            dtype=float
        )
        typical = np.ma.median(np.ma.masked_invalid(traded[:, columns]), axis=0).filled(np.inf)
        return typical.clip(min=0) / (capital or self.mandate.capital)


def _check_memory(window: Window, fits_at_once: int) -> None:
    stocks, rows = len(window.columns), window.row + 1 - window.start
    each = 8 * _MATRICES_PER_FIT * stocks * (stocks + rows)
    available = available_memory()
    if each * fits_at_once > available:
        remedy = "Set compute.workers lower" if each <= available else "Use fewer stocks, or a larger machine"
        raise InputError(
            f"{stocks} stocks need about {each / 1e9:.1f} GB of memory for each of {fits_at_once} estimates at "
            f"once, and {available / 1e9:.1f} GB is available. {remedy}."
        )
