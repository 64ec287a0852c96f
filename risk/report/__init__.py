"""The report: one self-contained HTML page, made from a run's manifest and tables."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...core.strategy import BASELINE
from ..differences import FEWEST_PERIODS, SIGNIFICANCE
from ..performance import trailing_periods
from ..rebalance import NO_SECTOR
from . import selections
from .formats import FORMATS, period_name
from .plots import THIRD, Plots


def render_report(manifest: dict[str, Any], tables: dict[str, pd.DataFrame]) -> str:
    """The page of a backfill or a rebalance. `tables` holds the run's own tables and the derived ones."""
    summary = selections.by_method(tables["summary"], manifest["methods"])
    tables = {**tables, "summary": summary}
    template = _environment().get_template(f"{manifest['kind']}.html")
    return template.render(
        run=manifest,
        tables=tables,
        plots=Plots(manifest, tables),
        methods=summary["method"].tolist(),
        traded=_lead_method(manifest, tables),
        period=period_name(manifest["periods_per_year"]),
        trailing=trailing_periods(manifest["periods_per_year"]),
    )


def risk_plot_png(manifest: dict[str, Any], tables: dict[str, pd.DataFrame]) -> bytes:
    """The page's plot of the traded method's forecast against past volatility, as a small image."""
    from .image import SIZE, chart_png

    plots = Plots(manifest, tables)
    if manifest["kind"] == "backfill":
        chart = plots.forecast(_lead_method(manifest, tables), SIZE)
    else:
        chart = plots.replay(SIZE)
    window = f"{trailing_periods(manifest['periods_per_year'])} {period_name(manifest['periods_per_year'])}s"
    return chart_png(chart, f"Annualised volatility over the trailing {window}")


def _lead_method(manifest: dict[str, Any], tables: dict[str, pd.DataFrame]) -> str:
    """The traded method or, if it failed in a backfill, the first one that did not."""
    finished = set(tables["summary"]["method"])
    return next(
        name for name in (manifest["traded_method"], *manifest["methods"], BASELINE) if name in finished
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        FORMATS,
        rows=selections.rows,
        where=selections.where,
        largest=selections.largest,
        nonzero=selections.nonzero,
        by_method=selections.by_method,
        borrowing=selections.borrowing,
        gather_limits=selections.gather_limits,
        unlinked=selections.unlinked,
        settings_lines=selections.settings_lines,
    )
    environment.tests.update(known=pd.notna)
    environment.globals.update(
        FORMATS=FORMATS,
        BASELINE=BASELINE,
        NO_SECTOR=NO_SECTOR,
        SIGNIFICANCE=SIGNIFICANCE,
        FEWEST_PERIODS=FEWEST_PERIODS,
        THIRD=THIRD,
    )
    return environment
