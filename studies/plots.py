"""The one kind of figure that the studies draw: a grid of panels with a line for each method."""

import math
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

_STYLES = ("-", "--", "-.", ":")


def line_panels(
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    panel: str,
    title: str,
    line: str = "method",
    spread: str | None = None,
    log: bool = False,
    columns: int = 3,
) -> Figure:
    """Draw a long table. The arguments name its columns; `spread` is the half-width of a shaded band."""
    panels = table.groupby(panel, sort=False)
    columns = min(columns, panels.ngroups)
    rows = math.ceil(panels.ngroups / columns)
    figure = Figure(figsize=(max(4.2 * columns, 7.5), 3 * rows + 1), layout="constrained")
    names = list(table[line].unique())
    handles: dict[str, Any] = {}
    for position, (heading, part) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, position)
        for name, points in part.groupby(line, sort=False):
            index = names.index(name)
            colour, style = f"C{index}", _STYLES[index % len(_STYLES)]
            marker = "." if len(points) < 30 else ""
            handles[str(name)] = axes.plot(
                points[x], points[y], marker=marker, color=colour, linestyle=style
            )[0]
            if spread:
                band = points[y] - points[spread], points[y] + points[spread]
                axes.fill_between(points[x], *band, color=colour, alpha=0.15, linewidth=0)
        axes.set_title(str(heading), fontsize="medium", parse_math=False)
        axes.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "), yscale="log" if log else "linear")
        axes.grid(alpha=0.3)
        if table[x].dtype.kind == "M":
            axes.tick_params(axis="x", labelrotation=45)
    figure.suptitle(title)
    figure.legend(handles.values(), handles.keys(), loc="outside lower center", ncols=3, frameon=False)
    return figure
