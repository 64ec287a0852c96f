"""The report's plots, each made from the run's tables."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from ...core.strategy import BASELINE
from .charts import BarChart, LineChart, Pen, bar_chart, line_chart
from .selections import unlinked

WIDE, HALF, THIRD = (940, 270), (460, 190), (304, 150)

_BLUE, _ORANGE, _GREY = "#0b4f9c", "#e07b00", "#98a2ad"
_OTHERS = (_ORANGE, "#00997a", "#c2569b", "#56b4e9", "#8a6d1d", "#c9352b", "#7456c7")


@dataclass(frozen=True)
class Plots:
    manifest: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    @cached_property
    def pens(self) -> dict[str, Pen]:
        """Each method's pen, the same in every plot. The traded method comes last, to be drawn on top."""
        traded, methods = self.manifest["traded_method"], self.tables["summary"]["method"].tolist()
        others = cycle([Pen(colour, dashed=dashed) for dashed in (False, True) for colour in _OTHERS])
        pens = {name: Pen(_GREY) if name == BASELINE else next(others) for name in methods if name != traded}
        return {**pens, traded: Pen(_BLUE, 2)} if traded in methods else pens

    @cached_property
    def _paths(self) -> dict[str, pd.DataFrame]:
        paths = self.tables["paths"].set_index("date")
        return {method: paths.loc[paths["method"] == method] for method in self.pens}

    def growth(self) -> LineChart | None:
        series = [(method, self.pens[method], path.loc[:, "value"]) for method, path in self._paths.items()]
        return line_chart(series, (WIDE[0], 300), percent=False, log=True, span=(1.0,))

    def drawdown(self) -> LineChart | None:
        series = [
            (method, self.pens[method], -path.loc[:, "drawdown"]) for method, path in self._paths.items()
        ]
        return line_chart(series, (WIDE[0], 220))

    def forecast(self, method: str, size: tuple[int, int] = WIDE) -> LineChart | None:
        """Forecast against realised volatility. All methods' small plots share one axis."""
        pens = {"realised_vol": Pen(_ORANGE), "model_vol": Pen(_GREY), "forecast_vol": Pen(_BLUE, 1.6)}
        labels = ("Realised", "Model, before calibration", "Forecast")
        path = self._paths[method]
        series = [
            (label, pen, path.loc[:, name]) for label, (name, pen) in zip(labels, pens.items(), strict=True)
        ]
        top = (
            np.nan_to_num(self.tables["paths"][list(pens)].to_numpy()).max(initial=0) if size == THIRD else 0
        )
        return line_chart(series, size, span=(0, top))

    def diagnostics(self) -> Iterator[tuple[str, str | None, LineChart | None]]:
        """The estimators' own figures over time, each with its name and, if it has one, its method.

        A single figure is plotted across methods. One with a few parts, such as a method's weights on its
        targets, is plotted across those. Repairs are counts of exceptions, which a line would misrepresent.
        """
        summary, table = self.tables["diagnostic_summary"], self.tables["diagnostics"]
        parts = summary.groupby(["name", "method"])["item"].transform("size").to_numpy()
        keys = summary.loc[
            (parts <= len(_OTHERS)) & (summary["name"] != "repair"), ["name", "method", "item"]
        ]
        plots = defaultdict(list)
        for _, rows in unlinked(keys).merge(table).sort_values("as_of").groupby(list(keys)):
            name, method, item = rows.iloc[0][list(keys)]
            series = plots[name, method if item else None]
            pen = Pen(_OTHERS[len(series)]) if item else self.pens.get(method, Pen(_GREY))
            series.append((item or method, pen, rows.set_index("as_of")["value"]))
        for (name, method), series in plots.items():
            yield name, method, line_chart(series, HALF, percent=False)

    def coverage(self) -> LineChart | None:
        table = self.tables["coverage"].set_index("date").astype(float)
        table = table.loc[self.manifest["start"] : self.manifest["end"]]
        series = [
            ("Members", Pen(_GREY), table.loc[:, "members"]),
            ("With a price", Pen(_BLUE), table.loc[:, "priced"]),
        ]
        return line_chart(series, (WIDE[0], 170), percent=False)

    def replay(self, size: tuple[int, int] = WIDE) -> LineChart | None:
        """The volatility that today's weights would have had, beside today's forecast."""
        past = self.tables["replay"].set_index("date")["realised_vol"].dropna()
        forecast = (
            self.tables["summary"].set_index("method").loc[self.manifest["traded_method"], "forecast_vol"]
        )
        today = pd.Series(forecast, index=past.index[:1].append(past.index[-1:]), dtype=float)
        series = [
            ("Today's weights, replayed", Pen(_ORANGE), past),
            ("Today's forecast", Pen(_BLUE, 1.6), today),
        ]
        return line_chart(series, size)

    def weight_and_risk(self, table: pd.DataFrame, label: str) -> BarChart | None:
        series = [
            ("Weight", Pen(_GREY), table.loc[:, "weight"]),
            ("Share of risk", Pen(_BLUE), table.loc[:, "risk_share"]),
        ]
        return bar_chart(table.loc[:, label], series)

    def method_views(self) -> BarChart | None:
        views = self.tables["method_views"]
        return bar_chart(
            views.loc[:, "method"], [("Model volatility", Pen(_BLUE), views.loc[:, "model_vol"])]
        )
