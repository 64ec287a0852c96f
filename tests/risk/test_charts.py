import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from covpool.risk.report.charts import Pen, bar_chart, line_chart


def plot(values, frequency="D", **options):
    series = pd.Series(values, pd.date_range("2001-03-05", periods=len(values), freq=frequency), dtype=float)
    return line_chart([("a", Pen("black"), series)], **options)


def test_points_lie_where_the_axes_say():
    chart = plot([0.0, 0.1, 0.2, 0.05], frequency="YS")
    x, y = ({label: place for place, label in ticks} for ticks in (chart.x_ticks, chart.y_ticks))
    expected = [("2002", "0%"), ("2003", "10%"), ("2004", "20%"), ("2005", "5%")]
    assert chart.lines[0].points == [(x[f"{date}-01"], y[level]) for date, level in expected]


def test_doublings_are_evenly_spaced_on_a_log_scale():
    chart = plot([1, 2, 4, 8], percent=False, log=True, span=(1,))
    assert [label for _, label in chart.y_ticks] == ["1", "2", "4", "8"]
    assert np.ptp(np.diff([y for _, y in chart.lines[0].points])) < 0.2


def test_thinning_keeps_a_one_day_spike():
    values = np.random.default_rng(0).uniform(0.1, 0.11, 20_000)
    values[12_345] = 0.5
    chart = plot(values)
    assert len(chart.lines[0].points) < 1000
    assert (min(y for _, y in chart.lines[0].points), "50%") in chart.y_ticks


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=40),
    st.sampled_from(["D", "W", "MS", "YS"]),
    st.booleans(),
)
def test_any_series_fits_inside_labelled_axes(values, frequency, log):
    chart = plot(values, frequency, log=log, span=(1,) if log else (0,))
    assert all(0 <= x <= chart.width and 0 <= y <= chart.height for x, y in chart.lines[0].points)
    for ticks in (chart.x_ticks, chart.y_ticks):
        assert 1 <= len({label for _, label in ticks}) == len(ticks) <= 12


def test_nothing_to_draw():
    assert plot([np.nan, np.inf]) is None


def test_a_short_position_points_left():
    chart = bar_chart(pd.Series(["long", "short"]), [("Weight", Pen("black"), pd.Series([1.5, -0.5]))])
    assert chart.zero == 25
    assert [bars[0][:2] for _, bars in chart.rows] == [(25, 75), (0, 25)]
