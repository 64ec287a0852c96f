"""Picking and arranging what the templates show. Nothing here computes a statistic."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import list_some

_LINK = " <- "
_MOST_CLASSES = 16


def rows(table: pd.DataFrame) -> list[dict]:
    return table.to_dict("records")


def where(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    for column, value in values.items():
        table = table.loc[table[column] == value]
    return table


def largest(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rows in order of a column's size, whatever its sign."""
    return table.sort_values(column, key=np.abs, ascending=False, kind="stable")


def nonzero(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.loc[np.abs(table[column]) > 1e-9]


def by_method(table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    """The rows in the order of `methods`."""
    order = {method: place for place, method in enumerate(dict.fromkeys(methods))}
    return table.sort_values("method", key=lambda names: names.map(order), kind="stable")


def borrowing(diagnostics: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each method, diagnostic and receiver-by-donor matrix, from items that read "Energy <- Utilities"."""
    links = diagnostics.loc[diagnostics["item"].astype("str").str.contains(_LINK, regex=False)]
    matrices = []
    for method, name in links[["method", "name"]].drop_duplicates().to_numpy():
        group = where(links, method=method, name=name)
        ends = group["item"].str.partition(_LINK)
        matrix = group.pivot_table("mean", index=ends[0], columns=ends[2]).iloc[:_MOST_CLASSES]
        # Receivers first and in the same order, so that what each one keeps lies on the diagonal.
        donors = [*matrix.index.intersection(matrix.columns), *matrix.columns.difference(list(ends[0]))]
        matrices.append((method, name, matrix.reindex(columns=donors)))
    return matrices


def unlinked(diagnostics: pd.DataFrame) -> pd.DataFrame:
    """The diagnostics that `borrowing` leaves."""
    return diagnostics.loc[~diagnostics["item"].astype("str").str.contains(_LINK, regex=False)]


def gather_limits(limits: pd.DataFrame) -> pd.DataFrame:
    """Limits such as "weight: KO" on one row for each bound, so that they cannot crowd out the others."""
    parts = limits["limit"].str.partition(": ")
    groups = limits.assign(limit=parts[0], names=parts[2]).groupby(["limit", "bound"], as_index=False)
    return pd.DataFrame(groups.agg({"names": lambda names: list_some(names, 30)}))


def settings_lines(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that has a value. Alerts are left out: a webhook's address is a secret."""
    for key, value in settings.items():
        if key == "alerts" or value is None or value in ([], {}, ()):
            continue
        if isinstance(value, dict) and not prefix:
            yield from settings_lines(value, f"{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else _brief(value)


def _brief(value: object) -> str:
    def without_blanks(pairs: dict) -> object:
        kept = {key: value for key, value in pairs.items() if value not in (None, {}, [])}
        return kept["name"] if list(kept) == ["name"] else kept

    return json.dumps(
        json.loads(json.dumps(value, default=str), object_hook=without_blanks), ensure_ascii=False
    )
