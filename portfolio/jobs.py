"""The unit of parallel work: one method on some consecutive windows. A job carries all its data."""

import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..core.errors import CovpoolError, EstimationError
from ..core.strategy import Mandate
from ..estimators.completion import complete_window
from ..estimators.overlap import consecutive_windows
from .assets import Assets
from .decision import Decision, decide
from .methods import Estimate, Method
from .objectives import NEED_MEANS
from .plan import Plan
from .threads import one_blas_thread
from .universe import Window


class _Item(NamedTuple):
    day: str
    window: Window
    earlier: list[Window]
    assets: Assets
    optimise: bool


class JobResult(NamedTuple):
    outputs: list[Decision | Estimate]
    seconds: float


@dataclass(frozen=True)
class Job:
    method: Method
    mandate: Mandate
    items: list[_Item]
    excess: np.ndarray
    first_row: int
    dates: pd.Index
    tickers: pd.Index
    periods_per_year: float

    @classmethod
    def build(cls, plan: Plan, method: Method, rows: Sequence[int], optimise: Sequence[bool]) -> Self:
        """Windows whose portfolio cannot depend on the holdings are optimised in the job. Others give an estimate."""
        panel, items = plan.panel, []
        for row, solve in zip(rows, optimise, strict=True):
            window = plan.window(method, row)
            items.append(
                _Item(panel.day(row), window, plan.earlier_windows(method, row), plan.assets(window), solve)
            )
        span = slice([*items[0].earlier, items[0].window][0].start, rows[-1] + 1)
        data = panel.excess[span], span.start, panel.dates[span], pd.Index(panel.tickers, dtype=object)
        return cls(method, plan.mandate, items, *data, panel.periods_per_year)

    @property
    def title(self) -> str:
        days = dict.fromkeys([self.items[0].day, self.items[-1].day])
        return f"{self.method.label} {' to '.join(days)}"

    def run(self) -> JobResult:
        began, outputs, last = time.perf_counter(), [], None
        statistics: dict[int, float] = {}
        means = self.mandate.means if self.mandate.objective in NEED_MEANS else None
        with one_blas_thread(), consecutive_windows():
            for day, window, earlier, assets, optimise in self.items:
                with naming(self.method, day):
                    for each in earlier:
                        if each.row not in statistics:
                            statistics[each.row] = self.method.estimator.window_statistic(
                                self._complete(each)
                            )
                    past = [statistics[each.row] for each in earlier]
                    returns = self._complete(window)
                    estimate = self.method.estimate(
                        returns, assets.sectors, past, self.periods_per_year, means
                    )
                    if optimise:
                        last = decide(estimate, self.mandate, assets, last)
                    outputs.append(last if optimise else estimate)
        return JobResult(outputs, time.perf_counter() - began)

    def _complete(self, window: Window) -> pd.DataFrame:
        dates = self.dates[window.start - self.first_row : window.row + 1 - self.first_row]
        returns = complete_window(window.returns(self.excess, self.first_row))
        return pd.DataFrame(returns, dates, self.tickers[window.columns], copy=False)


@contextmanager
def naming(method: Method, day: str) -> Generator[None]:
    """Add the method and the date to an error's message."""
    try:
        yield
    except CovpoolError as error:
        raise type(error)(f"{method.label} on {day}: {error}") from error
    except Exception as error:  # such as a fault in a user's own estimator
        raise EstimationError(f"{method.label} on {day}: {type(error).__name__}: {error}") from error
