"""What a run shows in Prefect's UI. The store holds the full results; these are the highlights."""

import json
import math
import re
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from uuid import UUID

import pandas as pd
from prefect import get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

LARGEST = 20
PROGRESS_SECONDS = 2.0


@contextmanager
def _best_effort() -> Iterator[None]:
    """A picture in the UI is never worth a finished run."""
    try:
        yield
    except Exception:
        get_run_logger().warning("An artifact could not be published.", exc_info=True)


@_best_effort()
def publish_data_quality(name: str, issues: pd.DataFrame) -> None:
    """The findings of validation, counted by check and action."""
    if issues.empty:
        create_markdown_artifact("The checks found nothing.", _key(name, "data-quality"), "Data quality")
        return
    counts = issues.groupby(["check", "action"], observed=True).agg(
        findings=("ticker", "size"), tickers=("ticker", "nunique"), latest=("date", "max")
    )
    _publish_table(name, "Data quality", counts.reset_index())


@_best_effort()
def publish_run(manifest: dict[str, Any], tables: dict[str, pd.DataFrame]) -> None:
    """The comparison of methods, the largest positions and trades, and the risk plot."""
    from ..risk.report import risk_plot_png

    name, weights, trades = manifest["name"], tables["weights"], tables.get("trades")
    _publish_table(name, "Methods", tables["summary"])
    traded = weights.loc[weights["method"] == manifest["traded_method"]]
    newest = traded.loc[traded["as_of"] == traded["as_of"].max(), ["ticker", "weight", "method", "as_of"]]
    _publish_table(name, "Largest positions", _largest(newest, "weight"))
    if trades is not None:
        orders = trades.loc[trades["shares"] != 0, ["ticker", "shares", "price", "value"]]
        _publish_table(name, "Largest trades", _largest(orders, "value"))
    image = b64encode(risk_plot_png(manifest, tables)).decode()
    create_markdown_artifact(f"![Risk](data:image/png;base64,{image})", _key(name, "risk"), "Risk")


class ProgressArtifact:
    """A progress bar on the flow run's page, which calls the server every few seconds at most."""

    def __init__(self) -> None:
        self._id: UUID | None = None
        self._shown_at = -math.inf

    @_best_effort()
    def update(self, done: int, total: int) -> None:
        if done < total and time.monotonic() - self._shown_at < PROGRESS_SECONDS:
            return
        self._shown_at = time.monotonic()
        percent, description = 100 * done / total if total else 100.0, f"{done:,} of {total:,} estimates"
        if self._id is None:
            self._id = cast(UUID, create_progress_artifact(percent, description=description))
        else:
            update_progress_artifact(self._id, percent, description)


def _largest(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values(column, key=abs, ascending=False, kind="stable").head(LARGEST)


def _publish_table(name: str, title: str, table: pd.DataFrame) -> None:
    # The UI shows a table's cells as plain text, where markdown would interpret tickers and labels.
    days = {str(column): table[column].dt.strftime("%Y-%m-%d") for column in table.select_dtypes("datetime")}
    rows = table.assign(**days).to_json(orient="records", double_precision=4, default_handler=str)
    create_table_artifact(json.loads(rows or "[]"), _key(name, title), title)


def _key(name: str, title: str) -> str:
    """Prefect allows only lower-case letters, digits and dashes."""
    return re.sub(r"[^a-z0-9]+", "-", f"{name} {title}".lower()).strip("-")
