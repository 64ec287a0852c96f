"""Plots as positions in pixels, which the page draws as SVG and `image` as a PNG.

The browser sets the text, so every script has a font and no label is ever parsed. Importing a plotting
library would take longer than the whole report does.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

Tick = tuple[float, str]

_MARGIN_LEFT, _MARGIN_RIGHT, _MARGIN_TOP, _MARGIN_BOTTOM = 48, 16, 10, 24
_PIXELS_PER_BUCKET = 2


class Pen(NamedTuple):
    colour: str
    width: float = 1.2
    dashed: bool = False


class Line(NamedTuple):
    label: str
    pen: Pen
    points: list[tuple[float, float]]

    @property
    def path(self) -> str:
        """In SVG's notation. The last step, of no length, makes a lone point show."""
        return "M" + " ".join(f"{x:g},{y:g}" for x, y in self.points) + "h0"


@dataclass(frozen=True)
class LineChart:
    width: int
    height: int
    left: float
    right: float
    bottom: float
    log: bool
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[Line]


class Bar(NamedTuple):
    """Its left end and length are percentages of the plot's width."""

    start: float
    length: float
    value: float


@dataclass(frozen=True)
class BarChart:
    legend: list[tuple[str, Pen]]
    zero: float
    rows: list[tuple[str, list[Bar]]]


def line_chart(
    series: list[tuple[str, Pen, pd.Series]],
    size: tuple[int, int] = (940, 270),
    *,
    percent: bool = True,
    log: bool = False,
    span: tuple[float, ...] = (0.0,),
) -> LineChart | None:
    """Labelled series by date, on an axis that includes the values in `span`. None if all are empty."""
    series = [(label, pen, values.loc[np.isfinite(values)]) for label, pen, values in series]
    series = [(label, pen, values) for label, pen, values in series if len(values)]
    if not series:
        return None
    first, last = min(_days(s)[0] for *_, s in series), max(_days(s)[-1] for *_, s in series)
    first, last = (first - 1, last + 1) if first == last else (first, last)
    everything = np.concatenate([span, *(values.to_numpy() for *_, values in series)])
    low, high = everything.min(), everything.max()
    high = max(high, low + 1e-4 * max(abs(low), 1))
    high += 0.04 * (high - low) if high else 0

    width, height = size
    log = log and low > 0 and high / low > 3
    levels = _log_levels(low, high) if log else _levels(low, high, count=max(height // 45, 4))
    scale = np.log if log else np.positive
    x_range, y_range = (_MARGIN_LEFT, width - _MARGIN_RIGHT), (height - _MARGIN_BOTTOM, _MARGIN_TOP)
    limits = scale([low, high])

    def x_of(days: np.ndarray) -> np.ndarray:
        return np.interp(days, (first, last), x_range).round(1)

    def y_of(values: np.ndarray) -> np.ndarray:
        return np.interp(scale(values), limits, y_range).round(1)

    days, date_labels = _date_ticks(first, last, most=max(width // 80, 2))
    labels = [f"{100 * level:zg}%" if percent else f"{level:z,g}" for level in levels]
    labels = [label.replace("-", "\N{MINUS SIGN}") for label in labels]
    return LineChart(
        width,
        height,
        *x_range,
        bottom=y_range[0],
        log=log,
        x_ticks=list(zip(x_of(days).tolist(), date_labels, strict=True)),
        y_ticks=list(zip(y_of(levels).tolist(), labels, strict=True)),
        lines=[Line(label, pen, _thin(x_of(_days(s)), y_of(s.to_numpy()))) for label, pen, s in series],
    )


def bar_chart(labels: pd.Series, series: list[tuple[str, Pen, pd.Series]]) -> BarChart | None:
    """One row of horizontal bars for each label. None if nothing can be drawn."""
    series = [(name, pen, values) for name, pen, values in series if values.notna().any()]
    if not series:
        return None
    values = np.column_stack([values.to_numpy(dtype=float) for *_, values in series])
    low, high = min(np.nanmin(values), 0), max(np.nanmax(values), 0)
    unit = 100 / (high - low or 1)
    lengths = np.nan_to_num(values) * unit
    starts = np.minimum(lengths, 0) - low * unit
    bars = np.stack([starts.round(2), np.abs(lengths).round(2), values], axis=-1).tolist()
    rows = [(label, [Bar(*bar) for bar in row]) for label, row in zip(labels, bars, strict=True)]
    return BarChart([(name, pen) for name, pen, _ in series], round(-low * unit, 2), rows)


def _days(values: pd.Series) -> np.ndarray:
    return values.index.to_numpy(dtype="datetime64[D]").astype(int)


def _thin(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    """The ends, and the lowest and highest point in each narrow column, so that no peak is lost."""
    bucket = x // _PIXELS_PER_BUCKET
    order = np.lexsort((y, bucket))
    starts = np.flatnonzero(np.diff(bucket, prepend=-1))
    kept = np.unique([0, len(x) - 1, *order[starts], *order[starts - 1]])
    return list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))


def _levels(low: float, high: float, count: int) -> np.ndarray:
    """About `count` round values from low to high."""
    rough = (high - low) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if 1.5 * power * factor >= rough)
    return step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)


def _log_levels(low: float, high: float) -> np.ndarray:
    doublings = math.log2(high / low)
    base = 2.0 if doublings < 9 else 10.0 ** math.ceil(doublings / 25)
    return base ** np.arange(math.ceil(math.log(low, base)), math.floor(math.log(high, base)) + 1)


def _date_ticks(first: int, last: int, most: int) -> tuple[np.ndarray, list[str]]:
    """At most `most` starts of days, months or years, as day numbers and labels."""
    ends = np.array([first - 1, last], dtype="datetime64[D]")
    ticks = ends[:0]
    for unit, steps in (("D", (1, 2, 7, 14)), ("M", (1, 3, 6)), ("Y", (1, 2, 5, 10, 20, 50, 100, 500))):
        before, end = ends.astype(f"datetime64[{unit}]").astype(int)
        step = next((step for step in steps if end // step - before // step <= most), None)
        if step:
            ticks = (step * np.arange(before // step + 1, end // step + 1)).astype(f"datetime64[{unit}]")
            break
    return ticks.astype("datetime64[D]").astype(int), [str(tick) for tick in ticks]
